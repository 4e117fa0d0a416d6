"""Reads a list of whole numbers from each row, such as the moves of openings."""

import re

from ibcore._core.files import FilePath
from ibcore.io import _sources
from ibcore.io._cells import is_gap
from ibcore.io._labels import find_labels
from ibcore.io._matrix import read_matrix
from ibcore.io._table import Options, opened, quoted, span

_ITEM = re.compile(r"[^\s,;|()\[\]]+")
_SQUARE = re.compile(r"[A-S][0-9]{0,2}", re.I)
_UNSIGNED = re.compile(r"\d+(\.\d*)?(e\+?\d\d?)?", re.I)


def read_lists(path: FilePath, options: Options) -> list[list[int | str]]:
    """Return each row's numbers, without its labels. Short rows may end in empty cells or NA."""
    if _sources.format_of(path) in _sources.ARRAYS:
        array = read_matrix(path)
        with _sources.naming(path):
            if array.ndim != 2 or not hasattr(array, "tolist"):
                raise ValueError("it must be a dense array with a row for each list")
            return [_numbers(list(map(str, row)), line) for line, row in enumerate(array, 1)]
    with opened(path, options, is_ragged=True) as table:
        rows = table.all_rows()
        if all(_SQUARE.fullmatch(item) for item in _ITEM.findall(" ".join(rows[-1].cells))):
            has_header = not all(map(_SQUARE.fullmatch, _ITEM.findall(" ".join(rows[0].cells))))
            has_index = False
        else:
            has_header, has_index = find_labels(table, only_numbering=True)
        first = min(row.cells.index(row.filled[0]) for row in rows)
        if has_index:
            first += 1
        body = rows[1:] if has_header else rows
        lists = [_numbers(row.cells[first:], row.start + 1) for row in body]
        if not lists:
            raise ValueError("it has no line of numbers")
        if has_header:
            table.report.append(f"Skipped the header {quoted(rows[0].filled)}.")
        if has_index:
            table.report.append("Skipped the first column, which labels the rows.")
        table.report.insert(0, f"Read {span(len(lists), 'line', lists)}.")
        return lists


def _numbers(cells: list[str], line: int) -> list[int | str]:
    while cells and is_gap(cells[-1]):
        cells = cells[:-1]
    items = [item for cell in cells for item in _ITEM.findall(cell) or [cell]]
    for item in items:
        is_whole = _UNSIGNED.fullmatch(item) and float(item).is_integer()
        if not is_whole and not _SQUARE.fullmatch(item):
            raise ValueError(
                f"line {line} must hold only whole numbers from 0 or names of squares, "
                f"but has {quoted([item])}"
            )
    return [item if _SQUARE.fullmatch(item) else int(float(item)) for item in items]
