"""Uniformly random playouts after every legal move, under gravity.

A board that fits one word is played in many lanes at once, with no branches. There a column is a
run of bits from the bottom up, with a spare bit on top, so adding the bottom row to the occupied
squares carries into each column's lowest empty one. A lane that draws a full column just draws
again, and one that ends a game starts its next at once. Larger boards are played one by one.
"""

from libc.string cimport memcpy, memset

import numpy as np

include "../dispatch.pxi"
include "board.pxi"

cdef enum:
    LANES = 64
    MOST_WORDS = 12  # of a position
    STEPS_A_LOOK = 4  # between looks at whether any lane is still playing
    MOST_SHIFTS = 3  # which find lines of up to 8

cdef struct Shape:  # of a board in one word
    uint64_t columns
    uint64_t height  # of a column with its spare bit
    uint64_t column  # the first one's squares
    uint64_t bottom
    uint64_t shifts[MOST_SHIFTS]

cdef struct Lanes:  # each starts its games after one move, so with the opponent to move
    uint64_t stream[LANES]
    uint64_t games_left[LANES]
    uint64_t start_mover[LANES]
    uint64_t start_occupied[LANES]
    uint64_t mover[LANES]
    uint64_t occupied[LANES]
    uint64_t turn[LANES]
    uint64_t wins[LANES]
    uint64_t losses[LANES]


def count_outcomes(geometry, const uint64_t[:, :, ::1] stones, const int16_t[::1] plies,
                   const uint64_t[::1] streams, int64_t start, int64_t stop):
    """Return (positions, 3, squares) wins, losses and draws of rollouts `start` to `stop`.

    No position is finished. An illegal square counts as lost every time.
    """
    cdef Board board = board_of(geometry)
    cdef int rows = board.squares // board.columns, k = geometry.lines.shape[1]
    cdef bint fits = board.columns * (rows + 1) <= 64 and k <= 8 and 4 * (rows + 2) < 64
    cdef Shape shape = shape_of(board.columns, rows, k) if fits else shape_of(1, 1, 1)
    counts = np.zeros((len(stones), 3, board.squares), np.int32)
    counts[:, 1] = stop - start
    cdef int32_t[:, :, ::1] view = counts
    cdef Py_ssize_t index
    with nogil:
        for index in range(stones.shape[0]):
            count_position(
                &board, &shape if fits else NULL, &stones[index, 0, 0],
                board.squares - plies[index] - 1, draw(streams[index], start), stop - start,
                &view[index, 0, 0],
            )
    return counts


cdef Shape shape_of(int columns, int rows, int k) noexcept:
    cdef Shape shape
    cdef int step, reach = 1
    shape.columns = columns
    shape.height = rows + 1
    shape.column = (<uint64_t>1 << rows) - 1
    shape.bottom = 0
    for step in range(columns):
        shape.bottom |= <uint64_t>1 << (step * shape.height)
    for step in range(MOST_SHIFTS):
        shape.shifts[step] = min(reach, k - reach)
        reach += shape.shifts[step]
    return shape


