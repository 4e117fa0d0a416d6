"""A user's samples, as the numbers and labels that models are fitted to."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from ibcore._core import checks

MAX_CELLS = 2**30
MAX_LABELS = 1000
FEWEST_SAMPLES = 30
_MOST_CATEGORIES = 1000
_FARTHEST = 6  # standard deviations; an outlier counts as that far
_MOST_INTEGER_LABELS = 128
_MOST_FRACTIONAL_LABELS = 8
_MOST_BINS = 32
_SAMPLES_A_LABEL = 8


class Column(NamedTuple):
    """How a feature becomes inputs: standardised, or one for each category."""

    name: Any
    mean: float
    scale: float
    categories: list[str]


def table_of(x: Any) -> pd.DataFrame:
    """Return samples as a table."""
    if not isinstance(x, pd.DataFrame):
        if np.ndim(x) not in (1, 2):
            raise ValueError(f"x must be (samples,) or (samples, features), not {np.shape(x)}")
        x = pd.DataFrame(x, copy=False)
    if x.shape[1] == 0 or x.columns.has_duplicates:
        raise ValueError("x must have at least one column, and no two of one name")
    return x.infer_objects()


def columns_of(table: pd.DataFrame) -> list[Column]:
    """Return how to treat each column. A constant one becomes zeros."""
    columns = []
    for name, column in table.items():
        _require_whole(name, column)
        name = name if isinstance(name, str | int) else str(name)
        if column.dtype.kind in "biuf":
            values = column.to_numpy(float)
            scale = float(values.std()) if values.min() < values.max() else np.inf
            columns.append(Column(name, float(values.mean()), scale, []))
            continue
        categories = sorted(set(map(str, column.unique())))
        if len(categories) > _MOST_CATEGORIES or column.dtype.kind in "mM":
            raise ValueError(
                f"the column {name!r} of x has {len(categories):,} values that are not numbers, "
                f"and the limit is {_MOST_CATEGORIES:,}: leave it out, or make numbers of it"
            )
        columns.append(Column(name, 0, 1, categories))
    return columns


def _require_whole(name: Any, column: pd.Series) -> None:
    is_bad = column.isna().to_numpy()
    if column.dtype.kind == "f":
        is_bad = is_bad | np.isinf(column.to_numpy(float, na_value=np.nan))
    if is_bad.any():
        raise ValueError(
            f"the column {name!r} of x holds NaN or infinity in row {is_bad.argmax():,}: leave out "
            "those samples, or fill them in"
        )


def inputs_of(x: Any, columns: list[Column]) -> NDArray[np.float32]:
    """Return (samples, inputs). A category that is not known sets none of its inputs."""
    table = table_of(x)
    names = [column.name for column in columns]
    if isinstance(x, pd.DataFrame) and set(names) <= set(table):
        table = table[names]
    elif table.shape[1] != len(columns) or (
        isinstance(x, pd.DataFrame) and isinstance(names[0], str)
    ):
        raise ValueError(
            f"x must have the {len(names):,} columns that were learned from: {names[:9]}"
        )
    width = sum(len(column.categories) or 1 for column in columns)
    if len(table) * width > MAX_CELLS:
        raise ValueError(f"x makes {len(table):,} x {width:,} inputs: the limit is {MAX_CELLS:,}")
    inputs = np.zeros((len(table), width), np.float32)
    place = 0
    for column, (name, cells) in zip(columns, table.items(), strict=True):
        _require_whole(name, cells)
        if column.categories:
            codes, values = cells.factorize()
            known = pd.Index(column.categories).get_indexer(list(map(str, values)))[codes]
            inputs[known >= 0, place + known[known >= 0]] = 1
        else:
            scores = (checks.floats(f"the column {name!r}", cells) - column.mean) / column.scale
            inputs[:, place] = scores.clip(-_FARTHEST, _FARTHEST)
        place += len(column.categories) or 1
    return inputs


class Target(NamedTuple):
    """What is to be predicted. Numbers are put in bins of equal counts, which are then labels."""

    labels: NDArray[np.intp]
    names: list[Any]
    """Of the labels: for bins, the least number in each."""
    scores: NDArray[np.float32] | None
    """For numbers, their ranks on the scale of a standard normal."""

    def take(self, rows: NDArray) -> "Target":
        """Return some of the samples."""
        return Target(
            self.labels[rows], self.names, None if self.scores is None else self.scores[rows]
        )


def target_of(y: Any, count: int, generator: np.random.Generator) -> Target:
    """Take `y` for numbers if it has many values of a numeric type, and otherwise for labels."""
    if np.shape(y) not in ((count,), (count, 1)):
        raise ValueError(
            f"y has the shape {np.shape(y)}: it must have one label or number for each of the "
            f"{count:,} rows of x. For vectors, see ib.gaussian"
        )
    series = pd.DataFrame(y).iloc[:, 0].infer_objects()
    if series.isna().any():
        raise ValueError(f"y is NaN or missing in row {series.isna().argmax():,}: leave those out")
    labels, names = series.factorize(sort=True)
    if len(names) == 1:
        raise ValueError("y is constant, so there is nothing to learn about it")
    if _are_labels(series, names):
        if len(names) > min(MAX_LABELS, count // 2):
            raise ValueError(
                f"y has {len(names):,} labels in {count:,} samples: merge them into at most "
                f"{min(MAX_LABELS, count // 2):,}, or give numbers"
            )
        return Target(labels, names.tolist(), None)
    ranks = np.lexsort([generator.random(count), labels]).argsort()
    bins = int(np.clip(count // _SAMPLES_A_LABEL, 2, _MOST_BINS))
    sizes = np.bincount(labels)
    middles = (sizes.cumsum() - sizes / 2) / count
    _, firsts, bin_of = np.unique(
        (middles * bins).astype(int), return_index=True, return_inverse=True
    )
    scores = ndtri((ranks + 0.5) / count).astype(np.float32)
    return Target(bin_of[labels], names[firsts].tolist(), scores)


def _are_labels(series: pd.Series, values: pd.Index) -> bool:
    """Say whether samples with these distinct values are labels, rather than numbers to bin."""
    if series.dtype.kind not in "iuf":
        return True
    if (values % 1 == 0).all():
        return len(values) <= min(_MOST_INTEGER_LABELS, len(series) // _SAMPLES_A_LABEL)
    return len(values) <= _MOST_FRACTIONAL_LABELS
