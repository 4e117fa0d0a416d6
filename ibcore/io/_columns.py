"""Reads tables whose first row names their columns."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ibcore._core.files import FilePath
from ibcore.io import _sources, _totals
from ibcore.io._cells import is_gap, is_number, is_statistic, is_word
from ibcore.io._table import Options, Table, opened, span

if TYPE_CHECKING:
    import pandas as pd

_END_ROWS = 8  # that may be summaries


def read_columns(
    path: FilePath, names: Sequence[str] | None = None, options: Options | None = None
) -> "pd.DataFrame":
    """Read a table as `columns_of` does. With `names`, return `select_columns` of it."""
    with opened(path, options) as table:
        frame = columns_of(table)
        return frame if names is None else select_columns(frame, names)


def columns_of(table: Table, text: Collection[str] = ()) -> "pd.DataFrame":
    """Return a table without its totals. The index is each row's number in the file.

    A column is numbers if all its cells are numbers or gaps. The others, and those that are named
    in `text` in any letter case, are text as it was written.
    """
    wanted = {name.casefold() for name in text}
    places = [place for place, name in enumerate(table.sample[0]) if name.casefold() in wanted]
    frame = _without_totals(table, table.cells(header=True, text=places))
    for place, name in enumerate(frame.columns):
        column = frame.iloc[:, place]
        if column.dtype.kind not in "biuf" and name.casefold() not in wanted:
            frame.isetitem(place, _as_numbers_if_possible(table, column))
    across = span(frame.shape[1], "column", frame.columns)
    table.report.insert(0, f"Read {span(len(frame), 'row')} of {across}.")
    return frame


def header_of(path: FilePath, options: Options | None = None) -> list[str]:
    """Return the cells of a table's first row, or none for a bare array."""
    if _sources.format_of(path) in _sources.ARRAYS:
        return []
    with _sources.naming(path) as file:
        return Table(file, options or Options()).sample[0]


def has_named_columns(header: list[str]) -> bool:
    """Say whether a first row has words for column names, and so is not that of a grid."""
    names = [cell for cell in header if cell]
    return any(map(is_word, names[1:] or names)) and not any(map(is_number, names[1:]))


def select_columns(frame: "pd.DataFrame", names: Sequence[str]) -> "pd.DataFrame":
    """Return the columns with these names, in any letter case, and refuse empty cells."""
    chosen = frame.iloc[:, [find_column(frame, name) for name in names]]
    if (gaps := chosen.isna().to_numpy()).any():
        row, column = np.argwhere(gaps)[0]
        raise ValueError(
            f"row {chosen.index[row]}, column {chosen.columns[column]} is empty: "
            "fill it in, or remove the row"
        )
    return chosen.set_axis(list(names), axis=1)


def find_column(frame: "pd.DataFrame", name: str) -> int:
    """Return the place of the one column with this name, in any letter case."""
    places = [place for place, column in enumerate(frame.columns) if column == name]
    places = places or [
        place
        for place, column in enumerate(frame.columns)
        if str(column).casefold() == str(name).casefold()
    ]
    if len(places) != 1:
        raise ValueError(
            f'{len(places) or "no"} columns are named "{name}": the columns are '
            + ", ".join(f'"{column}"' for column in frame.columns[:20])
        )
    return places[0]


def _as_numbers_if_possible(table: Table, column: "pd.Series") -> "pd.Series":
    numbers = table.marks.parse(column)
    if numbers.isna().all() or not all(map(is_gap, column[numbers.isna()].dropna().unique())):
        return column
    return numbers.astype(np.int64) if (numbers % 1 == 0).all() else numbers


def _without_totals(table: Table, frame: "pd.DataFrame") -> "pd.DataFrame":
    if table.options.totals == "keep":
        return frame
    values = np.array([table.marks.parse(column) for _, column in frame.items()], float).T
    labels = [""] * len(frame)
    for row in {*range(len(frame))[:_END_ROWS], *range(len(frame))[-_END_ROWS:]}:
        for place, cell in enumerate(frame.iloc[row]):
            # A summary's name comes once, and has numbers beside it. Otherwise it is a sample's.
            is_named = isinstance(cell, str) and is_statistic(cell)
            if is_named and (frame.iloc[:, place] == cell).sum() == 1:
                labels[row] = cell if np.isfinite(values[row]).any() else ""
    return frame.iloc[_totals.data_rows(table, values, labels, "row")]