cdef void count_position(const Board* board, const Shape* shape, const uint64_t* stones, int turns,
                         uint64_t stream, int games, int32_t* counts) noexcept nogil:
    """Fill in (3, squares) for the legal squares. `turns` are left after the first move."""
    cdef uint64_t after[MOST_WORDS]
    cdef Lanes lanes
    cdef int owners[LANES]
    cdef int column, square, part, lane, game, result, used = 0
    cdef int parts = min(games, LANES // board.columns)
    cdef int32_t* wins = counts
    cdef int32_t* losses = counts + board.squares
    cdef int32_t* draws = counts + 2 * board.squares
    memset(&lanes, 0, sizeof(lanes))
    for column in range(board.columns):
        square = landing(board, stones, column)
        if square < 0:
            continue
        losses[square] = 0
        memcpy(after, stones, 2 * board.words * sizeof(uint64_t))
        if play(board, after, square):
            wins[square] = games
            continue
        draws[square] = games
        if turns and shape != NULL:
            for part in range(parts):
                owners[used] = square
                lanes.stream[used] = draw(draw(stream, column), part)
                lanes.games_left[used] = (games + part) // parts
                if part == 0:
                    lanes.start_mover[used] = by_columns(board, shape, after, MOVER)
                    lanes.start_occupied[used] = (
                        lanes.start_mover[used] | by_columns(board, shape, after, OPPONENT)
                    )
                else:
                    lanes.start_mover[used] = lanes.start_mover[used - 1]
                    lanes.start_occupied[used] = lanes.start_occupied[used - 1]
                used += 1
        elif turns:
            for game in range(games):
                result = play_out(board, after, turns, draw(draw(stream, column), game))
                wins[square] += result > 0
                losses[square] += result < 0
                draws[square] -= result != 0
    if used:
        play_lanes(shape, &lanes, (used + 7) & ~7, turns)
    for lane in range(used):
        wins[owners[lane]] += lanes.wins[lane]
        losses[owners[lane]] += lanes.losses[lane]
        draws[owners[lane]] -= lanes.wins[lane] + lanes.losses[lane]


cdef uint64_t by_columns(
    const Board* board, const Shape* shape, const uint64_t* stones, int side
) noexcept nogil:
    cdef uint64_t word = 0
    cdef int row, column, rows = shape.height - 1
    for row in range(rows):
        for column in range(board.columns):
            word |= (<uint64_t>has(board, stones, side, row * board.columns + column)
                     << (column * shape.height + rows - 1 - row))
    return word


cdef wide play_lanes(const Shape* given, Lanes* lanes, int count, uint64_t turns) noexcept nogil:
    cdef Shape shape = given[0]
    cdef uint64_t counter = 0, games_left = 1
    cdef int lane
    memcpy(lanes.mover, lanes.start_mover, sizeof(lanes.mover))
    memcpy(lanes.occupied, lanes.start_occupied, sizeof(lanes.occupied))
    while games_left:
        for _ in range(STEPS_A_LOOK):
            counter += 1
            if shape.shifts[2]:
                for lane in range(count):
                    step_lane(&shape, lanes, lane, counter, turns, 3)
            else:
                for lane in range(count):
                    step_lane(&shape, lanes, lane, counter, turns, 2)
        games_left = 0
        for lane in range(count):
            games_left |= lanes.games_left[lane]


cdef inline void step_lane(const Shape* shape, Lanes* lanes, int lane, uint64_t counter,
                           uint64_t turns, int shifts) noexcept nogil:
    """Drop one stone. Each name that starts with `is_` is a mask of all ones or none."""
    cdef uint64_t column = below(draw(lanes.stream[lane], counter), shape.columns)
    cdef uint64_t offset = <uint64_t><uint32_t>column * <uint32_t>shape.height
    cdef uint64_t occupied = lanes.occupied[lane]
    cdef uint64_t stone = (occupied + shape.bottom) & (shape.column << offset)
    cdef uint64_t is_moved = -<uint64_t>((stone != 0) & (lanes.games_left[lane] != 0))
    cdef uint64_t own = lanes.mover[lane] | stone
    cdef uint64_t lines = (
        runs(shape, own, 1, shifts) | runs(shape, own, shape.height, shifts)
        | runs(shape, own, shape.height - 1, shifts) | runs(shape, own, shape.height + 1, shifts)
    )
    cdef uint64_t turn = lanes.turn[lane] - is_moved
    cdef uint64_t is_won = is_moved & -<uint64_t>(lines != 0)
    cdef uint64_t is_over = is_won | -<uint64_t>(turn == turns)
    cdef uint64_t mover = lanes.mover[lane] ^ (occupied & is_moved)  # the other side's stones
    lanes.losses[lane] += is_won & turn & 1
    lanes.wins[lane] += is_won & ~turn & 1
    lanes.games_left[lane] += is_over
    lanes.turn[lane] = turn & ~is_over
    lanes.mover[lane] = (lanes.start_mover[lane] & is_over) | (mover & ~is_over)
    lanes.occupied[lane] = (lanes.start_occupied[lane] & is_over) | ((occupied | stone) & ~is_over)


cdef inline uint64_t runs(
    const Shape* shape, uint64_t own, uint64_t step, int shifts
) noexcept nogil:
    """Return the stones that start a line of k, whose squares lie `step` bits apart."""
    own &= own >> (step * shape.shifts[0])
    own &= own >> (step * shape.shifts[1])
    return own & (own >> (step * shape.shifts[2])) if shifts > 2 else own


cdef int play_out(
    const Board* board, const uint64_t* start, int turns, uint64_t stream
) noexcept nogil:
    """Play on at random, and return the result for the side that is not to move at the start."""
    cdef uint64_t stones[MOST_WORDS]
    cdef uint64_t counter = 0
    cdef int square, turn = 0
    memcpy(stones, start, 2 * board.words * sizeof(uint64_t))
    while turn < turns:
        square = landing(board, stones, below(draw(stream, counter), board.columns))
        counter += 1
        if square >= 0:
            if play(board, stones, square):
                return 1 if turn & 1 else -1
            turn += 1
    return 0
