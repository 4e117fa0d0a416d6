"""Feature rank: equation 3 of Sanneman, Tucker and Shah 2024."""

from typing import Any

import numpy as np
import scipy.stats
from numpy.typing import NDArray

from ibcore._core import checks


def feature_rank_score(true_weights: Any, *, weights: Any = None, ranks: Any = None) -> float:
    """Score a person's ranking of the features (Sanneman, Tucker and Shah 2024, equation 3).

    Give what they believe as either `weights` or `ranks`. Weights that differ only by rounding are
    ties. Dicts and Series are matched by name.

    Args:
        true_weights: Each feature's true weight w. Its importance is its size, whatever its sign.
        weights: The weights that the person believes.
        ranks: The person's ranks, with 1 for the most important. Ties are allowed.

    Returns:
        The Jaccard index of the true and believed sets of pairs (a, b) with |w_a| > |w_b|: the
        pairs in both, as a share of those in either. If neither side orders any pair, it is 1.

    Example:
        >>> from ibcore import study
        >>> truth = {"lava": -5, "gold": 3, "grass": 1}
        >>> study.feature_rank_score(truth, ranks={"lava": 2, "gold": 1, "grass": 3})
        0.5
    """
    if (weights is None) == (ranks is None):
        raise TypeError("give either weights= or ranks=, what the person believes")
    name, believed = ("weights", weights) if ranks is None else ("ranks", ranks)
    true_weights, believed = _matched(true_weights, believed, name)
    truth = _importance("true_weights", true_weights)
    belief = (
        _importance(name, believed) if ranks is None else _levels(-checks.numbers(name, believed))
    )
    if truth.shape != belief.shape or not truth.size:
        raise ValueError(
            f"{name} has shape {belief.shape} and true_weights {truth.shape}: "
            "give one for each feature"
        )
    truth = truth.ravel()
    belief = belief.ravel()
    true_pairs = _ordered_pairs(truth)
    believed_pairs = _ordered_pairs(belief)
    if not (true_pairs and believed_pairs):
        return float(true_pairs == believed_pairs)
    # Kendall's tau gives agreeing minus opposed pairs in n log n; counting ties gives their sum.
    ordered_by_either = _ordered_pairs(truth * len(belief) + belief)
    ordered_by_both = true_pairs + believed_pairs - ordered_by_either
    excess = scipy.stats.kendalltau(truth, belief).statistic * (true_pairs * believed_pairs) ** 0.5
    shared = round((ordered_by_both + excess) / 2)
    return shared / (true_pairs + believed_pairs - shared)


def _matched(truth: Any, belief: Any, name: str) -> tuple[Any, Any]:
    """Turn named weights into lists in the same order."""
    is_named = [hasattr(side, "keys") and np.ndim(side) < 2 for side in (truth, belief)]
    if all(is_named):
        features = list(truth.keys())
        if set(features) != set(belief.keys()):
            raise ValueError(f"{name} and true_weights must name the same features")
        return [truth[feature] for feature in features], [belief[feature] for feature in features]
    if isinstance(truth, dict) or isinstance(belief, dict):
        raise TypeError(f"name the features in both true_weights and {name}, or in neither")
    return truth, belief


def _importance(name: str, weights: Any) -> NDArray[np.intp]:
    sizes = np.abs(checks.numbers(name, weights))
    precision = np.finfo(np.float32 if np.asarray(weights).dtype == np.float32 else np.float64).eps
    return _levels(sizes, absolute=8 * precision * sizes.max(initial=0), relative=1e-9)


def _levels(
    values: NDArray[np.float64], absolute: float = 0, relative: float = 0
) -> NDArray[np.intp]:
    """Number the distinct values from the least, taking neighbours within a tolerance as one."""
    distinct, places = np.unique(values, return_inverse=True)
    is_new = np.diff(distinct, prepend=distinct[:1]) > absolute + relative * np.abs(distinct)
    return is_new.cumsum()[places].reshape(values.shape)


def _ordered_pairs(levels: NDArray[np.intp]) -> int:
    counts = np.unique(levels, return_counts=True)[1]
    return (len(levels) ** 2 - int(counts @ counts)) // 2
