"""Uniformly random playouts after every legal move, under gravity.

On a board that fits one word, each lane of a vector takes a *job*: some games from one position.
A lane that draws a full column just draws again, and one that ends a game starts its next at once.
Larger boards are played one game at a time.
"""

from libc.string cimport memcpy, memset

import numpy as np

include "word.pxi"

cdef enum:
    LANES = 32
    MOST_WORDS = 12  # of a position
    GAMES_A_JOB = 64
    DRAWS_A_ROUND = 2  # between looks for lanes whose job is done
    # A lane's tally has a byte of wins, a byte of losses, and above them minus its games to go.
    WIN = 1
    LOSS = 1 << 8
    GAME = 1 << 16

cdef struct Lanes:  # each starts its games after one move, so with the opponent to move
    uint64_t stream[LANES]
    uint64_t start_mover[LANES]
    uint64_t start_occupied[LANES]
    uint64_t mover[LANES]
    uint64_t occupied[LANES]
    uint64_t stake[LANES]  # WIN or LOSS: what a line of the mover's would be
    int64_t tally[LANES]
    int32_t* counts[LANES]  # of the job's square, or NULL if the lane is free
    int free[LANES]
    int free_count
    int squares


def count_outcomes(geometry, const uint64_t[:, :, ::1] stones, const int16_t[::1] plies,
                   const uint64_t[::1] streams, int64_t start, int64_t stop):
    """Return (positions, 3, squares) wins, losses and draws of rollouts `start` to `stop`.

    No position is finished. An illegal square counts as lost every time.
    """
    cdef Board board = board_of(geometry)
    cdef Word word = word_of(&board, geometry.lines.shape[1])
    counts = np.zeros((len(stones), 3, board.squares), np.int32)
    counts[:, 1] = stop - start
    cdef int32_t[:, :, ::1] view = counts
    cdef Py_ssize_t index
    cdef Lanes lanes
    with nogil:
        memset(&lanes, 0, sizeof(lanes))
        lanes.squares = board.squares
        lanes.free_count = LANES
        for index in range(LANES):
            lanes.free[index] = index
        for index in range(stones.shape[0]):
            count_position(
                &board, &word, &lanes, &stones[index, 0, 0], board.squares - plies[index] - 1,
                draw(streams[index], start), stop - start, &view[index, 0, 0],
            )
        while lanes.free_count < LANES:
            play_round(&word, &lanes)
    return counts


