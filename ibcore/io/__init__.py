"""The one reader of users' tables: .npy, .npz, .xlsx, and CSV or TSV as people save them."""

from ibcore.io._matrix import LABELS, read_matrix
from ibcore.io._tables import find_column, has_named_columns, naming, read_columns, to_numbers
from ibcore.io._writing import write_csv, write_latex

__all__ = [
    "LABELS",
    "find_column",
    "has_named_columns",
    "naming",
    "read_columns",
    "read_matrix",
    "to_numbers",
    "write_csv",
    "write_latex",
]
