"""Tests that hold for the small samples of studies with people."""

import math
from typing import NamedTuple

import numpy as np
import scipy.stats
from numpy.typing import ArrayLike, NDArray

from ibcore._core import seeds

Floats = NDArray[np.float64]

_RESAMPLES = 50_000  # all the arrangements are tried if there are no more than this
_LARGE_SAMPLE = 100  # above which Student's t is as good as a permutation test
_BATCH = 5000
_DOUBLE_ROUNDING = 1e-12  # of the largest size
_SINGLE_ROUNDING = 1e-6  # of a value's own size, as in float32 or a table saved with seven digits


class Difference(NamedTuple):
    """The first sample's mean less the second's."""

    difference: float
    low: float
    high: float
    effect_size: float
    p: float


def without_rounding(values: ArrayLike) -> Floats:
    """Return the values with those that differ only by rounding made equal. NaN stays."""
    result = np.array(values, np.float64)
    is_given = ~np.isnan(result)
    distinct, places = np.unique(result[is_given], return_inverse=True)
    if len(distinct):
        sizes = np.abs(distinct)
        rounding = _SINGLE_ROUNDING * sizes + _DOUBLE_ROUNDING * sizes.max()
        is_new = np.diff(distinct, prepend=-np.inf) > rounding
        result[is_given] = distinct[is_new][is_new.cumsum() - 1][places]
    return result


def spearman(first: ArrayLike, second: ArrayLike) -> tuple[float, float]:
    """Return rho and its two-sided p: exact up to 8 pairs, and by permutations up to 100."""
    rho, p_value = scipy.stats.spearmanr(first, second)
    ranks = scipy.stats.rankdata(first)
    other_ranks = scipy.stats.rankdata(second)
    if len(ranks) <= _LARGE_SAMPLE:
        centred = other_ranks - other_ranks.mean()
        p_value = _permutation_p([ranks], lambda one, axis: np.abs(one @ centred), "pairings")
    return float(rho), float(p_value)


def difference(first: Floats, second: Floats) -> Difference:
    """Compare two means, with Welch's 95% interval, Hedges's g and a two-sided permutation test."""
    gap = float(first.mean() - second.mean())

    def distance(one: Floats, other: Floats, axis: int) -> Floats:
        return np.abs(one.mean(axis) - other.mean(axis))

    if min(len(first), len(second)) < 2:
        return Difference(gap, math.nan, math.nan, math.nan, math.nan)
    p_value = _permutation_p([first, second], distance, "independent")
    sizes = np.array([len(first), len(second)])
    variances = np.array([first.var(ddof=1), second.var(ddof=1)])
    if not variances.any():
        return Difference(gap, math.nan, math.nan, math.nan, p_value)
    squared_errors = variances / sizes
    # The degrees of freedom are Welch and Satterthwaite's.
    freedom = squared_errors.sum() ** 2 / (squared_errors**2 / (sizes - 1)).sum()
    half_width = float(scipy.stats.t.ppf(0.975, freedom) * math.sqrt(squared_errors.sum()))
    pooled_sd = math.sqrt(variances @ (sizes - 1) / (sizes.sum() - 2))
    small_sample_correction = 1 - 3 / (4 * sizes.sum() - 9)
    effect_size = gap / pooled_sd * small_sample_correction
    return Difference(gap, gap - half_width, gap + half_width, effect_size, p_value)


def holm(p_values: Floats) -> Floats:
    """Return p-values that allow for there being several tests. NaN is no test."""
    order = np.argsort(p_values)
    factors = np.count_nonzero(~np.isnan(p_values)) - np.arange(len(order))
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(factors * p_values[order]).clip(max=1)
    return adjusted


def _permutation_p(samples: list, statistic: object, kind: str) -> float:
    result = scipy.stats.permutation_test(
        samples,
        statistic,
        permutation_type=kind,
        vectorized=True,
        n_resamples=_RESAMPLES,
        batch=_BATCH,
        alternative="greater",
        random_state=seeds.generator(0, "permutations"),
    )
    return float(result.pvalue)
