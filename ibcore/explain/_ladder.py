"""Groupings of a reward function from one group up, and the choice among them."""

import copy
import math
from collections.abc import Sequence
from typing import Any, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore._core.progress import Progress
from ibcore._core.runner import Runner
from ibcore.explain._abstraction import Abstraction
from ibcore.explain._groupings import Atoms, Grouping, Score, score
from ibcore.explain._least_error import LeastError
from ibcore.explain._most_information import MostInformation
from ibcore.explain._rewards import Rewards

MAX_GROUPS = 1024
_ROUNDING = 1 + 1e-12


def abstractions(
    rewards: Any,
    *,
    weights: Any = None,
    objective: str = "distortion",
    max_groups: int = 32,
    column: str = "reward",
    states: Any = None,
    batched: bool = False,
    smoothing: float | None = None,
    repeats: bool = False,
    threads: int | None = None,
    progress: Progress = False,
) -> "Ladder":
    """Group states of similar reward, for every number of groups up to `max_groups`.

    Such a grouping is an abstraction (Sanneman, Tucker and Shah 2024). Its reader is told one value
    for each group, so more groups are more to take in, and are nearer to the true rewards.

    Args:
        rewards: An array of any shape; a DataFrame, whose `column` holds the rewards and whose
            other columns are features; or a function of each of `states`. States that are masked,
            or are NaN at weight 0, are left out.
        weights: How often each state occurs: an array, or a column's name.
        objective: "distortion" gives the least squared error for each number of groups.
            "information" is the deterministic IB (Strouse and Schwab 2017) on rewards that are
            blurred by exp(-difference^2 / w).
        max_groups: The number of groups of the finest abstraction, up to 1,024.
        column: The DataFrame's column of rewards.
        states: What to call a reward function on.
        batched: Whether that function takes all the states at once.
        smoothing: The blur's w. By default it is half the variance of the rewards.
        repeats: Whether a value that several states have counts several times in the blur.
        threads: By default one for each core.
        progress: True for a bar, or a function of the work done and its total.

    Returns:
        A ladder whose rung i has i + 1 groups. It ends early if every distinct reward has a group.

    Example:
        >>> from ibcore import explain
        >>> ladder = explain.abstractions([0, 1, 9, 10])
        >>> ladder.best(max_groups=2)
        <2 groups of 4 states: 1.000 bits, distortion 0.25>
    """
    checks.one_of("objective", objective, ("distortion", "information"))
    max_groups = checks.integer("max_groups", max_groups, 1, MAX_GROUPS)
    if smoothing is not None:
        smoothing = checks.real("smoothing", smoothing, 1e-300)
    if objective == "distortion" and (smoothing is not None or repeats):
        raise ValueError('smoothing and repeats go with objective="information"')
    source = Rewards(rewards, weights, column, states, batched)
    with Runner(threads, progress=progress, label="Groupings") as runner:
        search = (
            LeastError(source)
            if objective == "distortion"
            else MostInformation(source, smoothing, repeats)
        )
        groupings = search.by_size(range(1, min(max_groups, len(source.levels)) + 1), runner)
        return Ladder(source, search, groupings, threads)


