"""Rules that give values."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore.explain._ladder import abstractions
from ibcore.explain._legend import legend
from ibcore.explain._rules.book import RuleBook


@dataclass(frozen=True, eq=False, repr=False)
class Rules(RuleBook):
    """Rules over features, each of which gives its states one value. `print` shows them.

    Each rung of the ladder that `explain.rules` returns is one of these.

    Example:
        >>> import pandas as pd
        >>> from ibcore import explain
        >>> table = pd.DataFrame({"speed": [20, 27, 33, 41], "reward": [1.0, 1.0, -3.0, -5.0]})
        >>> three = explain.rules(table).best(max_rules=3)
        >>> three.predict(pd.DataFrame({"speed": [25, 32, 60]}))
        array([ 1., -3., -5.])
        >>> three.merged(2)
        <3 rules in 2 groups: 1.000 bits, distortion 0.5>
    """

    values: NDArray[np.float64]
    """Each group's weighted mean reward, rising."""
    distortion: float
    """The weighted mean squared error on the states that it was made from."""

    _KIND = "rules"
    _ANSWER = "value"

    @property
    def answers(self) -> NDArray[np.float64]:
        """The `values`."""
        return self.values

    @property
    def texts(self) -> list[str]:
        """The values, in as many digits as it takes to make them differ."""
        return legend(self.values, self.values[0], self.values[-1]).texts

    def merged(self, max_groups: int) -> "Rules":
        """Return the same rules with fewer different values, at the least added error.

        Args:
            max_groups: The most different values that may remain.
        """
        if checks.integer("max_groups", max_groups, 1) >= self.n_groups:
            return self
        fewer = abstractions(self.values, weights=self.shares, max_groups=max_groups, threads=1)[-1]
        return replace(
            self,
            groups=fewer.labels[self.groups],
            values=fewer.values,
            distortion=self.distortion + fewer.distortion,
            is_optimal=False,
        )

    def __repr__(self) -> str:
        return (
            f"<{self.n_rules} rules in {self.n_groups} groups: {self.complexity:.3f} bits, "
            f"distortion {self.distortion:.4g}>"
        )
