"""A large joint's rows at several resolutions, each with an index that finds near clusters.

Dense rows are sorted along a k-d tree, and a coarser level merges neighbours in pairs. A solution
on merged rows is all but one on the real rows while beta times the information lost is small.
Sparse rows have one level, since merged ones would no longer be sparse.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core.runner import checkpoint
from ibcore_ext.ib import tuning
from ibcore_ext.ib.postings import Postings
from ibcore_ext.ib.rows import Rows, dense_rows
from ibcore_ext.ib.shortlists import PADDING
from ibcore_ext.ib.tiles import Encoding, Tiles, tree_order


class Level(NamedTuple):
    """Rows, of which each is `span` neighbouring real ones merged; `originals` is the first."""

    index: Any
    """`Tiles` or `Postings`, which hold the rows."""
    originals: NDArray[np.intc]
    span: int

    @property
    def rows(self) -> Rows:
        """The rows. Dense ones are padded with empty columns."""
        return self.index.rows

    def padded(self, table: NDArray) -> NDArray[np.float64]:
        """Return a table q(t, y) with as many columns as the rows have."""
        return _padded(table, self.rows.width)

    def encode(
        self, table: NDArray, beta: float, reach: float, hints: NDArray, is_listed: bool = False
    ) -> Encoding:
        """Apply a table's encoder to dense rows, given a cluster near each."""
        scan = Encoding(self.index, self.padded(table), beta, reach, checkpoint)
        return scan.hinted(hints).apply(is_listed)


def finest_level(rows: Rows) -> Level:
    """Return the real rows, indexed."""
    if rows.is_sparse:
        return Level(Postings(rows), np.arange(rows.count, dtype=np.intc), 1)
    values = rows.conditional()
    # KL divergence is, nearby, the squared distance between square roots.
    order = tree_order(np.sqrt(values, dtype=np.float32), checkpoint)
    width = math.ceil(rows.width / PADDING) * PADDING
    return Level(Tiles(dense_rows(rows.px[order], _padded(values[order], width))), order, 1)


def levels_of(rows: Rows) -> list[Level]:
    """Return the levels that some beta can use, the finest first."""
    levels = [finest_level(rows)]
    while not rows.is_sparse and levels[-1].rows.count >= 2 * tuning.FEWEST_GROUPS:
        coarser = _halved(levels[-1])
        if rows.information - coarser.rows.information > tuning.coarse_loss(1):
            break
        levels.append(coarser)
    return levels


def level_for(levels: list[Level], beta: float) -> Level:
    """Return the coarsest level that is fine enough for this beta."""
    least = levels[0].rows.information - tuning.coarse_loss(beta)
    return [level for level in levels if level.rows.information >= least][-1]


def _halved(level: Level) -> Level:
    checkpoint()
    mass = level.rows.px
    values = level.rows.conditional()
    paired = len(mass) // 2
    merged_mass = mass[::2].copy()
    merged = _padded(values[::2], level.rows.width)
    merged_mass[:paired] += mass[1::2]
    second_share = mass[1::2] / np.maximum(merged_mass[:paired], 1e-300)
    merged[:paired] += second_share[:, None] * (values[1::2] - merged[:paired])
    return Level(Tiles(dense_rows(merged_mass, merged)), level.originals[::2], 2 * level.span)


def _padded(table: NDArray, width: int) -> NDArray[np.float64]:
    storage = np.zeros(len(table) * width + PADDING)
    start = -(storage.ctypes.data // storage.itemsize) % PADDING  # each row begins a cache line
    padded = storage[start : start + len(table) * width].reshape(-1, width)
    padded[:, : table.shape[1]] = table
    return padded
