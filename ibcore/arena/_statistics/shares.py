"""A share with its interval, where observations come in clusters that are alike."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_Z = NormalDist().inv_cdf(0.975)


class Share(NamedTuple):
    """A mean of values from 0 to 1, its 95% interval, and how many values it is of."""

    mean: float
    low: float
    high: float
    chances: int


def clustered_share(values: NDArray[np.floating], clusters: NDArray[np.integer]) -> Share:
    """Return Wilson's interval, for as many independent values as the clusters are worth.

    NaN is left out.
    """
    clusters = clusters[~np.isnan(values)]
    values = values[~np.isnan(values)]
    if not len(values):
        return Share(math.nan, math.nan, math.nan, 0)
    mean = float(values.mean())
    cluster_count = len(np.unique(clusters))
    variance = float(np.square(np.bincount(clusters, values - mean)).sum()) / len(values) ** 2
    worth: float = cluster_count
    if variance > 0:
        worth = min(mean * (1 - mean) / variance * (1 - 1 / cluster_count), len(values))
    worth = max(worth, 1)
    prior = _Z**2 / worth
    centre = (mean + prior / 2) / (1 + prior)
    reach = math.sqrt(prior * mean * (1 - mean) + prior**2 / 4) / (1 + prior)
    low = 0 if mean == 0 else centre - reach
    high = 1 if mean == 1 else centre + reach
    return Share(mean, float(low), float(high), len(values))
