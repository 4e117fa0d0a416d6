"""The counts of a list of pairings, as a fold over their games."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore.arena._playing.blocks import Blocks, Played, pairing_streams
from ibcore.arena._playing.referee import Referee
from ibcore.arena._results.coverage import Coverage
from ibcore.arena._results.result import Result
from ibcore.arena._results.start_counts import BookCounts, RepeatCounts
from ibcore.arena._statistics.evidence import COUPLE_SCORES, Dependence, Evidence, Integers
from ibcore_ext.common import tally

_SEAT_0_POINTS = np.array([1, 0, 0.5])  # of each outcome
# What the agent that starts a couple scores in its two games, by their outcomes, in half points.
_HALF_POINTS = (2 * (_SEAT_0_POINTS[:, None] + 1 - _SEAT_0_POINTS)).astype(int)
_TILE = 8  # agents along each side of a tile of pairs


def all_pairs(count: int) -> Integers:
    """Return every pair, tile by tile: a task with few agents has large batches for each."""
    low, high = np.triu_indices(count, 1)
    return np.column_stack([low, high])[np.lexsort([high // _TILE, low // _TILE])]


class Tally:
    """`games[p]` is how many games of `pairs[p]`, two places among `names`, have been counted."""

    def __init__(self, names: Sequence[str], pairs: Integers, referee: Referee) -> None:
        self.names = list(names)
        self.games = np.zeros(len(pairs), np.int64)
        self.reused = 0
        self._pairs = pairs
        self._referee = referee
        order = np.array(names, object).argsort().argsort()
        self._is_swapped = order[pairs[:, 0]] > order[pairs[:, 1]]
        self._agents = np.where(self._is_swapped[:, None], pairs[:, ::-1], pairs)
        self._streams = pairing_streams(names, self._agents, referee.seed)
        # Couples, by pair, the outcome of their first game and that of the second, if played.
        self._table = np.zeros((len(pairs), 3, tally.UNPLAYED + 1), np.int32)
        self._coverage = Coverage()
        self._evaluations = 0
        self._starts: BookCounts | RepeatCounts | None = None
        if referee.openings.book and not referee.is_fixed:
            self._starts = BookCounts(referee, len(pairs))
        elif referee.is_fixed or not referee.are_openings_certain:
            self._starts = RepeatCounts(len(pairs))

    def missing(self, wanted: Integers | int) -> Blocks:
        """Return the games that would bring each pairing up to the number wanted."""
        stop = np.broadcast_to(np.asarray(wanted, np.int64), len(self.games))
        blocks = Blocks(np.arange(len(stop)), self.games, stop, self._agents, self._streams)
        return blocks.take(self.games < stop)

    def add(self, played: Played) -> None:
        """Count blocks that go on from where their pairings stand."""
        blocks = played.blocks
        tally.count(blocks.pair, blocks.start, blocks.stop, played.winners, self._table)
        ceiling = self._coverage.ceiling
        hashes = tally.low_hashes(blocks.stream, blocks.start, blocks.stop, played.keys, ceiling)
        self._coverage.add(hashes)
        np.maximum.at(self.games, blocks.pair, blocks.stop)
        self._evaluations += played.evaluations
        if self._starts is not None:
            self._starts.add(played)

    def evidence(self) -> Evidence:
        """Return what the games say of the first agent of each pair."""
        cells = self._table[:, :, : tally.UNPLAYED].reshape(-1, 9)
        counts = cells @ np.eye(len(COUPLE_SCORES), dtype=np.int64)[_HALF_POINTS.ravel()]
        couples = np.where(self._is_swapped[:, None], counts[:, ::-1], counts)
        if isinstance(self._starts, RepeatCounts):
            return Evidence(couples, self._starts.is_repetitive(self.games))
        book = None if self._starts is None else self._starts.book(self._pairs, self._is_swapped)
        return Evidence(couples, np.zeros(len(couples), bool), book)

    def result(self) -> Result:
        """Return the counts so far."""
        size = len(self.names)
        first, second = self._agents.T
        by_seat = np.zeros((size, size, 3), np.int64)
        by_seat[first, second] = self._table.sum(axis=2)
        by_seat[second, first] = self._table[:, :, : tally.UNPLAYED].sum(axis=1)
        return Result(
            game=self._referee.game,
            names=self.names,
            by_seat=checks.frozen(by_seat),
            evaluations=self._evaluations,
            openings=self._referee.openings,
            distinct_games=min(self._coverage.count(), int(self.games.sum())),
            reused_games=self.reused,
            _dependence=self._dependence(),
        )

    def _dependence(self) -> Dependence:
        if isinstance(self._starts, RepeatCounts):
            is_repetitive = self._starts.is_repetitive(self.games)
            if self._referee.is_fixed or is_repetitive.any():
                return Dependence(is_repetitive=self._square(is_repetitive))
        if isinstance(self._starts, BookCounts):
            book = self._starts.book(self._pairs, self._is_swapped)
            return Dependence(book=book.renumbered(np.arange(len(self.names))))
        return Dependence(shared=self._square(self._covariances()))

    def _square(self, values: NDArray) -> NDArray:
        """Spread a value of each pair over a symmetric (agents, agents) table."""
        table = np.zeros((len(self.names), len(self.names)), values.dtype)
        first, second = self._pairs.T
        table[first, second] = table[second, first] = values
        return table

    def _covariances(self) -> NDArray[np.float64]:
        """Sum, over a pairing's couples, the product of seat 0's two deviations from its mean."""
        cells = self._table[:, :, : tally.UNPLAYED]
        in_first_games = cells.sum(axis=2) @ _SEAT_0_POINTS
        in_second_games = cells.sum(axis=1) @ _SEAT_0_POINTS
        products = cells @ _SEAT_0_POINTS @ _SEAT_0_POINTS
        return products - in_first_games * in_second_games / np.maximum(self.games // 2, 1)
