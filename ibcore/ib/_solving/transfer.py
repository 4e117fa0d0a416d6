"""Carries encoders between the sources of solutions and `Shortlists` on some level."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core.runner import checkpoint
from ibcore.ib._solving.levels import Level
from ibcore.ib._solving.rounds import Settled
from ibcore.ib._solving.sources import Labels, LocalTable, Shares, Source, Table, generating
from ibcore_ext.ib import tuning
from ibcore_ext.ib.points import Point
from ibcore_ext.ib.rows import Rows
from ibcore_ext.ib.shortlists import Shortlists
from ibcore_ext.ib.tables import measure_table
from ibcore_ext.ib.tiles import Recruiting

_MOST_ENTRIES = 2**24  # of a dense encoder that is made on the way


class Transfer(NamedTuple):
    """A joint's own `rows`, the same indexed, and the `level` on which `beta` is solved."""

    rows: Rows
    finest: Level
    level: Level
    beta: float

    def shortlists_of(self, sources: Sequence[Source]) -> Shortlists:
        """Return the lists of a mixture of the sources' encoders. Only their logits are set."""
        parts = [self._lists(source) for source in sources]
        if len(parts) == 1:
            return parts[0]
        offsets = np.cumsum([0, *(part.pairs for part in parts)])
        starts = [part.starts[:-1] + offset for part, offset in zip(parts, offsets, strict=False)]
        owners = np.concatenate([part.rows for part in parts])
        logits = np.concatenate([part.logits for part in parts])
        return Shortlists(np.concatenate([*starts, offsets[-1:]]), owners, logits.copy(), logits)

    def point_of(self, settled: Settled) -> Point:
        """Return the solution on the real rows, in its most compact form, measured in float64."""
        lists = settled.lists
        is_few = lists.clusters <= tuning.MOST_TABLE_CLUSTERS
        can_be_table = is_few or not self.rows.is_sparse
        table_size = max(lists.clusters * self.rows.width, tuning.FEW_PAIRS)
        if self.level.span == 1 and not (can_be_table and table_size < lists.pairs):
            return self._shares(lists).measured(self.rows)
        # In the order of the rows, so that those of one cluster are still in cache for the next.
        order = lists.rows[(lists.starts[:-1] + lists.starts[1:]) // 2].argsort(kind="stable")
        table = generating(lists.table(self.level.rows, order)[:, : self.rows.width])
        if is_few:
            return Table(1, table, self.beta).measured(self.rows)
        labels = order.argsort().astype(np.intc)[settled.survey.labels]
        return self._local_point(table, labels.repeat(self.level.span)[: self.rows.count])

    def _lists(self, source: Source) -> Shortlists:
        """Return lists whose logits are log q(t|x), give or take a term for each row."""
        if isinstance(source, Table | LocalTable) and not self.rows.is_sparse:
            return self._scanned(source.table, source.beta, source)
        if self.level.span > 1:
            return self._scanned(source.joint(self.rows), self.beta, source)
        shares = (
            self._largest(source) if isinstance(source, Table) else source.by_clusters(self.rows)
        )
        places = np.empty(self.rows.count, np.intc)
        places[self.level.originals] = np.arange(self.rows.count)
        logits = np.log(np.maximum(shares.shares, 1e-300)).astype(np.float32)
        return Shortlists(shares.starts.copy(), places[shares.owners], logits.copy(), logits)

    def _largest(self, source: Table) -> Shares:
        """Return the largest shares of a table's encoder on sparse rows, a few for each."""
        if self.rows.count * source.clusters > _MOST_ENTRIES:
            return Labels.numbered(source.labels(self.rows)).by_clusters(self.rows)
        encoder = source.encoder(self.rows)
        relative = encoder / encoder.max(axis=1, keepdims=True)
        dropped = max(1 - tuning.starting_pairs(self.rows) / encoder.size, 0)
        least = max(np.quantile(relative, dropped), np.exp(-tuning.FINAL_REACH))
        return Shares.of(np.where(relative >= least, encoder, 0))

    def _scanned(self, table: NDArray, beta: float, source: Source) -> Shortlists:
        level = self.level
        reach = tuning.reach(beta, level.rows)
        scan = Recruiting(level.index, level.padded(table), beta, reach, checkpoint)
        if source.clusters > tuning.MOST_TABLE_CLUSTERS:
            scan = scan.hinted(source.labels(self.rows)[level.originals].astype(np.intc))
        return scan.shortlists(tuning.most_per_row(level.rows.count), is_relative=True)

    def _shares(self, lists: Shortlists) -> Shares:
        shares = lists.shares.astype(np.float64)
        shares /= np.bincount(lists.rows, shares)[lists.rows]
        return Shares(lists.starts.copy(), self.level.originals[lists.rows], shares)

    def _local_point(self, table: NDArray[np.float32], hints: NDArray[np.intc]) -> Point:
        encoding = self.finest.encode(table, self.beta, tuning.FINAL_REACH, hints)
        likeliest = np.empty(self.rows.count, np.intc)
        likeliest[self.finest.originals] = encoding.labels
        figures = measure_table(self.finest.rows, encoding.image, encoding.conditional_entropy)
        return Point(*figures, LocalTable(table, self.beta, tuning.FINAL_REACH, likeliest))
