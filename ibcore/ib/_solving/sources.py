"""The compact forms in which a solution keeps its encoder q(t|x), over a joint's distinct rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ibcore._core.runner import Runner, checkpoint
from ibcore_ext.ib.points import Point
from ibcore_ext.ib.pulse import Pulse
from ibcore_ext.ib.rows import Rows
from ibcore_ext.ib.step import Step
from ibcore_ext.ib.tables import FLOOR, measure_shares, measure_table


def generating(table: NDArray[np.float64]) -> NDArray[np.float32]:
    """Return a table q(t, y) as sources keep it: in float32, with no entry zero or denormal."""
    return np.maximum(table, FLOOR).astype(np.float32)


class Source(ABC):
    """What generates an encoder."""

    __slots__ = ()

    @property
    @abstractmethod
    def clusters(self) -> int:
        """The number of values of T."""

    @abstractmethod
    def matrix(self, rows: Rows) -> Any:
        """Return q(t|x) as a SciPy sparse array, (rows, T)."""

    def by_clusters(self, rows: Rows) -> "Shares":
        """Return the same encoder, as each cluster's shares."""
        return Shares.of(self.matrix(rows))

    def encoder(self, rows: Rows) -> NDArray[np.float64]:
        """Return q(t|x) as a dense array."""
        return self.matrix(rows).toarray()

    def labels(self, rows: Rows) -> NDArray[np.integer]:
        """Return each row's likeliest cluster."""
        matrix = self.matrix(rows).tocsr()
        matrix.sort_indices()
        largest = np.maximum.reduceat(matrix.data, matrix.indptr[:-1])
        winners = np.flatnonzero(matrix.data == largest.repeat(np.diff(matrix.indptr)))
        return matrix.indices[winners[np.searchsorted(winners, matrix.indptr[:-1])]]

    def marginal(self, rows: Rows) -> NDArray[np.float64]:
        """Return q(t)."""
        return self.joint(rows).sum(axis=1)

    @abstractmethod
    def joint(self, rows: Rows) -> NDArray[np.float64]:
        """Return q(t, y), as (T, Y)."""


@dataclass(eq=False, slots=True)
class Labels(Source):
    """A hard clustering. Each of the `count` clusters has a row."""

    of_rows: NDArray[np.intc]
    count: int

    @classmethod
    def numbered(cls, labels: NDArray[np.integer]) -> "Labels":
        """Return the clustering of any labels, numbered without gaps."""
        distinct, numbers = np.unique(labels, return_inverse=True)
        return cls(numbers.astype(np.intc), len(distinct))

    @property
    def clusters(self) -> int:
        return self.count

    def matrix(self, rows: Rows) -> Any:
        import scipy.sparse

        entries = np.ones(rows.count), self.of_rows, np.arange(rows.count + 1)
        return scipy.sparse.csr_array(entries, (rows.count, self.count))

    def by_clusters(self, rows: Rows) -> "Shares":
        starts = np.append(0, np.bincount(self.of_rows).cumsum())
        owners = self.of_rows.argsort(kind="stable").astype(np.intc)
        return Shares(np.unique(starts), owners, np.ones(rows.count))

    def labels(self, rows: Rows) -> NDArray[np.integer]:
        return self.of_rows

    def marginal(self, rows: Rows) -> NDArray[np.float64]:
        return np.bincount(self.of_rows, rows.px).astype(np.float64, copy=False)

    def joint(self, rows: Rows) -> NDArray[np.float64]:
        return rows.table(self.of_rows, self.count)

    def measured(self, rows: Rows) -> Point:
        """Return this clustering with its figures."""
        return Point(*measure_table(rows, self.joint(rows), 0), self)


@dataclass(eq=False, slots=True)
class Table(Source):
    """The encoder that one IB step makes from a table q(t, y): see `ibcore_ext.ib.step`."""

    alpha: float
    table: NDArray[np.float32]
    beta: float

    @property
    def clusters(self) -> int:
        return len(self.table)

    def matrix(self, rows: Rows) -> Any:
        import scipy.sparse

        return scipy.sparse.csr_array(self.encoder(rows))

    def encoder(self, rows: Rows) -> NDArray[np.float64]:
        encoder = np.empty((rows.count, self.clusters))
        self._apply(rows, encoder=encoder)
        return encoder

    def labels(self, rows: Rows) -> NDArray[np.integer]:
        labels = np.empty(rows.count, np.intc)
        self._apply(rows, labels=labels)
        return labels

    def joint(self, rows: Rows) -> NDArray[np.float64]:
        return self._apply(rows)[0]

    def measured(self, rows: Rows) -> Point:
        """Return this encoder with its figures."""
        return Point(*measure_table(rows, *self._apply(rows)), self)

    def _apply(self, rows: Rows, **outputs: NDArray) -> tuple[NDArray[np.float64], float]:
        """Return q(t, y) and H(T|X), and fill in the outputs asked for."""
        with Runner(1):
            step = Step(rows, Pulse(checkpoint))
            image = step.apply(self.table.astype(np.float64), self.beta, self.alpha, **outputs)
        return image, step.conditional_entropy


