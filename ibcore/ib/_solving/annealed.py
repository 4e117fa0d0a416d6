"""The soft IB on a whole table q(t, y): for small joints, few clusters, and alpha below 1."""

import functools
import math
from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore._core.runner import Runner, checkpoint, uncounted
from ibcore.ib._solving.hard import Hard
from ibcore.ib._solving.settings import Settings
from ibcore.ib._solving.solver import Chain, Points, has_many_zeros
from ibcore.ib._solving.sources import Source, Table
from ibcore.ib._solving.spread import spread_pass
from ibcore.ib._solving.tabular import Tabular
from ibcore_ext.ib import tuning
from ibcore_ext.ib.annealing import Annealer, Effort
from ibcore_ext.ib.points import Point
from ibcore_ext.ib.rows import Rows

Pass = Callable[[NDArray, NDArray, float, float], tuple[NDArray[np.float64], float]]


class Annealed(Tabular):
    """Anneals down from the identity or a hard clustering, and probes for what that misses."""

    def __init__(self, rows: Rows, settings: Settings) -> None:
        super().__init__(rows, settings)
        if self.is_large:  # the threads are better spent within an iteration
            self.most_threads = 1
        self.is_rough = self.alpha == 1 and self.fits_identity and has_many_zeros(rows)
        is_card_asked_for = settings.device.startswith("cuda")
        self._is_delegated = self.is_large or (is_card_asked_for and not self.fits_identity)
        self._card_pass: Pass | None = None  # kept, so that the table is uploaded once

    def __getstate__(self) -> dict:
        return vars(self) | {"_card_pass": None}

    def solve(self, runner: Runner, betas: list[float], known: Mapping[float, Point]) -> Points:
        if self.alpha < 1:
            return self._with_softened(runner, self.chains(betas, known))
        return super().solve(runner, betas, known)

    def follow(self, chain: Chain) -> list[Point]:
        start = self.start_of(chain)
        effort = self._effort(is_cold=start is None)
        if start is None:
            start = self._cold_start(chain.betas[0])
        points = self.anneal(chain.betas, start, effort)
        return self.flagged(points, is_one_way=effort < Effort.QUICK)

    def _effort(self, is_cold: bool) -> Effort:
        if self._is_delegated or not self.fits_identity:
            return Effort.GROW if is_cold else Effort.FOLLOW
        if self.alpha < 1:
            is_small = self.rows.entries * self.rows.count < tuning.EXCHANGE_WORK
            return Effort.EXCHANGE if is_small else Effort.FOLLOW
        return Effort.THOROUGH if self.is_rough else Effort.QUICK

    def anneal(self, betas: list[float], start: Source | None, effort: Effort) -> list[Point]:
        """Follow the betas from a start, or from the identity."""
        table = None if start is None else self._table_of(start)
        annealer = functools.partial(Annealer, self.rows, self.alpha, *self.stopping, checkpoint)
        make_source = functools.partial(Table, self.alpha)
        probed_at = start.beta if effort == Effort.QUICK and isinstance(start, Table) else 0
        job = betas, table, effort, make_source, self.single, probed_at
        if not self._is_delegated or effort >= Effort.QUICK:
            return annealer().run(*job)
        with Runner(self.settings.threads) as runner:
            return annealer(self._pass(runner)).run(*job)

    def _table_of(self, source: Source) -> NDArray[np.float64]:
        table = source.table if isinstance(source, Table) else source.joint(self.rows)
        return np.ascontiguousarray(table, np.float64)

    def _cold_start(self, beta: float) -> Source | None:
        """Return hard clusters to start from, or None for the identity."""
        if self.fits_identity and self.limit == self.rows.count:
            return None
        with uncounted():
            (point,) = self._hard().follow(Chain([math.inf if self.fits_identity else beta]))
        return point.source

    def _with_softened(self, runner: Runner, chains: list[Chain]) -> Points:
        """Below alpha 1 there are many local optima, and good ones lie near hard clusterings."""
        points = self.run(runner, chains)
        starts = self._hard().run(runner, chains)
        softened = self.run(runner, [Chain([beta], (p.source,)) for beta, p in starts.items()])
        for beta, point in softened.items():
            if point.cost(beta, self.alpha) < points[beta].cost(beta, self.alpha):
                points[beta] = point
        return points

    def _hard(self) -> Hard:
        return Hard(self.rows, self.settings._replace(alpha=0, max_clusters=self.limit))

    def _pass(self, runner: Runner) -> Pass:
        """Return what makes an iteration's pass over the rows, in place of the annealer."""
        if (device := checks.device(self.settings.device)) == "cpu":
            return functools.partial(spread_pass, self.rows, runner)
        from ibcore.ib._solving.torch_pass import TorchPass

        if self._card_pass is None:
            self._card_pass = TorchPass(self.rows, self.limit, device)
        return self._card_pass
