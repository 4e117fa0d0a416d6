"""The search at one beta on `Shortlists`: rounds of seeding and settling, while they gain."""

import math
from typing import NamedTuple

from ibcore._core import seeds
from ibcore._core.runner import checkpoint
from ibcore.ib._input.joint import BITS
from ibcore.ib._solving.levels import Level
from ibcore.ib._solving.recruiting import Survey, recruited, seed_rows, without_surplus
from ibcore.ib._solving.settings import Settings
from ibcore_ext.ib import tuning
from ibcore_ext.ib.local import Iteration
from ibcore_ext.ib.shortlists import Shortlists


class Settled(NamedTuple):
    """An encoder on a level's rows, with its cost in nats."""

    lists: Shortlists
    survey: Survey
    cost: float
    converged: bool


class Rounds:
    """Counts its `iterations`, and notes whether the `limit` on clusters left it short of seeds."""

    def __init__(self, level: Level, beta: float, settings: Settings, limit: float) -> None:
        self.iterations = 0
        self.was_short = False
        self._level = level
        self._beta = beta
        self._settings = settings
        self._limit = limit
        self._reach = tuning.reach(beta, level.rows)
        self._tolerance = tuning.step_gain(beta, level.rows)
        if settings.tolerance is not None:
            self._tolerance = max(settings.tolerance / BITS, tuning.least_gain(beta, level.rows))

    def settle(self, lists: Shortlists, has_twins: bool, steps: int | None = None) -> Settled:
        """Iterate in place. Where clusters have twins, those are merged at once."""
        iteration = Iteration(self._level.rows, lists, self._beta, checkpoint)
        iteration.settle(
            self._tolerance,
            min(steps or math.inf, self._settings.max_iterations),
            math.exp(-self._reach),
            1 if has_twins else tuning.TIDY_EVERY,
        )
        self.iterations += iteration.iterations
        cost = iteration.complexity - self._beta * iteration.informativeness
        survey = Survey(*iteration.survey())
        if steps is None and lists.clusters > self._level.rows.count:
            return self.settle(without_surplus(lists, survey), has_twins=False)
        return Settled(lists, survey, cost, iteration.converged)

    def search(self, lists: Shortlists, has_twins: bool) -> Settled:
        """Return the best encoder that rounds of new clusters lead to."""
        rows = self._level.rows
        generator = seeds.generator(self._settings.seed, "grow", self._beta)
        best = self.settle(lists, has_twins, tuning.STEPS_BEFORE_SEEDS)
        for _ in range(tuning.MOST_ROUNDS):
            wanted = seed_rows(rows, best.survey, generator)
            vacancies = max(self._limit - best.lists.clusters, 0)  # infinite without a limit
            granted = wanted[: int(min(vacancies, len(wanted)))]
            lists = recruited(
                self._level, best.lists, best.survey, granted, self._beta, self._reach, generator
            )
            trial = self.settle(lists, has_twins=False)
            gain = best.cost - trial.cost
            if gain > 0:
                best = trial
            elif not best.converged or best.lists.clusters > rows.count:
                best = self.settle(best.lists, has_twins=False)
            if gain < tuning.round_gain(self._beta, rows):
                break
        self.was_short = len(granted) < len(wanted) and best.lists.clusters > self._limit / 2
        return best
