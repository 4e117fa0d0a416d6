"""Folds games into counts. Games 2t and 2t + 1 of a pairing are a couple, with seats swapped."""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ibcore_ext.mnk.jit import kernel, primitive
from ibcore_ext.mnk.streams import Streams, draw

Integers = NDArray[np.int64]
UNPLAYED = 3  # the outcomes before it: seat 0 won, seat 1 won, a draw


@kernel
def pack(moves: NDArray[np.int16]) -> tuple[NDArray[np.uint64], NDArray, NDArray]:
    """Return a hash of each game's moves, their number, and all the moves end to end."""
    keys, lengths = np.empty(len(moves), np.uint64), np.empty(len(moves), np.uint16)
    packed, used = np.empty(moves.size, np.uint16), 0
    for game in range(len(moves)):
        key, ply = uint64(0), 0
        while ply < moves.shape[1] and moves[game, ply] >= 0:
            key, packed[used + ply] = draw(key, moves[game, ply]), moves[game, ply]
            ply += 1
        keys[game], lengths[game], used = key, ply, used + ply
    return keys, lengths, packed[:used]


@primitive
def _outcome(winner: int) -> uint64:
    return uint64(min(winner & 3, 2))


@kernel
def count(
    pairs: Integers, starts: Integers, stops: Integers, winners: NDArray[np.int8], table: NDArray
) -> None:
    """Add blocks of games to `table[pair, outcome of the even game, outcome of the odd one]`."""
    at = 0
    for block, pair in enumerate(pairs):
        cells, games = table[pair], winners[at : at + stops[block] - starts[block]]
        at += len(games)
        if starts[block] % 2:
            for outcome in range(UNPLAYED):
                cells[outcome, _outcome(games[0])] += cells[outcome, UNPLAYED]
                cells[outcome, UNPLAYED] = 0
            games = games[1:]
        for couple in range(len(games) // 2):
            cells[_outcome(games[2 * couple]), _outcome(games[2 * couple + 1])] += 1
        if len(games) % 2:
            cells[_outcome(games[-1]), UNPLAYED] += 1


@kernel
def count_repeats(
    pairs: Integers,
    starts: Integers,
    stops: Integers,
    keys: NDArray[np.uint64],
    most: int,
    marks: NDArray[np.uint16],
    frequencies: NDArray[np.uint16],
) -> None:
    """Count how often each pairing's first distinct games come, in its first `most` games.

    `marks` and `frequencies` are (pairs, slots). A slot holds a short hash of a game with its
    seats, and is free while its frequency is 0.
    """
    at = 0
    for block, pair in enumerate(pairs):
        for number in range(starts[block], min(stops[block], most)):
            mark = np.uint16(draw(keys[at + number - starts[block]], number & 1))
            for slot in range(marks.shape[1]):
                if frequencies[pair, slot] == 0 or marks[pair, slot] == mark:
                    marks[pair, slot] = mark
                    frequencies[pair, slot] += 1
                    break
        at += stops[block] - starts[block]


@kernel
def low_hashes(
    streams: Streams, starts: Integers, stops: Integers, keys: NDArray[np.uint64], ceiling: uint64
) -> NDArray[np.uint64]:
    """Hash each game's key with its pairing and seats, and return the hashes up to `ceiling`."""
    kept, used, at = np.empty(len(keys), np.uint64), uint64(0), uint64(0)
    for block, stream in enumerate(streams):
        for number in range(starts[block], stops[block]):
            hashed, at = draw(stream ^ uint64(number & 1), keys[at]), at + uint64(1)
            if hashed <= ceiling:
                kept[used], used = hashed, used + uint64(1)
    return kept[:used].copy()
