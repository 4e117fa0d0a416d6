"""The deterministic IB (alpha = 0), and hard clusterings of a given size."""

import functools
import math
from collections.abc import Mapping

import numpy as np

from ibcore._core import seeds
from ibcore._core.runner import Runner, checkpoint
from ibcore.ib._input.joint import BITS
from ibcore.ib._solving.binary import SortedRows
from ibcore.ib._solving.settings import Settings
from ibcore.ib._solving.solver import Chain
from ibcore.ib._solving.sources import Labels, Source
from ibcore.ib._solving.tabular import Tabular
from ibcore_ext.ib import tuning
from ibcore_ext.ib.hard import Search
from ibcore_ext.ib.points import Point
from ibcore_ext.ib.rows import Rows

STARTS = 10
"""The random partitions that `cluster` starts from by default."""


class Hard(Tabular):
    """Searches by merges, moves and kicks; solves a binary Y exactly."""

    def __init__(self, rows: Rows, settings: Settings, has_kicks: bool = True) -> None:
        super().__init__(rows, settings)
        self._kicks = tuning.kicks(self.work, rows.count) if has_kicks else 0

    def chains(self, betas: list[float], known: Mapping[float, Point]) -> list[Chain]:
        return [Chain(betas)] if SortedRows.applies(self.rows) else super().chains(betas, known)

    def follow(self, chain: Chain) -> list[Point]:
        if chain.betas[0] < math.inf and SortedRows.applies(self.rows):
            return self._binary(chain.betas)
        points = self._search(chain.betas, self.start_of(chain))
        return self.flagged(points, is_one_way=not self.fits_identity)

    def _search(self, betas: list[float], start: Source | None) -> list[Point]:
        grows = start is None and not self.fits_identity
        if start is not None:
            labels = Labels.numbered(start.labels(self.rows)).of_rows
        elif grows:
            labels = np.zeros(self.rows.count, np.intc)
        else:
            labels = np.arange(self.rows.count, dtype=np.intc)
        search = Search(self.rows, *self.stopping, checkpoint)
        return search.run(np.array(betas), labels, grows, self._kicks, Labels)

    def _binary(self, betas: list[float]) -> list[Point]:
        """Solve exactly; where that takes too many clusters, search from the best that fit."""
        ordered = SortedRows(self.rows)
        most = self.settings.max_clusters or self.rows.count
        exact = map(Labels.numbered, ordered.at_betas(np.array(betas), self.settings.threads))
        points = {
            beta: labels.measured(self.rows) for beta, labels in zip(betas, exact, strict=True)
        }
        over = [beta for beta, point in points.items() if point.source.clusters > most]
        checkpoint(len(betas) - len(over))
        if over:
            start = Labels.numbered(ordered.with_clusters(most, self.settings.threads))
            for beta, point in zip(over, self._search(over, start), strict=True):
                points[beta] = point.found_by(point.iterations, point.converged, capped=True)
        return list(points.values())


def best_clustering(
    rows: Rows, settings: Settings, starts: int, runner: Runner, has_kicks: bool = True
) -> Point:
    """Return the `settings.max_clusters` hard clusters with the most information: see `cluster`."""
    fine = Hard(rows, settings._replace(alpha=0, tolerance=0), has_kicks)
    if fine.limit in (1, rows.count):
        start = Labels(np.arange(rows.count, dtype=np.intc) % fine.limit, fine.limit)
    elif SortedRows.applies(rows):
        start = Labels.numbered(SortedRows(rows).with_clusters(fine.limit, settings.threads))
    else:
        tolerance = tuning.ROUGH_START * rows.information * BITS
        rough = Hard(rows, fine.settings._replace(tolerance=tolerance), has_kicks)
        found = runner.map(functools.partial(from_start, rough), range(starts))
        start = max(found, key=lambda point: point.informativeness).source
    (best,) = fine.follow(Chain([math.inf], (start,)))
    return best.found_by(best.iterations, best.converged, capped=False)


def from_start(solver: Hard, number: int) -> Point:
    """Search from a random partition or, once and where it is affordable, by agglomeration."""
    if number == 0 and solver.fits_identity:
        return solver.follow(Chain([math.inf]))[0]
    labels = np.arange(solver.rows.count, dtype=np.intc) % solver.limit
    generator = seeds.generator(solver.settings.seed, "start", number)
    start = Labels(generator.permutation(labels), solver.limit)
    return solver.follow(Chain([math.inf], (start,)))[0]
