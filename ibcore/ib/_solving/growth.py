"""One beta of a grown curve: on shortlists or, for a few clusters in many dimensions, a table."""

import math

import numpy as np

from ibcore._core.runner import uncounted
from ibcore.ib._solving.annealed import Annealed
from ibcore.ib._solving.levels import Level, level_for, levels_of
from ibcore.ib._solving.rounds import Rounds
from ibcore.ib._solving.settings import Settings
from ibcore.ib._solving.solver import Origin
from ibcore.ib._solving.sources import Source, Table, generating
from ibcore.ib._solving.tabular import clusters_that_fit
from ibcore.ib._solving.transfer import Transfer
from ibcore_ext.ib import tuning
from ibcore_ext.ib.annealing import Effort
from ibcore_ext.ib.points import Point
from ibcore_ext.ib.rows import Rows


class Growth:
    """A joint's rows at all their levels, with at most `limit` clusters."""

    def __init__(self, rows: Rows, settings: Settings, limit: int) -> None:
        self.is_small = rows.count <= tuning.ROUGH_GROWN_ROWS
        self._rows = rows
        self._settings = settings
        self._limit = limit if limit < rows.count else math.inf
        self._levels: list[Level] = []

    def prepare(self) -> list[Level]:
        """Make the levels once, before any worker needs them, and return them."""
        if not self._levels:
            self._levels = levels_of(self._rows)
        return self._levels

    def noise(self, beta: float) -> float:
        """Return what the costs of equally good searches differ by."""
        return tuning.NOISE_STEPS * tuning.step_gain(beta, level_for(self.prepare(), beta).rows)

    def is_plentiful(self, source: Source) -> bool:
        """Say whether this start leaves too little for seeds to find to pay for them."""
        return not self.is_small and source.clusters >= tuning.PLENTIFUL_CLUSTERS

    def solve(self, beta: float, starts: tuple[Source, ...], origin: Origin) -> Point:
        """Return the best point found from the starts together or, if too many, from the last."""
        if sum(start.clusters for start in starts) > self._limit:
            starts = starts[-1:]
        if origin is not Origin.BELOW and self._suits_table(starts):
            point = self._on_table(beta, starts)
        else:
            point = self._on_shortlists(beta, starts, origin)
            if point.source.clusters > 1 and self._suits_table((point.source,)):
                diffuse = self._on_table(beta, (point.source,))
                if diffuse.cost(beta, 1) < point.cost(beta, 1):
                    point = diffuse.found_by(point.iterations, diffuse.converged, point.capped)
        # Some seeds always die, so a search that was short of them ends a little under the limit.
        is_full = point.source.clusters >= tuning.NEARLY_FULL * self._limit
        return point.found_by(point.iterations, point.converged, point.capped or is_full)

    def _on_shortlists(self, beta: float, starts: tuple[Source, ...], origin: Origin) -> Point:
        # What beat this beta's own point may have come from a finer level.
        fineness = tuning.POLISHING_FINENESS if origin is Origin.RIVAL else 1
        levels = self.prepare()
        level = level_for(levels, fineness * beta)
        transfer = Transfer(self._rows, levels[0], level, beta)
        rounds = Rounds(level, beta, self._settings, self._limit)
        has_enough = origin is not Origin.BELOW and all(map(self.is_plentiful, starts))
        improve = rounds.settle if has_enough else rounds.search
        best = improve(transfer.shortlists_of(starts), has_twins=len(starts) > 1)
        return transfer.point_of(best).found_by(rounds.iterations, best.converged, rounds.was_short)

    def _suits_table(self, starts: tuple[Source, ...]) -> bool:
        """Say whether these clusters are few enough for every row to meet them all.

        That matters in many dimensions, where a row may have a small share of each.
        """
        clusters = sum(start.clusters for start in starts)
        is_wide = self._rows.is_sparse or self._rows.width > tuning.NARROW_COLUMNS
        return is_wide and not self.is_small and clusters <= tuning.table_clusters(self._rows)

    def _on_table(self, beta: float, starts: tuple[Source, ...]) -> Point:
        table = np.concatenate([start.joint(self._rows) for start in starts]) / len(starts)
        table += tuning.TABLE_BLUR / beta * np.outer(table.sum(axis=1), self._rows.py)
        limit = int(min(2 * len(table), self._limit, clusters_that_fit(self._rows)))
        annealed = Annealed(self._rows, self._settings._replace(max_clusters=limit))
        with uncounted():
            return annealed.anneal([beta], Table(1, generating(table), 0), Effort.QUICK)[0]
