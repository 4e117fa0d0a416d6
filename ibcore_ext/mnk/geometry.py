"""The lines of an m,n,k board, as the kernels take them.

`stones` is (positions, 2, words) uint64: the stones of the player to move, then the opponent's.
Square s = row * columns + column is bit s % 64 of word s // 64.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

Stones = NDArray[np.uint64]
MOVER, OPPONENT = 0, 1
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))


class Geometry(NamedTuple):
    """A board's winning lines, ordered so that those through a square are one run a direction."""

    lines: NDArray[np.uint16]  # (lines, k): their squares
    starts: NDArray[np.uint16]  # (5,): each direction's first line, then the number of lines
    runs: NDArray[np.uint16]  # (squares, 4, 2): start and stop of the lines through a square
    masks: NDArray[np.uint64]  # (lines, words): their bitboards
    columns: int
    gravity: bool


def geometry(columns: int, rows: int, k: int, gravity: bool) -> Geometry:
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
    return Geometry(squares, np.array(starts, np.uint16), runs, masks, columns, gravity)


def words(squares: int) -> int:
    """Return the length of a bitboard."""
    return -(-squares // 64)
