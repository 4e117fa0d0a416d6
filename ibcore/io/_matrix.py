"""Reads a matrix, and tells its labels from its numbers."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ibcore._core import checks
from ibcore._core.files import FilePath
from ibcore.io._layout import is_number
from ibcore.io._tables import ARRAY_SUFFIXES, TableFile, naming, to_numbers

if TYPE_CHECKING:
    import pandas as pd

LABELS = ("auto", "none", "rows", "columns", "both")
_FEWEST_SAMPLES = 30
_TOTALS = {"all", "sum", "total", "totals", "grand total"}


def read_matrix(path: FilePath, *, labels: str = "auto") -> Any:
    """Return an array, a sparse array (from SciPy's .npz) or a DataFrame with the file's labels.

    `labels` says whether the first column labels the "rows" and the first row the "columns". With
    "auto", numbers that could be either labels or data are refused. Margins of totals are dropped.
    """
    checks.one_of("labels", labels, LABELS)
    with naming(path) as file:
        if file.suffix.lower() in ARRAY_SUFFIXES:
            return _read_array(file)
        table = TableFile(file)
        first_row = table.layout.first_row
        if labels in ("auto", "none") and _is_beyond_doubt(first_row):
            with contextlib.suppress(ValueError):  # the full reading copes, or names the cause
                if (grid := table.plain_grid()).shape[1] > 2 or len(grid) < _FEWEST_SAMPLES:
                    return grid
        has_header = _has_header(table) if labels == "auto" else labels in ("columns", "both")
        cells = table.cells(header=has_header)
        if labels == "auto":
            has_index = _has_index(cells, first_row, has_header)
        else:
            has_index = labels in ("rows", "both")
        return _without_totals(_labelled(cells, has_header, has_index))


def _read_array(path: Path) -> Any:
    with path.open("rb") as file:
        try:
            stored = np.load(file, allow_pickle=False)
        except ValueError:
            raise ValueError("it is not a whole array of numbers, as numpy.save writes") from None
        if isinstance(stored, np.ndarray):
            return stored
        if "format" in stored and "shape" in stored:
            import scipy.sparse

            return scipy.sparse.load_npz(path)
        if len(stored.files) != 1:
            raise ValueError(f"it holds the arrays {stored.files}: save the table alone")
        return stored[stored.files[0]]


def _is_beyond_doubt(first_row: list[str]) -> bool:
    """Say whether the first row is surely numbers, and not labels."""
    return len(first_row) > 1 and all(map(is_number, first_row)) and not _counts_up(first_row)


def _has_header(table: TableFile) -> bool:
    corner, *others = table.layout.first_row
    others = [cell for cell in others if cell]
    if not all(map(is_number, others)):
        return True
    cells = table.cells(header=False)
    below = cells.iloc[1:, 0].dropna().astype(str).tolist()
    if is_number(corner):
        fractions = (cells.select_dtypes("number").fillna(0) % 1 != 0).any(axis=None)
        doubtful = corner == "0" and _counts_up([corner, *others])
        if doubtful and (len(others) > 1 or fractions):
            raise ValueError(_doubt("row", "columns"))
        return False
    if below and all(map(is_number, below)):
        # Numbers label the sides of a pivot table in order. Otherwise the corner may be a bad cell.
        if not others or (_rises(others) and _rises(below)):
            return True
        raise ValueError(
            f'the first cell is "{corner}": make it a number or, if the first row and column are '
            "labels, say so (--labels both)"
        )
    if corner and _counts_up(others):
        raise ValueError(_doubt("row", "columns"))
    return not corner


def _has_index(cells: "pd.DataFrame", first_row: list[str], has_header: bool) -> bool:
    corner, *others = first_row
    column = cells.iloc[:, 0]
    if cells.shape[1] == 1:
        return False
    if has_header and (
        not cells.columns[0] or (not is_number(corner) and all(map(is_number, others)))
    ):
        return True
    if column.dtype.kind not in "iuf":
        return column.dtype.kind == "b" or _is_words(column)
    if has_header and _counts_up([f"{value:g}" for value in column[:100]]):
        raise ValueError(_doubt("column", "rows"))
    is_pairs = (
        cells.shape[1] == 2 and len(cells) >= _FEWEST_SAMPLES and cells.duplicated().mean() > 0.5
    )
    if is_pairs and (to_numbers(cells) % 1 == 0).all():
        raise ValueError(
            "its two columns could be counts or paired samples: "
            "name the columns (--x, --y), or say which labels the counts have (--labels)"
        )
    return False


def _is_words(column: "pd.Series") -> bool:
    is_text = column.dtype.kind not in "biuf"
    return is_text and not column.dropna().astype(str).map(is_number).mean() > 0.5


def _rises(cells: Sequence[str]) -> bool:
    return bool((np.diff([float(cell.replace(",", ".", 1)) for cell in cells]) > 0).all())


def _counts_up(cells: Sequence[str]) -> bool:
    """Say whether cells rise in equal whole steps, as numbered things and years do."""
    if not all(cell.isdecimal() for cell in cells):
        return False
    steps = set(np.diff([int(cell) for cell in cells]).tolist())
    if len(cells) == 2:
        return steps == {1} and (cells[0] == "0" or len(cells[0]) == 4)
    return len(steps) == 1 and min(steps) > 0


def _doubt(line: str, labelled: str) -> str:
    return (
        f"the first {line} counts up, so it could be data or the labels of the {labelled}: "
        "say which labels there are (--labels none, rows, columns or both)"
    )


def _labelled(cells: "pd.DataFrame", has_header: bool, has_index: bool) -> "pd.DataFrame":
    import pandas as pd

    body = cells.iloc[:, int(has_index) :]
    index = pd.Index(cells.iloc[:, 0].convert_dtypes(), name=None) if has_index else None
    if len(body) > 3 and body.shape[1] and _is_words(body.iloc[:, 0]):
        raise ValueError(
            "it holds words where counts belong: if each row is a sample, or a pair with its "
            "count, name the columns (--x, --y, --count)"
        )
    return pd.DataFrame(to_numbers(body), index, body.columns if has_header else None)


def _without_totals(matrix: "pd.DataFrame") -> "pd.DataFrame":
    for _ in range(2):
        is_named = len(matrix) > 1 and str(matrix.index[-1]).casefold() in _TOTALS
        if is_named and np.allclose(matrix.iloc[:-1].sum(), matrix.iloc[-1], rtol=0.01):
            matrix = matrix.iloc[:-1]
        matrix = matrix.T
    return matrix
