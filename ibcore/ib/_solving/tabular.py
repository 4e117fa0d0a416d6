"""What the solvers that hold a whole (T, Y) table share: their limits, tolerance and chains."""

import itertools
from collections.abc import Mapping

import numpy as np

from ibcore._core.runner import Runner
from ibcore.ib._input.joint import BITS
from ibcore.ib._solving.settings import Settings
from ibcore.ib._solving.solver import Chain, Points, Solver
from ibcore.ib._solving.sources import Source
from ibcore_ext.ib import tuning
from ibcore_ext.ib.points import Point
from ibcore_ext.ib.rows import Rows

MAX_CLUSTERS = 8192
MAX_TABLE = 2**26  # clusters x columns


class Tabular(Solver):
    """Every row meets every cluster, so `work`, the multiplications of a pass, bounds the limit."""

    def __init__(self, rows: Rows, settings: Settings) -> None:
        super().__init__(rows, settings, _limit(rows, settings.max_clusters))
        self.work = rows.entries * self.limit
        self.is_large = self.work >= tuning.SPREAD_WORK
        self.fits_identity = rows.count <= min(tuning.IDENTITY_ROWS, MAX_TABLE // 8 // rows.width)
        if self.alpha > 0 or self.fits_identity:
            self.closest_betas = tuning.CLOSEST_BETAS
        tolerance = settings.tolerance
        if tolerance is None:
            tolerance = tuning.table_tolerance(rows.entries)
        self.stopping = self.limit, tolerance / BITS, settings.max_iterations, self.stream

    def solve(self, runner: Runner, betas: list[float], known: Mapping[float, Point]) -> Points:
        return self.run(runner, self.chains(betas, known))

    def chains(self, betas: list[float], known: Mapping[float, Point]) -> list[Chain]:
        """Cut the betas into chains. Each pays for its start, and can have a thread of its own."""
        chains = _chains_from_above(betas, known)
        if self.work < tuning.CHAIN_WORK:
            return chains
        return [part for chain in chains for part in _cut(chain, self._chain_count(chain))]

    def start_of(self, chain: Chain) -> Source | None:
        """Return the chain's start, unless it has none within the limit."""
        return next((start for start in chain.starts if start.clusters <= self.limit), None)

    def flagged(self, points: list[Point], is_one_way: bool) -> list[Point]:
        """Mark the points of a chain that the limit may have affected.

        Where the chain `is_one_way`, it can only lose clusters. Once the limit has bound it, it
        lacks some for as long as it has more than half of the limit.
        """
        if self.limit == self.rows.count:
            return points
        flagged = []
        is_capped = is_one_way
        for point in points:
            enough = self.limit // 2 + 1 if is_one_way and is_capped else self.limit
            is_capped = point.source.clusters >= enough
            flagged.append(point.found_by(point.iterations, point.converged, is_capped))
        return flagged

    def _chain_count(self, chain: Chain) -> int:
        if self.is_large:
            return len(chain.betas) // 16
        return 2 * int((len(chain.betas) + 1) ** 0.5 / 4)


def clusters_that_fit(rows: Rows) -> int:
    """Return the most clusters whose tables stay within the limits on memory."""
    return min(MAX_CLUSTERS, MAX_TABLE // rows.width)


def _chains_from_above(betas: list[float], known: Mapping[float, Point]) -> list[Chain]:
    """Cut falling betas into chains, each of which starts from the known point above it."""
    if not known:
        return [Chain(betas)]
    rising = sorted(known)
    places = np.searchsorted(rising, betas).tolist()
    chains = []
    for place, run in itertools.groupby(zip(places, betas, strict=True), lambda pair: pair[0]):
        starts = tuple(known[above].source for above in rising[place : place + 1])
        chains.append(Chain([beta for _, beta in run], starts))
    return chains


def _cut(chain: Chain, count: int) -> list[Chain]:
    """Cut a chain into about `count`, which all have its starts."""
    parts = np.array_split(chain.betas, max(count, 1))
    return [chain._replace(betas=part.tolist()) for part in parts]


def _limit(rows: Rows, max_clusters: int | None) -> int:
    """Return the most clusters that the search may use."""
    fitting = clusters_that_fit(rows)
    if max_clusters is None:
        return min(rows.count, fitting, tuning.default_limit(rows.count, rows.entries))
    limit = min(max_clusters, rows.count)
    if limit > fitting:
        raise ValueError(
            f"{limit:,} clusters over {rows.width:,} columns need too much memory: "
            f"ask for at most {fitting:,}"
        )
    return limit
