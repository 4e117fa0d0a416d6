"""The pass over the rows of one large soft iteration, spread over threads."""

import numpy as np
from numpy.typing import NDArray

from ibcore._core.runner import Runner, checkpoint
from ibcore_ext.ib import tuning
from ibcore_ext.ib.pulse import Pulse
from ibcore_ext.ib.rows import Rows
from ibcore_ext.ib.step import Step


def spread_pass(
    rows: Rows, runner: Runner, bias: NDArray, weights: NDArray, beta: float, alpha: float
) -> tuple[NDArray[np.float64], float]:
    """Pass over chunks of rows on the runner's threads. Return the image and H(T|X)."""
    # Each chunk returns a whole table, so it must hold many times the entries of one row of that.
    most = min(rows.entries * len(bias) // tuning.CHUNK_WORK, rows.entries // (64 * rows.width))
    most = max(min(most, tuning.MOST_CHUNKS), 1)
    chunks = 2 ** (most.bit_length() - 1)  # rounded down to a power of two
    edges = [rows.count * chunk // chunks for chunk in range(chunks + 1)]

    def absorb(chunk: int) -> tuple[NDArray[np.float64], float]:
        step = Step(rows, Pulse(checkpoint))
        return step.absorb(bias, weights, beta, alpha, edges[chunk], edges[chunk + 1])

    parts = runner.map(absorb, range(chunks))
    image, conditional_entropy = next(parts)
    for other_image, other_entropy in parts:
        image += other_image
        conditional_entropy += other_entropy
    checkpoint()
    return image, conditional_entropy
