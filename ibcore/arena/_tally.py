"""The counts of a list of pairings, as a fold over their games."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks, seeds
from ibcore.arena._blocks import Blocks, Integers, Played
from ibcore.arena._coverage import Coverage
from ibcore.arena._openings import Openings
from ibcore.arena._result import Result
from ibcore.mnk import Game
from ibcore_ext.mnk import tally
from ibcore_ext.mnk.streams import split

COUPLE_SCORES = np.linspace(0, 1, 5)
"""What an agent can score on average in a couple of games: one opening, from both seats."""

_SEAT_0_POINTS = np.array([1, 0, 0.5])  # of each outcome
_HALF_POINTS = (2 * (_SEAT_0_POINTS[:, None] + 1 - _SEAT_0_POINTS)).astype(int)
_TILE = 8


def all_pairs(count: int) -> Integers:
    """Return every pair, tile by tile: a task with few agents has large batches for each."""
    low, high = np.triu_indices(count, 1)
    return np.column_stack([low, high])[np.lexsort([high // _TILE, low // _TILE])]


class Tally:
    """`games[p]` is how many games of `pairs[p]`, two places among `names`, have been counted."""

    def __init__(self, names: Sequence[str], pairs: Integers, seed: int) -> None:
        self.names, self.games = list(names), np.zeros(len(pairs), np.int64)
        order = np.array(names, object).argsort().argsort()
        self._is_swapped = order[pairs[:, 0]] > order[pairs[:, 1]]
        self._agents = np.where(self._is_swapped[:, None], pairs[:, ::-1], pairs)
        keys = np.array([seeds.stream(seed, "agent", name) for name in names], np.uint64)
        self._streams = split(keys[self._agents[:, 0]], keys[self._agents[:, 1]])
        self._table = np.zeros((len(pairs), 3, tally.UNPLAYED + 1), np.int32)
        self._coverage, self._evaluations = Coverage(), 0

    def missing(self, wanted: Integers | int) -> Blocks:
        """Return the games that would bring each pairing up to the number wanted."""
        stop = np.broadcast_to(np.asarray(wanted, np.int64), len(self.games))
        blocks = Blocks(np.arange(len(stop)), self.games, stop, self._agents, self._streams)
        return blocks.take(self.games < stop)

    def add(self, played: Played) -> None:
        """Count blocks that go on from where their pairings stand."""
        pair, start, stop, _, streams = played.blocks
        tally.count(pair, start, stop, played.winners, self._table)
        ceiling = self._coverage.ceiling
        self._coverage.add(tally.low_hashes(streams, start, stop, played.keys, ceiling))
        np.maximum.at(self.games, pair, stop)
        self._evaluations += played.evaluations

    def couples(self) -> Integers:
        """Return (pairs, 5): how often the first of each pair scored each of COUPLE_SCORES."""
        cells = self._table[:, :, : tally.UNPLAYED].reshape(-1, 9)
        counts = cells @ np.eye(len(COUPLE_SCORES), dtype=np.int64)[_HALF_POINTS.ravel()]
        return np.where(self._is_swapped[:, None], counts[:, ::-1], counts)

    def result(self, game: Game, openings: Openings) -> Result:
        """Return the counts so far."""
        size, (first, second) = len(self.names), self._agents.T
        by_seat, shared = np.zeros((size, size, 3), np.int64), None
        by_seat[first, second] = self._table.sum(axis=2)
        by_seat[second, first] = self._table[:, :, : tally.UNPLAYED].sum(axis=1)
        if openings:
            shared = np.zeros((size, size))
            shared[first, second] = shared[second, first] = self._covariances()
        distinct = min(self._coverage.count(), int(self.games.sum()))
        return Result(
            game, self.names, checks.frozen(by_seat), self._evaluations, openings, distinct, shared
        )

    def _covariances(self) -> NDArray[np.float64]:
        """Sum, over a pairing's couples, the product of seat 0's two deviations from its mean."""
        cells, points = self._table[:, :, : tally.UNPLAYED], _SEAT_0_POINTS
        even, odd = cells.sum(axis=2) @ points, cells.sum(axis=1) @ points
        return cells @ points @ points - even * odd / np.maximum(self.games // 2, 1)
