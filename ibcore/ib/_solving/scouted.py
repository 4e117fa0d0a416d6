"""The IB (alpha = 1) of a small joint under a limit on clusters, which brings many local optima.

All the searching is done by scouts, at betas that depend on the joint alone. A beta that is asked
for only settles the scouts' best encoders, so it gets the same answer alone as in any sweep.
"""

from collections.abc import Mapping

import numpy as np

from ibcore._core.runner import Runner, checkpoint, uncounted
from ibcore.ib._solving.annealed import Annealed
from ibcore.ib._solving.hard import STARTS, Hard, best_clustering
from ibcore.ib._solving.settings import MAX_BETA, Settings
from ibcore.ib._solving.solver import Chain, Points, has_many_zeros
from ibcore.ib._solving.sources import Source
from ibcore_ext.ib import tuning
from ibcore_ext.ib.annealing import Effort
from ibcore_ext.ib.points import Point
from ibcore_ext.ib.rows import Rows


class Scouted(Annealed):
    """Scouts come down from a hard clustering, up from one cluster, and from hard solutions."""

    def __init__(self, rows: Rows, settings: Settings) -> None:
        super().__init__(rows, settings)
        self.is_rough = False  # the scouts try hard clusterings themselves
        self._found: list[Point] = []

    def solve(self, runner: Runner, betas: list[float], known: Mapping[float, Point]) -> Points:
        if not self._found:
            self._send_scouts(runner)
        return self.run(runner, [self._from_best(beta, tuning.SCOUTED_STARTS) for beta in betas])

    def follow(self, chain: Chain) -> list[Point]:
        (beta,) = chain.betas
        with uncounted():
            points = [
                self.anneal([beta], start, self._effort_from(start))[0] for start in chain.starts
            ]
        checkpoint(1)
        return self.flagged([min(points, key=lambda point: point.cost(beta, 1))], is_one_way=False)

    def _effort_from(self, start: Source) -> Effort:
        """Below the limit the cost is as good as convex, so any probes lead to one place."""
        has_space = start.clusters < self.limit
        return Effort.THOROUGH if has_space else Effort.FOLLOW

    def _from_best(self, beta: float, count: int) -> Chain:
        """Return a chain from the best few distinct encoders at this beta."""
        distinct = {round(point.cost(beta, 1), 9): point.source for point in self._found}
        return Chain([beta], tuple(distinct[cost] for cost in sorted(distinct)[:count]))

    def _send_scouts(self, runner: Runner) -> None:
        betas = tuning.scout_betas(max(self.first_split.beta, tuning.LOWEST_RUNG))
        rising = np.unique(np.minimum(betas, MAX_BETA)).tolist()
        has_kicks = has_many_zeros(self.rows)
        settings = self.settings._replace(alpha=0, tolerance=None)
        hard = Hard(self.rows, settings, has_kicks).solve(runner, rising[::-1], {})
        runner.total += STARTS + 1
        finest = best_clustering(self.rows, settings, STARTS, runner, has_kicks)
        self._found += [finest, *hard.values()]
        falling = Chain(rising[::-1], (finest.source,))
        self._scout(runner, [falling, Chain(rising, (self.single.source,))])
        self._scout(runner, [self._from_best(beta, 1) for beta in rising])

    def _scout(self, runner: Runner, chains: list[Chain]) -> None:
        runner.total += sum(len(chain.betas) for chain in chains)
        found = [point for points in runner.map(self._search, chains) for point in points]
        self._found += found

    def _search(self, chain: Chain) -> list[Point]:
        return self.anneal(chain.betas, chain.starts[0], Effort.EXCHANGE)
