"""Finds the table in a text file: its separator, and the titles and notes around it."""

import csv
import io
import re
from collections import Counter
from typing import NamedTuple

from ibcore.io import _patterns
from ibcore.io._cells import are_words, is_gap, is_number, is_word, values_of

_SEPARATORS = "\t;|, "  # the likelier a character is to occur inside a cell, the later it stands
_NEARLY_AS_MANY = 2 / 3  # rows of one width, for an earlier separator to win over a later one
_SAMPLE_BYTES = 2**18
_FEWEST_LINES = 20
_MOST_LINES = 2000
_LONGEST_MOVE = 3  # characters, as in S19
_COMMENT = re.compile(r"(#+|%+|//|\*+)\s|sep=|```|(notes?|sources?)\s?:", re.I)


class Row(NamedTuple):
    """A row that is not blank. It lies on the lines from `start` to `stop`, counted from 0."""

    start: int
    stop: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """The cells that are not empty."""
        return [cell for cell in self.cells if cell]

    @property
    def is_prose(self) -> bool:
        """Whether it is words, with at most a few numbers among them."""
        return is_word(self.filled[0]) and are_words(" ".join(self.filled).split())

    def is_comment(self, separator: str) -> bool:
        """Say whether it starts as only a comment does."""
        return bool(_COMMENT.match(" ".join(self.cells) if separator == " " else self.filled[0]))

    @property
    def reach(self) -> int:
        """The number of cells up to the last filled one."""
        return max(place + 1 for place, cell in enumerate(self.cells) if cell)


class Layout(NamedTuple):
    """Where a file's table is."""

    separator: str
    rows: list[Row]
    """Its first rows."""
    end: int
    """The byte after its last row."""
    skipped: list[str]
    """The titles above it and the notes below."""
    has_short_header: bool = False
    """Whether its header left out the column of row labels, as R's does. `rows` has it mended."""


class _Width(NamedTuple):
    """A number of cells, and how many rows have it."""

    cells: int
    rows: int


def find_layout(text: bytes, labels: str, separator: str | None, is_ragged: bool) -> Layout:
    """Return the layout of a table, whose rows may differ in length if it `is_ragged`."""
    file = io.BytesIO(text)
    head = file.readlines(_SAMPLE_BYTES) + [file.readline() for _ in range(_FEWEST_LINES)]
    lines = [line.decode() for line in head[:_MOST_LINES] if line]
    if lines and lines[0].startswith("%%MatrixMarket"):
        raise ValueError("it is a Matrix Market file: end its name with .mtx")
    separator = separator or _find_separator(lines)
    if not (rows := split(lines, separator)):
        raise ValueError("the file is empty")
    usual = _usual_width(rows, separator).cells if separator != "\n" else 1
    width = max((row.reach for row in rows if len(row.cells) == usual), default=1)
    is_numeric = any(is_number(row.filled[-1]) for row in rows)
    end, notes = _without_notes(text, separator, width, is_numeric)
    if notes:
        table_lines = text.count(b"\n", 0, end) + 1
        rows = [row for row in rows if row.start < table_lines] or rows[:1]
    first = _first_row(rows, separator, width, is_numeric, is_ragged)
    has_short_header = False
    # A short header of numbers is taken for a row of the table, and one of words for a title.
    for place in range(max(first - 1, 0), min(first + 1, len(rows) - 1)):
        is_quoted = lines[rows[place].start].startswith('"')
        if _is_short_header(rows[place:], separator, is_quoted, labels, is_ragged):
            first = place
            has_short_header = True
            rows[first] = rows[first]._replace(cells=["", *rows[first].cells])
            break
    if separator == "," and width == 2 and labels == "auto" and not is_ragged:
        body_start = first + 1 if has_short_header else first
        _refuse_split_decimals(rows[:body_start], rows[body_start:])
    titles = [lines[row.start].strip() for row in rows[:first]]
    return Layout(separator, rows[first:], end, titles + notes, has_short_header)


def split(lines: list[str], separator: str) -> list[Row]:
    """Return the rows that are not blank. The separator of a lone column is a line's end."""
    if separator == " ":
        lines = [line.strip().expandtabs(1) for line in lines]
    reader = csv.reader(lines, delimiter=separator.replace("\n", "\t"), skipinitialspace=True)
    rows = []
    start = 0
    for cells in reader:
        if any(cells := [cell.strip() for cell in cells]):
            rows.append(Row(start, reader.line_num, cells))
        start = reader.line_num
    return rows


def _find_separator(lines: list[str]) -> str:
    """Choose by the number of rows that each cuts to one width, since titles hold any character."""
    votes = {
        separator: _usual_width(split(lines, separator), separator).rows
        for separator in _SEPARATORS
    }
    votes["\n"] = sum(is_number(line.strip().strip('"')) for line in lines)
    if votes[" "] <= votes["\n"] or votes[" "] < sum(len(line.split()) == 1 for line in lines):
        votes[" "] = 0
    enough = max(_NEARLY_AS_MANY * max(votes.values()), 1)
    return next((separator for separator in votes if votes[separator] >= enough), "\n")


