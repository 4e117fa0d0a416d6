"""Counter-based random numbers: SplitMix64 (Steele, Lea and Flood 2014).

A stream is one uint64. Its n-th number depends on nothing else, and serves as a child stream too.
"""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ibcore_ext.mnk.jit import kernel, primitive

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


@primitive
def uniform(bits: uint64) -> float:
    """Map 64 bits to a float strictly between 0 and 1."""
    return (np.int64(bits >> uint64(12)) + 0.5) * 2.0**-52


@primitive
def absorb(stream: uint64, stones: NDArray[np.uint64], index: int) -> uint64:
    """Return the child of `stream` named by the two bitboards `stones[index]`."""
    for side in range(2):
        for word in range(stones.shape[2]):
            stream = draw(draw(stream, 0), stones[index, side, word])
    return stream


@kernel
def split(streams: Streams, counters: NDArray[np.uint64]) -> Streams:
    """Return child number `counters[i]` of each `streams[i]`."""
    children = np.empty(len(streams), np.uint64)
    for index in range(len(streams)):
        children[index] = draw(streams[index], counters[index])
    return children


@kernel
def position_streams(root: uint64, stones: NDArray[np.uint64]) -> Streams:
    """Return a stream for each position, from its stones and how often it came before."""
    streams = np.empty(len(stones), np.uint64)
    slots = 2 * len(stones) + 1
    keys, repeats = np.empty(slots, np.uint64), np.zeros(slots, np.int32)
    for index in range(len(stones)):
        key = absorb(root, stones, index)
        slot = np.int64(below(key, slots))
        while repeats[slot] and keys[slot] != key:
            slot = (slot + 1) % slots
        streams[index] = draw(key, repeats[slot])
        keys[slot] = key
        repeats[slot] += 1
    return streams
