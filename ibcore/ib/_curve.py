"""Solutions along a range of betas."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, overload

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore.ib import _points
from ibcore.ib._joint import BITS, Joint
from ibcore.ib._solution import Solution

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = (
    "beta",
    "complexity",
    "informativeness",
    "entropy",
    "cost",
    "n_clusters",
    "converged",
    "capped",
)


class Curve(Sequence[Solution]):
    """A sequence of solutions, one for each beta. Its arrays hold their figures, in bits."""

    def __init__(
        self, joint: Joint, alpha: float, beta: NDArray[np.float64], points: _points.Points
    ) -> None:
        self.joint, self.alpha, self.beta, self._points = joint, alpha, checks.frozen(beta), points

    @property
    def complexity(self) -> NDArray[np.float64]:
        """I(X;T)."""
        return self._points.figures[:, _points.COMPLEXITY] * BITS

    @property
    def informativeness(self) -> NDArray[np.float64]:
        """I(T;Y)."""
        return self._points.figures[:, _points.INFORMATIVENESS] * BITS

    @property
    def entropy(self) -> NDArray[np.float64]:
        """H(T)."""
        return self._points.figures[:, _points.ENTROPY] * BITS

    @property
    def cost(self) -> NDArray[np.float64]:
        """H(T) - alpha H(T|X) - beta I(T;Y)."""
        return self._points.costs(self.beta, self.alpha) * BITS

    @property
    def converged(self) -> NDArray[np.bool_]:
        """Whether each search met the tolerance within `max_iterations`."""
        return self._points.figures[:, _points.CONVERGED] > 0

    @property
    def capped(self) -> NDArray[np.bool_]:
        """Whether each search used all the clusters that it was allowed."""
        return self._points.figures[:, _points.CAPPED] > 0

    @property
    def iterations(self) -> NDArray[np.int64]:
        """The iterations, or for alpha 0 the passes over the rows, that each beta took."""
        return self._points.figures[:, _points.ITERATIONS].astype(np.int64)

    @property
    def n_clusters(self) -> NDArray[np.int64]:
        """The number of values of T."""
        return np.array(
            [_points.cluster_count(source) for source in self._points.sources], np.int64
        )

    def __len__(self) -> int:
        return len(self.beta)

    @overload
    def __getitem__(self, index: int) -> Solution: ...
    @overload
    def __getitem__(self, index: slice) -> "Curve": ...
    def __getitem__(self, index: int | slice) -> "Solution | Curve":
        if isinstance(index, slice):
            places = np.arange(len(self))[index]
            return Curve(self.joint, self.alpha, self.beta[places], self._points.take(places))
        place = range(len(self))[index]
        one = self[place : place + 1]
        figures = {name: getattr(one, name).item() for name in _COLUMNS if name != "n_clusters"}
        made_at = one._points.figures[0, _points.MADE_AT]
        return Solution(
            self.joint,
            alpha=self.alpha,
            _source=one._points.sources[0],
            _made_at=made_at,
            **figures,
        )

    def to_frame(self) -> "pd.DataFrame":
        """Return a table with a row for each beta."""
        import pandas as pd

        return pd.DataFrame({name: getattr(self, name) for name in _COLUMNS})

    def __repr__(self) -> str:
        lines = [
            f"<curve of {len(self):,} betas at alpha {self.alpha:g}, on a {repr(self.joint)[1:]}"
        ]
        for name in ("beta", "complexity", "informativeness", "n_clusters") if len(self) else ():
            values = getattr(self, name)
            lines.append(f"{name:>17}  {values.min():.4g} to {values.max():.4g}")
        for name, flags in (("not converged", ~self.converged), ("capped", self.capped)):
            if flags.any():
                lines.append(f"{name:>17}  at {flags.sum():,} betas")
        return "\n".join(lines)
