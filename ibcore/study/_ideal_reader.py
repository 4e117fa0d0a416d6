"""What someone would score who understood an abstraction perfectly, and knew nothing else."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from ibcore.explain import Abstraction
from ibcore.study import _demonstration as paths
from ibcore.study._feature_rank import feature_rank_score


class IdealScores(NamedTuple):
    """The two measures of understanding. Without a grid there is no demonstration."""

    feature_rank: float
    best_demonstration: float | None


def ideal_scores(
    abstraction: Abstraction,
    *,
    start: tuple[int, int] = (0, 0),
    goal: tuple[int, int] | None = None,
    samples: ArrayLike | None = None,
) -> IdealScores:
    """Return the scores of a reader who takes every state to be worth its group's value.

    The reader ranks states of equal value as ties, and picks uniformly among the paths that look
    best; the demonstration's score is the mean over those. Paths cross the rewards' own grid, to
    the last square by default, or `samples`: a grid of states' numbers, as in the colour task.
    """
    true, believed = abstraction.rewards, abstraction.believed
    rank = feature_rank_score(true, weights=believed)
    if samples is not None:
        states = paths.checked_grid(samples)
        if ((states % 1 != 0) | (states < 0) | (states >= true.size)).any():
            raise ValueError(f"samples must hold the numbers of states, from 0 to {true.size - 1}")
        true, believed = true.take(states.astype(int)), believed.take(states.astype(int))
    if true.ndim != 2:
        return IdealScores(rank, None)
    last = true.shape[0] - 1, true.shape[1] - 1
    ends = paths.checked_squares("start and goal", [start, last if goal is None else goal], true)
    true, believed = paths.corridor(true, *ends), paths.corridor(believed, *ends)
    return IdealScores(
        rank, paths.scaled(true, paths.follow(believed, true, paths.rounding(believed)))
    )
