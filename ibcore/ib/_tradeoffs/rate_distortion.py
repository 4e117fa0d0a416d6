"""The least rate for each distortion, under any measure of distortion."""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore._core import checks
from ibcore._core.files import FilePath
from ibcore._core.progress import Progress
from ibcore._core.runner import Runner, checkpoint
from ibcore.ib._curves.tradeoff import Tradeoff, write_archive
from ibcore.ib._solving.settings import checked_betas
from ibcore.ib._tradeoffs.blahut import Figures, Source

MAX_ENTRIES = 2**26
_LEAST_TOLERANCE = 1e-5  # the iteration is in float32
_WIDEST_GAP = 1 / 20  # of the curve's extent, between two default points
_NEAR_THE_END = 1e-3  # of its extent, from where the default curve may stop
_SAME_BETA = 1.01  # a gap between betas that are so near is a straight stretch
_BISECTIONS = 12
_MOST_HALVINGS = 60  # of beta, on the way to the least rate: a guard against an endless search
_MOST_TRIPLINGS = 100  # likewise, on the way to the least distortion


class _Point(NamedTuple):
    beta: float
    marginal: NDArray[np.float64]
    figures: Figures


@dataclass(frozen=True, eq=False)
class DistortionSolution:
    """One point of a rate-distortion curve: an encoder, with its figures.

    A `DistortionCurve` has one for each beta, and its `best` returns one.

    Example:
        Half a bit is enough to reproduce a fair coin with 11% of errors.

        >>> from ibcore import ib
        >>> curve = ib.rate_distortion([0.5, 0.5], [[0, 1], [1, 0]])
        >>> solution = curve.best(max_rate=0.5)
        >>> round(solution.distortion, 2)
        0.11
        >>> solution.encoder.round(2).tolist()
        [[0.89, 0.11], [0.11, 0.89]]
    """

    beta: float
    """The price of a unit of distortion, in bits."""
    rate: float
    """I(X; reproduction), in bits."""
    distortion: float
    """The mean distortion."""
    gap: float
    """The most by which rate + beta x distortion can lie above the optimum, in bits."""
    _make_encoder: Callable[[], NDArray[np.float64]] = field(repr=False)

    @property
    def encoder(self) -> NDArray[np.float64]:
        """The chance of each reproduction for each x, as (X, reproductions)."""
        return self._make_encoder()


def rate_distortion(
    px: ArrayLike,
    distortion: ArrayLike,
    *,
    betas: ArrayLike | None = None,
    tolerance: float = 1e-4,
    threads: int | None = None,
    progress: Progress = False,
) -> "DistortionCurve":
    """Minimise the rate in bits plus beta times the mean distortion, at each beta.

    The method is that of Blahut (1972) and Arimoto (1972), with momentum.

    Args:
        px: The source's probabilities, or counts.
        distortion: The cost of each reproduction of each x, as (X, reproductions). Infinity
            forbids a reproduction.
        betas: The price of a unit of distortion, in bits. By default they cover the whole curve.
        tolerance: The `gap` to reach, in bits: at least 0.00001.
        threads: By default one for each core. The result does not depend on it.
        progress: True for a bar, or a function of the betas done and their total.

    Returns:
        A curve with a solution for each beta.

    Example:
        >>> from ibcore import ib
        >>> curve = ib.rate_distortion([0.5, 0.5], [[0, 1], [1, 0]])
        >>> round(curve.best(max_distortion=0.11).rate, 2)
        0.5
    """
    source = _source(px, distortion)
    tolerance = checks.real("tolerance", tolerance, _LEAST_TOLERANCE, 1)
    asked = None if betas is None else checked_betas(betas).tolist()
    solve = functools.partial(_solve, source, tolerance)
    total = 1 if asked is None else len(asked)
    with Runner(threads, progress=progress, label="Betas", total=total) as runner:
        points = _cover(source, solve, runner) if asked is None else list(runner.map(solve, asked))
    return DistortionCurve(source, points, tolerance)


def _source(px: Any, distortion: Any) -> Source:
    if (size := math.prod(getattr(distortion, "shape", ()))) > MAX_ENTRIES:
        raise ValueError(f"distortion has {size:,} entries: the limit is {MAX_ENTRIES:,}")
    if hasattr(px, "reindex") and hasattr(distortion, "columns") and px.index.is_unique:
        is_reordered = len(px) == len(distortion) and distortion.index.isin(px.index).all()
        px = px.reindex(distortion.index) if is_reordered else px
    weights = checks.weights("px", px)
    table = np.array(checks.floats("distortion", distortion))
    if weights.ndim != 1 or table.ndim != 2 or len(table) != len(weights) or not table.size:
        raise ValueError(
            f"px has the shape {weights.shape} and distortion {table.shape}: they must be (X,) and "
            "(X, reproductions)"
        )
    if not (table > -math.inf).all():
        raise ValueError("distortion holds NaN or minus infinity: use numbers, or inf to forbid")
    is_stuck = np.isinf(table).all(axis=1)
    if (is_stuck & (weights > 0)).any():
        row = (is_stuck & (weights > 0)).argmax()
        raise ValueError(f"distortion[{row}] is all infinite: allow that x some reproduction")
    table[is_stuck] = 0
    return Source(weights / weights.sum(), table)


