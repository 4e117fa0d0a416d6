"""Solutions along a range of betas."""

import functools
import math
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore._core import checks
from ibcore._core.files import FilePath
from ibcore.ib._curves.bands import Band
from ibcore.ib._curves.solution import Solution, solution_of
from ibcore.ib._curves.trace import Trace, traced
from ibcore.ib._curves.tradeoff import Tradeoff
from ibcore.ib._input.joint import BITS
from ibcore.ib._solving.frontier import frontier_of
from ibcore.ib._solving.gaps import jumps
from ibcore.ib._solving.settings import checked_betas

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
    "jump",
)


class Curve(Tradeoff[Solution]):
    """An Information Bottleneck curve: a sequence of solutions, one for each beta.

    `sweep`, `sweep_many` and `load` return one. An index gives a `Solution`, and a slice a shorter
    curve. Its arrays hold the solutions' figures, in bits, and `to_frame` makes a table of them.

    Attributes:
        joint: The `Joint` that was solved.
        alpha: 1 for the IB, 0 for the deterministic IB, or between them.
        beta: Each solution's beta.

    Example:
        >>> from ibcore import ib
        >>> curve = ib.sweep([[9, 1], [8, 2], [2, 8], [1, 9]], betas=[1, 10, 500])
        >>> print(curve.complexity.round(1))
        [0. 1. 2.]
        >>> curve[-1].n_clusters
        4
        >>> round(curve.best(max_complexity=0.5).informativeness, 1)  # what half a bit can keep
        0.2
    """

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.joint = trace.joint
        self.alpha = trace.settings.alpha
        self.beta = checks.frozen(trace.betas)

    @property
    def complexity(self) -> NDArray[np.float64]:
        """I(X;T): the bits that each solution keeps of X."""
        return np.array([point.complexity for point in self._trace.points]) * BITS

    @property
    def informativeness(self) -> NDArray[np.float64]:
        """I(T;Y): the bits that each solution keeps about Y."""
        return np.array([point.informativeness for point in self._trace.points]) * BITS

    @property
    def entropy(self) -> NDArray[np.float64]:
        """H(T): the bits that it takes to name a cluster."""
        return np.array([point.entropy for point in self._trace.points]) * BITS

    @property
    def cost(self) -> NDArray[np.float64]:
        """H(T) - alpha H(T|X) - beta I(T;Y), which each solution minimises."""
        return np.array([point.cost(beta, self.alpha) for beta, point in self._trace.pairs]) * BITS

    @property
    def converged(self) -> NDArray[np.bool_]:
        """Whether each search met the tolerance within `max_iterations`."""
        return np.array([point.converged for point in self._trace.points], bool)

    @property
    def capped(self) -> NDArray[np.bool_]:
        """Whether a limit on clusters may have raised each cost. Raise `max_clusters` there."""
        return np.array([point.capped for point in self._trace.points], bool)

    @property
    def jump(self) -> NDArray[np.bool_]:
        """Whether the curve jumps to each point from the one at the next lower beta.

        A jump is a wide gap that is crossed at one beta. `best` shares time between its two
        ends. Only a curve of alpha 1 marks its jumps: a deterministic one has nothing else.
        """
        return jumps(self.beta.tolist(), self._trace.points, self.alpha)

    @property
    def iterations(self) -> NDArray[np.int64]:
        """The iterations, or for alpha 0 the passes over the rows, that each beta took."""
        return np.array([point.iterations for point in self._trace.points], np.int64)

    @property
    def n_clusters(self) -> NDArray[np.int64]:
        """The number of values of T."""
        return np.array([point.source.clusters for point in self._trace.points], np.int64)

    @overload
    def __getitem__(self, index: int) -> Solution: ...
    @overload
    def __getitem__(self, index: slice) -> "Curve": ...
    def __getitem__(self, index: int | slice) -> "Solution | Curve":
        points = self._trace.points
        if isinstance(index, slice):
            return Curve(self._trace._replace(betas=self.beta[index], points=points[index]))
        return solution_of(self.joint, self.alpha, self.beta[index].item(), points[index])

    @functools.cached_property
    def baseline(self) -> "Curve | None":
        """For a joint from samples, the curve of those samples shuffled: what chance gives."""
        if self.joint.n_samples is None:
            return None
        settings = self._trace.settings
        joint = self.joint.shuffled(seed=settings.seed)
        with frontier_of(joint._rows, settings) as frontier:
            return Curve(traced(joint, frontier, None))

    @functools.cached_property
    def held_out(self) -> Band | None:
        """For a joint from samples, each beta's `informativeness` on samples left out of the fit.

        That is an estimate of a lower bound on I(T;Y), with a 95% interval from `low` to `high`.
        The betas are solved again for each of five folds, when this is first read.
        """
        from ibcore.ib._curves.held_out import cross_validated

        return None if self.joint.n_samples is None else cross_validated(self._trace)

    @property
    def suggested(self) -> Solution:
        """For a joint from samples, the solution at which `held_out` stops rising."""
        if self.held_out is None:
            raise ValueError("only a curve from samples has a suggestion: use Joint.from_samples")
        return self[self.held_out.plateau(self.beta)]

    def with_betas(self, betas: ArrayLike) -> "Curve":
        """Solve more betas, starting from the solutions that the curve has.

        Args:
            betas: The betas to add. Only those that are new are solved.

        Returns:
            A new curve with both sets of betas, in rising order.
        """
        together = np.union1d(self.beta, checked_betas(betas))
        with self._trace.resumed() as frontier:
            return Curve(traced(self.joint, frontier, together))

    def best(self, *, max_complexity: float = math.inf, max_clusters: float = math.inf) -> Solution:
        """Find the most informative solution within a budget of bits, of clusters, or of both.

        For alpha 1 this spends the budget: it solves between the curve's points, and tries the hard
        clusters that fit. Inside a `jump` it shares time between the jump's two ends, which means
        that it uses the encoder of one or the other at random. For other alphas it picks among the
        curve's own solutions.

        Args:
            max_complexity: The most that I(X;T) may be, in bits.
            max_clusters: The most values that T may take.

        Returns:
            The solution. If nothing on the curve fits the budget, it raises `ValueError`.
        """
        from ibcore.ib._curves import budget

        beta, point = budget.best_within(self._trace, max_complexity, max_clusters)
        return solution_of(self.joint, self.alpha, beta, point)

    def splits(self, *, max_clusters: int = 16) -> "pd.DataFrame":
        """Find the betas at which the number of clusters rises.

        Bisection finds each to about 1%: nearer than that, the two sides cost the same within the
        tolerance.

        Args:
            max_clusters: The number of clusters at which to stop looking.

        Returns:
            A row for each split: its `beta`, and the numbers of clusters `before` and `after` it.
        """
        from ibcore.ib._curves import landmarks

        return landmarks.splits(self._trace, checks.integer("max_clusters", max_clusters, 1))

    def kinks(self) -> "pd.DataFrame":
        """Find the corners of a deterministic curve, which suggest a number of clusters.

        A clustering that stays best over a wide range of betas makes a sharp corner (Strouse and
        Schwab 2019). The curve must have alpha 0.

        Returns:
            A row for each clustering, the sharpest corner first. It stays best from `beta_from` to
            `beta_to`, and turns the curve by `angle` radians. The first row's `n_clusters` is the
            suggested number of clusters.

        Example:
            >>> from ibcore import ib
            >>> curve = ib.sweep([[9, 1], [8, 2], [2, 8], [1, 9]], alpha=0)
            >>> int(curve.kinks()["n_clusters"][0])
            2
        """
        from ibcore.ib._curves import landmarks

        return landmarks.kinks(self._trace)

    def efficiency(self, encoders: Any) -> "pd.DataFrame":
        """Place your own encoders against the curve, as Zaslavsky et al. (2018) place languages.

        Where an encoder costs less than the curve's solution, the curve is solved again from it.

        gNID, the generalised normalised information distance, says how differently two encoders
        divide X. If each gives a word, W and V, for the same x, it is
        1 - I(W;V) / max(I(W;W'), I(V;V')), where W' and V' are second draws for that x. It is 0 for
        encoders that differ only in the names of their words, and 1 for independent ones.

        Args:
            encoders: An (X, words) table of counts or of q(w|x), a `Solution`, or a list or dict of
                them.

        Returns:
            A row for each encoder, with its `complexity` and `informativeness`; its `loss`, the
            least over the curve's betas of its excess cost divided by beta; that `beta`; and its
            `gnid` to the optimum there.

        Example:
            Two words that group like rows are efficient, and two that cut across them are not.

            >>> from ibcore import ib
            >>> curve = ib.sweep([[9, 1], [8, 2], [2, 8], [1, 9]])
            >>> alike = [[1, 0], [1, 0], [0, 1], [0, 1]]
            >>> across = [[1, 0], [0, 1], [1, 0], [0, 1]]
            >>> table = curve.efficiency({"alike": alike, "across": across})
            >>> table["loss"].round(1).tolist()
            [0.0, 0.4]
        """
        from ibcore.ib._curves import efficiency

        return efficiency.efficiency(self._trace, encoders)

    def to_dict(self) -> dict[str, NDArray]:
        """Return the curve's arrays by name.

        A curve from samples also has `baseline`: the informativeness that the shuffled samples
        reach at the same complexity. And it has `held_out`, with its `low` and `high`.
        """
        arrays = {name: getattr(self, name) for name in _COLUMNS}
        if (chance := self.baseline) is not None:
            arrays["baseline"] = np.interp(
                self.complexity, chance.complexity, chance.informativeness
            )
        if self.held_out is not None:
            arrays |= dict(zip(("held_out", "low", "high"), self.held_out, strict=True))
        return arrays

    def assignments(self) -> "pd.DataFrame":
        """Return the likeliest clusters, with a row for each x and a column for each beta."""
        import pandas as pd

        labels = np.column_stack([solution.labels for solution in self])
        return pd.DataFrame(labels, self.joint.x_labels, pd.Index(self.beta, name="beta"))

    def save(self, path: FilePath) -> None:
        """Write the curve, with its joint, to a versioned .npz file that holds no pickle.

        Args:
            path: The file to write. `ib.load` reads it.
        """
        from ibcore.ib._curves import files

        files.save(path, self._trace, None if self.baseline is None else self.baseline._trace)

    @staticmethod
    def load(path: FilePath) -> "Curve":
        """Read a curve that `save` wrote. `ib.load` reads the other kinds of curve too.

        Args:
            path: The .npz file.

        Returns:
            The curve, with its joint and its solutions.
        """
        from ibcore.ib._curves import files

        trace, baseline = files.load(path)
        curve = Curve(trace)
        if baseline is not None:
            curve.baseline = Curve(baseline)
        return curve

    def __repr__(self) -> str:
        lines = [f"<curve of {len(self):,} betas at alpha {self.alpha:g}, on {self.joint}>"]
        if len(self):
            for name in ("beta", "complexity", "informativeness", "n_clusters"):
                values = getattr(self, name)
                lines.append(f"{name:>17}  {values.min():.4g} to {values.max():.4g}")
        if not self.converged.all():
            count = np.count_nonzero(~self.converged)
            lines.append(f"{'not converged':>17}  at {count:,} betas: raise max_iterations")
        if self.capped.any():
            lines.append(f"{'capped':>17}  at {self.capped.sum():,} betas: raise max_clusters")
        for beta in self.beta[self.jump]:
            lines.append(f"{'jump':>17}  at beta {beta:.4g}")
        if self.joint.n_samples is not None:
            lines.append(f"{'samples':>17}  {self.joint.n_samples:,}: see .held_out and .baseline")
        return "\n".join(lines)
