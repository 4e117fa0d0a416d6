"""The IB (alpha = 1) with as many clusters as each beta needs: for large joints and sparse ones.

Clusters are grown from one, up a ladder of betas that depends on the joint alone, and each rung is
then solved again with the clusters of the rung above. Any other beta starts from the solutions on
both sides of it together, which is at least as good as the better of the two.
"""

import bisect
import itertools
import math
from collections.abc import Mapping

from ibcore._core.runner import Runner, checkpoint
from ibcore.ib._solving.growth import Growth
from ibcore.ib._solving.settings import MAX_BETA, Settings
from ibcore.ib._solving.solver import SATURATED, Chain, Origin, Points, Solver
from ibcore.ib._solving.sources import LocalTable, Source
from ibcore.ib._solving.topics import find_topics, identity_tie
from ibcore_ext.ib import tuning
from ibcore_ext.ib.points import Point
from ibcore_ext.ib.rows import Rows


class Grown(Solver):
    """Chooses the order of the betas and their starts. `Growth` solves each."""

    refinements = tuning.GROWN_REFINEMENTS

    def __init__(self, rows: Rows, settings: Settings) -> None:
        super().__init__(rows, settings, min(settings.max_clusters or rows.count, rows.count))
        self.most_threads = max(tuning.ROWS_IN_FLIGHT // rows.count, 2)
        self._growth = Growth(rows, settings, self.limit)
        self.is_rough = self._growth.is_small
        self._has_climbed = False

    def noise(self, beta: float) -> float:
        return self._growth.noise(beta)

    def deepest_gap(self, beta: float) -> float:
        return tuning.GROWN_DEEPEST_GAP * beta

    def polishing(self, beta: float, own: Source, better: Source) -> Chain:
        return Chain([beta], self._together(own, better), Origin.RIVAL)

    def outline(self, runner: Runner) -> Points:
        return self._ladder(runner, {}, None)

    def beyond(self, known: Mapping[float, Point]) -> float | None:
        rising = sorted(known)
        if not rising:
            return self._rung_after(1)
        top = known[rising[-1]]
        if top.informativeness >= SATURATED * self.rows.information or self._is_final(top):
            return None
        rung = self._rung_after(rising[-1])
        last = self._saturating_beta(known)
        return min(last, MAX_BETA) if last < tuning.LONGEST_LAST_RUNG * rung else rung

    def solve(self, runner: Runner, betas: list[float], known: Mapping[float, Point]) -> Points:
        found = dict(known)
        if known and not self._has_climbed and (top := self._last_without_rung(betas, known)):
            found = self._ladder(runner, {}, top) | found
        found |= self._ladder(runner, found, betas[0])
        # Halving the gaps keeps each start close to its beta, however many betas there are.
        remaining = sorted(set(betas) - found.keys())
        while remaining:
            found |= self.run(runner, self._middles(remaining, found))
            remaining = [beta for beta in remaining if beta not in found]
        return {beta: point for beta, point in found.items() if beta not in known}

    def follow(self, chain: Chain) -> list[Point]:
        (beta,) = chain.betas
        point = self._growth.solve(beta, chain.starts, chain.origin)
        checkpoint(1)
        return [point]

    def is_continuum(self, source: Source) -> bool:
        return isinstance(source, LocalTable) and self._growth.is_plentiful(source)

    def _is_final(self, point: Point) -> bool:
        """Say whether no higher beta can change the solution."""
        if point.informativeness >= self.rows.information * (1 - tuning.NOTHING_LOST):
            return True
        return point.capped and point.entropy - point.complexity < tuning.ALL_BUT_HARD

    def _together(self, *sources: Source) -> tuple[Source, ...]:
        """Return what to start from: all these sources, or in a continuum the last alone."""
        return sources[-1:] if self.is_continuum(sources[-1]) else sources

    def _ladder(self, runner: Runner, known: Mapping[float, Point], top: float | None) -> Points:
        """Climb from the known points to just past `top`, or as far as a default curve needs.

        In a continuum no rung is needed above a beta, and a default curve goes on by `beyond`.
        """
        self._growth.prepare()
        if not known:
            self._has_climbed = True
        beta = max(known, default=1.0)
        point = known.get(beta, self.single)
        topics = None if known else find_topics(self.rows, self.settings, self.limit)
        rungs: Points = {}
        while (topics or beta < (top or MAX_BETA)) and not self._is_final(point):
            rung = self.beyond(rungs) if top is None else self._rung_after(beta)
            if rung is None:
                break
            if self.is_continuum(point.source) and (top or 0) <= tuning.LONGEST_LAST_RUNG * rung:
                break
            starts: tuple[Source, ...] = (point.source,)
            if topics and topics.beta <= rung:
                rung = topics.beta
                starts += (topics.labels,)
                topics = None
            beta = rung
            point = self.run(runner, [Chain([beta], starts)])[beta]
            rungs[beta] = point
        self._descend(runner, rungs)
        return rungs

    def _last_without_rung(self, betas: list[float], known: Mapping[float, Point]) -> float | None:
        """Return the highest beta that lies over a rung above a resumed curve's point below it."""
        rising = [1.0, *sorted(known)]
        for beta in betas:
            below = rising[bisect.bisect(rising, beta) - 1]
            if self._rung_after(below) < beta < rising[-1]:
                return beta
        return None

    def _descend(self, runner: Runner, rungs: Points) -> None:
        """Solve each rung again with the clusters of the one above, from the top down."""
        for high, low in itertools.pairwise(sorted(rungs, reverse=True)):
            if not self.is_continuum(rungs[high].source):
                chain = Chain([low], (rungs[low].source, rungs[high].source), Origin.ABOVE)
                again = self.run(runner, [chain])[low]
                if again.cost(low, 1) < rungs[low].cost(low, 1):
                    rungs[low] = again

    def _rung_after(self, beta: float) -> float:
        # Clusters can jump into being long before one is unstable, as the identity does at its tie.
        lowest = min(self.first_split.beta, 1 + (identity_tie(self.rows) - 1) / tuning.RUNG_RATIO)
        lowest = max(lowest, tuning.LOWEST_RUNG)
        return min(max(1 + tuning.RUNG_RATIO * (beta - 1), lowest), MAX_BETA)

    def _saturating_beta(self, known: Mapping[float, Point]) -> float:
        """Guess where the curve saturates, if what is lost goes on falling as a power of beta."""
        if len(known) < 2:
            return math.inf
        low, high = sorted(known)[-2:]
        lost_at_low = 1 - known[low].informativeness / self.rows.information
        lost_at_high = 1 - known[high].informativeness / self.rows.information
        power = max(math.log(max(lost_at_low / lost_at_high, 1)) / math.log(high / low), 1)
        return tuning.SATURATION_MARGIN * high * (lost_at_high / (1 - SATURATED)) ** (1 / power)

    def _middles(self, betas: list[float], found: Points) -> list[Chain]:
        """Return chains for the betas that are due: each gap's middle one, or a few together."""
        solved = sorted(found)
        sources = [self.single.source, *(found[beta].source for beta in solved)]
        gaps: dict[int, list[float]] = {}
        for beta in betas:
            gaps.setdefault(bisect.bisect(solved, beta), []).append(beta)
        chains = []
        for place, inside in reversed(gaps.items()):  # the slowest first
            sides = tuple(sources[place : place + 2])
            origin = Origin.ABOVE if len(sides) == 2 else Origin.BELOW
            sides = self._together(*sides)
            is_quick = len(sides) == 1 and len(inside) <= tuning.BETAS_FROM_ONE_START
            due = inside[::-1] if is_quick else [inside[len(inside) // 2]]
            chains += [Chain([beta], sides, origin) for beta in due]
        return chains
