"""Reads a table with a row for each sample of X and Y, or for each pair and its count."""

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore._core.files import FilePath
from ibcore.io._cells import is_gap, is_number, is_total, values_of
from ibcore.io._columns import columns_of, find_column
from ibcore.io._matrix import COUNT_NAMES
from ibcore.io._table import Options, Table, opened, quoted, span

if TYPE_CHECKING:
    import pandas as pd

MISSING = "refuse", "drop", "keep"
NO_COUNTS = "none"
_OTHER_COUNT_NAMES = re.compile(r"n|weights?|(n|num)_\w+|\w+_(count|freq)", re.I)
_MOST_LEVELS = 64
_QUICK_ROWS = 2**12  # samples soon repeat, which spares a look at all the rows
_TRUTH_VALUES = "true", "false"


class Pairs(NamedTuple):
    """A value of X and of Y for each row. That of several columns is a tuple."""

    x: "pd.Categorical"
    y: "pd.Categorical"
    counts: NDArray[np.float64] | None
    trials: list[NDArray[np.intp]]
    """The rows of each unbroken series."""


class Measurements(NamedTuple):
    """Samples of which some column is continuous. Columns of numbers are numbers."""

    x: "pd.DataFrame"
    y: "pd.DataFrame"
    trials: "pd.Series | None"


def read_pairs(
    path: FilePath,
    x: Sequence[str],
    y: Sequence[str],
    *,
    count: str | None = None,
    trial: str | None = None,
    missing: str = "refuse",
    options: Options | None = None,
    continuous: bool | None = False,
) -> Pairs | Measurements:
    """Read the columns `x` and `y`, whose labels are text.

    `count` names a column of counts, or is "none" if each row is one sample. Without it, a table
    that could have counts is refused. `missing` says what to do with a row that lacks a label.
    `continuous` asks for `Measurements`, and with None the columns decide.
    """
    checks.one_of("missing", missing, MISSING)
    names = list(dict.fromkeys([*x, *y, *filter(None, [trial])]))
    with opened(path, options) as table:
        frame = columns_of(table, text=names)
        labels = frame.iloc[:, [find_column(frame, name) for name in names]]
        labels = labels.set_axis(names, axis=1).astype("category")
        is_kept = ~_lacks_a_label(table, labels, missing)
        numbers = {name: _numbers(table, labels.loc[is_kept, name]) for name in (*x, *y)}
        if continuous is None:
            continuous = count in (None, NO_COUNTS) and any(map(_is_measured, numbers.values()))
        if continuous:
            kept = labels[is_kept].assign(
                **{n: v for n, v in numbers.items() if not np.isnan(v).any()}
            )
            return Measurements(
                kept[list(dict.fromkeys(x))], kept[list(y)], kept[trial] if trial else None
            )
        counts = None
        if count is None:
            _refuse_counts(frame, labels)
        elif count != NO_COUNTS:
            counts = np.zeros(len(frame))
            counts[is_kept] = _counts(table, frame.iloc[is_kept, [find_column(frame, count)]])
            is_kept &= ~_is_margin(table, labels, counts)
        if not is_kept.any():
            raise ValueError("no row has all its labels")
        if counts is None:
            for name in (*x, *y):
                checks.discrete(f"the column {name}", np.unique(numbers[name]), len(numbers[name]))
        xs, ys = (_joined(labels.loc[is_kept, list(dict.fromkeys(side))]) for side in (x, y))
        for name, values in (("X", xs.categories), ("Y", ys.categories)):
            table.report.append(f"{name} has {span(len(values), 'value', values)}.")
    series = np.zeros(len(labels), int) if trial is None else labels[trial].cat.codes.to_numpy()
    return Pairs(xs, ys, None if counts is None else counts[is_kept], _trials(series, is_kept))


def _lacks_a_label(table: Table, labels: "pd.DataFrame", missing: str) -> NDArray[np.bool_]:
    """Mark rows with an empty label, or with NA among numbers. Among words, NA is a label."""
    is_missing = labels.isna()
    for name, column in labels.items():
        gaps = list(filter(is_gap, column.cat.categories))
        others = column.cat.categories.difference(gaps)
        are_numbers = all(is_number(one) or one.casefold() in _TRUTH_VALUES for one in others)
        if len(others) and are_numbers and missing != "keep":
            is_missing[name] |= column.isin(gaps)
    rows = is_missing.any(axis=1)
    if rows.any() and missing != "drop":
        row = rows.idxmax()
        name = is_missing.loc[row].idxmax()
        is_text = isinstance(cell := labels.loc[row, name], str)
        fault = f"has {quoted([cell])} among numbers" if is_text else "is empty"
        other_way = ", or --missing keep to count it as a label" if is_text else ""
        raise ValueError(
            f"row {row}, column {name} {fault}: "
            f"pass --missing drop to leave such rows out{other_way}"
        )
    if rows.any():
        table.report.append(f"Left out {span(int(rows.sum()), 'row')} with a missing label.")
    return rows.to_numpy()


