"""Groups that are intervals of reward, without the states that they were made from."""

import dataclasses
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibcore import io
from ibcore._core import checks
from ibcore._core.files import FilePath
from ibcore.explain import _saving


@dataclasses.dataclass(frozen=True, eq=False)
class Intervals:
    """An abstraction's groups as ranges of reward, which is enough to place new states.

    `Abstraction.intervals` gives it, and so does `explain.load` from a saved abstraction.

    Example:
        >>> from ibcore import explain
        >>> intervals = explain.abstractions([0, 1, 9, 10]).best(max_groups=2).intervals
        >>> intervals.borders
        array([5.])
        >>> intervals.assign([4.9, 5, 100]).tolist()
        [0, 1, 1]
    """

    borders: NDArray[np.float64]
    """The least reward of each interval but the first."""
    groups: NDArray[np.intp]
    """Each interval's group."""
    values: NDArray[np.float64]
    """Each group's mean reward."""
    shares: NDArray[np.float64]
    """Each group's share of the weight."""
    complexity: float
    """The abstraction's I(state; group), in bits."""
    distortion: float
    """Its weighted mean squared error, on the states that it was made from."""
    column: str
    """The column of a table that holds the rewards."""

    def assign(self, rewards: Any) -> NDArray[np.intp]:
        """Return the group of each reward.

        Args:
            rewards: An array, or a DataFrame that has them in its `column`.
        """
        if isinstance(rewards, pd.DataFrame):
            rewards = rewards.iloc[:, io.find_column(rewards, self.column)]
        return self.groups[
            np.searchsorted(self.borders, checks.numbers("rewards", rewards), "right")
        ]

    def predict(self, rewards: Any) -> NDArray[np.float64]:
        """Return the value of each reward's group.

        Args:
            rewards: An array, or a DataFrame that has them in its `column`.
        """
        return self.values[self.assign(rewards)]

    def save(self, path: FilePath) -> None:
        """Write it as JSON, which `explain.load` reads.

        Args:
            path: The file to write.
        """
        _saving.write(path, "intervals", vars(self))

    @classmethod
    def _read(cls, fields: dict[str, Any]) -> Self:
        arrays: dict[str, Any] = {
            name: checks.numbers(name, fields[name]) for name in ("borders", "values", "shares")
        }
        groups = np.array(fields["groups"], np.intp)
        fits_borders = len(groups) == len(arrays["borders"]) + 1
        fits_values = set(groups) == set(range(len(arrays["values"])))
        if not (fits_borders and fits_values):
            raise ValueError("its groups do not fit its borders and values")
        arrays["groups"] = groups
        return cls(**fields | arrays)
