"""Advances many games together, as far as is possible without asking an agent for scores."""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ibcore_ext.mnk.jit import kernel, primitive
from ibcore_ext.mnk.policy import sample_empty, sample_paper, sample_softmax
from ibcore_ext.mnk.rules import Geometry, Stones, play
from ibcore_ext.mnk.search import Tree, best_by_rollouts, best_by_tree
from ibcore_ext.mnk.streams import Streams, absorb, below, draw

RANDOM, PAPER, SOFTMAX, ROLLOUTS, TREE = range(5)  # how a player chooses
BURST = 2**22  # playouts x squares: some hundredths of a second
NOBODY = -1


class Games(NamedTuple):
    """Games in progress. Seat 0 moves on even plies."""

    players: NDArray[np.int32]  # (games, 2): who sits in each seat
    streams: Streams  # (games,)
    stones: Stones  # (games, 2, words)
    ply: NDArray[np.int16]  # (games,)
    last_ply: NDArray[np.int16]  # (games,): play stops here, if nobody has won
    moves: NDArray[np.int16]  # (games, squares): the square chosen at each ply
    winner: NDArray[np.int8]  # (games,): a seat, or NOBODY


class Cache(NamedTuple):
    """An open-addressing table from (player, stones) to a row of the policy's weights."""

    slots: NDArray[np.int32]  # at least twice the rows: a row plus one, or 0 if free
    players: NDArray[np.int32]  # (rows,)
    stones: Stones  # (rows, 2, words)
    ply: NDArray[np.int16]  # (rows,): of the game that asked
    table: NDArray[np.float32]  # (rows, squares)


@primitive
def _find_slot(cache: Cache, player: int, stones: Stones, game: int) -> int:
    """Return the slot that holds this player's view of the game, or the free one where it goes."""
    slot = np.int64(below(absorb(uint64(player), stones, game), len(cache.slots)))
    while cache.slots[slot]:
        row = cache.slots[slot] - 1
        same = cache.players[row] == player
        for side in range(2):
            for word in range(stones.shape[2]):
                same &= cache.stones[row, side, word] == stones[game, side, word]
        if same:
            break
        slot = slot + 1 if slot + 1 < len(cache.slots) else 0
    return slot


@primitive
def _request(cache: Cache, slot: int, row: int, player: int, games: Games, game: int) -> None:
    cache.slots[slot], cache.players[row], cache.ply[row] = row + 1, player, games.ply[game]
    for side in range(2):
        for word in range(games.stones.shape[2]):
            cache.stones[row, side, word] = games.stones[game, side, word]


@kernel
def advance(
    board: Geometry,
    players: NDArray[np.int64],
    games: Games,
    live: NDArray[np.int64],
    cache: Cache,
    ready: int,
    room: Tree | None,
) -> tuple[int, int]:
    """Play the `live` games until each ends, or needs a row beyond the cache's `ready` ones.

    A row of `players` is a kind and a budget of playouts. `room` is None if none searches, and
    Numba then leaves the searches uncompiled. After a burst of searching, all games wait.

    Returns how many games still wait, having moved them to the front of `live`, and how many rows
    are in use. The caller fills in the table of the new rows, and empties a full cache.
    """
    waiting, used, work, squares = 0, ready, 0, len(board.runs)
    for game in live:
        while games.winner[game] == NOBODY and games.ply[game] < games.last_ply[game]:
            ply = games.ply[game]
            player, stream = games.players[game, ply & 1], draw(games.streams[game], ply)
            kind, budget, square = players[player, 0], players[player, 1], NOBODY
            if kind == RANDOM:
                square = sample_empty(games.stones, game, squares, stream)
            elif kind in (PAPER, SOFTMAX):
                slot = _find_slot(cache, player, games.stones, game)
                if not cache.slots[slot] and used < len(cache.table):
                    _request(cache, slot, used, player, games, game)
                    used += 1
                row = cache.slots[slot] - 1
                if 0 <= row < ready and kind == PAPER:
                    square = sample_paper(cache.table, row, stream)
                elif 0 <= row < ready:
                    square = sample_softmax(cache.table, row, stream)
            elif room is not None:
                if work < BURST and kind == ROLLOUTS:
                    square = best_by_rollouts(board, games.stones, games.ply, game, budget, stream)
                elif work < BURST:
                    square = best_by_tree(room, games.stones, game, squares - ply, budget, stream)
                work += (budget + 16) * squares
            if square == NOBODY:
                live[waiting] = game
                waiting += 1
                break
            games.moves[game, ply], games.ply[game] = square, ply + 1
            if play(board, games.stones, game, square):
                games.winner[game] = ply & 1
    return waiting, used
