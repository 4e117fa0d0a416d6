"""Patterns that suggest that some numbers are labels, and not data."""

import itertools
import math

_YEARS = range(1800, 2101)
_FEWEST = 3  # any two numbers are a sequence


def rises(values: list[float]) -> bool:
    """Say whether there are several values, each above the last."""
    return len(values) > 1 and all(low < high for low, high in itertools.pairwise(values))


def is_monotone(values: list[float]) -> bool:
    """Say whether they rise or fall."""
    return rises(values) or rises(values[::-1])


def are_whole(values: list[float]) -> bool:
    """Say whether they are all whole numbers."""
    return all(value.is_integer() for value in values)


def is_numbering(values: list[float]) -> bool:
    """Say whether they count up from 0 or 1, as the rows and columns of a saved table do."""
    if len(values) < 2 or values[0] not in (0, 1):
        return False
    return all(high - low == 1 for low, high in itertools.pairwise(values))


def are_years(values: list[float]) -> bool:
    """Say whether they are recent years, in order."""
    return is_monotone(values) and all(value in _YEARS for value in values)


def is_sequence(values: list[float]) -> bool:
    """Say whether they are a numbering or years, or rise evenly, or rise in round figures."""
    if is_numbering(values) or are_years(values):
        return True
    if len(values) < _FEWEST or not rises(values):
        return False
    steps = [high - low for low, high in itertools.pairwise(values)]
    ratios = [high / low for low, high in itertools.pairwise(values) if low > 0]
    is_geometric = len(ratios) >= _FEWEST - 1 and math.isclose(min(ratios), max(ratios))
    is_round = all(value in (1, 2) or value % 5 == 0 for value in values)
    return math.isclose(min(steps), max(steps)) or is_geometric or is_round
