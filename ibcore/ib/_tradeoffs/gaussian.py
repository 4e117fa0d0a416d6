"""The IB of jointly Gaussian vectors, in closed form (Chechik, Globerson, Tishby and Weiss 2005).

T is a noisy projection of X onto its canonical directions. The direction whose squared correlation
with Y is r comes in at beta = 1 / r.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore._core import checks, seeds
from ibcore._core.files import FilePath
from ibcore.ib._curves.tradeoff import Tradeoff, write_archive
from ibcore.ib._solving.settings import checked_betas

_ROUNDING = 1e-10
_DEFAULT_POINTS = 40
_LAST_SHORTFALL = 1e-3  # of I(X;Y), where the default curve ends


@dataclass(frozen=True, eq=False)
class GaussianSolution:
    """A summary of a Gaussian X: T = `projection` (X - `mean`) + standard normal noise.

    A `GaussianCurve` has one for each beta, and its `best` returns one.

    Example:
        Only the first of X's two dimensions is correlated with Y, so T ignores the second.

        >>> from ibcore import ib
        >>> covariance = [[1, 0, 0.8], [0, 1, 0], [0.8, 0, 1]]
        >>> solution = ib.gaussian(covariance=covariance, x_size=2).best(max_complexity=1)
        >>> abs(solution.projection).round(2).tolist()
        [[1.73, 0.0]]
        >>> solution.encode([[1, 5], [2, 0], [0, 3]]).shape
        (3, 1)
    """

    beta: float
    """How many bits of complexity one bit about Y was worth."""
    complexity: float
    """I(X;T), in bits."""
    informativeness: float
    """I(T;Y), in bits."""
    projection: NDArray[np.float64]
    """The matrix that maps X to T, as (dimensions of T, dimensions of X)."""
    mean: NDArray[np.float64]
    """The mean of X, which is zero if only a covariance was given."""

    def encode(self, x: ArrayLike, *, seed: int | None = None) -> NDArray[np.float64]:
        """Summarise samples of X.

        Args:
            x: The samples, as (n, dimensions of X), or as (n,) if X has one dimension.
            seed: Seeds the noise. Without it, no noise is added.

        Returns:
            For each sample, the mean of T or, with a seed, a draw of it.
        """
        rows = checks.numbers("x", x)
        rows = rows[:, None] if rows.ndim == 1 and len(self.mean) == 1 else rows
        if rows.shape[-1:] != self.mean.shape:
            raise ValueError(f"x must have {len(self.mean)} columns, not the shape {rows.shape}")
        means = (rows - self.mean) @ self.projection.T
        noise = 0 if seed is None else seeds.generator(seed, "noise").normal(size=means.shape)
        return means + noise


def gaussian(
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    covariance: ArrayLike | None = None,
    x_size: int | None = None,
    betas: ArrayLike | None = None,
) -> "GaussianCurve":
    """Return the IB curve of jointly Gaussian X and Y, from samples or from their covariance.

    The closed form is that of Chechik, Globerson, Tishby and Weiss (2005). From samples, the curve
    is that of their sample covariance, which overstates the information if the samples are few and
    the dimensions many. `ib.learn` gives held-out figures.

    Args:
        x: Samples of X, as (n,) or (n, dimensions). Constant or repeated columns add nothing.
        y: Samples of Y, likewise.
        covariance: In place of samples, that of X's dimensions followed by Y's.
        x_size: How many of the covariance's dimensions belong to X.
        betas: By default they cover the curve up to 99.9% of I(X;Y).

    Returns:
        A curve whose solutions have the `projection`s.

    Example:
        >>> from ibcore import ib
        >>> curve = ib.gaussian(covariance=[[1, 0.8], [0.8, 1]], x_size=1)
        >>> round(curve.information, 3), round(curve.best(max_complexity=1).informativeness, 3)
        (0.737, 0.472)
    """
    if covariance is None and x_size is None and x is not None and y is not None:
        matrix, mean = _of_samples(x, y)
    elif covariance is not None and x_size is not None and x is None and y is None:
        matrix = _checked_covariance(covariance)
        mean = np.zeros(checks.integer("x_size", x_size, 1, len(matrix) - 1))
    else:
        raise TypeError("give samples x and y, or else covariance= and x_size=")
    size = len(mean)
    from_x = _whitening(matrix[:size, :size])
    from_y = _whitening(matrix[size:, size:])
    directions, correlations, _ = np.linalg.svd(
        from_x @ matrix[:size, size:] @ from_y.T, full_matrices=False
    )
    if (correlations**2 > 1 - _ROUNDING).any():
        raise ValueError("a part of Y is an exact function of X, so I(X;Y) is infinite: add noise")
    is_informative = correlations**2 > _ROUNDING
    asked = None if betas is None else checked_betas(betas)
    directions = directions.T[is_informative] @ from_x
    return GaussianCurve(correlations[is_informative], directions, mean, asked)


def _of_samples(x: ArrayLike, y: ArrayLike) -> tuple[NDArray, NDArray]:
    xs = checks.numbers("x", x)
    ys = checks.numbers("y", y)
    if xs.ndim not in (1, 2) or ys.ndim not in (1, 2) or len(xs) != len(ys):
        raise ValueError(f"x and y must have a row for each sample, not {xs.shape} and {ys.shape}")
    both = np.column_stack([xs, ys])
    if len(both) <= both.shape[1] + 1:
        raise ValueError(
            f"{len(both):,} samples are too few for {both.shape[1]:,} dimensions: give many more"
        )
    return np.cov(both - both[0], rowvar=False), np.atleast_1d(xs.mean(axis=0))


def _checked_covariance(covariance: ArrayLike) -> NDArray:
    matrix = checks.numbers("covariance", covariance)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or len(matrix) < 2:
        raise ValueError(f"covariance must be square, not of the shape {matrix.shape}")
    scales = np.sqrt(np.abs(np.diag(matrix))) + 1e-300**0.25
    scaled = matrix / np.outer(scales, scales)
    if not np.allclose(scaled, scaled.T, atol=1e-6) or np.linalg.eigvalsh(scaled)[0] < -1e-6:
        raise ValueError("covariance must be symmetric and positive semi-definite")
    return matrix


def _whitening(covariance: NDArray) -> NDArray:
    """Return the map to uncorrelated coordinates of variance 1, without those that do not vary."""
    deviations = np.sqrt(np.diag(covariance))
    deviations[deviations == 0] = 1
    variances, axes = np.linalg.eigh(covariance / np.outer(deviations, deviations))
    varies = variances > _ROUNDING
    return (axes[:, varies] / np.sqrt(variances[varies])).T / deviations


class GaussianCurve(Tradeoff[GaussianSolution]):
    """The IB curve of jointly Gaussian X and Y: a `GaussianSolution` for each beta.

    `gaussian` and `load` return one.

    Attributes:
        beta: Each solution's beta.
        complexity: Each solution's I(X;T), in bits.
        informativeness: Each solution's I(T;Y), in bits.

    Example:
        T gains a dimension where beta passes 1 / correlation², here at 1.56 and at 4.

        >>> from ibcore import ib
        >>> covariance = [[1, 0, 0.8, 0], [0, 1, 0, 0.5], [0.8, 0, 1, 0], [0, 0.5, 0, 1]]
        >>> curve = ib.gaussian(covariance=covariance, x_size=2, betas=[1.5, 3, 5])
        >>> print(curve.correlations.round(2))
        [0.8 0.5]
        >>> print(curve.to_dict()["dimensions"])
        [0 1 2]
    """

    correlations: NDArray[np.float64]
    """The canonical correlations, falling."""

    _FORMAT = "ibcore Gaussian curve"
    _VERSION = 1

    def __init__(
        self, correlations: NDArray, directions: NDArray, mean: NDArray, betas: NDArray | None
    ) -> None:
        self.correlations = correlations
        self._directions = directions
        self._mean = mean
        self.beta = self._default_betas() if betas is None else betas
        gains = self._gains(self.beta)
        self.complexity = np.log2(1 + gains).sum(axis=1) / 2
        self.informativeness = (
            self.complexity - np.log2(1 + gains * (1 - correlations**2)).sum(axis=1) / 2
        )

    @property
    def information(self) -> float:
        """I(X;Y), in bits."""
        return float(abs(np.log2(1 - self.correlations**2).sum()) / 2)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self._at(self.beta[index])
        beta = float(self.beta[index])
        (gains,) = self._gains(np.array([beta]))
        projection = (np.sqrt(gains)[:, None] * self._directions)[gains > 0]
        figures = float(self.complexity[index]), float(self.informativeness[index])
        return GaussianSolution(beta, *figures, projection, self._mean)

    def best(self, *, max_complexity: float) -> GaussianSolution:
        """Find the most informative solution within a budget, whichever betas the curve has.

        Args:
            max_complexity: The budget for I(X;T), in bits.

        Returns:
            The solution that spends exactly that. If X says nothing about Y, it spends nothing.
        """
        bits = checks.real("max_complexity", max_complexity, 0, 400)
        return self._at(np.array([self._beta_for(bits)]))[0]

    def to_dict(self) -> dict[str, NDArray]:
        """Return the curve's arrays by name. `dimensions` is T's number of them."""
        figures = {name: getattr(self, name) for name in ("beta", "complexity", "informativeness")}
        return figures | {"dimensions": (self._gains(self.beta) > 0).sum(axis=1)}

    def save(self, path: FilePath) -> None:
        """Write the curve to a versioned .npz file that holds no pickle.

        Args:
            path: The file to write. `ib.load` reads it.
        """
        arrays = {
            "correlations": self.correlations,
            "directions": self._directions,
            "mean": self._mean,
            "betas": self.beta,
        }
        write_archive(path, {"format": self._FORMAT, "version": self._VERSION}, arrays)

    @classmethod
    def _read(cls, header: dict[str, Any], arrays: dict[str, NDArray]) -> Self:
        return cls(**arrays)

    def _at(self, betas: NDArray[np.float64]) -> "GaussianCurve":
        return GaussianCurve(self.correlations, self._directions, self._mean, betas)

    def _gains(self, betas: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return each direction's ratio of signal to noise, at each beta."""
        shared = self.correlations**2
        return np.maximum(betas[:, None] * shared - 1, 0) / (1 - shared)

    def _beta_for(self, bits: float) -> float:
        """The complexity is the largest, over n, of what the first n directions would spend."""
        if not len(self.correlations):
            return 1.0
        shared = self.correlations**2
        odds = np.log2(shared / (1 - shared)).cumsum()
        counts = np.arange(1, len(shared) + 1)
        return 1 + 2 ** float(np.min((2 * bits - odds) / counts))

    def _default_betas(self) -> NDArray[np.float64]:
        if not len(self.correlations):
            return np.ones(1)
        # Each direction falls short of its information by about 1 / (2 beta) nats.
        last = len(self.correlations) / (2 * math.log(2) * _LAST_SHORTFALL * self.information)
        last = max(last, 100 / self.correlations[0] ** 2)
        most = np.log2(1 + self._gains(np.array([last]))).sum() / 2
        return np.array([self._beta_for(bits) for bits in np.linspace(0, most, _DEFAULT_POINTS)])
