"""Finds the rows at a table's ends that sum up the others."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ibcore.io._cells import is_statistic, is_total
from ibcore.io._table import Table, quoted

_ROUNDED = 0.01  # how far a total of fractions, or one with a name, may be from the sum
_FEWEST_TERMS = 4  # that are not zero, in all, below which equal sums may well be chance


def data_rows(table: Table, values: NDArray[np.float64], labels: Sequence[str], line: str) -> slice:
    """Return the rows that are not totals, and report the others.

    `values` has NaN for cells that are not numbers. `labels` has one for each row, or is empty.
    `line` is what the rows are in the file: "row" or "column".
    """
    if table.options.totals == "keep":
        return slice(None)
    stop = len(values) - _count_last(table, values, labels, f"last {line}")
    start = _count_last(table, values[:stop][::-1], labels[:stop][::-1], f"first {line}")
    return slice(start, stop)


def _count_last(table: Table, values: NDArray, labels: Sequence[str], place: str) -> int:
    """Return how many of the last rows to leave out."""
    named = 0
    while named < len(labels) - 1 and is_statistic(labels[-1 - named]):
        named += 1
    while named and not is_total(labels[-named]):  # "n" or "max" is data, unless under a total
        named -= 1
    if named:
        count = named
        what = quoted(labels[-named:])
        rest = values[:-count]
        is_sure = any(_is_sum(row, rest) or _is_mean(row, rest) for row in values[-count:])
        doubt = f"is called {what}, but is not the sum or the mean of the others"
    elif len(values) > 2 and _is_exact_sum(values[-1], values[:-1]):
        count = 1
        what = "the sum of the others"
        is_sure = False
        doubt = "is the sum of the others"
    else:
        return 0
    if not is_sure and table.options.totals != "drop":
        raise ValueError(
            f"the {place} {doubt}: say whether it is a total (--totals drop) or data "
            "(--totals keep)"
        )
    table.report.append(f"Left out the {place}, {what}, as a total.")
    return count


def _is_sum(row: NDArray, rest: NDArray) -> bool:
    return _agree(row, np.nansum(rest, axis=0), _ROUNDED)


def _is_mean(row: NDArray, rest: NDArray) -> bool:
    counts = np.count_nonzero(~np.isnan(rest), axis=0).clip(1)
    return _agree(row, np.nansum(rest, axis=0) / counts, _ROUNDED)


def _is_exact_sum(row: NDArray, rest: NDArray) -> bool:
    """Say whether a row with no name is too near the sum of the others for that to be chance."""
    if not _is_sum(row, rest):
        return False
    terms = np.nan_to_num(rest[:, ~np.isnan(row)])
    if np.count_nonzero(terms) < _FEWEST_TERMS or np.count_nonzero(terms.any(axis=1)) < 2:
        return False
    # One cell is within rounding of a long sum by chance, and whole numbers are not rounded.
    is_rounded = terms.shape[1] > 2 and (terms % 1).any()
    is_zero = not np.nan_to_num(row).any()
    return not is_zero and bool(is_rounded or _agree(row, np.nansum(rest, axis=0), 1e-9))


def _agree(row: NDArray, expected: NDArray, tolerance: float) -> bool:
    is_number = ~np.isnan(row)
    return bool(is_number.any()) and np.allclose(
        row[is_number], expected[is_number], rtol=tolerance, atol=0
    )
