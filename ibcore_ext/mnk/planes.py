"""What a network sees of a position."""

import numpy as np
from numpy.typing import NDArray

from ibcore_ext.mnk.jit import kernel
from ibcore_ext.mnk.rules import MOVER, OPPONENT, Geometry, Stones, has


@kernel
def planes(board: Geometry, stones: Stones, with_lines: bool) -> NDArray[np.float32]:
    """Return (positions, squares, channels): the mover's stones, then the opponent's.

    `with_lines` adds 2k channels. On an empty square, channel 2 + 2j + side counts the lines
    through it in which that side has j stones and the other none.
    """
    squares, k = len(board.runs), board.lines.shape[1]
    result = np.zeros((len(stones), squares, 2 + 2 * k * with_lines), np.float32)
    cells = np.empty(
        squares, np.int32
    )  # 1 for the mover and 32 for the opponent, so sums count both
    for index in range(len(stones)):
        for square in range(squares):
            mine, theirs = has(stones, index, MOVER, square), has(stones, index, OPPONENT, square)
            result[index, square, MOVER], result[index, square, OPPONENT] = mine, theirs
            cells[square] = mine + 32 * theirs
        for line in range(len(board.lines) * with_lines):
            total = 0
            for place in range(k):
                total += cells[board.lines[line, place]]
            for side, (own, other) in enumerate(
                ((total & 31, total >> 5), (total >> 5, total & 31))
            ):
                if other == 0 and own < k:
                    for place in range(k):
                        square = board.lines[line, place]
                        result[index, square, 2 + 2 * own + side] += cells[square] == 0
    return result
