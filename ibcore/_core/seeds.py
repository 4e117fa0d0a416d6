"""Random streams derived from a seed and stable content, never from a place in a list."""

import hashlib

import numpy as np

from ibcore._core import checks


def digest(*parts: object) -> str:
    """Return a hash of arrays (by shape and content) and plain values (by `repr`)."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(repr((part.dtype.str, part.shape)).encode())
            hasher.update(np.ascontiguousarray(part).data)
        else:
            hasher.update(repr(part).encode() + b"\0")
    return hasher.hexdigest()[:32]


def stream(seed: int, *content: object) -> np.uint64:
    """Return the 64-bit key of a SplitMix64 stream, for kernels."""
    return np.uint64(int(digest(checks.integer("seed", seed), *content)[:16], 16))


def generator(seed: int, *content: object) -> np.random.Generator:
    """Return a NumPy generator (Philox) for the stream of this seed and content."""
    return np.random.Generator(np.random.Philox(key=int(stream(seed, *content))))
