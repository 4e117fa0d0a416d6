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
        playing = stones[games[now]]
        placed = latest[games[now]]
        before[now] = playing
        last_moves[now] = placed
        rules.play_all(game.geometry, playing, squares[now].reshape(-1, 1), placed)
        latest[games[now]] = placed
        stones[games[now]] = playing
    return Turns(games, Positions(game, before, plies.astype(np.int16), last_moves), squares)


def after(positions: Positions, squares: NDArray[np.integer]) -> Positions:
    """Return unfinished positions after a move each. An illegal move is a lost turn."""
    stones = positions.stones.copy()
    last_move = positions.last_move.copy()
    moves = squares.astype(np.int64).reshape(-1, 1)
    rules.play_all(positions.game.geometry, stones, moves, last_move)
    return Positions(positions.game, stones, positions.ply + 1, last_move)


def distinct(positions: Positions) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return where each distinct position first occurs, and which of those each position is."""
    stones = positions.stones.reshape(len(positions), 2 * positions.stones.shape[2])
    keys = np.column_stack([stones, positions.ply.astype(np.uint64)])
    _, firsts, copies = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return firsts, copies
