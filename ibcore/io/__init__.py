"""The one reader of users' tables, and the writers.

It says what it read, through the logger "ibcore.io". Where two readings are plausible it refuses,
and names the option that settles it.
"""

from ibcore._core.checks import extra as import_extra
from ibcore._core.files import atomic_write
from ibcore._core.notices import warn
from ibcore.io._cells import is_gap
from ibcore.io._columns import (
    columns_of,
    find_column,
    has_named_columns,
    header_of,
    read_columns,
    select_columns,
)
from ibcore.io._games import is_game_log, read_games
from ibcore.io._lists import read_lists
from ibcore.io._matrix import read_matrix
from ibcore.io._pairs import NO_COUNTS, Measurements, Pairs, read_pairs
from ibcore.io._sources import naming
from ibcore.io._table import LABELS, LOG, Options, Table, opened, quoted
from ibcore.io._writing import (
    check_outputs,
    check_table_format,
    latex_of,
    write_csv,
    write_latex,
    write_table,
)

__all__ = [
    "LABELS",
    "LOG",
    "NO_COUNTS",
    "Measurements",
    "Options",
    "Pairs",
    "Table",
    "atomic_write",
    "check_outputs",
    "check_table_format",
    "columns_of",
    "find_column",
    "has_named_columns",
    "header_of",
    "import_extra",
    "is_game_log",
    "is_gap",
    "latex_of",
    "naming",
    "opened",
    "quoted",
    "read_columns",
    "read_games",
    "read_lists",
    "read_matrix",
    "read_pairs",
    "select_columns",
    "warn",
    "write_csv",
    "write_latex",
    "write_table",
]
