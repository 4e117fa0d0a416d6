"""The arrays behind the kernels' cache of networks' answers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ibcore.agents._contract.agent import Agent
from ibcore.mnk import Game, Positions
from ibcore_ext.mnk.geometry import words

CACHE_BYTES = 2**27
"""The most that one cache holds; when it is full it starts afresh."""


class Cache:
    """A row of `width` numbers for each position that a player has answered, or is to answer.

    A kernel asks for rows. The caller fills in their `table`, and then says that they are `ready`.
    """

    def __init__(self, game: Game, players: Sequence[Agent], most_rows: int, width: int) -> None:
        length = words(game.squares)
        row_bytes = 4 * width + 16 * length + 16  # its table, its stones, and the other arrays
        rows = max(1, min(most_rows, CACHE_BYTES // row_bytes))
        self._game = game
        self.slots = np.zeros(2 * rows, np.int32)  # a row plus one, or 0 if free
        self.players = np.empty(rows, np.int32)
        self.stones = np.empty((rows, 2, length), np.uint64)
        self.ply = np.empty(rows, np.int16)
        self.last_move = np.empty(rows, np.int16)
        self.sees_history = np.array([player._sees_history for player in players], np.int8)
        self.table = np.empty((rows, width), np.float32)
        self.ready = 0

    def positions(self, rows: NDArray[np.intp]) -> Positions:
        """Return the positions of some rows."""
        return Positions(self._game, self.stones[rows], self.ply[rows], self.last_move[rows])

    def empty_if_full(self) -> None:
        """Make room, for a kernel that waits but could ask for nothing."""
        if self.ready == len(self.table):
            self.slots[:] = 0
            self.ready = 0