def _solve(source: Source, tolerance: float, beta: float) -> _Point:
    point = _Point(beta, *source.solve(beta, tolerance))
    checkpoint(1)
    return point


def _cover(source: Source, solve: Callable[[float], _Point], runner: Runner) -> list[_Point]:
    """Return points from the least rate to the least distortion, with no wide gap."""
    usual = source.px @ source.excess.mean(axis=1)
    if usual == 0:
        return [solve(0.0)]
    points = [solve(1 / usual)]
    least_rate = solve(0.0).figures.rate
    for _ in range(_MOST_HALVINGS):
        if points[0].figures.rate <= least_rate + _NEAR_THE_END:
            break
        points.insert(0, solve(points[0].beta / 2))
    for _ in range(_MOST_TRIPLINGS):
        last = points[-1]
        if _is_at_least_distortion(source, last):
            break
        points.append(solve(last.beta * 3))
    while betas := _midpoints(points):
        points = sorted([*points, *runner.map(solve, betas)], key=lambda point: point.beta)
    return _without_repeats(points)


def _is_at_least_distortion(source: Source, point: _Point) -> bool:
    """Say whether a higher beta would gain next to nothing."""
    avoidable = point.figures.distortion - source.px @ source.least
    if not point.beta * avoidable <= 10 * _NEAR_THE_END:
        return False
    # A forbidding number in place of infinity must not set the scale of the rest.
    every_error_is_dear = point.beta * source.excess[source.excess > 0].min() > 1
    return every_error_is_dear or point.figures.rate >= _entropy(source.px) - 10 * _NEAR_THE_END


def _entropy(px: NDArray[np.float64]) -> float:
    return float(-px[px > 0] @ np.log2(px[px > 0]))


def _steps(points: list[_Point]) -> NDArray[np.float64]:
    """Return how far each point is from the next, as a share of the curve's extent."""
    places = np.array([[point.figures.rate, point.figures.distortion] for point in points])
    extent = np.maximum(np.ptp(places, axis=0), [10 * _NEAR_THE_END, 1e-300])
    return np.abs(np.diff(places, axis=0) / extent).max(axis=1, initial=0)


def _midpoints(points: list[_Point]) -> list[float]:
    pairs = zip(itertools.pairwise(points), _steps(points), strict=True)
    return [
        math.sqrt(low.beta * high.beta)
        for (low, high), step in pairs
        if step > _WIDEST_GAP and high.beta > _SAME_BETA * low.beta
    ]


def _without_repeats(points: list[_Point]) -> list[_Point]:
    is_new = np.append(_steps(points) > 1e-4, True)
    return list(itertools.compress(points, is_new))


