"""Groupings of reward levels, and their means and errors."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibcore._core.intervals import Edges
from ibcore.explain._rewards import Rewards


class Grouping(NamedTuple):
    """Intervals of the sorted levels, and the group that each belongs to."""

    edges: Edges
    groups: NDArray[np.intp]

    @classmethod
    def of_intervals(cls, edges: Edges) -> "Grouping":
        """Make each interval a group."""
        return cls(edges, np.arange(len(edges) - 1))

    @property
    def size(self) -> int:
        """The number of groups."""
        return int(self.groups.max()) + 1


class Moments(NamedTuple):
    """Each group's share and mean reward, and the mean squared error within groups."""

    shares: NDArray[np.float64]
    means: NDArray[np.float64]
    distortion: float

    @property
    def complexity(self) -> float:
        """The entropy of the groups in bits, which for hard groups is I(state; group)."""
        return float(abs(self.shares @ np.log2(self.shares))) if len(self.shares) > 1 else 0.0


def moments(groups: NDArray, weights: NDArray[np.float64], values: NDArray[np.float64]) -> Moments:
    """Measure from a member of each group, so that tight groups far from zero keep their digits."""
    shares = np.bincount(groups, weights).astype(np.float64, copy=False)
    means = np.empty(len(shares))
    means[groups] = values
    for _ in range(2):  # the member may have been far out, and of little weight
        means += np.bincount(groups, weights * (values - means[groups])) / shares
    return Moments(shares, means, float(weights @ (values - means[groups]) ** 2))


class Atoms:
    """The moments of fine intervals, from which any grouping with edges among theirs is measured.

    They are moments of the rewards themselves or, if given, of `target` on the same states.
    """

    def __init__(self, rewards: Rewards, edges: Edges, target: NDArray | None = None) -> None:
        self.edges = edges
        if target is None:
            atoms = np.arange(len(edges) - 1).repeat(np.diff(edges))
            self.moments = moments(atoms, rewards.mass, rewards.levels)
        else:
            self.moments = moments(
                rewards.intervals_of_states(edges).ravel(), rewards.shares, target.ravel()
            )

    def measure(self, grouping: Grouping) -> Moments:
        """Return the moments of a grouping."""
        groups = grouping.groups[np.searchsorted(grouping.edges, self.edges[:-1], side="right") - 1]
        between = moments(groups, self.moments.shares, self.moments.means)
        return between._replace(distortion=between.distortion + self.moments.distortion)


class Score(NamedTuple):
    """The figures of your own grouping, as `Ladder.score` and `RuleLadder.score` return them.

    Example:
        >>> from ibcore import explain
        >>> explain.abstractions([0, 1, 9, 10]).score(["even", "odd", "odd", "even"])
        Score(n_groups=2, complexity=1.0, distortion=20.5)
    """

    n_groups: int
    """The number of different labels."""
    complexity: float
    """The entropy of the groups, in bits."""
    distortion: float
    """The weighted mean squared error of giving each state its group's mean."""


def score(rewards: Rewards, labels: Any, target: NDArray[np.float64] | None = None) -> Score:
    """Measure groups that are given by a label for each state, on the rewards or on `target`."""
    occurs = rewards.shares > 0
    given = pd.Series(np.asarray(rewards.aligned("labels", labels)).ravel()[occurs])
    groups, names = given.factorize(use_na_sentinel=False)
    values = (rewards.values if target is None else target).ravel()
    found = moments(groups, rewards.shares[occurs], values[occurs])
    return Score(len(names), found.complexity, found.distortion)