def _counts(table: Table, cells: "pd.DataFrame") -> NDArray[np.float64]:
    counts = table.marks.numbers(cells)[:, 0]
    if (counts < 0).any():
        raise ValueError(f"row {cells.index[counts.argmin()]} has a negative count")
    return counts


def _is_margin(table: Table, labels: "pd.DataFrame", counts: NDArray) -> NDArray[np.bool_]:
    """Mark the rows of a label like "All" whose counts are as many as the others' together."""
    is_margin = np.zeros(len(counts), bool)
    for _, column in labels.items():
        for label in filter(is_total, column.cat.categories):
            has_label = (column == label).to_numpy()
            is_sum = math.isclose(counts[has_label].sum(), counts[~has_label].sum(), rel_tol=1e-3)
            if is_sum and len(column.cat.categories) > 2 and table.options.totals != "keep":
                table.report.append(f"Left out the rows of {quoted([label])}, as totals.")
                is_margin |= has_label
    return is_margin


def _refuse_counts(frame: "pd.DataFrame", labels: "pd.DataFrame") -> None:
    """A table of counts that is taken for samples shows no information, and no error."""
    taken = {name.casefold() for name in labels}
    others = frame.loc[:, [bool(name) and name.casefold() not in taken for name in frame]]
    numeric = list(others.select_dtypes("number"))
    named = [name for name in others if COUNT_NAMES.fullmatch(name)]
    named += [name for name in numeric if _OTHER_COUNT_NAMES.fullmatch(name)]
    suspects = named or [
        name for name in numeric[::-1] if _lists_cells(labels, others.drop(columns=name))
    ]
    if suspects:
        raise ValueError(
            f'the column "{suspects[0]}" could say how often each pair occurs: pass --count '
            f'"{suspects[0]}" if so, or --count {NO_COUNTS} if each row is one sample'
        )


def _lists_cells(labels: "pd.DataFrame", strata: "pd.DataFrame") -> bool:
    """Say whether each pair comes once, or once in each stratum of a table that is mostly full."""
    keys = labels.join(strata.set_axis(range(strata.shape[1]), axis=1))
    cells = math.prod(keys.nunique().tolist())
    is_mostly_full = cells >= len(keys) and 2 * len(keys) > cells
    if is_mostly_full and not keys.duplicated().any():
        return True
    return not labels.head(_QUICK_ROWS).duplicated().any() and not labels.duplicated().any()


def _numbers(table: Table, column: "pd.Series") -> NDArray[np.float64]:
    """Return a column of labels as numbers, with NaN for those that are not."""
    return table.marks.parse(column.cat.categories.to_series()).to_numpy(float)[column.cat.codes]


def _is_measured(numbers: NDArray[np.float64]) -> bool:
    """Rounded measurements repeat, but still have too many values to count."""
    distinct = np.unique(numbers)
    is_fractional = not np.isnan(numbers).any() and bool((distinct % 1).any())
    return is_fractional and len(distinct) > max(min(len(numbers) / 2, _MOST_LEVELS), 11)


def _joined(columns: "pd.DataFrame") -> "pd.Categorical":
    """Return the labels of one column, or the tuples of several, with the categories in order."""
    import pandas as pd

    ordered = [_in_order(column.array.remove_unused_categories()) for _, column in columns.items()]
    if len(ordered) == 1:
        return ordered[0]
    groups = pd.DataFrame(dict(enumerate(ordered))).groupby(
        list(range(len(ordered))), observed=True
    )
    return pd.Categorical.from_codes(groups.ngroup(), groups.size().index.to_flat_index())


def _in_order(labels: "pd.Categorical") -> "pd.Categorical":
    """Sort numbers by value and words by their text. Plain integers become numbers again."""
    texts = sorted(labels.categories)
    if values := values_of(texts):
        texts = [text for _, text in sorted(zip(values, texts, strict=True))]
    labels = labels.reorder_categories(texts)
    is_plain = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in texts)
    return labels.rename_categories(int) if is_plain else labels


def _trials(series: NDArray, is_kept: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    """Return the kept rows of each series, numbered among the kept. A gap breaks a series."""
    order = np.argsort(series, kind="stable")
    starts_anew = np.append(False, np.diff(series[order]) != 0) | ~is_kept[order]
    runs = starts_anew.cumsum()[is_kept[order]]
    places = (is_kept.cumsum() - 1)[order[is_kept[order]]]
    return np.split(places, np.flatnonzero(np.diff(runs)) + 1)
