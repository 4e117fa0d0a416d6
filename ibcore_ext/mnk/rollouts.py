"""Uniformly random playouts after every empty square at once.

A playout is a permutation that gives each empty square a time; the mover owns the even times. A
line is complete at the latest time of its squares, if one side owns them all, and the side with
the earliest complete line wins. Exchanging the times of square c and of the *front* square, whose
time is 0, turns one uniform permutation into a uniform playout after moving to c.

The lines are read once a permutation, not once a square. Let `closed` times treat the front as
nobody's, and `open` times as everybody's since the start. After the exchange the front has c's old
time and owner, so a side finishes at

    min(earliest closed line, max(c's time for that side, earliest open line)).

For the opponent both minima skip the lines through c. The mover also gains the lines that lacked
only c. Each lane of a vector holds one permutation, and nothing branches on it.
"""

import numpy as np
from numpy import int16, uint64
from numpy.typing import NDArray

from ibcore_ext.common.jit import kernel, primitive
from ibcore_ext.common.lane_streams import Streams, below, draw
from ibcore_ext.common.simd import (
    LANES,
    bits_and,
    less,
    load,
    maximum,
    minimum,
    splat,
    store,
    subtract,
)
from ibcore_ext.mnk.geometry import MOVER, OPPONENT, Geometry, Stones

Vectors = NDArray[np.int16]
NEVER = 0x7FFF
MOST_ROLLOUTS = NEVER * LANES  # in one call, since each lane counts in 16 bits

# The vectors that are kept for each square, at `times[FIELDS * square + field]`.
MOVER_CLOSED, MOVER_OPEN, OPPONENT_CLOSED, OPPONENT_OPEN, LACKING_ONLY, WINS, LOSSES = range(7)
FIELDS = 8


@primitive
def _has(stones: Stones, index: int, side: int, square: int) -> int:
    word = stones[index, side, uint64(square) >> uint64(6)]
    return np.int64((word >> (uint64(square) & uint64(63))) & uint64(1))