class DistortionCurve(Tradeoff[DistortionSolution]):
    """A rate-distortion curve: a `DistortionSolution` for each beta.

    `rate_distortion` and `load` return one.

    Attributes:
        beta: Each solution's price of a unit of distortion, in bits.
        rate: Each solution's I(X; reproduction), in bits.
        distortion: Each solution's mean distortion.
        gap: The most by which each solution's rate + beta x distortion can lie above the optimum,
            in bits, by the bound of Blahut (1972).

    Example:
        The dearer an error is, the more bits are spent to avoid it.

        >>> from ibcore import ib
        >>> curve = ib.rate_distortion([0.5, 0.5], [[0, 1], [1, 0]], betas=[1, 2, 4])
        >>> print(curve.distortion.round(2))
        [0.33 0.2  0.06]
        >>> print(curve.rate.round(2))
        [0.08 0.28 0.68]
    """

    _FORMAT = "ibcore rate-distortion curve"
    _VERSION = 1

    def __init__(self, source: Source, points: list[_Point], tolerance: float) -> None:
        self._source = source
        self._points = points
        self._tolerance = tolerance
        self.beta = np.array([point.beta for point in points])
        figures = np.reshape([point.figures for point in points], (-1, len(Figures._fields)))
        self.rate, self.distortion, least_cost = checks.frozen(figures).T
        self.gap = np.maximum(self.rate + self.beta * self.distortion - least_cost, 0)

    @property
    def converged(self) -> NDArray[np.bool_]:
        """Whether each gap is within the tolerance."""
        return self.gap <= self._tolerance

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return DistortionCurve(self._source, self._points[index], self._tolerance)
        beta, marginal, (rate, distortion, _) = self._points[index]
        encoder = functools.partial(self._source.encoder, beta, marginal)
        return DistortionSolution(beta, rate, distortion, float(self.gap[index]), encoder)

    def to_dict(self) -> dict[str, NDArray]:
        """Return the curve's arrays by name."""
        names = "beta", "rate", "distortion", "gap", "converged"
        return {name: getattr(self, name) for name in names}

    def best(
        self, *, max_rate: float | None = None, max_distortion: float | None = None
    ) -> DistortionSolution:
        """Find the best encoder within one budget, by solving between the curve's points.

        Args:
            max_rate: Asks for the least distortion with no more bits than this.
            max_distortion: Asks for the least rate with no more distortion than this.

        Returns:
            The solution. If no encoder meets the budget, it raises `ValueError`.
        """
        if (max_rate is None) == (max_distortion is None):
            raise TypeError("give one budget: max_rate or max_distortion")
        name = "distortion" if max_rate is None else "rate"
        given = max_distortion if max_rate is None else max_rate
        budget = checks.real(f"max_{name}", given, -math.inf)

        def spent(point: _Point) -> float:
            return getattr(point.figures, name)

        solve = functools.partial(_solve, self._source, self._tolerance)
        points = sorted(self._points, key=spent)
        if not (points and spent(points[0]) <= budget < spent(points[-1])):
            points = sorted([*points, *self._ends(solve)], key=spent)
        slack = self._tolerance if name == "rate" else 1e-12 * abs(spent(points[-1]))
        if spent(points[0]) > budget + slack:
            raise ValueError(
                f"no encoder meets that budget: the least {name} is {spent(points[0]):.6g}"
            )
        inside = max(
            (point for point in points if spent(point) <= budget), key=spent, default=points[0]
        )
        outside = next(
            (point for point in points if spent(point) > max(budget, spent(inside))), None
        )
        if outside is None or spent(inside) >= budget:
            return DistortionCurve(self._source, [inside], self._tolerance)[0]
        for _ in range(_BISECTIONS):
            middle = solve(math.sqrt(inside.beta * outside.beta))
            if spent(middle) <= budget:
                inside = middle
            else:
                outside = middle
        share = (budget - spent(inside)) / (spent(outside) - spent(inside))
        return self._mixture(inside, outside, share * (1 - 1e-9))

    def _ends(self, solve: Callable[[float], _Point]) -> list[_Point]:
        """Return points of practically the least rate, and of the least distortion."""
        excess = self._source.excess[self._source.excess > 0]
        if not excess.size:
            return [solve(1.0)]
        with Runner(1) as runner:
            points = [*_cover(self._source, solve, runner), solve(64 / excess.min())]
        occurs = self._source.px > 0
        constants = self._source.px[occurs] @ self._source.distortion[occurs]
        if constants.min() == math.inf:
            return points
        marginal = np.where(np.arange(len(constants)) == constants.argmin(), 1, 1e-300)
        figures = points[0].figures._replace(rate=0, distortion=float(constants.min()))
        return [_Point(points[0].beta, marginal, figures), *points]

    def _mixture(self, first: _Point, second: _Point, share: float) -> DistortionSolution:
        """Return an encoder that is the second's with this chance. Its rate is at most the mean."""
        encoder = (1 - share) * self._source.encoder(first.beta, first.marginal)
        encoder += share * self._source.encoder(second.beta, second.marginal)
        rate, distortion = self._source.measure(encoder)
        gap = rate + first.beta * distortion - first.figures.least_cost
        return DistortionSolution(first.beta, rate, distortion, max(gap, 0), encoder.copy)

    def save(self, path: FilePath) -> None:
        """Write the curve to a versioned .npz file that holds no pickle.

        Args:
            path: The file to write. `ib.load` reads it.
        """
        header = {"format": self._FORMAT, "version": self._VERSION, "tolerance": self._tolerance}
        arrays = {
            "px": self._source.px,
            "distortion": self._source.distortion,
            "beta": self.beta,
            "marginals": [point.marginal for point in self._points],
            "figures": [point.figures for point in self._points],
        }
        write_archive(path, header, arrays)

    @classmethod
    def _read(cls, header: dict[str, Any], arrays: dict[str, NDArray]) -> Self:
        figures = map(Figures._make, arrays["figures"].tolist())
        rows = zip(arrays["beta"].tolist(), arrays["marginals"], figures, strict=True)
        source = _source(arrays["px"], arrays["distortion"])
        return cls(source, list(map(_Point._make, rows)), header["tolerance"])
