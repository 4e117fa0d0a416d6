"""Advances many games together, as far as is possible without asking an agent for scores."""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ibcore_ext.mnk.jit import kernel, primitive
from ibcore_ext.mnk.policy import sample, sample_empty
from ibcore_ext.mnk.rules import Geometry, Stones, play
from ibcore_ext.mnk.streams import Streams, absorb, below, draw

RANDOM, SCORING = range(2)  # how a player chooses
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
    kinds: NDArray[np.int8],
    games: Games,
    live: NDArray[np.int64],
    cache: Cache,
    ready: int,
) -> tuple[int, int]:
    """Play the `live` games until each ends or needs a row beyond the cache's `ready` ones.

    Returns how many games still wait, having moved them to the front of `live`, and how many rows
    are in use. The caller fills in the table of the new rows. If there are none, the cache is full.
    """
    waiting, used = 0, ready
    for game in live:
        while games.winner[game] == NOBODY and games.ply[game] < games.last_ply[game]:
            ply = games.ply[game]
            player, stream = games.players[game, ply & 1], draw(games.streams[game], ply)
            if kinds[player] == RANDOM:
                square = sample_empty(games.stones, game, len(board.runs), stream)
            else:
                slot = _find_slot(cache, player, games.stones, game)
                if not cache.slots[slot] and used < len(cache.table):
                    _request(cache, slot, used, player, games, game)
                    used += 1
                if not 0 < cache.slots[slot] <= ready:
                    live[waiting] = game
                    waiting += 1
                    break
                square = sample(cache.table, cache.slots[slot] - 1, stream)
            games.moves[game, ply], games.ply[game] = square, ply + 1
            if play(board, games.stones, game, square):
                games.winner[game] = ply & 1
    return waiting, used
