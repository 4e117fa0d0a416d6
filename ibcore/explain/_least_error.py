"""The objective "distortion": groups are intervals of the sorted rewards, cut by exact search."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ibcore._core import intervals
from ibcore._core.runner import Runner
from ibcore.explain._groupings import Atoms, Grouping
from ibcore.explain._rewards import Rewards
from ibcore_ext.partition.intervals import Kind, running_sums

# Plain running sums are good to about 1e-16 of the variance. Errors below this share of it, or
# weights below the next share of the whole, would be left with too few digits to compare cuts.
_PLAIN_DISTORTION = 1e-7
_PLAIN_WEIGHT = 1e-11
_FINEST_AT_BUDGET = 1e-4  # bits: gaps between rungs that are not searched further
_FINEST_ELSEWHERE = 0.02


class LeastError:
    """Finds the groupings of some rewards that have the least squared error."""

    def __init__(self, rewards: Rewards) -> None:
        self._rewards = rewards

    def by_size(self, sizes: Sequence[int], runner: Runner) -> list[Grouping]:
        """Return the grouping with the least error for each of these rising numbers of groups."""
        runner.total += sizes[-1]
        if self._rewards.mass.min() > _PLAIN_WEIGHT:
            found = intervals.by_count(self._sums(Kind.SQUARED), Kind.SQUARED, sizes[-1], runner)
            if self._is_plain(found[-1]):
                return [Grouping.of_intervals(found[size - 1]) for size in sizes]
            runner.total += sizes[-1]
        found = intervals.by_count(self._sums(Kind.PRECISE), Kind.PRECISE, sizes[-1], runner)
        return [Grouping.of_intervals(found[size - 1]) for size in sizes]

    def by_bits(self, low: float, high: float, runner: Runner) -> list[Grouping]:
        """Return groupings that minimise error + price x bits, near complexities `low` to `high`.

        If any lies between two that are known, it wins at the price where those two tie.
        """
        rewards, sums = self._rewards, self._sums(Kind.PRECISE)
        atoms = Atoms(rewards, intervals.allowed_cuts(rewards.levels, sums[0]))
        sums = np.ascontiguousarray(sums[:, atoms.edges])
        finest = _FINEST_AT_BUDGET if low == high else _FINEST_ELSEWHERE

        def point(edges: intervals.Edges) -> tuple[float, float, Grouping]:
            measured = atoms.measure(grouping := Grouping.of_intervals(edges))
            return measured.complexity, measured.distortion * self._scale() ** 2, grouping

        found = [point(atoms.edges[[0, -1]]), point(atoms.edges)]
        gaps = [(found[0], found[1])]
        while gaps := [(a, b) for a, b in gaps if a[0] <= high and low <= b[0] > a[0] + finest]:
            prices = np.array([max(a[1] - b[1], 0) / (b[0] - a[0]) / math.log(2) for a, b in gaps])
            middles = [
                point(atoms.edges[e])
                for e in intervals.by_price(sums, Kind.PRECISE, prices, runner)
            ]
            new = [(a, m, b) for (a, b), m in zip(gaps, middles, strict=True) if a[0] < m[0] < b[0]]
            found += [middle for _, middle, _ in new]
            gaps = [gap for a, middle, b in new for gap in ((a, middle), (middle, b))]
        return [grouping for _, _, grouping in found]

    def _scale(self) -> float:
        """A power of two, so exact, that brings the range of the rewards near 1."""
        levels = self._rewards.levels
        return 2.0 ** -max(math.frexp(levels[-1] - levels[0])[1], -500)

    def _sums(self, kind: Kind) -> NDArray[np.float64]:
        scaled, mass = self._rewards.levels * self._scale(), self._rewards.mass
        return running_sums(mass, scaled, scaled @ mass, kind)

    def _is_plain(self, finest: intervals.Edges) -> bool:
        atoms = Atoms(self._rewards, finest)
        variance = atoms.measure(Grouping.of_intervals(finest[[0, -1]])).distortion
        return atoms.moments.distortion > _PLAIN_DISTORTION * variance