@primitive
def _lay_out(stones: Stones, index: int, times: Vectors, empty: NDArray[np.uint16]) -> int:
    """Give stones their times, clear the counts, list the empty squares and return their number."""
    count = 0
    for square in range(len(times) // FIELDS):
        mine, theirs = _has(stones, index, MOVER, square), _has(stones, index, OPPONENT, square)
        mover, opponent = splat(int16(NEVER * theirs)), splat(int16(NEVER * mine))
        at = FIELDS * square
        store(times, at + MOVER_CLOSED, mover)
        store(times, at + MOVER_OPEN, mover)
        store(times, at + OPPONENT_CLOSED, opponent)
        store(times, at + OPPONENT_OPEN, opponent)
        store(times, at + WINS, splat(int16(0)))
        store(times, at + LOSSES, splat(int16(0)))
        empty[count] = square
        count += 1 - mine - theirs
    return count


@primitive
def _shuffle(order: Vectors, count: int, stream: uint64, first: int, lanes: int) -> None:
    """Fill `order[:count, lane]` with the permutation of rollout `first + lane` (Fisher-Yates)."""
    bits = uint64(0)
    for lane in range(lanes):
        own = draw(stream, first + lane)
        for place in range(count):
            bits = bits << uint64(32) if place & 1 else draw(own, place)
            other = below(bits, place + 1)
            order[place, lane] = order[other, lane]
            order[other, lane] = place


@primitive
def _deal(
    order: Vectors, empty: NDArray[np.uint16], count: int, turns: int, times: Vectors
) -> None:
    """Turn permutations into each side's times; a square after the last turn is nobody's."""
    never, zero, one = splat(int16(NEVER)), splat(int16(0)), splat(int16(1))
    for place in range(count):
        time = load(order, place)
        time = maximum(time, bits_and(less(splat(int16(turns - 1)), time), never))
        odd = bits_and(subtract(zero, bits_and(time, one)), never)
        mover, opponent = maximum(time, odd), maximum(time, subtract(never, odd))
        at = FIELDS * empty[place]
        store(times, at + MOVER_OPEN, mover)
        store(times, at + MOVER_CLOSED, maximum(mover, bits_and(less(time, one), never)))
        store(times, at + OPPONENT_CLOSED, opponent)
        store(times, at + OPPONENT_OPEN, bits_and(opponent, less(zero, time)))
        store(times, at + LACKING_ONLY, never)


@primitive
def _read_mover(board: Geometry, times: Vectors) -> tuple:
    """Return the mover's earliest closed and open line, and fill in LACKING_ONLY."""
    never, zero = splat(int16(NEVER)), splat(int16(0))
    earliest_closed = earliest_open = never
    for line in range(len(board.lines)):
        latest = second_latest = latest_open = zero
        for place in range(board.lines.shape[1]):
            at = FIELDS * board.lines[line, place]
            time = load(times, at + MOVER_CLOSED)
            second_latest = maximum(second_latest, minimum(latest, time))
            latest = maximum(latest, time)
            latest_open = maximum(latest_open, load(times, at + MOVER_OPEN))
        earliest_closed = minimum(earliest_closed, latest)
        earliest_open = minimum(earliest_open, latest_open)
        for place in range(board.lines.shape[1]):
            at = FIELDS * board.lines[line, place]
            not_last = bits_and(less(load(times, at + MOVER_CLOSED), latest), never)
            others = maximum(second_latest, not_last)
            store(times, at + LACKING_ONLY, minimum(load(times, at + LACKING_ONLY), others))
    return earliest_closed, earliest_open


@primitive
def _read_opponent(board: Geometry, times: Vectors, before: Vectors, after: Vectors) -> None:
    """Find the opponent's earliest line before, and from, each line of each direction.

    Row 2 * (line + direction) is for closed times, and the next row for open ones.
    """
    never, zero = splat(int16(NEVER)), splat(int16(0))
    for direction in range(4):
        start, stop = np.int64(board.starts[direction]), np.int64(board.starts[direction + 1])
        for kind in range(2):
            store(before, 2 * (start + direction) + kind, never)
            store(after, 2 * (stop + direction) + kind, never)
        for line in range(start, stop):
            closed = opened = zero
            for place in range(board.lines.shape[1]):
                at = FIELDS * board.lines[line, place]
                closed = maximum(closed, load(times, at + OPPONENT_CLOSED))
                opened = maximum(opened, load(times, at + OPPONENT_OPEN))
            row = 2 * (line + direction)
            store(after, row, closed)
            store(after, row + 1, opened)
            store(before, row + 2, minimum(load(before, row), closed))
            store(before, row + 3, minimum(load(before, row + 1), opened))
        for row in range(2 * (stop + direction) - 1, 2 * (start + direction) - 1, -1):
            store(after, row, minimum(load(after, row), load(after, row + 2)))


@primitive
def _opponent_finish(
    board: Geometry, times: Vectors, before: Vectors, after: Vectors, square: int
) -> object:
    """Return when the opponent completes a line, once the mover has taken `square`."""
    closed = opened = splat(int16(NEVER))
    for direction in range(4):
        start = 2 * (board.runs[square, direction, 0] + direction)
        stop = 2 * (board.runs[square, direction, 1] + direction)
        closed = minimum(closed, minimum(load(before, start), load(after, stop)))
        opened = minimum(opened, minimum(load(before, start + 1), load(after, stop + 1)))
    return minimum(closed, maximum(load(times, FIELDS * square + OPPONENT_CLOSED), opened))


@primitive
def _sum_lanes(vectors: Vectors, row: int) -> int:
    total = np.int32(0)
    for lane in range(LANES):
        total = np.int32(total + vectors[uint64(row), lane])
    return total


@kernel
def count_outcomes(
    board: Geometry, stones: Stones, ply: NDArray[np.int16], streams: Streams, start: int, stop: int
) -> NDArray[np.int32]:
    """Return (positions, 3, squares) wins, losses and draws of rollouts `start` to `stop`.

    No position is finished. An occupied square counts as lost every time.
    """
    squares = len(board.runs)
    counts = np.zeros((len(stones), 3, squares), np.int32)
    times = np.zeros((FIELDS * squares, LANES), np.int16)
    order = np.zeros((squares, LANES), np.int16)
    before = np.empty((2 * (len(board.lines) + 4), LANES), np.int16)
    after = np.empty_like(before)
    empty = np.empty(squares, np.uint16)
    lane_numbers = load(np.arange(LANES).astype(np.int16).reshape(1, LANES), 0)
    for index in range(len(stones)):
        count = _lay_out(stones, index, times, empty)
        for first in range(start, stop, LANES):
            lanes = min(LANES, stop - first)
            in_use = less(lane_numbers, splat(int16(lanes)))
            _shuffle(order, count, streams[index], first, lanes)
            _deal(order, empty, count, squares - ply[index], times)
            closed, opened = _read_mover(board, times)
            _read_opponent(board, times, before, after)
            for place in range(count):
                at = FIELDS * empty[place]
                mover = minimum(closed, maximum(load(times, at + MOVER_OPEN), opened))
                mover = minimum(mover, load(times, at + LACKING_ONLY))
                opponent = _opponent_finish(board, times, before, after, empty[place])
                won, lost = less(mover, opponent), less(opponent, mover)
                store(times, at + WINS, subtract(load(times, at + WINS), bits_and(won, in_use)))
                store(
                    times, at + LOSSES, subtract(load(times, at + LOSSES), bits_and(lost, in_use))
                )
        for square in range(squares):
            counts[index, 1, square] = stop - start
        for place in range(count):
            square = empty[place]
            wins = _sum_lanes(times, FIELDS * square + WINS)
            losses = _sum_lanes(times, FIELDS * square + LOSSES)
            counts[index, 0, square], counts[index, 1, square] = wins, losses
            counts[index, 2, square] = stop - start - wins - losses
    return counts