cdef void count_position(const Board* board, const Word* word, Lanes* lanes, const uint64_t* stones,
                         int turns, uint64_t stream, int games, int32_t* counts) noexcept nogil:
    """Count (3, squares) for the legal squares, or hand out jobs that will.

    `turns` are left after the first move. Every game counts as drawn until it is seen to be won.
    """
    cdef uint64_t after[MOST_WORDS]
    cdef uint64_t mover = 0, opponent = 0, stone
    cdef int column, square, game, job, empty = 0
    cdef int32_t* own
    if word.fits:
        mover = as_word(word, stones, MOVER)
        opponent = as_word(word, stones, OPPONENT)
        empty = popcount(word.full ^ mover ^ opponent)
    for column in range(board.columns):
        square = landing(board, stones, column)
        if square < 0:
            continue
        own = counts + square
        own[board.squares] = 0
        own[2 * board.squares] = games
        stone = dropped(word, mover | opponent, column * word.height) if word.fits else 0
        if turns and turns == empty - 1 and not has_line(word, mover | stone, False):
            for job in range((games + GAMES_A_JOB - 1) // GAMES_A_JOB):
                start_job(
                    word, lanes, opponent, mover | opponent | stone,
                    draw(draw(stream, column), job), min(GAMES_A_JOB, games - job * GAMES_A_JOB),
                    own,
                )
            continue
        memcpy(after, stones, 2 * board.words * sizeof(uint64_t))
        if play(board, after, square):
            decide(own, board.squares, games, 0)
            continue
        for game in range(games):
            play_out(board, after, turns, draw(draw(stream, column), game), own)


cdef inline void decide(int32_t* counts, int squares, int wins, int losses) noexcept nogil:
    counts[0] += wins
    counts[squares] += losses
    counts[2 * squares] -= wins + losses


cdef inline void start_job(const Word* word, Lanes* lanes, uint64_t mover, uint64_t occupied,
                           uint64_t stream, int games, int32_t* counts) noexcept nogil:
    while lanes.free_count == 0:
        play_round(word, lanes)
    lanes.free_count -= 1
    cdef int lane = lanes.free[lanes.free_count]
    lanes.stream[lane] = stream
    lanes.start_mover[lane] = lanes.mover[lane] = mover
    lanes.start_occupied[lane] = lanes.occupied[lane] = occupied
    lanes.stake[lane] = LOSS
    lanes.tally[lane] = -games * <int64_t>GAME
    lanes.counts[lane] = counts


cdef wide play_round(const Word* given, Lanes* lanes) noexcept nogil:
    """Play some moves in every lane, and free those whose job is done."""
    cdef Word word = given[0]
    cdef uint64_t feet[DROPS][LANES]
    cdef uint64_t tally, is_done = 0
    cdef int lane, drop
    for _ in range(DRAWS_A_ROUND):
        for lane in range(LANES):
            draw_feet(&word, draw(lanes.stream[lane], 0), &feet[0][lane], LANES)
            lanes.stream[lane] = advanced(lanes.stream[lane])
        for drop in range(DROPS):
            if word.is_short:
                for lane in range(LANES):
                    step(&word, lanes, lane, feet[drop][lane], True)
            else:
                for lane in range(LANES):
                    step(&word, lanes, lane, feet[drop][lane], False)
    for lane in range(LANES):
        is_done |= <uint64_t>((lanes.tally[lane] >= 0) & (lanes.counts[lane] != NULL)) << lane
    while is_done:
        lane = lowest_bit(is_done)
        is_done &= is_done - 1
        tally = lanes.tally[lane]
        decide(lanes.counts[lane], lanes.squares, tally % LOSS, tally // LOSS)
        lanes.counts[lane] = NULL
        lanes.free[lanes.free_count] = lane
        lanes.free_count += 1


cdef inline void step(
    const Word* word, Lanes* lanes, int lane, uint64_t foot, bint is_short
) noexcept nogil:
    """Drop one stone. With no stone nothing changes, since nobody has a line yet."""
    cdef uint64_t mover = lanes.mover[lane], occupied = lanes.occupied[lane]
    cdef uint64_t stake = lanes.stake[lane]
    cdef uint64_t start_mover = lanes.start_mover[lane], start_occupied = lanes.start_occupied[lane]
    cdef int64_t tally = lanes.tally[lane]
    cdef uint64_t stone = dropped(word, occupied, foot)
    cdef bint is_won = has_line(word, mover | stone, is_short)
    cdef bint is_over = is_won | ((occupied | stone) == word.full)
    cdef int64_t gain = GAME + stake if is_won else GAME
    lanes.tally[lane] = tally + gain if is_over & (tally < 0) else tally
    mover = mover ^ occupied if stone else mover  # the other side's stones
    stake = stake ^ (WIN | LOSS) if stone else stake
    lanes.mover[lane] = start_mover if is_over else mover
    lanes.occupied[lane] = start_occupied if is_over else occupied | stone
    lanes.stake[lane] = LOSS if is_over else stake


cdef void play_out(
    const Board* board, const uint64_t* start, int turns, uint64_t stream, int32_t* counts
) noexcept nogil:
    """Play on at random, and count the result for the side that is not to move at the start."""
    cdef uint64_t stones[MOST_WORDS]
    cdef uint64_t counter = 0
    cdef int square, turn = 0
    memcpy(stones, start, 2 * board.words * sizeof(uint64_t))
    while turn < turns:
        square = landing(board, stones, below(draw(stream, counter), board.columns))
        counter += 1
        if square >= 0:
            if play(board, stones, square):
                decide(counts, board.squares, turn & 1, 1 - (turn & 1))
                return
            turn += 1