def _usual_width(rows: list[Row], separator: str) -> _Width:
    """Return the commonest number of cells above 1. Of two that are as common, the larger."""
    table_rows = [row for row in rows if not row.is_comment(separator)]
    if len(table_rows) > 2 and table_rows[0].is_prose and table_rows[0].stop < table_rows[1].start:
        del table_rows[0]  # a title, set apart
    counts = Counter(len(row.cells) for row in table_rows if len(row.cells) > 1)
    widths = [_Width(cells, count) for cells, count in counts.items()]
    return max(widths, key=lambda width: (width.rows, width.cells), default=_Width(1, 0))


def _without_notes(text: bytes, separator: str, width: int, is_numeric: bool) -> tuple[int, list]:
    """Return where the table ends, and the notes that come after it."""
    end = len(text.rstrip())
    notes: list[str] = []
    while (start := text.rfind(b"\n", 0, end)) > 0:
        line = text[start + 1 : end].decode()
        if rows := split([line], separator):
            before = text[text.rfind(b"\n", 0, start) + 1 : start].decode()
            is_set_apart = not split([before], separator)
            is_in_cell = line.count('"') % 2 == 1
            if is_in_cell or not _is_note(rows[0], separator, width, is_numeric, is_set_apart):
                break
            notes.insert(0, line.strip())
        end = start
    return end, notes


def _is_note(row: Row, separator: str, width: int, is_numeric: bool, is_set_apart: bool) -> bool:
    """A note is prose that does not fill the table's columns. A lone word may be a row's label."""
    words = " ".join(row.filled)
    if row.is_comment(separator):
        return True
    if not row.is_prose or not (is_set_apart or " " in words):
        return False
    if separator == " " or width == 1:
        return is_numeric and (len(row.cells) != width or not any(map(is_number, row.cells)))
    is_cut_short = len(row.cells) < width and not is_number(row.filled[-1])
    return is_cut_short or (len(row.filled) == 1 and (is_set_apart or len(words.split()) > 2))


def _first_row(
    rows: list[Row], separator: str, width: int, is_numeric: bool, is_ragged: bool
) -> int:
    """Return the place of the table's first row, below any comments and titles."""
    for place, row in enumerate(rows):
        if row.is_comment(separator):
            continue
        if is_ragged and all(len(word) <= _LONGEST_MOVE for word in " ".join(row.filled).split()):
            return place
        if not row.is_prose and (is_ragged or not any(map(is_word, row.filled))):
            return place
        below = rows[place + 1 : place + 2]
        if _spans(row, width) and not (
            is_numeric and below and _is_title(row, below[0], separator)
        ):
            return place
    return 0


def _spans(row: Row, width: int) -> bool:
    """Say whether a row could be one of the table's. A header may leave some names empty."""
    is_padded = len(row.cells) == width and not row.filled[0].endswith(":")
    is_lone = len(row.filled) == 1 and width > (1 if row.cells[0] else 2)
    return (row.reach == width or is_padded) and not is_lone


def _is_title(row: Row, below: Row, separator: str) -> bool:
    """Say whether a row that spans a table of numbers does so only by chance."""
    if len(row.filled) == 1 and row.cells[0]:
        return below.is_prose
    if below.start == row.stop or not row.is_prose:
        return False
    is_over_header = below.is_prose and not any(map(is_number, below.cells))
    return is_over_header or (separator == " " and all(map(is_word, row.cells[:2])))


def _is_short_header(
    rows: list[Row], separator: str, is_quoted: bool, labels: str, is_ragged: bool
) -> bool:
    """Say whether the first row names all the columns but one of row labels, or is a title."""
    header, *body = rows
    side = [row.cells[0] for row in body]
    is_one_short = {len(row.cells) for row in body} == {len(header.cells) + 1}
    if not is_one_short or header.stop != body[0].start or labels in ("none", "rows"):
        return False
    if not all(header.cells) or not all(side) or len(set(side)) < len(side):
        return False
    is_titled = any(map(is_word, header.cells))
    if _patterns.is_numbering(values_of(side)) and (is_titled or is_quoted):
        return True
    rest = body[0].cells[1:]
    if not any(is_number(cell) for cell in rest) or all(map(is_gap, rest)):
        return False  # the next row is the header
    is_no_title = len(header.cells) > 1 and (is_quoted or separator in "\t;|")
    if are_words(side):
        return is_no_title or not _patterns.is_sequence(values_of(rest))
    if is_no_title or labels != "auto":
        return is_titled or is_quoted or labels != "auto"
    if is_titled and len(header.cells) > 1 and _patterns.rises(values_of(side)) and not is_ragged:
        raise ValueError(
            f"row {header.start + 1} could be a title, or a header that leaves out a column of row "
            "labels: say which labels there are (--labels none or both)"
        )
    return False


def _refuse_split_decimals(above: list[Row], body: list[Row]) -> None:
    """A name over lines like 0,5 is a column of decimals, or a title over two columns."""
    if not above:
        return
    name = above[-1]
    is_one_word = len(" ".join(name.filled).split()) == 1
    cells = name.cells if name.cells[0] else name.cells[1:]  # without an empty corner
    is_bare = is_one_word and len(cells) == 1
    if is_bare and all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(row.cells)) for row in body):
        raise ValueError(
            f'"{",".join(body[0].cells)}" could be two columns or one number with a decimal comma: '
            "give each column a name, or write decimals with a point"
        )
