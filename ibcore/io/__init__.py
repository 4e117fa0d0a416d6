"""The one reader of users' tables: .npy, .npz, .xlsx, and CSV or TSV as people save them."""

from ibcore.io._matrix import LABELS, read_matrix
from ibcore.io._tables import read_columns, to_numbers, write_csv

__all__ = ["LABELS", "read_columns", "read_matrix", "to_numbers", "write_csv"]
