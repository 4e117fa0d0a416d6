"""Applies the rules of board.pxi to batches. `stones` is (positions, 2, words)."""

import numpy as np

include "board.pxi"


def play_all(geometry, uint64_t[:, :, ::1] stones, const int64_t[:, :] squares,
             int16_t[::1] last_moves):
    """Play the turns `squares[i]` in position i, in place; return the first turn after a win.

    If no turn follows a win, the result is the number of turns, `squares.shape[1]`.
    """
    cdef Board board = board_of(geometry)
    cdef Py_ssize_t index, turn, first_late = squares.shape[1]
    with nogil:
        for index in range(stones.shape[0]):
            for turn in range(squares.shape[1]):
                last_moves[index] = placed(&board, &stones[index, 0, 0], squares[index, turn])
                if play(&board, &stones[index, 0, 0], squares[index, turn]):
                    first_late = min(first_late, turn + 1)
    return first_late


def winning_plies(geometry, const int16_t[:, ::1] moves):
    """Return the first ply that wins in each row of moves from the empty board, or -1 for none."""
    cdef Board board = board_of(geometry)
    cdef uint64_t[:, ::1] stones = np.zeros((len(moves), 2 * board.words), np.uint64)
    result = np.full(len(moves), -1, np.int64)
    cdef int64_t[::1] view = result
    cdef Py_ssize_t index, ply
    with nogil:
        for index in range(moves.shape[0]):
            for ply in range(moves.shape[1]):
                if moves[index, ply] < 0:
                    break
                if play(&board, &stones[index, 0], moves[index, ply]):
                    view[index] = ply
                    break
    return result


def winners(geometry, const uint64_t[:, :, ::1] stones):
    """Return, for each position, -1 if the opponent has a line, else +1 if the mover has, or 0."""
    cdef Board board = board_of(geometry)
    result = np.zeros(len(stones), np.int8)
    cdef int8_t[::1] view = result
    cdef Py_ssize_t index
    with nogil:
        for index in range(stones.shape[0]):
            if holds_any(&board, 0, board.lines, &stones[index, OPPONENT, 0]):
                view[index] = -1
            elif holds_any(&board, 0, board.lines, &stones[index, MOVER, 0]):
                view[index] = 1
    return result


def legal(geometry, const uint64_t[:, :, ::1] stones):
    """Return (positions, squares): where a stone could be put, were the game to go on."""
    cdef Board board = board_of(geometry)
    result = np.empty((len(stones), board.squares), np.int8)
    cdef int8_t[:, ::1] view = result
    cdef Py_ssize_t index, square
    with nogil:
        for index in range(stones.shape[0]):
            for square in range(board.squares):
                view[index, square] = is_legal(&board, &stones[index, 0, 0], square)
    return result.view(bool)
