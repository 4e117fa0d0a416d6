"""The rules of m,n,k games, on bitboards.

`stones` is (positions, 2, words) uint64: the stones of the player to move, then the opponent's.
Square s = row * columns + column is bit s % 64 of word s // 64.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ibcore_ext.mnk.jit import kernel, primitive

Stones = NDArray[np.uint64]
MOVER, OPPONENT = 0, 1
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))


class Geometry(NamedTuple):
    """A board's winning lines, ordered so that those through a square are one run a direction."""

    lines: NDArray[np.uint16]  # (lines, k): their squares
    starts: NDArray[np.uint16]  # (5,): each direction's first line, then the number of lines
    runs: NDArray[np.uint16]  # (squares, 4, 2): start and stop of the lines through a square
    masks: NDArray[np.uint64]  # (lines, words): their bitboards


def geometry(columns: int, rows: int, k: int) -> Geometry:
    """Derive the lines of a board."""
    lines: list[list[int]] = []
    starts, runs = [0], np.zeros((rows * columns, len(DIRECTIONS), 2), np.uint16)
    for direction, (down, right) in enumerate(DIRECTIONS):
        origins = [
            (row, column)
            for row in range(rows - (k - 1) * down)
            for column in range(columns)
            if 0 <= column + (k - 1) * right < columns
        ]
        origins.sort(key=lambda origin: origin[1] * down - origin[0] * right)  # track by track
        runs[:, direction] = starts[-1]
        for row, column in origins:
            line = [(row + i * down) * columns + column + i * right for i in range(k)]
            for square in line:
                start, stop = runs[square, direction]
                runs[square, direction] = start if start < stop else len(lines), len(lines) + 1
            lines.append(line)
        starts.append(len(lines))
    squares = np.array(lines, np.uint16).reshape(-1, k)
    masks = np.zeros((len(lines), words(rows * columns)), np.uint64)
    bits = uint64(1) << (squares % 64).astype(np.uint64)
    np.bitwise_or.at(masks, (np.arange(len(lines))[:, None], squares // 64), bits)
    return Geometry(squares, np.array(starts, np.uint16), runs, masks)


def words(squares: int) -> int:
    """Return the length of a bitboard."""
    return -(-squares // 64)


@primitive
def has(stones: Stones, index: int, side: int, square: int) -> int:
    """Return 1 if `side` has a stone on `square` in position `index`, else 0."""
    word = stones[index, side, uint64(square) >> uint64(6)]
    return np.int64((word >> (uint64(square) & uint64(63))) & uint64(1))


@primitive
def is_occupied(stones: Stones, index: int, square: int) -> bool:
    """Say whether either side has a stone on `square`."""
    return has(stones, index, MOVER, square) | has(stones, index, OPPONENT, square) != 0


@primitive
def holds_any(
    board: Geometry, start: int, stop: int, stones: Stones, index: int, side: int
) -> bool:
    """Say whether `side` owns every square of one of the lines from `start` to `stop`."""
    found = False
    for line in range(start, stop):
        missing = uint64(0)
        for word in range(stones.shape[2]):
            missing |= board.masks[line, word] & ~stones[index, side, word]
        found |= missing == 0
    return found


@primitive
def play(board: Geometry, stones: Stones, index: int, square: int) -> bool:
    """Take the mover's turn on `square`, and say whether it wins. An occupied square is a pass."""
    won = False
    if not is_occupied(stones, index, square):
        stones[index, MOVER, square >> 6] |= uint64(1) << uint64(square & 63)
        for direction in range(4):
            start, stop = board.runs[square, direction, 0], board.runs[square, direction, 1]
            won |= holds_any(board, start, stop, stones, index, MOVER)
    for word in range(stones.shape[2]):
        mover, opponent = stones[index, MOVER, word], stones[index, OPPONENT, word]
        stones[index, MOVER, word], stones[index, OPPONENT, word] = opponent, mover
    return won


@kernel
def play_all(board: Geometry, stones: Stones, squares: NDArray[np.int64]) -> int:
    """Play the turns `squares[i]` in position i, in place; return the first turn after a win.

    If no turn follows a win, the result is the number of turns, `squares.shape[1]`.
    """
    first_late = squares.shape[1]
    for index in range(len(stones)):
        for turn in range(squares.shape[1]):
            if play(board, stones, index, squares[index, turn]):
                first_late = min(first_late, turn + 1)
    return first_late


@kernel
def winning_plies(board: Geometry, moves: NDArray[np.int16]) -> NDArray[np.int64]:
    """Return the first ply that wins in each row of moves from the empty board, or -1 for none."""
    stones = np.zeros((len(moves), 2, board.masks.shape[1]), np.uint64)
    result = np.full(len(moves), -1)
    for index in range(len(moves)):
        for ply in range(moves.shape[1]):
            if moves[index, ply] < 0:
                break
            if play(board, stones, index, np.int64(moves[index, ply])):
                result[index] = ply
                break
    return result


@kernel
def winners(board: Geometry, stones: Stones) -> NDArray[np.int8]:
    """Return, for each position, -1 if the opponent has a line, else +1 if the mover has, or 0."""
    result = np.zeros(len(stones), np.int8)
    for index in range(len(stones)):
        if holds_any(board, 0, len(board.lines), stones, index, OPPONENT):
            result[index] = -1
        elif holds_any(board, 0, len(board.lines), stones, index, MOVER):
            result[index] = 1
    return result
