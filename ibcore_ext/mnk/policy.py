"""The one sampler that turns scores into moves.

The paper's policy takes a Gumbel-softmax of 100 x score at temperature 0.1, then draws from that.
This is the argmax of 100 score + G + 0.1 G', for independent Gumbel noise G and G'. Integrating G
out leaves a draw with weights softmax(100 score) * E**-0.1, for independent exponentials E.

So we propose a square from the softmax and accept it with chance (min E / E)**0.1. The least of n
exponentials is an exponential over n, on a uniform square, and the others exceed it by fresh
exponentials. That is the same distribution, for about three logarithms a move, not four a square.
"""

import numpy as np
from numpy import float32, uint64
from numpy.typing import NDArray

from ibcore_ext.mnk.jit import kernel, primitive
from ibcore_ext.mnk.rules import Stones, is_occupied
from ibcore_ext.mnk.streams import below, draw, uniform

Floats = NDArray[np.float32]
PAPER_TEMPERATURE = 0.01  # of the softmax that proposes


@kernel
def tabulate(
    scores: Floats,
    rules: NDArray[np.float64],
    players: NDArray[np.int32],
    stones: Stones,
    rows: NDArray[np.int64],
    table: Floats,
) -> None:
    """Set `table[rows[i]]` to the running sum of softmax weights for position `stones[rows[i]]`.

    `rules[players[row]]` is a temperature, and the score of an occupied square. At temperature 0
    the best squares share the weight.
    """
    for index, row in enumerate(rows):
        sharpness, occupied_score = 1 / max(rules[players[row], 0], 1e-200), rules[players[row], 1]
        best = float32(-np.inf)
        for square in range(table.shape[1]):
            taken = is_occupied(stones, row, square)
            table[row, square] = float32(occupied_score) if taken else scores[index, square]
            best = max(best, table[row, square])
        total = 0.0
        for square in range(table.shape[1]):
            exponent = sharpness * (np.float64(table[row, square]) - best)
            if exponent > -25:  # anything less is lost in float32
                total += np.exp(float32(exponent))
            table[row, square] = total


@primitive
def sample_softmax(table: Floats, row: int, bits: uint64) -> int:
    """Draw a square from a row that `tabulate` has filled."""
    point, square = uniform(bits) * table[row, table.shape[1] - 1], 0
    for other in range(table.shape[1] - 1):
        square += table[row, other] < point
    return square


@primitive
def sample_paper(table: Floats, row: int, stream: uint64) -> int:
    """Draw a square by the paper's policy from a row at PAPER_TEMPERATURE."""
    squares = table.shape[1]
    least = -np.log(uniform(draw(stream, 0))) / squares
    least_square = np.int64(below(draw(stream, 1), squares))
    counter = 2 + squares
    while True:
        square = sample_softmax(table, row, draw(stream, counter))
        if square == least_square:
            return square
        noise = least - np.log(uniform(draw(stream, 2 + square)))
        if uniform(draw(stream, counter + 1)) ** 10 * noise < least:
            return square
        counter += 2


@primitive
def sample_empty(stones: Stones, index: int, squares: int, stream: uint64) -> int:
    """Draw an empty square uniformly. There must be one."""
    counter = 0
    while True:
        square = np.int64(below(draw(stream, counter), squares))
        if not is_occupied(stones, index, square):
            return square
        counter += 1
