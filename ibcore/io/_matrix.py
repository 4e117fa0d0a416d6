"""Reads a matrix of numbers."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ibcore._core.files import FilePath
from ibcore.io import _sources, _totals
from ibcore.io._cells import are_words
from ibcore.io._labels import Labels, find_labels
from ibcore.io._table import LOG, Options, Table, opened, quoted, span

COUNT_NAMES = re.compile(r"counts?|freq|frequency|frequencies|anzahl", re.I)
_FEWEST_SAMPLES = 30
_FEWEST_PAIRS = 4
_NAME_THEM = (
    "if each row is a sample, a pair with its count or a state with its reward, name the columns "
    "(--x, --y and --count, or --reward)"
)


def read_matrix(
    path: FilePath, *, labels: str = "auto", totals: str = "auto", sheet: str | None = None
) -> Any:
    """Return an array, a sparse array, or a DataFrame with the file's labels as text.

    The arguments are those of `Options`. With "auto", what could be read in two ways is refused.
    """
    options = Options(labels, totals, sheet)
    if _sources.format_of(path) in _sources.ARRAYS:
        with _sources.naming(path) as file:
            array = _sources.read_array(file)
        LOG.info("%s: Read an array of %s.", path, " x ".join(f"{n:,}" for n in array.shape))
        return array
    with opened(path, options) as table:
        return _matrix_of(table)


def _matrix_of(table: Table) -> Any:
    labels = find_labels(table)
    grid = None if any(labels) else table.plain_grid()
    row_names: list[str] = []
    column_names: list[str] = []
    if grid is None:
        grid, row_names, column_names = _labelled(table, labels)
    if table.options.labels == "auto":
        _refuse_long_form(grid, row_names, column_names)
    rows = _totals.data_rows(table, grid, row_names, "row")
    columns = _totals.data_rows(table, grid[rows].T, column_names, "column")
    grid = grid[rows, columns]
    index = row_names[rows] or None
    header = column_names[columns] or None
    down = span(grid.shape[0], "row", index)
    across = span(grid.shape[1], "column", header)
    table.report.insert(0, f"Read {down} by {across}{'' if any(labels) else ', with no labels'}.")
    if not any(labels):
        return grid
    import pandas as pd

    return pd.DataFrame(grid, index, header)


def _labelled(table: Table, labels: Labels) -> tuple[NDArray[np.float64], list[str], list[str]]:
    """Return the numbers, and the names of the rows and of the columns where they have any."""
    cells = table.cells(header=labels.has_header, text=[0] if labels.has_index else [])
    body = cells.iloc[:, int(labels.has_index) :]
    if body.empty:
        raise ValueError("the table has labels, but no numbers")
    if len(body) > 3 and are_words(body.iloc[:100, 0].dropna().astype(str).tolist()):
        raise ValueError(f"it holds words where numbers belong: {_NAME_THEM}")
    row_names = cells.iloc[:, 0].astype("string").fillna("").tolist() if labels.has_index else []
    return table.marks.numbers(body), row_names, list(body.columns) if labels.has_header else []


def _refuse_long_form(grid: NDArray, row_names: list[str], column_names: list[str]) -> None:
    """Numbers with a row for each sample or cell would pass for a matrix, with a wrong result."""
    names = [name.casefold() for name in column_names]
    filled = list(filter(None, row_names))
    sign = None
    if len(set(filled)) < len(filled):
        repeated = next(name for name in filled if filled.count(name) > 1)
        sign = f"the row label {quoted([repeated])} comes twice"
    elif not row_names and _lists_samples(grid):
        sign = "its two columns could be counts or paired samples"
    elif any(map(COUNT_NAMES.fullmatch, names)) or ({"x", "y"} <= set(names) and "z" not in names):
        sign = f"its columns are called {quoted(column_names)}"
    elif not row_names and _lists_cells(grid, bool(names)):
        sign = "its first two columns could be the row and the column of each cell"
    if sign:
        raise ValueError(f"{sign}: {_NAME_THEM}. If it is a matrix, say its labels (--labels)")


def _lists_cells(grid: NDArray, has_header: bool) -> bool:
    if grid.shape[1] not in (3, 4) or len(grid) < _FEWEST_PAIRS:
        return False
    down, rows = np.unique(grid[:, 0], return_inverse=True)
    across, columns = np.unique(grid[:, 1], return_inverse=True)
    cells = rows * len(across) + columns
    is_sorted = (np.diff(cells) > 0).all() or (np.diff(columns * len(down) + rows) > 0).all()
    is_distinct = is_sorted or (has_header and len(np.unique(cells)) == len(cells))
    fills_half = 2 * len(cells) > len(down) * len(across) or len(cells) >= _FEWEST_SAMPLES
    return bool(is_distinct and fills_half and 1.5 * max(len(down), len(across)) <= len(cells))


def _lists_samples(grid: NDArray) -> bool:
    if grid.shape[1] != 2 or len(grid) < _FEWEST_SAMPLES or (grid % 1).any():
        return False
    distinct_pairs = np.unique(grid @ [1, 1j])  # as complex numbers, which sort faster than rows
    return 2 * len(distinct_pairs) < len(grid)
