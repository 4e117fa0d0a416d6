"""The objective "distortion": groups are intervals of the sorted rewards, cut by exact search.

The search takes differences of running sums, so it cannot see an error that is tiny beside the
variance, as where one penalty dwarfs all other rewards. But a grouping whose cost is at most some
bound never spans a gap that alone would cost more. Such gaps can be narrowed, as long as they stay
that costly, and the search repeated on a line whose variance is far smaller.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core import intervals
from ibcore._core.intervals import Edges
from ibcore._core.runner import Runner
from ibcore.explain._groupings import Atoms, Grouping
from ibcore.explain._rewards import Rewards
from ibcore_ext.partition.intervals import Kind, running_sums

# Plain running sums are good to about 1e-16 of the variance. Errors below this share of it, or
# weights below the next share of the whole, would be left with too few digits to compare cuts.
_PLAIN_DISTORTION = 1e-7
_PLAIN_WEIGHT = 1e-11
_PRECISE_DISTORTION = 1e-18  # the same for double-double sums, and for a narrowed line's rounding
_BOUND_STEP = 2.0**30  # costs within this factor share one narrowed line
_FINEST_AT_BUDGET = 1e-4  # bits: gaps between rungs that are not searched further
_FINEST_ELSEWHERE = 0.02
_LEAST_EXPONENT = -500  # of a line's length, so that the square of its scale stays finite


class _Line:
    """Where the levels lie for a search: as they are, or narrowed for costs up to a `bound`."""

    def __init__(self, rewards: Rewards, bound: float | None = None) -> None:
        places = rewards.levels
        mass = rewards.mass
        if bound is not None:
            # Joining two neighbours costs at least half the lighter one's weight times gap squared.
            widest = 2 * math.sqrt(bound) / np.sqrt(np.minimum(mass[:-1], mass[1:]))
            places = np.append(0, np.minimum(np.diff(places), widest).cumsum())
        self._mass = mass
        _, exponent = math.frexp(places[-1] - places[0])
        self.scale = 2.0 ** -max(exponent, _LEAST_EXPONENT)  # a power of two scales exactly
        self._scaled = places * self.scale
        self._mean = self._scaled @ mass
        self.variance = float((self._scaled - self._mean) ** 2 @ mass) / self.scale / self.scale

    def sums(self, kind: Kind) -> NDArray[np.float64]:
        """Return the running sums of the places, scaled to a range near 1."""
        return running_sums(self._mass, self._scaled, self._mean, kind)

    def resolves(self, cost: float) -> bool:
        """Say whether a precise search can compare groupings that cost so little."""
        return cost >= _PRECISE_DISTORTION * self.variance


class _Point(NamedTuple):
    bits: float
    distortion: float
    grouping: Grouping


class _Gap(NamedTuple):
    """Two known groupings. If any lies between them, it wins at the price where they tie."""

    simpler: _Point
    finer: _Point

    @property
    def price(self) -> float:
        """The price of a bit, in distortion, at which the two groupings cost the same."""
        gain = max(self.simpler.distortion - self.finer.distortion, 0)
        return gain / (self.finer.bits - self.simpler.bits)

    @property
    def cost(self) -> float:
        """Distortion + price x bits, which is the same for both."""
        return self.simpler.distortion + self.price * self.simpler.bits

    def surrounds(self, point: _Point) -> bool:
        """Say whether a grouping has more bits than the simpler end, and fewer than the finer."""
        return point.bits > self.simpler.bits and point.bits < self.finer.bits


class LeastError:
    """Finds the groupings of some rewards that have the least squared error."""

    def __init__(self, rewards: Rewards) -> None:
        self._rewards = rewards

    def by_size(self, sizes: Sequence[int], runner: Runner) -> list[Grouping]:
        """Return the grouping with the least error for each of these rising numbers of groups."""
        line = _Line(self._rewards)
        found = None
        if self._rewards.mass.min() > _PLAIN_WEIGHT:
            found = _search(line, Kind.SQUARED, sizes[-1], runner)
        if found is None or self._error(found[-1]) <= _PLAIN_DISTORTION * line.variance:
            found = self._precise(line, sizes[-1], runner)
        return [Grouping.of_intervals(found[size - 1]) for size in sizes]

    def by_bits(self, low: float, high: float, runner: Runner) -> list[Grouping]:
        """Return groupings that minimise error + price x bits, near `low` to `high` bits."""
        rewards = self._rewards
        running_weight = np.append(0, rewards.mass.cumsum())
        atoms = Atoms(rewards, intervals.allowed_cuts(rewards.levels, running_weight))
        finest = _FINEST_AT_BUDGET if low == high else _FINEST_ELSEWHERE
        search = _PriceSearch(rewards, atoms, runner)

        def is_open(gap: _Gap) -> bool:
            is_wide = gap.finer.bits > gap.simpler.bits + finest
            overlaps_range = gap.simpler.bits <= high and gap.finer.bits >= low
            return is_wide and overlaps_range

        one_group = search.point(atoms.edges[[0, -1]])
        every_atom = search.point(atoms.edges)
        found = [one_group, every_atom]
        gaps = [_Gap(simpler=one_group, finer=every_atom)]
        while gaps := list(filter(is_open, gaps)):
            middles = search.middles(gaps)
            gaps = []
            for gap, middle in middles:
                if gap.surrounds(middle):
                    found.append(middle)
                    gaps += [_Gap(gap.simpler, middle), _Gap(middle, gap.finer)]
        return [point.grouping for point in found]

    def _precise(self, line: _Line, most: int, runner: Runner) -> list[Edges]:
        """Search again, on ever narrower lines, for the sizes whose errors are too small to see."""
        found = _search(line, Kind.PRECISE, most, runner)
        # These are places in `found`. With a group for every level there is no error to doubt.
        unsure = range(min(most, len(self._rewards.levels) - 1))
        while unsure and not line.resolves(self._error(found[unsure[-1]])):
            while line.resolves(self._error(found[unsure[0]])):
                unsure = unsure[1:]
            first = unsure[0]
            narrowed = _Line(self._rewards, self._error(found[first]))
            has_collapsed = narrowed.variance == 0
            has_halved = narrowed.variance < line.variance / 2
            if has_collapsed or not has_halved:
                break  # another search would see no more than the last
            line = narrowed
            found[first:] = _search(line, Kind.PRECISE, most, runner)[first:]
        return found

    def _error(self, edges: Edges) -> float:
        return Atoms(self._rewards, edges).moments.distortion


class _PriceSearch:
    """Finds the best grouping of some atoms at the price of a gap."""

    def __init__(self, rewards: Rewards, atoms: Atoms, runner: Runner) -> None:
        self._rewards = rewards
        self._atoms = atoms
        self._runner = runner
        self._whole = _Line(rewards)
        self._sums: dict[float | None, tuple[float, NDArray]] = {}  # a line's scale and sums

    def point(self, edges: Edges) -> _Point:
        """Measure a grouping."""
        grouping = Grouping.of_intervals(edges)
        measured = self._atoms.measure(grouping)
        return _Point(measured.complexity, measured.distortion, grouping)

    def middles(self, gaps: list[_Gap]) -> list[tuple[_Gap, _Point]]:
        """Return each gap with the grouping that is best at its price."""
        by_bound = defaultdict(list)
        for gap in gaps:
            by_bound[self._bound(gap.cost)].append(gap)
        found: list[tuple[_Gap, _Point]] = []
        for bound, sharing in by_bound.items():
            if bound not in self._sums:
                line = self._whole if bound is None else _Line(self._rewards, bound)
                sums = line.sums(Kind.PRECISE)[:, self._atoms.edges]
                self._sums[bound] = line.scale, np.ascontiguousarray(sums)
            scale, sums = self._sums[bound]
            prices = np.array([gap.price for gap in sharing]) * scale * scale / math.log(2)
            best = intervals.by_price(sums, Kind.PRECISE, prices, self._runner)
            for gap, cuts in zip(sharing, best, strict=True):
                found.append((gap, self.point(self._atoms.edges[cuts])))
        return found

    def _bound(self, cost: float) -> float | None:
        if cost == 0 or self._whole.resolves(cost):
            return None
        return _BOUND_STEP ** math.ceil(math.log(cost, _BOUND_STEP))


def _search(line: _Line, kind: Kind, most: int, runner: Runner) -> list[Edges]:
    runner.total += most
    return intervals.by_count(line.sums(kind), kind, most, runner)
