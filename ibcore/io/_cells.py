"""What the text of one cell can be: a number, a gap, a summary's name or a word."""

import re

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d{3})*([.,]\d+|\.)?|[.,]\d+)(e[-+]?\d+)?|[-+]?inf", re.I)
_GAP = re.compile(
    r"n/?a|n\.a\.|<na>|-?nan|null|none|missing|[-\u2013\u2014?.]*|#[a-z/0]+[!?]?", re.I
)
_TOTAL = re.compile(
    r"((row|column|col\.?|grand|overall)[ _]?)?(totals?|sums?|means?|averages?|avg)( ?\(.*\))?:?"
    r"|(zeilen|spalten|gesamt)?summe|(ins)?gesamt(ergebnis)?|mittelwert|total g[eé]n[eé]ral"
    r"|totaal|totale|somme|suma|moyenne|overall|all|margins?|marginal|\u03a3",
    re.I,
)
_STATISTIC = re.compile(r"median|sd|std|st\.? ?dev|se|sem|min|max|minimum|maximum|count|n", re.I)


def is_number(cell: str) -> bool:
    """Say whether a cell is a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def is_gap(cell: str) -> bool:
    """Say whether a cell is empty, or is how some program writes a missing number."""
    return _GAP.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Say whether a cell can only be a label."""
    return not (is_number(cell) or is_gap(cell))


def is_total(cell: object) -> bool:
    """Say whether a label is that of a sum or a mean."""
    return _TOTAL.fullmatch(str(cell)) is not None


def is_statistic(cell: object) -> bool:
    """Say whether a label is a total's, or one that can stand beside it under a table."""
    return is_total(cell) or _STATISTIC.fullmatch(str(cell)) is not None


def are_words(cells: list[str]) -> bool:
    """Say whether more of these cells are words than numbers."""
    return sum(map(is_word, cells)) > sum(map(is_number, cells))


def values_of(cells: list[str]) -> list[float]:
    """Return the cells' values, well enough to see a pattern, or nothing unless all are numbers."""
    texts = [cell.replace(",", ".") for cell in cells]
    is_plain = all(is_number(text) and text.count(".") <= 1 for text in texts)
    return list(map(float, texts)) if is_plain else []
