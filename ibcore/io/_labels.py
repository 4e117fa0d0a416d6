"""Tells a table's labels from its data, and refuses where either reading is plausible."""

import re
from typing import NamedTuple

from ibcore.io import _patterns
from ibcore.io._cells import are_words, is_number, is_total, is_word, values_of
from ibcore.io._table import Table, quoted

_ADVICE = "say which labels there are (--labels none, rows, columns or both)"
_KEY = re.compile(
    r"(.*[ _.])?(id|index|key|label|name|no|nr|number|code)|x|row|#|year|age|dose|level|state"
    r"|subject|participant|stimulus|item|class|group|category|condition|trial",
    re.I,
)
_SELDOM_SORTED = 5  # so many counts are in rising order by chance less than once in 100


class Labels(NamedTuple):
    """Whether the first row names the columns, and the first column the rows."""

    has_header: bool
    has_index: bool


def find_labels(table: Table, only_numbering: bool = False) -> Labels:
    """Return the labels that the options or the format state, or else that the cells show.

    With `only_numbering`, only numbers that count up from 0 or 1 are suspected of being labels.
    """
    stated = table.options.labels
    if stated != "auto":
        has_header = stated in ("columns", "both") or table.known_labels is not None
        return Labels(has_header, has_index=stated in ("rows", "both"))
    if table.known_labels == "both":
        return Labels(has_header=True, has_index=True)
    first_row = table.layout.rows[0].start + 1
    has_header = bool(table.known_labels) or _has_header(table.sample, first_row, only_numbering)
    return Labels(has_header, _has_index(table.sample, has_header, only_numbering))


def _has_header(rows: list[list[str]], first_row: int, only_numbering: bool) -> bool:
    corner, *top = rows[0]
    side = [row[0] for row in rows[1:]]
    if not top:
        return is_word(corner)
    if any(map(is_total, top)):
        return True
    if words := list(filter(is_word, top)):
        if corner and any(map(is_number, rows[0])):
            raise ValueError(
                f"row {first_row} has {quoted(words[:1])} among numbers: make it a number or, if "
                f"that row is a header, {_ADVICE}"
            )
        return True
    if is_total(corner):
        return False
    if side and not is_number(corner) and not are_words(side):
        return _is_pivot(corner, top, side)
    if not corner:
        return True
    lines = [row[1:] for row in rows] if are_words([corner, *side]) else rows
    if _could_be_labels(lines, only_numbering):
        raise _doubt("row", "columns")
    return False


def _is_pivot(corner: str, top: list[str], side: list[str]) -> bool:
    """Numbers label the sides of a pivot table in order. Otherwise its corner is a bad cell."""
    across = values_of(top)
    down = values_of([cell for cell in side if not is_total(cell)])
    is_ordered = _is_axis(across) and _is_axis(down)
    if corner:
        is_pivot = is_word(corner) and is_ordered
    else:
        is_pivot = _patterns.is_numbering(across) or is_ordered
    if not is_pivot:
        raise ValueError(
            f'the first cell is "{corner}": make it a number or, if the first row and column are '
            "labels, say so (--labels both)"
        )
    return True


def _is_axis(values: list[float]) -> bool:
    is_reversed = len(values) > 2 and _patterns.is_sequence(values[::-1])
    return len(values) == 1 or _patterns.rises(values) or is_reversed


def _has_index(rows: list[list[str]], has_header: bool, only_numbering: bool) -> bool:
    corner, *top = rows[0]
    body = rows[1:] if has_header else rows
    columns = [list(column) for column in zip(*body, strict=True)]
    if len(columns) < 2:
        return False
    is_numbered = all(is_number(cell) or is_total(cell) for cell in top) and is_word(corner)
    if has_header and (not corner or (is_numbered and any(map(is_number, top)))):
        return True
    if are_words(columns[0]) or any(map(is_total, columns[0])):
        return True
    if has_header:
        is_doubtful = _could_be_keys(corner, columns, only_numbering)
    else:
        is_doubtful = len(columns[0]) > 2 and _could_be_labels(columns, only_numbering)
    if is_doubtful:
        raise _doubt("column", "rows")
    return False


def _could_be_labels(lines: list[list[str]], only_numbering: bool) -> bool:
    """Say whether the first of some rows, or of some columns, could label the others."""
    first = values_of(lines[0])
    if len(lines) < 2:
        return False
    if only_numbering or len(lines) == 2:
        is_long = len(lines) > 2 or len(first) > 2
        return (is_long and _patterns.is_numbering(first)) or _patterns.are_years(first)
    second = values_of(lines[1])
    if not _patterns.are_whole(first) and not (second and _patterns.are_whole(second)):
        return False  # fractions beside fractions, as in a table of probabilities
    is_alone_sorted = _patterns.rises(first) and not _patterns.is_monotone(second)
    return _patterns.is_sequence(first) or (is_alone_sorted and len(first) >= _SELDOM_SORTED)


def _could_be_keys(name: str, columns: list[list[str]], only_numbering: bool) -> bool:
    """Say whether a first column of numbers that has a name could label the rows."""
    first = values_of(columns[0])
    if only_numbering or len(columns) == 2:
        return _patterns.is_numbering(first) and (len(first) > 2 or only_numbering)
    if len(first) < 2 or len(set(first)) < len(first):
        return False
    is_sorted = _patterns.rises(first) and (_patterns.are_whole(first) or len(first) > 2)
    is_reversed = len(first) > 3 and _patterns.is_sequence(first[::-1])
    return is_sorted or is_reversed or _KEY.fullmatch(name) is not None


def _doubt(line: str, labelled: str) -> ValueError:
    return ValueError(
        f"the first {line} counts up or has no number twice, so it could be data or the labels "
        f"of the {labelled}: {_ADVICE}"
    )
