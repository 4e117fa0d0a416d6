"""Sets up the kernels for one joint, and runs them along a chain of falling betas."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core import seeds
from ibcore._core.runner import Runner, checkpoint
from ibcore.ib._binary import SortedRows
from ibcore.ib._joint import BITS
from ibcore.ib._points import CAPPED, CONVERGED, ENTROPY, FIGURES, Points, cluster_count
from ibcore.ib._settings import Settings
from ibcore_ext.ib.hard import Search
from ibcore_ext.ib.pulse import Pulse
from ibcore_ext.ib.rows import Rows
from ibcore_ext.ib.soft import Annealer
from ibcore_ext.ib.step import Step
from ibcore_ext.ib.tables import measure_labels

MAX_CLUSTERS = 8192
MAX_TABLE = 2**26  # clusters x columns

_IDENTITY_ROWS = 1024  # with more distinct rows than this, clusters grow from one instead
# Work is counted in the multiplications of one product, or of one pass over the rows.
_SPREAD_WORK = 2**27  # from here on, an iteration is spread over threads
_CHUNK_WORK = 2**24
_MOST_CHUNKS = 16
_SEARCH_WORK = 2**16  # below this, there is time to look for better soft optima
_KICK_WORK = 2**21  # what the kicks at one beta may cost
_MOST_KICKS = 64

Report = tuple[NDArray[np.float64], list[NDArray]]  # the fields of `Points`
Pass = Callable[[NDArray, NDArray, float, float], tuple[NDArray[np.float64], float]]


class Chain(NamedTuple):
    """Falling betas, each solved from the solution before it; the first from `start`, if given."""

    betas: NDArray[np.float64]
    start: NDArray | None = None
    hard: bool = False  # solve for alpha 0, whatever the solver's alpha


class Solver:
    """A joint's rows, with settings for about so many `betas`. Chains can be solved anywhere."""

    def __init__(self, rows: Rows, settings: Settings, betas: int) -> None:
        self.rows, self.settings, self.alpha = rows, settings, settings.alpha
        self.limit = _limit(rows, settings.max_clusters)
        self.work = rows.entries * self.limit
        self.is_large = self.work >= _SPREAD_WORK
        self.fits_identity = rows.count <= min(_IDENTITY_ROWS, MAX_TABLE // 8 // rows.width)
        tolerance = settings.tolerance
        if tolerance is None:  # a small job can afford many more digits than a large one
            tolerance = min(1e-15 * (rows.entries * min(betas, 30)) ** 2, 3e-6)
        stream = _stream(settings.seed)
        self._stopping = self.limit, tolerance / BITS, settings.max_iterations, stream

    @functools.cached_property
    def extremes(self) -> Points:
        """The single cluster and, if `max_clusters` allows it, the identity."""
        rows, sources = self.rows, [np.zeros(self.rows.count, np.intc)]
        figures = np.zeros((2, FIGURES))
        figures[:, CONVERGED] = True
        figures[1, : ENTROPY + 1] = rows.entropy, rows.information, rows.entropy
        if self.settings.max_clusters is None or self.limit == rows.count:
            sources.append(np.arange(rows.count, dtype=np.intc))
        return Points(figures[: len(sources)], sources)

    def solve(self, chain: Chain) -> Points:
        """Return a point for each beta of the chain."""
        betas, limit = np.ascontiguousarray(chain.betas), self.limit
        if self.alpha and not chain.hard:
            figures, sources = self._soft(betas, chain.start)
        elif betas[0] < np.inf and SortedRows.applies(self.rows):
            figures, sources = self._binary(betas)
            limit = self.settings.max_clusters or self.rows.count
        else:
            figures, sources = self._hard(betas, chain.start)
        if limit < self.rows.count:
            figures[:, CAPPED] = [cluster_count(source) >= limit for source in sources]
        return Points(figures, sources)

    def _hard(
        self, betas: NDArray[np.float64], start: NDArray | None, quiet: bool = False
    ) -> Report:
        grow = start is None and not self.fits_identity
        if start is None:
            start = np.arange(self.rows.count, dtype=np.intc) * (not grow)
        kicks = min(_MOST_KICKS, _KICK_WORK // (self.work + 256 * self.rows.count))
        pulse = (lambda done: checkpoint()) if quiet else checkpoint
        return Search(self.rows, *self._stopping, pulse).run(betas, start, grow, kicks)

    def _binary(self, betas: NDArray[np.float64]) -> Report:
        """Solve exactly; where that takes too many clusters, search from the best that fit."""
        ordered = SortedRows(self.rows)
        sources = ordered.at_betas(betas, self.settings.threads)
        report = np.array(
            [(*measure_labels(self.rows, labels), 0, True, 1, False) for labels in sources]
        )
        most = self.settings.max_clusters or self.rows.count
        if over := [place for place, labels in enumerate(sources) if cluster_count(labels) > most]:
            start = ordered.with_clusters(most, self.settings.threads)
            report[over], found = self._hard(betas[over], start, quiet=True)
            for place, labels in zip(over, found, strict=True):
                sources[place] = labels
        checkpoint(len(betas))
        return report, sources

    def _soft(self, betas: NDArray[np.float64], start: NDArray | None) -> Report:
        rows, grow = self.rows, False
        # Annealed from the identity, the plain IB needs no search: it only ever loses clusters.
        is_plain = self.alpha == 1 and self.limit == rows.count and start is None
        search = not is_plain and rows.entries * rows.count < _SEARCH_WORK
        if start is None and not self.fits_identity:
            start, grow = self._hard_start(betas[:1]), True
        elif start is None and self.limit < rows.count:
            start = self._hard(np.array([np.inf]), None, quiet=True)[1][0]
        if start is not None and start.ndim == 1:
            start = rows.table(start, cluster_count(start))
        table = None if start is None else start.astype(np.float64, order="C", copy=False)
        annealer = functools.partial(Annealer, rows, self.alpha, *self._stopping, checkpoint)
        if self.settings.device == "cpu" and not self.is_large:
            return annealer().run(betas, table, grow, search)
        with Runner(self.settings.threads) as runner:
            return annealer(self._pass(runner)).run(betas, table, grow, search)

    def _hard_start(self, beta: NDArray[np.float64]) -> NDArray:
        if SortedRows.applies(self.rows):
            (labels,) = SortedRows(self.rows).at_betas(beta, self.settings.threads)
            if cluster_count(labels) <= self.limit:
                return labels
        return self._hard(beta, None, quiet=True)[1][0]

    def _pass(self, runner: Runner) -> Pass:
        """Return what makes an iteration's pass over the rows, in place of the annealer."""
        if self.settings.device == "cpu":
            return functools.partial(spread_pass, self.rows, runner)
        from ibcore.ib._torch import TorchPass

        return TorchPass(self.rows, self.limit, self.settings.device)


def spread_pass(
    rows: Rows, runner: Runner, bias: NDArray, weights: NDArray, beta: float, alpha: float
) -> tuple[NDArray[np.float64], float]:
    """Pass over chunks of rows on the runner's threads, and add up their parts in order."""
    # Each chunk returns a whole table, so it must hold many times the entries of one row of that.
    most = min(rows.entries * len(bias) // _CHUNK_WORK, rows.entries // (64 * rows.width))
    chunks = 2 ** max(min(most, _MOST_CHUNKS), 1).bit_length() // 2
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


@functools.lru_cache(maxsize=16)
def _stream(seed: int) -> int:
    return int(seeds.stream(seed, "ib"))


def clusters_that_fit(rows: Rows) -> int:
    """Return the most clusters whose tables stay within the limits on memory."""
    return min(MAX_CLUSTERS, MAX_TABLE // rows.width)


def _limit(rows: Rows, max_clusters: int | None) -> int:
    """Return the most clusters that the iteration may use."""
    fitting = clusters_that_fit(rows)
    if max_clusters is None:
        affordable = _IDENTITY_ROWS if rows.count <= _IDENTITY_ROWS else 2**28 // rows.entries
        return min(rows.count, fitting, max(256, min(affordable, 2048)))
    limit = min(max_clusters, rows.count)
    if limit > fitting:
        raise ValueError(
            f"{limit:,} clusters over {rows.width:,} columns need too much memory: "
            f"ask for at most {fitting:,}"
        )
    return limit