class Ladder(Sequence[Abstraction]):
    """A sequence of abstractions from the simplest up, each of which is called a rung.

    `abstractions` returns one in which rung i has i + 1 groups. Index it, or let `best` choose.

    Example:
        >>> from ibcore import explain
        >>> ladder = explain.abstractions([0, 1, 9, 10])
        >>> ladder.to_frame().round(2)
           n_groups  complexity  distortion
        0         1         0.0       20.50
        1         2         1.0        0.25
        2         3         1.5        0.12
        3         4         2.0        0.00
    """

    def __init__(
        self,
        source: Rewards,
        search: LeastError | MostInformation,
        groupings: list[Grouping],
        threads: int | None,
    ) -> None:
        self._source = source
        self._search = search
        self._threads = threads
        self._target: NDArray[np.float64] | None = None
        self._rungs = self._measure(groupings, None)

    def __len__(self) -> int:
        return len(self._rungs)

    @overload
    def __getitem__(self, index: int) -> Abstraction: ...
    @overload
    def __getitem__(self, index: slice) -> list[Abstraction]: ...
    def __getitem__(self, index: int | slice) -> Abstraction | list[Abstraction]:
        return self._rungs[index]

    def best(
        self,
        *,
        max_groups: int | None = None,
        max_complexity: float | None = None,
        max_distortion: float | None = None,
    ) -> Abstraction:
        """Return the least distorted abstraction within a budget of groups, bits or both.

        Args:
            max_groups: The most groups.
            max_complexity: The most bits. This budget also draws on the groupings of `frontier`;
                between those, no optimum is claimed.
            max_distortion: The largest mean squared error. Alone, it asks for the simplest
                abstraction that meets it.
        """
        if max_groups is None and max_complexity is None and max_distortion is None:
            raise TypeError("give a budget: max_groups, max_complexity or max_distortion")
        groups = math.inf if max_groups is None else checks.integer("max_groups", max_groups, 1)
        bits = math.inf if max_complexity is None else checks.real("max_complexity", max_complexity)
        error = (
            math.inf if max_distortion is None else checks.real("max_distortion", max_distortion)
        )
        fitting = [
            rung
            for rung in self._candidates(groups, bits, error)
            if rung.n_groups <= groups and rung.complexity <= bits * _ROUNDING
        ]
        least = min(rung.distortion for rung in fitting or self._rungs)
        fitting = [rung for rung in fitting if rung.distortion <= error * _ROUNDING]
        if not fitting:
            raise ValueError(
                f"no grouping meets that budget: the least distortion within it is {least:.6g}. "
                "Raise the budget, or make a longer ladder with abstractions(max_groups=...)"
            )
        if groups < math.inf or bits < math.inf:
            fitting = [rung for rung in fitting if rung.distortion <= least * _ROUNDING]
        return min(fitting, key=lambda rung: (rung.complexity, rung.n_groups))

    def frontier(self) -> "Ladder":
        """Return a ladder by rising complexity, adding the rungs that are best at some price a bit.

        For "distortion" those minimise distortion + price x bits. That takes time quadratic in the
        number of distinct rewards, so above 5,000 they are binned. For "information" they are the
        IB curve. A rung that a simpler one matches, on the rewards it was made for, is dropped.
        """
        with Runner(self._threads) as runner:
            more = self._search.by_bits(0, max(rung.complexity for rung in self), runner)
        own = self._measure([rung._grouping for rung in self] + more, None)
        kept: list[Abstraction] = []
        for rung in sorted(own, key=lambda rung: (round(rung.complexity, 12), rung.distortion)):
            if not kept or rung.distortion * _ROUNDING < kept[-1].distortion:
                kept.append(rung)
        return self._with(kept, self._target)

    def scored_against(self, rewards: Any) -> "Ladder":
        """Return the same groupings, with the values and distortions of other rewards.

        Args:
            rewards: Another reward for each of the same states, in the same shape.
        """
        return self._with(self._rungs, self._source.target(rewards))

    def score(self, labels: Any) -> Score:
        """Return the bits and distortion of your own grouping.

        Args:
            labels: A label for each state. States with the same label are one group.
        """
        return score(self._source, labels, self._target)

    def to_frame(self) -> pd.DataFrame:
        """Return each rung's number of groups, complexity and distortion."""
        names = "n_groups", "complexity", "distortion"
        return pd.DataFrame({name: [getattr(rung, name) for rung in self] for name in names})

    def __repr__(self) -> str:
        rungs = self.to_frame().to_string(index=False, max_rows=12)
        return f"<ladder of {self._source.values.size:,} states>\n{rungs}"

    def _candidates(self, groups: float, bits: float, error: float) -> list[Abstraction]:
        """Return the rungs, and what lies beyond them that a budget asks for."""
        longest = max(rung.n_groups for rung in self)
        levels = len(self._source.levels)
        sizes: Sequence[int] = ()
        if groups < math.inf and min(groups, levels) > longest:
            sizes = [checks.integer("max_groups", int(min(groups, levels)), 1, MAX_GROUPS)]
        elif (
            groups == math.inf
            and levels <= MAX_GROUPS
            and all(rung.distortion > error for rung in self)
        ):
            sizes = range(longest + 1, levels + 1)
        with Runner(self._threads) as runner:
            more = self._search.by_size(sizes, runner) if sizes else []
            if bits < math.inf:
                more += self._search.by_bits(bits, bits, runner)
        return self._rungs + self._measure(more, self._target)

    def _with(self, rungs: list[Abstraction], target: NDArray[np.float64] | None) -> "Ladder":
        ladder = copy.copy(self)
        ladder._target = target
        ladder._rungs = self._measure([rung._grouping for rung in rungs], target)
        return ladder

    def _measure(
        self, groupings: list[Grouping], target: NDArray[np.float64] | None
    ) -> list[Abstraction]:
        if not groupings:
            return []
        atoms = Atoms(self._source, np.unique(np.concatenate([g.edges for g in groupings])), target)
        scored = self._source.values if target is None else target
        return [
            Abstraction(self._source, scored, grouping, atoms.measure(grouping))
            for grouping in groupings
        ]