@dataclass(eq=False, slots=True)
class LocalTable(Source):
    """A table of many clusters, of which a dense row has those within `reach` nats of its best.

    See `ibcore_ext.ib.tiles.Encoding`. Knowing each row's likeliest cluster makes it quick.
    """

    table: NDArray[np.float32]
    beta: float
    reach: float
    likeliest: NDArray[np.intc]

    @property
    def clusters(self) -> int:
        return len(self.table)

    def matrix(self, rows: Rows) -> Any:
        import scipy.sparse

        encoding, originals = self._apply(rows, is_listed=True)
        shares, places, clusters = encoding.entries
        entries = shares, (originals[places], clusters)
        return scipy.sparse.csr_array(entries, (rows.count, self.clusters))

    def labels(self, rows: Rows) -> NDArray[np.integer]:
        return self.likeliest

    def joint(self, rows: Rows) -> NDArray[np.float64]:
        return self._apply(rows)[0].image[:, : rows.width]

    def _apply(self, rows: Rows, is_listed: bool = False) -> tuple[Any, NDArray[np.intc]]:
        """Return the `Encoding` of the rows in tree order, and that order."""
        from ibcore.ib._solving.levels import finest_level  # late, so a small job starts sooner

        level = finest_level(rows)
        hints = self.likeliest[level.originals]
        return level.encode(self.table, self.beta, self.reach, hints, is_listed), level.originals


@dataclass(eq=False, slots=True)
class Shares(Source):
    """The encoder itself: cluster t has `shares[starts[t]:starts[t + 1]]` of those `owners`."""

    starts: NDArray[np.int64]
    owners: NDArray[np.intc]
    shares: NDArray[np.float64]

    @classmethod
    def of(cls, matrix: Any) -> "Shares":
        """Return the source of a sparse or dense encoder, without its empty clusters."""
        import scipy.sparse

        columns = scipy.sparse.csc_array(matrix)
        starts = np.unique(columns.indptr).astype(np.int64)
        return cls(starts, columns.indices.astype(np.intc), columns.data)

    @property
    def clusters(self) -> int:
        return len(self.starts) - 1

    def matrix(self, rows: Rows) -> Any:
        import scipy.sparse

        entries = self.shares, self.owners, self.starts
        return scipy.sparse.csc_array(entries, (rows.count, self.clusters))

    def by_clusters(self, rows: Rows) -> "Shares":
        return self

    def marginal(self, rows: Rows) -> NDArray[np.float64]:
        return np.add.reduceat(self.shares * rows.px[self.owners], self.starts[:-1])

    def joint(self, rows: Rows) -> NDArray[np.float64]:
        weighted = self.matrix(rows).T.multiply(rows.px).tocsr()
        table = weighted @ rows.conditional()
        return table.toarray() if rows.is_sparse else table

    def measured(self, rows: Rows) -> Point:
        """Return this encoder with its figures."""
        return Point(*measure_shares(rows, self.starts, self.owners, self.shares), self)


@dataclass(eq=False, slots=True)
class TimeShared(Source):
    """A coin, tossed whatever x is, picks the `second` encoder with probability `share`.

    T is the coin together with that encoder's cluster, so both informations are averages.
    """

    first: Source
    second: Source
    share: float

    @classmethod
    def between(cls, first: Point, second: Point, share: float) -> Point:
        """Return the point that lies `share` of the way from one to the other."""
        shares = np.array([1 - share, share])
        return Point(
            shares @ [first.complexity, second.complexity],
            shares @ [first.informativeness, second.informativeness],
            shares @ ([first.entropy, second.entropy] - np.log(shares)),
            cls(first.source, second.source, share),
            converged=first.converged and second.converged,
            capped=first.capped or second.capped,
        )

    @property
    def clusters(self) -> int:
        return self.first.clusters + self.second.clusters

    def matrix(self, rows: Rows) -> Any:
        import scipy.sparse

        return scipy.sparse.hstack(
            [share * part.matrix(rows) for share, part in self._parts()], "csr"
        )

    def marginal(self, rows: Rows) -> NDArray[np.float64]:
        return np.concatenate([share * part.marginal(rows) for share, part in self._parts()])

    def joint(self, rows: Rows) -> NDArray[np.float64]:
        return np.concatenate([share * part.joint(rows) for share, part in self._parts()])

    def _parts(self) -> list[tuple[float, Source]]:
        return [(1 - self.share, self.first), (self.share, self.second)]
