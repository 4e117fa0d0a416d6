"""What a network sees of a position."""

import numpy as np

include "board.pxi"

cdef enum:
    THEIRS = 32  # a square counts 1 for the mover and this for the opponent, so sums count both


def channels(geometry, bint with_lines):
    """Return how many channels `planes` gives."""
    return 2 + (2 * geometry.lines.shape[1] + 2 * geometry.gravity if with_lines else 0)


def planes(geometry, const uint64_t[:, :, ::1] stones, bint with_lines):
    """Return (positions, squares, channels): the mover's stones, then the opponent's.

    `with_lines` adds 2k channels. On an empty square, channel 2 + 2j + side counts the lines
    through it in which that side has j stones and the other none. Under gravity it adds two more:
    the legal squares, and the empty ones that would be the mover's if only their column were left.
    """
    cdef Board board = board_of(geometry)
    cdef const uint16_t[:, ::1] lines = geometry.lines
    result = np.zeros((len(stones), board.squares, channels(geometry, with_lines)), np.float32)
    cdef float[:, :, ::1] view = result
    cdef int32_t[::1] cells = np.empty(board.squares, np.int32)
    cdef const uint64_t* position
    cdef Py_ssize_t index
    cdef int square, line, place, side, total, placed, under, k = lines.shape[1]
    cdef int counts[2]
    with nogil:
        for index in range(stones.shape[0]):
            position = &stones[index, 0, 0]
            placed = 0
            for square in range(board.squares):
                for side in range(2):
                    counts[side] = has(&board, position, side, square)
                    view[index, square, side] = counts[side]
                cells[square] = counts[MOVER] + THEIRS * counts[OPPONENT]
                placed += cells[square] != 0
            if not with_lines:
                continue
            for line in range(board.lines):
                total = 0
                for place in range(k):
                    total += cells[lines[line, place]]
                counts[MOVER] = total & (THEIRS - 1)
                counts[OPPONENT] = <unsigned>total // THEIRS
                for side in range(2):
                    if counts[1 - side] == 0 and counts[side] < k:
                        for place in range(k):
                            square = lines[line, place]
                            view[index, square, 2 + 2 * counts[side] + side] += cells[square] == 0
            for square in range(board.squares if board.gravity else 0):
                if cells[square] == 0:
                    under = board.squares - square // board.columns - 1  # at its turn, if last
                    view[index, square, 2 + 2 * k] = is_legal(&board, position, square)
                    view[index, square, 3 + 2 * k] = (under - placed) % 2 == 0
    return result
