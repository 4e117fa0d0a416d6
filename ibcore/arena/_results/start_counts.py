"""Counts that show how much a tournament repeats itself: by opening, or from one start by game."""

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from ibcore.arena._playing.blocks import Played
from ibcore.arena._playing.referee import Referee
from ibcore.arena._statistics import evidence
from ibcore.arena._statistics.evidence import Integers
from ibcore_ext.common import tally

_SEATS = 2
_OUTCOMES = 3
_WATCHED_GAMES = 1024  # repeats are looked for among this many of a pairing's first games
_SLOTS = 16  # a pairing's first 16 distinct games are all but sure to include the common ones
_LEAST_MERGE = 2**18  # games


class BookCounts:
    """The outcomes of each pairing in each opening, in memory that follows the cells played."""

    def __init__(self, referee: Referee, pairs: int) -> None:
        self._referee = referee
        self._lines = len(referee.positions)
        self._counts = scipy.sparse.csr_array((pairs, self._lines * _SEATS * _OUTCOMES), dtype=int)
        self._waiting: list[NDArray] = []
        self._waiting_games = 0

    def add(self, played: Played) -> None:
        """Count some games."""
        block, numbers = played.blocks.games()
        lines = self._referee.lines(played.blocks.stream[block], numbers // 2)
        seats = (numbers % 2).astype(np.int64)
        outcomes = np.where(played.winners < 0, 2, played.winners != seats)
        columns = (self._referee.positions[lines] * _SEATS + seats) * _OUTCOMES + outcomes
        self._waiting.append(np.stack([played.blocks.pair[block], columns]))
        self._waiting_games += len(columns)
        if self._waiting_games > max(self._counts.nnz, _LEAST_MERGE):
            self._merge()

    def book(self, pairs: Integers, is_swapped: NDArray[np.bool_]) -> evidence.Book:
        """Return the counts. `is_swapped` marks the pairs whose second agent began game 0."""
        self._merge()
        entries = self._counts.tocoo()
        opening, kind = np.divmod(entries.col, _SEATS * _OUTCOMES)
        cells, cell = np.unique(entries.row * np.int64(self._lines) + opening, return_inverse=True)
        outcomes = np.zeros((len(cells), _SEATS, _OUTCOMES), np.int64)
        outcomes[cell, *np.divmod(kind, _OUTCOMES)] = entries.data
        pair, opening = np.divmod(cells, self._lines)
        outcomes[is_swapped[pair]] = evidence.other_side(outcomes[is_swapped[pair]])
        return evidence.Book(pairs, pair, opening, outcomes, self._lines)

    def _merge(self) -> None:
        if self._waiting:
            rows, columns = np.concatenate(self._waiting, axis=1)
            ones = np.ones(len(rows), int)
            self._counts += scipy.sparse.csr_array((ones, (rows, columns)), self._counts.shape)
            self._waiting.clear()
            self._waiting_games = 0


class RepeatCounts:
    """How often the same games come again in each pairing, from one fixed start."""

    def __init__(self, pairs: int) -> None:
        self._marks = np.zeros((pairs, _SLOTS), np.uint16)
        self._frequencies = np.zeros((pairs, _SLOTS), np.uint16)

    def add(self, played: Played) -> None:
        """Count games that go on from where their pairings stand."""
        blocks = played.blocks
        tally.count_repeats(
            blocks.pair,
            blocks.start,
            blocks.stop,
            played.keys,
            _WATCHED_GAMES,
            self._marks,
            self._frequencies,
        )

    def is_repetitive(self, games: Integers) -> NDArray[np.bool_]:
        """Say which pairings, having played so many games, only repeat a few."""
        return evidence.repeats_a_few(self._frequencies, np.minimum(games, _WATCHED_GAMES))
