"""The one reader of users' tables: .npy, .npz, .xlsx, and CSV or TSV as people save them."""

from ibcore._core.checks import extra as import_extra
from ibcore._core.files import atomic_write
from ibcore._core.notices import warn
from ibcore.io._matrix import LABELS, read_matrix
from ibcore.io._tables import (
    find_column,
    has_named_columns,
    naming,
    read_columns,
    select_columns,
    to_numbers,
)
from ibcore.io._writing import (
    check_outputs,
    check_table_format,
    write_csv,
    write_latex,
    write_table,
)

__all__ = [
    "LABELS",
    "atomic_write",
    "check_outputs",
    "check_table_format",
    "find_column",
    "has_named_columns",
    "import_extra",
    "naming",
    "read_columns",
    "read_matrix",
    "select_columns",
    "to_numbers",
    "warn",
    "write_csv",
    "write_latex",
    "write_table",
]
