"""Sets up the kernels for one joint, and runs them along a chain of falling betas."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from ibcore_ext.ib.hard import Search
from ibcore_ext.ib.pulse import Pulse
from ibcore_ext.ib.rows import Rows
from ibcore_ext.ib.soft import Annealer
from ibcore_ext.ib.step import Step
from numpy.typing import NDArray

from ibcore._core import checks, seeds
from ibcore._core.runner import Runner, checkpoint
from ibcore.ib._joint import BITS
from ibcore.ib._points import CAPPED, CONVERGED, ENTROPY, MADE_AT, Points, cluster_count

MAX_CLUSTERS = 8192
MAX_TABLE = 2**26  # clusters x columns

_IDENTITY_ROWS = 1024  # with more distinct rows than this, clusters grow from one instead
_SPREAD_WORK = 2**27  # multiplications in an iteration that make it worth spreading over threads
_MOST_CHUNKS = 16
_SEARCH_WORK = 2**16  # the same, below which there is time to look for better optima
_KICK_WORK = 2**21  # what the kicks at one beta may cost, in multiplications a pass
_MOST_KICKS = 48


class Chain(NamedTuple):
    """Falling betas, each solved from the solution before it; the first from `start`, if given."""

    betas: NDArray[np.float64]
    start: NDArray | None = None
    hard: bool = False  # solve for alpha 0, whatever the solver's alpha


class Solver:
    """A joint's rows with checked settings. It is picklable, so chains can be solved anywhere."""

    def __init__(
        self,
        rows: Rows,
        *,
        alpha: float = 1.0,
        max_clusters: int | None = None,
        tolerance: float | None = None,
        max_iterations: int = 5000,
        seed: int = 0,
        device: str = "cpu",
        threads: int | None = None,
        betas: int = 30,
    ) -> None:
        self.rows, self.alpha = rows, checks.real("alpha", alpha, 0, 1)
        self.limit = _limit(rows, max_clusters)
        self.allows_identity = max_clusters is None or self.limit == rows.count
        if tolerance is None:  # a small job can afford many more digits than a large one
            tolerance = min(2e-16 * (rows.entries * min(betas, 30)) ** 2, 3e-6)
        self.tolerance = checks.real("tolerance", tolerance, 0, 1) / BITS
        self.max_iterations = checks.integer("max_iterations", max_iterations, 1, 10**9)
        self.stream = int(seeds.stream(seed, "ib"))
        self.device, self.threads = checks.device(device), threads
        self.work = rows.entries * self.limit
        self.is_large = self.work >= _SPREAD_WORK

    def extremes(self) -> Points:
        """Return the single cluster and, if it is allowed, the identity."""
        rows = self.rows
        figures = np.zeros((1 + self.allows_identity, CAPPED + 1))
        figures[:, CONVERGED], figures[0, CAPPED] = True, self.limit == 1 < rows.count
        sources = [np.zeros(rows.count, np.intc)]
        if self.allows_identity:
            figures[1, : ENTROPY + 1] = rows.entropy, rows.information, rows.entropy
            sources.append(np.arange(rows.count, dtype=np.intc))
        return Points(figures, sources)

    def solve(self, chain: Chain) -> Points:
        """Return a point for each beta of the chain."""
        betas, start = np.ascontiguousarray(chain.betas), chain.start
        if chain.hard or self.alpha == 0:
            report, sources = self._hard(betas, start, checkpoint)
        else:
            report, sources = self._soft(betas, start)
        figures = np.zeros((len(betas), CAPPED + 1))
        figures[:, :MADE_AT], figures[:, MADE_AT] = report, betas
        if self.limit < self.rows.count:
            figures[:, CAPPED] = [cluster_count(source) >= self.limit for source in sources]
        return Points(figures, sources)

    def _hard(
        self, betas: NDArray[np.float64], start: NDArray | None, pulse: Callable[[int], None]
    ) -> tuple[NDArray[np.float64], list[NDArray]]:
        grow = start is None and not self._fits_identity()
        if start is None:
            start = np.arange(self.rows.count, dtype=np.intc) * (not grow)
        kicks = min(_MOST_KICKS, _KICK_WORK // (self.work + 256 * self.rows.count))
        search = Search(
            self.rows, self.limit, self.tolerance, self.max_iterations, self.stream, pulse
        )
        return search.run(betas, start, grow, kicks)

    def _soft(
        self, betas: NDArray[np.float64], start: NDArray | None
    ) -> tuple[NDArray[np.float64], list[NDArray]]:
        rows, grow = self.rows, False
        is_ordinary = self.alpha == 1 and self.limit == rows.count and start is None
        search = not is_ordinary and rows.entries * rows.count < _SEARCH_WORK
        if start is None and not self._fits_identity():
            start, grow = np.zeros(rows.count, np.intc), True
        elif start is None and self.limit < rows.count:
            start = self._hard(np.array([np.inf]), None, lambda done: checkpoint())[1][0]
        if start is not None:
            start = (
                start.astype(float) if start.ndim == 2 else rows.table(start, cluster_count(start))
            )
        settings = rows, self.alpha, self.limit, self.tolerance, self.max_iterations, self.stream
        if not self.is_large and self.device == "cpu":
            return Annealer(*settings, checkpoint).run(betas, start, grow, search)
        with Runner(self.threads) as runner:
            return Annealer(*settings, checkpoint, self._pass(runner)).run(
                betas, start, grow, search
            )

    def _fits_identity(self) -> bool:
        return (
            self.rows.count <= _IDENTITY_ROWS
            and self.rows.count * self.rows.width <= MAX_TABLE // 8
        )

    def _pass(self, runner: Runner) -> Callable[..., tuple[NDArray[np.float64], float]]:
        """Return what makes an iteration's pass over the rows of a large problem."""
        return functools.partial(_spread_pass, self.rows, runner)


def _spread_pass(
    rows: Rows, runner: Runner, bias: NDArray, weights: NDArray, beta: float, alpha: float
) -> tuple[NDArray[np.float64], float]:
    """Pass over chunks of rows on the runner's threads, and add up their parts in order."""
    # Each chunk returns a whole table, so it must have many more entries than a row of that.
    most = min(4 * rows.entries * len(bias) // _SPREAD_WORK, rows.entries // (256 * rows.width))
    chunks = 2 ** max(min(most, _MOST_CHUNKS, rows.count), 1).bit_length() // 2
    edges = [rows.count * chunk // chunks for chunk in range(chunks + 1)]

    def absorb(chunk: int) -> tuple[NDArray[np.float64], float]:
        step = Step(rows, Pulse(checkpoint))
        return step.absorb(bias, weights, beta, alpha, edges[chunk], edges[chunk + 1])

    parts = runner.map(absorb, range(chunks))
    image, spread = next(parts)
    for other_image, other_spread in parts:
        image += other_image
        spread += other_spread
    checkpoint()
    return image, spread


def _limit(rows: Rows, max_clusters: int | None) -> int:
    """Return the most clusters that the iteration may use."""
    fitting = min(MAX_CLUSTERS, MAX_TABLE // rows.width)
    if max_clusters is None:
        affordable = _IDENTITY_ROWS if rows.count <= _IDENTITY_ROWS else 2**28 // rows.entries
        return min(rows.count, fitting, max(256, min(affordable, 2048)))
    limit = min(checks.integer("max_clusters", max_clusters, 1), rows.count)
    if limit > fitting:
        raise ValueError(
            f"{limit:,} clusters over {rows.width:,} columns need too much memory: "
            f"ask for at most {fitting:,}"
        )
    return limit
