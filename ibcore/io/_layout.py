"""Works out, from the start of a delimited file, how its table is laid out."""

import csv
import re
from collections import Counter
from typing import NamedTuple

_SEPARATORS = "\t;|, "  # the likelier a character is to occur inside a cell, the later it stands
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d{3})*[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.I)
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class Layout(NamedTuple):
    """How to parse a file."""

    separator: str
    decimal: str
    thousands: str | None
    skipped: int  # rows above the table: titles, notes and blanks
    first_row: list[str]


def is_number(cell: str) -> bool:
    """Say whether a cell is a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def find_layout(lines: list[str]) -> Layout:
    """Return the layout of the file that starts with these lines."""
    for separator in _SEPARATORS:
        rows = _split(lines, separator)
        filled = [row for row in rows if any(row)]
        if not filled:
            raise ValueError("the file is empty")
        # A title may hold any character, so the later rows decide.
        width = Counter(len(row) for row in filled[len(filled) // 2 :]).most_common(1)[0][0]
        if width > 1 and (separator != " " or all(map(is_number, filled[-1][1:]))):
            break
    else:
        separator, rows, width = "\t", _split(lines, "\t"), 1
    width = min(width, max(_used(row) for row in rows if len(row) == width))
    skipped = next((i for i, row in enumerate(rows) if _is_in_table(row, width)), 0)
    body = [row for row in rows[skipped:] if any(row)]
    while width == 1 and len(body) > 2 and _is_text(body[0]) and _is_text(body[1]):
        if _is_text(body[-1]):
            break
        skipped = rows.index(body[1], skipped + 1)  # a title above a lone column's name
        del body[0]
    if separator == "," and width == 2:
        _refuse_split_decimals(rows[:skipped], body)
    return Layout(separator, *_number_marks(body, separator), skipped, body[0])


def _split(lines: list[str], separator: str) -> list[list[str]]:
    if separator == " ":
        return [line.split() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in reader]


def _used(row: list[str]) -> int:
    return max((place + 1 for place, cell in enumerate(row) if cell), default=0)


def _is_text(row: list[str]) -> bool:
    return not any(map(is_number, row))


def _is_in_table(row: list[str], width: int) -> bool:
    """A row above the table is blank, a comment, or words that do not span it."""
    filled = [cell for cell in row if cell]
    if not filled or filled[0].lower().startswith(("# ", "sep=")):
        return False
    if is_number(filled[0]) and all(map(is_number, filled)):
        return True
    spans = _used(row) == width or (len(row) == width and _used(row) > 1)
    return spans and (len(filled) > 1 or width == 1 or (width == 2 and not row[0]))


def _refuse_split_decimals(above: list[list[str]], body: list[list[str]]) -> None:
    """A name over lines like 0,5 is a column of decimals, or a title over two columns."""
    named = bool(above) and len(above[-1]) == 1 and len(above[-1][0].split()) == 1
    if named and all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(row)) for row in body):
        raise ValueError(
            f'"{",".join(body[0])}" could be two columns or one number with a decimal comma: '
            "give each column a name, or write decimals with a point"
        )


def _number_marks(body: list[list[str]], separator: str) -> tuple[str, str | None]:
    """Return the decimal mark and the thousands mark."""
    marked = [cell for row in body for cell in row if is_number(cell) and set(cell) & set(".,")]
    other = {".": ",", ",": "."}
    for cell in marked:
        marks = re.findall("[.,]", cell)
        if len(marks) > 1:  # 1,234.5 or 1,234,567
            decimal = marks[-1] if marks[-1] != marks[0] else other[marks[0]]
            return decimal, other[decimal]
    clear = {re.findall("[.,]", cell)[0] for cell in marked if not _MAYBE_THOUSANDS.fullmatch(cell)}
    if len(clear) == 1:
        decimal = clear.pop()
        return decimal, other[decimal] if any(other[decimal] in cell for cell in marked) else None
    doubtful = [cell for cell in marked if "," in cell or separator == ";"]
    if doubtful:
        raise ValueError(
            f'in "{doubtful[0]}" the mark could be a decimal or a thousands separator: save the '
            "file with commas between cells, decimal points and no thousands separators"
        )
    return ".", None
