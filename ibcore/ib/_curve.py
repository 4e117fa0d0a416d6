"""Solutions along a range of betas."""

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore._core import checks
from ibcore._core.files import FilePath
from ibcore.ib import _plan, _points
from ibcore.ib._joint import BITS, Joint
from ibcore.ib._settings import Settings, checked_betas
from ibcore.ib._solution import Solution, solution_at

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
        self, joint: Joint, settings: Settings, beta: NDArray[np.float64], points: _points.Points
    ) -> None:
        self.joint, self.alpha, self.beta = joint, settings.alpha, checks.frozen(beta)
        self._settings, self._points = settings, points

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
            return Curve(self.joint, self._settings, self.beta[places], self._points.take(places))
        place = range(len(self))[index]
        return solution_at(self.joint, self.alpha, self.beta[place].item(), self._points, place)

    @functools.cached_property
    def baseline(self) -> "Curve | None":
        """For a joint from samples, the curve of those samples shuffled: what chance gives."""
        if self.joint.n_samples is None:
            return None
        joint = self.joint.shuffled(seed=self._settings.seed)
        solver = _plan.solver_for(joint._rows, self._settings, None)
        with _plan.runner_for(solver) as runner:
            return Curve(joint, self._settings, *_plan.solve_betas(solver, runner, None))

    def with_betas(self, betas: ArrayLike) -> "Curve":
        """Return a curve with these betas as well, in rising order. Only new ones are solved."""
        solver = _plan.solver_for(self.joint._rows, self._settings, None)
        with _plan.runner_for(solver) as runner:
            solved = _plan.add_betas(solver, runner, self.beta, self._points, checked_betas(betas))
        return Curve(self.joint, self._settings, *solved)

    def best(self, *, max_complexity: float = math.inf, max_clusters: float = math.inf) -> Solution:
        """Return the curve's most informative solution within a budget of bits or clusters."""
        fits = (self.complexity <= max_complexity + 1e-12) & (self.n_clusters <= max_clusters)
        if not fits.any():
            raise ValueError(
                f"nothing on the curve fits that budget: its simplest solution has "
                f"{self.complexity.min():.4g} bits and {self.n_clusters.min()} clusters. "
                "Raise the budget, or add lower betas"
            )
        return self[int(np.lexsort([self.complexity, -self.informativeness, ~fits])[0])]

    def splits(self, *, max_clusters: int = 16) -> "pd.DataFrame":
        """Return the betas at which the number of clusters rises, up to `max_clusters`.

        The columns are `beta`, and the numbers of clusters `before` and `after` it. Bisection
        finds each to about 1%: nearer than that, the two sides cost the same within the tolerance.
        """
        from ibcore.ib import _landmarks

        return _landmarks.splits(self, checks.integer("max_clusters", max_clusters, 1))

    def kinks(self) -> "pd.DataFrame":
        """Return the corners of a deterministic curve, the sharpest first.

        A clustering that stays best from `beta_from` to `beta_to` turns the curve by `angle`
        radians. The first row's `n_clusters` is the suggested number of clusters.
        """
        from ibcore.ib import _landmarks

        return _landmarks.kinks(self)

    def efficiency(self, encoders: Any) -> "pd.DataFrame":
        """Place your own encoders against the curve, as Zaslavsky et al. 2018 place languages.

        `encoders` is an (X, words) table of counts or of q(w|x), or a list or dict of them. Each
        gets its `complexity` and `informativeness`; its `loss`, the least over the curve's betas
        of its excess cost divided by beta; that `beta`; and its `gnid` to the optimum there.
        """
        from ibcore.ib import _efficiency

        return _efficiency.efficiency(self, encoders)

    def to_dict(self) -> dict[str, NDArray]:
        """Return the curve's arrays by name.

        A curve from samples also has `baseline`: the informativeness that the shuffled samples
        reach at the same complexity.
        """
        arrays = {name: getattr(self, name) for name in _COLUMNS}
        if (chance := self.baseline) is not None:
            arrays["baseline"] = np.interp(
                self.complexity, chance.complexity, chance.informativeness
            )
        return arrays

    def to_frame(self) -> "pd.DataFrame":
        """Return `to_dict` as a table with a row for each beta."""
        import pandas as pd

        return pd.DataFrame(self.to_dict())

    def assignments(self) -> "pd.DataFrame":
        """Return the likeliest clusters, with a row for each x and a column for each beta."""
        import pandas as pd

        labels = np.column_stack([solution.labels for solution in self])
        return pd.DataFrame(labels, self.joint.x_labels, pd.Index(self.beta, name="beta"))

    def save(self, path: FilePath) -> None:
        """Write the curve, with its joint, to a versioned .npz file that holds no pickle."""
        from ibcore.ib import _files

        _files.save(self, path)

    @staticmethod
    def load(path: FilePath) -> "Curve":
        """Read a curve that `save` wrote."""
        from ibcore.ib import _files

        return _files.load(path)

    def __repr__(self) -> str:
        lines = [f"<curve of {len(self):,} betas at alpha {self.alpha:g}, on {self.joint}>"]
        for name in ("beta", "complexity", "informativeness", "n_clusters") if len(self) else ():
            values = getattr(self, name)
            lines.append(f"{name:>17}  {values.min():.4g} to {values.max():.4g}")
        for name, flags in (("not converged", ~self.converged), ("capped", self.capped)):
            if flags.any():
                lines.append(f"{name:>17}  at {flags.sum():,} betas")
        if self.joint.n_samples is not None:
            lines.append(f"{'samples':>17}  {self.joint.n_samples:,}: compare with .baseline")
        return "\n".join(lines)
