"""What someone would score who understood an abstraction perfectly, and knew nothing else."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from ibcore.explain import Abstraction
from ibcore.study import _demonstration as paths
from ibcore.study._feature_rank import feature_rank_score


class IdealScores(NamedTuple):
    """The two measures of understanding, each from 0 to 1, as `ideal_scores` returns them.

    Example:
        >>> from ibcore import explain, study
        >>> study.ideal_scores(explain.abstractions([1, 2, 3])[-1])  # each state has its own group
        IdealScores(feature_rank=1.0, best_demonstration=None)
    """

    feature_rank: float
    """See `feature_rank_score`."""
    best_demonstration: float | None
    """See `best_demonstration_score`. It is None if there is no grid to cross."""


def ideal_scores(
    abstraction: Abstraction,
    *,
    start: tuple[int, int] = (0, 0),
    goal: tuple[int, int] | None = None,
    samples: ArrayLike | None = None,
) -> IdealScores:
    """Score an ideal reader, who takes every state to be worth its group's value.

    The reader ranks states of equal value as ties, and picks uniformly among the paths that look
    best; the demonstration's score is the mean over those.

    Args:
        abstraction: What the reader is shown.
        start: The (row, column) where paths begin.
        goal: Where they end. By default, that is the last square.
        samples: A grid of states' numbers for paths to cross, as in the colour task of Sanneman
            et al. By default, paths cross the rewards' own grid.

    Returns:
        The reader's `feature_rank` and, if there is a grid, `best_demonstration`.

    Example:
        >>> from ibcore import explain, study
        >>> ladder = explain.abstractions([[0, 9], [1, 10]])
        >>> [round(study.ideal_scores(rung).best_demonstration, 2) for rung in ladder[:2]]
        [0.5, 1.0]
    """
    true = abstraction.rewards
    believed = abstraction.believed
    rank = feature_rank_score(true, weights=believed)
    if samples is not None:
        states = paths.checked_grid(samples)
        if ((states % 1 != 0) | (states < 0) | (states >= true.size)).any():
            raise ValueError(f"samples must hold the numbers of states, from 0 to {true.size - 1}")
        true = true.take(states.astype(int))
        believed = believed.take(states.astype(int))
    if true.ndim != 2:
        return IdealScores(rank, None)
    last = true.shape[0] - 1, true.shape[1] - 1
    ends = paths.checked_squares("start and goal", [start, last if goal is None else goal], true)
    true = paths.corridor(true, *ends)
    believed = paths.corridor(believed, *ends)
    collected = paths.follow(believed, true, tolerance=paths.rounding(believed))
    return IdealScores(rank, paths.scaled(true, collected))
