"""Counts distinct games in bounded memory, by keeping the least of their hashes."""

import numpy as np
from numpy.typing import NDArray

EXACT_UP_TO = 2**18
"""Beyond this many, the count is an estimate with a standard error of 0.2%."""


class Coverage:
    """The least distinct hashes so far. They do not depend on the order in which games come."""

    def __init__(self) -> None:
        self.ceiling = np.uint64(2**64 - 1)
        self._parts = [np.empty(0, np.uint64)]
        self._size = 0

    def add(self, hashes: NDArray[np.uint64]) -> None:
        """Take in hashes; those above the `ceiling` may be left out."""
        self._parts.append(hashes)
        self._size += len(hashes)
        if self._size > EXACT_UP_TO:
            self._merge()

    def count(self) -> int:
        """Return the number of distinct games."""
        kept = len(self._merge())
        return kept if kept <= EXACT_UP_TO else round(EXACT_UP_TO * 2**64 / int(self.ceiling))

    def _merge(self) -> NDArray[np.uint64]:
        merged = np.sort(np.concatenate(self._parts))
        is_new = np.ones(len(merged), bool)
        is_new[1:] = merged[1:] != merged[:-1]
        least = merged[is_new][: EXACT_UP_TO + 1]
        if len(least) > EXACT_UP_TO:
            self.ceiling = least[-1]
        self._parts = [least]
        self._size = 0
        return least
