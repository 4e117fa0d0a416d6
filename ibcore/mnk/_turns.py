"""The positions along played games."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore.mnk._game import NO_MOVE, Game, Positions
from ibcore_ext.mnk import rules
from ibcore_ext.mnk.geometry import words


class Turns(NamedTuple):
    """Turn i is the move `squares[i]`, made in `positions[i]` of game number `games[i]`."""

    games: NDArray[np.intp]
    positions: Positions
    squares: NDArray[np.int64]

    def take(self, index: NDArray) -> "Turns":
        """Return some of the turns."""
        return Turns(self.games[index], self.positions[index], self.squares[index])


def turns(game: Game, moves: NDArray[np.int16]) -> Turns:
    """Return every turn of games from the empty board, as the game loop records them.

    A row of `moves` has a game's squares, and then -1. An illegal move is a lost turn.
    """
    stones = np.zeros((len(moves), 2, words(game.squares)), np.uint64)
    plies, games = np.nonzero(moves.T >= 0)
    squares = moves[games, plies].astype(np.int64)
    before = np.empty((len(games), *stones.shape[1:]), np.uint64)
    last_moves = np.full(len(games), NO_MOVE, np.int16)
    latest = np.full(len(moves), NO_MOVE, np.int16)
    for ply in np.unique(plies):
        now = slice(*np.searchsorted(plies, [ply, ply + 1]))
        before[now] = playing = stones[games[now]]
        last_moves[now] = placed = latest[games[now]]
        rules.play_all(game.geometry, playing, squares[now].reshape(-1, 1), placed)
        latest[games[now]] = placed
        stones[games[now]] = playing
    return Turns(games, Positions(game, before, plies.astype(np.int16), last_moves), squares)
