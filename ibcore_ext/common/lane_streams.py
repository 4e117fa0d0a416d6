"""The streams of streams.pxi, for the vector kernels: Numba cannot inline a Cython function."""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ibcore_ext.common.jit import primitive

Streams = NDArray[np.uint64]


@primitive
def draw(stream: uint64, counter: int) -> uint64:
    """Return the 64 random bits at place `counter` of `stream`."""
    bits = stream + (uint64(counter) + uint64(1)) * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return bits ^ (bits >> uint64(31))


@primitive
def below(bits: uint64, bound: int) -> uint64:
    """Map the high 32 bits to range(bound); each value's chance is within 2**-32 of 1 / bound."""
    return ((bits >> uint64(32)) * uint64(bound)) >> uint64(32)
