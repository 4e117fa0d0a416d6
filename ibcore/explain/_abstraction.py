"""One grouping of the states, with its figures."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore._core.files import FilePath
from ibcore.explain._describe import describe
from ibcore.explain._groupings import Grouping, Moments
from ibcore.explain._intervals import Intervals
from ibcore.explain._rewards import Rewards


class Abstraction:
    """States in groups, which are numbered by rising value.

    Its reader is told only each group's value. Each rung of the ladder that `abstractions` returns
    is one of these.

    Example:
        >>> from ibcore import explain
        >>> two = explain.abstractions([9, 0, 10, 1]).best(max_groups=2)
        >>> two.labels.tolist(), two.values.tolist()
        ([1, 0, 1, 0], [0.5, 9.5])
        >>> two.believed
        array([9.5, 0.5, 9.5, 0.5])
    """

    values: NDArray[np.float64]
    """Each group's weighted mean reward."""
    shares: NDArray[np.float64]
    """Each group's share of the weight."""
    complexity: float
    """I(state; group), in bits."""
    distortion: float
    """The weighted mean squared error of giving each state its group's value."""

    def __init__(
        self, source: Rewards, rewards: NDArray[np.float64], grouping: Grouping, moments: Moments
    ) -> None:
        order = moments.means.argsort(kind="stable")
        self._source = source
        self._grouping = grouping._replace(groups=order.argsort()[grouping.groups])
        self.values = checks.frozen(moments.means[order])
        self.shares = checks.frozen(moments.shares[order])
        self._rewards = rewards
        self.complexity = moments.complexity
        self.distortion = moments.distortion

    @property
    def n_groups(self) -> int:
        """The number of groups."""
        return len(self.values)

    @property
    def n_states(self) -> int:
        """The number of states, without those that are left out."""
        holes = self._source.holes
        return self._rewards.size - (0 if holes is None else int(holes.sum()))

    @property
    def rewards(self) -> NDArray[np.float64]:
        """The rewards that it is scored against, with NaN for the states that are left out."""
        return self._with_holes(self._rewards, np.nan)

    @property
    def labels(self) -> NDArray[np.intp]:
        """Each state's group, in the shape of the rewards. It is -1 for one that is left out."""
        intervals = self._source.intervals_of_states(self._grouping.edges)
        return self._with_holes(self._grouping.groups[intervals], -1)

    @property
    def believed(self) -> NDArray[np.float64]:
        """Each state's reward as its reader believes it to be: its group's value."""
        return self._with_holes(self.values[self.labels], np.nan)

    @property
    def weights(self) -> NDArray[np.float64]:
        """How often each state occurs, in the shape of the rewards."""
        if self._source.weights is None:
            return np.broadcast_to(1 / self._rewards.size, self._rewards.shape)
        return self._source.weights.reshape(self._rewards.shape)

    @property
    def features(self) -> pd.DataFrame:
        """A row for each state. The features of a bare array's states are their places in it."""
        return self._source.table.copy(deep=False)

    def describe(self, *, typical: int = 3) -> pd.DataFrame:
        """Return a row for each group: its value, share, ranges and `typical` members.

        `told apart by` is a short rule that picks out the group, with the share of the group that
        it covers and of its own states that are in the group. Typical members lie nearest to the
        group's mean reward and numeric features. They are named by the table's index or a text
        column that is unique, or else by their features.

        Args:
            typical: How many typical members to name for each group, from 0 to 100.
        """
        return describe(
            labels=self.labels,
            weights=self.weights,
            rewards=self.rewards,
            features=self.features,
            values=self.values,
            shares=self.shares,
            typical=checks.integer("typical", typical, 0, 100),
        )

    @property
    def intervals(self) -> Intervals:
        """Its groups without the states: all that it takes to place new ones."""
        return Intervals(
            borders=self._source.borders(self._grouping.edges),
            groups=self._grouping.groups,
            values=self.values,
            shares=self.shares,
            complexity=self.complexity,
            distortion=self.distortion,
            column=str(self._source.column),
        )

    def predict(self, states: Any) -> NDArray[np.float64]:
        """Return the value that its reader would believe each new state to have.

        Args:
            states: In the form that the rewards were given in: rewards, a table that has their
                column, or states for the reward function.
        """
        function = self._source.function
        if function is None:
            return self.intervals.predict(states)
        rewards, _ = function(states)
        return self.intervals.predict(rewards)

    def save(self, path: FilePath) -> None:
        """Write its `intervals` as JSON, which `explain.load` reads.

        Args:
            path: The file to write.
        """
        self.intervals.save(path)

    def _with_holes(self, array: NDArray, filler: float) -> NDArray:
        holes = self._source.holes
        return array if holes is None else np.where(holes, filler, array)

    def __repr__(self) -> str:
        return (
            f"<{self.n_groups} groups of {self.n_states:,} states: "
            f"{self.complexity:.3f} bits, distortion {self.distortion:.4g}>"
        )
