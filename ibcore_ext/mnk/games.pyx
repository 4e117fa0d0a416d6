"""Advances many games together, as far as is possible without asking an agent.

Scores become moves here too. The policy of Dodge et al. is a Gumbel-softmax of 100 x score at
temperature 0.1, then draws from that. This is the argmax of 100 score + G + 0.1 G', for independent
Gumbel noise G and G'. Integrating G out leaves a draw with weights softmax(100 score) * E**-0.1,
for independent exponentials E.

So we propose a square from the softmax and accept it with chance (min E / E)**0.1. The least of n
exponentials is an exponential over n, on a uniform square, and the others exceed it by fresh
exponentials. That is the same distribution, for about three logarithms a move, not four a square.
"""

from libc.math cimport INFINITY, expf, log

include "board.pxi"
include "cache.pxi"

cpdef enum Kind:  # how a player chooses
    RANDOM
    PAPER
    SOFTMAX
    ASKED  # the caller puts its choice among the game's moves

cpdef enum:
    NOBODY = -1

PAPER_TEMPERATURE = 0.01  # of the softmax that proposes
cdef double LEAST_EXPONENT = -25  # anything less is lost in float32


def advance(geometry, const int64_t[::1] kinds, games, int64_t[::1] live, cache):
    """Play the `live` games until each ends, or needs a choice or a row that is not ready.

    `games` and `cache` are those of `ibcore.agents`' loop. Returns how many games still wait,
    having moved them to the front of `live`, and how many of the cache's rows are in use. The
    caller fills in the new rows' table, and empties a full cache.
    """
    cdef Board board = board_of(geometry)
    cdef const int32_t[:, ::1] players = games.players
    cdef const uint64_t[::1] streams = games.streams
    cdef uint64_t[:, :, ::1] stones = games.stones
    cdef int16_t[::1] plies = games.ply
    cdef const int16_t[::1] last_plies = games.last_ply
    cdef int16_t[:, ::1] moves = games.moves
    cdef int8_t[::1] winners = games.winner
    cdef int16_t[::1] last_moves = games.last_move
    cdef Cache known = Cache(cache)
    cdef const float* weights
    cdef uint64_t* position
    cdef uint64_t stream
    cdef Py_ssize_t place, game, waiting = 0
    cdef int ply, player, square
    with nogil:
        for place in range(live.shape[0]):
            game = live[place]
            position = &stones[game, 0, 0]
            while winners[game] == NOBODY and plies[game] < last_plies[game]:
                ply = plies[game]
                player = players[game, ply & 1]
                stream = draw(streams[game], ply)
                if kinds[player] == RANDOM:
                    square = sample_legal(&board, position, stream)
                elif kinds[player] == ASKED:
                    square = moves[game, ply]
                else:
                    weights = known.answer(player, position, ply, last_moves[game])
                    if weights == NULL:
                        square = NO_SQUARE
                    elif kinds[player] == PAPER:
                        square = sample_paper(weights, board.squares, stream)
                    else:
                        square = sample_softmax(weights, board.squares, stream)
                if square == NO_SQUARE:
                    live[waiting] = game
                    waiting += 1
                    break
                moves[game, ply] = square
                plies[game] = ply + 1
                last_moves[game] = placed(&board, position, square)
                if play(&board, position, square):
                    winners[game] = ply & 1
    return waiting, known.used


def tabulate(geometry, const float[:, ::1] scores, const double[:, ::1] rules,
             const int64_t[::1] rows, cache):
    """Set the cache's `table[rows[i]]` to the running sum of softmax weights for `scores[i]`.

    A player's row of `rules` is a temperature, and the score of an illegal square. At temperature 0
    the best squares share the weight.
    """
    cdef Board board = board_of(geometry)
    cdef const int32_t[::1] players = cache.players
    cdef const uint64_t[:, :, ::1] stones = cache.stones
    cdef float[:, ::1] table = cache.table
    cdef Py_ssize_t index, row, square
    cdef double sharpness, exponent, total
    cdef float best
    with nogil:
        for index in range(rows.shape[0]):
            row = rows[index]
            sharpness = 1 / max(rules[players[row], 0], 1e-200)
            best = -INFINITY
            for square in range(board.squares):
                if is_legal(&board, &stones[row, 0, 0], square):
                    table[row, square] = scores[index, square]
                else:
                    table[row, square] = <float>rules[players[row], 1]
                best = max(best, table[row, square])
            total = 0
            for square in range(board.squares):
                exponent = sharpness * (<double>table[row, square] - best)
                if exponent > LEAST_EXPONENT:
                    total += expf(<float>exponent)
                table[row, square] = <float>total


cdef inline int sample_softmax(const float* weights, int squares, uint64_t bits) noexcept nogil:
    cdef double point = uniform(bits) * weights[squares - 1]
    cdef int other, square = 0
    for other in range(squares - 1):
        square += weights[other] < point
    return square


cdef inline int sample_paper(const float* weights, int squares, uint64_t stream) noexcept nogil:
    cdef double least = -log(uniform(draw(stream, 0))) / squares
    cdef int square, least_square = below(draw(stream, 1), squares)
    cdef uint64_t counter = 2 + squares
    cdef double noise
    while True:
        square = sample_softmax(weights, squares, draw(stream, counter))
        if square == least_square:
            return square
        noise = least - log(uniform(draw(stream, 2 + square)))
        if tenth_power(uniform(draw(stream, counter + 1))) * noise < least:
            return square
        counter += 2


cdef inline double tenth_power(double value) noexcept nogil:
    cdef double second = value * value
    cdef double fourth = second * second
    return second * (fourth * fourth)


cdef inline int sample_legal(
    const Board* board, const uint64_t* stones, uint64_t stream
) noexcept nogil:
    """Draw a legal square uniformly. There must be one."""
    cdef uint64_t counter = 0
    cdef int square
    while True:
        if board.gravity:
            square = landing(board, stones, below(draw(stream, counter), board.columns))
        else:
            square = below(draw(stream, counter), board.squares)
        if square >= 0 and not is_occupied(board, stones, square):
            return square
        counter += 1
