"""The features of states, as the kernels of `ibcore_ext.trees` take them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibcore import io

MAX_CATEGORIES = 10_000
MAX_CELLS = 2**30
MISSING = math.inf
_FEWEST_NAMES = 12  # rows; fewer texts that all differ may well be categories
_LARGEST = np.finfo(float).max


class Feature(NamedTuple):
    """A column that rules may ask about."""

    name: Any
    categories: tuple
    """Its values, with None for a missing one, or nothing if it holds numbers."""
    has_missing: bool


def learn(table: pd.DataFrame) -> list[Feature]:
    """Return a table's features. A column of text that differs in every row only names them."""
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()][0]
        raise ValueError(f"two columns are named {repeated!r}: rename one")
    if table.size > MAX_CELLS:
        raise ValueError(f"the states have {table.size:,} cells: the limit is {MAX_CELLS:,}")
    features = []
    for name, column in table.items():
        if column.dtype.kind in "mMc":
            raise TypeError(f"the column {name!r} holds {column.dtype}: make numbers of it first")
        has_missing = bool(column.isna().any())
        if _holds_numbers(column):
            features.append(Feature(plain(name), (), has_missing))
            continue
        values = pd.factorize(column, sort=isinstance(column.dtype, pd.CategoricalDtype))[1]
        is_text = not isinstance(column.dtype, pd.CategoricalDtype)
        is_all_different = len(values) == len(column)
        if is_text and is_all_different and len(column) >= _FEWEST_NAMES:
            continue
        if len(values) > MAX_CATEGORIES:
            raise ValueError(
                f"the column {name!r} has {len(values):,} categories, and the limit is "
                f"{MAX_CATEGORIES:,}: leave it out"
            )
        categories = sorted(map(plain, values), key=str) if is_text else list(map(plain, values))
        if has_missing:
            categories.append(None)
        features.append(Feature(plain(name), tuple(categories), has_missing))
    return features


def _holds_numbers(column: pd.Series) -> bool:
    kinds = "floating", "integer", "mixed-integer-float"
    return pd.api.types.infer_dtype(column) in kinds


def plain(label: Any) -> Any:
    """Return a name or category as JSON can hold it."""
    label = label.item() if isinstance(label, np.generic) else label
    return label if isinstance(label, str | int | float) else str(label)


def encode(table: pd.DataFrame, features: Sequence[Feature], used: set[int]) -> NDArray[np.float64]:
    """Return (states, features). Only the `used` ones have to be in the table."""
    states = np.zeros((len(table), len(features)))
    for place in sorted(used):
        feature = features[place]
        column = table.iloc[:, io.find_column(table, feature.name)]
        states[:, place] = (
            _codes(column, feature) if feature.categories else _numbers(column, feature)
        )
    return states


def _codes(column: pd.Series, feature: Feature) -> NDArray[np.float64]:
    places, values = pd.factorize(column)
    known = {category: code for code, category in enumerate(feature.categories)}
    codes = [known.get(category, np.nan) for category in (*map(plain, values), None)]
    return np.array(codes, float)[places]


def _numbers(column: pd.Series, feature: Feature) -> NDArray[np.float64]:
    try:
        values = column.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise TypeError(f"the column {feature.name!r} must hold numbers: {error}") from None
    values = values.clip(-_LARGEST, _LARGEST)
    return np.where(np.isnan(values), MISSING, values) if feature.has_missing else values


def category_counts(features: Sequence[Feature]) -> NDArray[np.intc]:
    """Return each feature's number of categories, which is 0 for numbers."""
    return np.array([len(feature.categories) for feature in features], np.intc)
