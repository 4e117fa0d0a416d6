"""Hard clustering when Y has two values: the best clusters are intervals of the sorted p(y|x)."""

import numpy as np
from numpy.typing import NDArray

from ibcore._core import intervals
from ibcore._core.runner import Runner
from ibcore_ext.ib.rows import Rows
from ibcore_ext.partition.intervals import Kind, running_sums


class SortedRows:
    """The rows of a joint in which at most two values of Y occur, in order of their posterior."""

    def __init__(self, rows: Rows) -> None:
        posteriors = rows.conditional()[:, rows.py.argmax()]
        self._order = posteriors.argsort(kind="stable")
        posteriors = posteriors[self._order]
        self._sums = running_sums(rows.px[self._order], posteriors, 0, Kind.BINARY)
        self._allowed = intervals.allowed_cuts(posteriors, self._sums[0])

    @staticmethod
    def applies(rows: Rows) -> bool:
        """Say whether Y is binary."""
        return not rows.is_sparse and np.count_nonzero(rows.py) == 2

    def with_clusters(self, count: int, threads: int | None) -> NDArray[np.intc]:
        """Return the labels that keep the most information in `count` clusters."""
        with Runner(threads, total=count) as runner:
            return self._labels(intervals.by_count(self._sums, Kind.BINARY, count, runner)[-1])

    def at_betas(self, betas: NDArray[np.float64], threads: int | None) -> list[NDArray[np.intc]]:
        """Return the labels with the least H(T) - beta I(T;Y), at each beta."""
        with Runner(threads) as runner:
            sums = np.ascontiguousarray(self._sums[:, self._allowed])
            groupings = intervals.by_price(sums, Kind.BINARY, 1 / betas, runner)
        return [self._labels(self._allowed[edges]) for edges in groupings]

    def _labels(self, edges: intervals.Edges) -> NDArray[np.intc]:
        labels = np.empty(len(self._order), np.intc)
        labels[self._order] = np.arange(len(edges) - 1).repeat(np.diff(edges))
        return labels
