"""Says in a table what each group of states is like."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibcore.explain._telling import telling_rules

_COMMONEST = 3  # categories of a feature that are named for each group
_SQUARED_ROUNDING = 1e-24  # of the mean square: a smaller variance is only rounding


def describe(
    *,
    labels: NDArray,
    weights: NDArray,
    rewards: NDArray,
    features: pd.DataFrame,
    values: NDArray,
    shares: NDArray,
    typical: int,
) -> pd.DataFrame:
    """See `Abstraction.describe`. States that never occur are left out."""
    occurs = np.flatnonzero(weights.ravel())
    labels, weights, rewards = (array.ravel()[occurs] for array in (labels, weights, rewards))
    features = features if len(occurs) == len(features) else features.iloc[occurs]
    numeric = [place for place, dtype in enumerate(features.dtypes) if dtype.kind in "iuf"]
    others = [place for place in range(features.shape[1]) if place not in numeric]
    name = next((place for place in others if features.iloc[:, place].is_unique), None)

    columns = {
        "value": values,
        "share": shares,
        "states": np.bincount(labels),
    }
    columns |= _range("reward", pd.Series(rewards), labels)
    if rules := telling_rules(features, labels, weights):
        columns["told apart by"] = np.array(rules, object)
    for place, title in enumerate(features.columns):
        title = (
            f"{title} (feature)"
            if title in (*columns, "reward", "typical", "told apart by")
            else str(title)
        )
        if place in numeric:
            columns |= _range(title, features.iloc[:, place], labels)
        elif place != name:
            columns[title] = _commonest(features.iloc[:, place], labels, weights, shares)
    if typical:
        axes = [
            rewards,
            *(features.iloc[:, place].to_numpy(float, na_value=np.nan) for place in numeric),
        ]
        distance = np.zeros(len(labels))
        for axis in axes:
            distance += _squared_offsets(axis, labels, weights)
        members = (_nearest(distance, labels == group, typical) for group in range(len(values)))
        columns["typical"] = np.array(
            [_names(features.iloc[rows], name) for rows in members], object
        )
    return pd.DataFrame(columns).rename_axis("group")


def _range(title: str, column: pd.Series, labels: NDArray) -> dict[str, NDArray]:
    groups = column.groupby(labels)
    return {f"{title} from": groups.min().to_numpy(), f"{title} to": groups.max().to_numpy()}


def _commonest(column: pd.Series, labels: NDArray, weights: NDArray, shares: NDArray) -> NDArray:
    codes, symbols = column.factorize(use_na_sentinel=False)
    totals = pd.Series(weights).groupby([labels, codes]).sum()
    texts = []
    for group, share in enumerate(shares):
        top = totals[group].nlargest(_COMMONEST)
        texts.append(
            ", ".join(f"{symbols[code]} {weight / share:.0%}" for code, weight in top.items())
        )
    return np.array(texts, object)


def _squared_offsets(axis: NDArray, labels: NDArray, weights: NDArray) -> NDArray:
    """Return each state's squared distance from its group's mean, in variances within groups."""
    weights = np.where(np.isfinite(axis), weights, 0)
    axis = np.nan_to_num(axis, posinf=0, neginf=0)
    means = np.bincount(labels, weights * axis) / np.maximum(np.bincount(labels, weights), 1e-300)
    offsets = (axis - means[labels]) ** 2
    variance = weights @ offsets
    is_above_rounding = variance > _SQUARED_ROUNDING * (weights @ axis**2)
    return offsets / variance if is_above_rounding else 0 * offsets


def _nearest(distance: NDArray, is_member: NDArray, count: int) -> NDArray:
    rows = np.flatnonzero(is_member)
    return rows[pd.Series(distance[rows]).nsmallest(count).index]


def _names(members: pd.DataFrame, name: int | None) -> str:
    if name is not None:
        return "; ".join(map(str, members.iloc[:, name]))
    if members.index.dtype.kind != "i" or members.index.name or not members.shape[1]:
        return "; ".join(map(str, members.index))

    def text(cell: object) -> str:
        return f"{cell:.4g}" if isinstance(cell, float) else str(cell)

    return "; ".join(f"({', '.join(map(text, row))})" for row in members.itertuples(index=False))
