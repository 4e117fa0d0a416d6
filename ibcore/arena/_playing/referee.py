"""What the arena asks of a game: play these pairings from these streams, and return records."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ibcore._core import seeds
from ibcore.arena._playing.blocks import Blocks, Played
from ibcore.arena._playing.openings import Openings
from ibcore_ext.common.streams import split

FEWEST_TASKS = 8
"""Work that is worth sharing is cut into at least so many tasks."""

_OPENING_STREAM = 2**63  # beyond the number of any game


class Table(ABC):
    """Where one pool plays. It holds all that tasks share, and so travels to a worker once."""

    @abstractmethod
    def tasks(self, blocks: Blocks) -> Iterator[Blocks]:
        """Cut and gather blocks into tasks, keeping the order of each pairing's games."""

    @abstractmethod
    def __call__(self, blocks: Blocks) -> Played:
        """Play a task."""

    def note(self, played: Played) -> None:  # noqa: B027
        """Learn from a finished task how large the next should be."""


class Referee(ABC):
    """Runs one tournament's games. A pairing uses all of a book before any line repeats."""

    positions: NDArray[np.intp]
    """For each line of the book, a number that is equal where lines lead to one position."""
    are_openings_certain = True
    """False if the games may ignore their openings, and so repeat themselves."""

    def __init__(self, game: Any, openings: Openings, seed: int) -> None:
        self.game = game
        self.openings = openings
        self.seed = seed
        book = openings.book or ((),)
        self._book = [book[at] for at in seeds.generator(seed, "book").permutation(len(book))]

    @abstractmethod
    def table(self, pool: Mapping[str, Any], device: str, keeps_moves: bool) -> Table:
        """Return what plays the games of this pool."""

    @property
    def is_fixed(self) -> bool:
        """Whether every game starts from one position."""
        return not self.positions.any() if self.openings.book else not self.openings

    def lines(self, pairings: NDArray[np.uint64], couples: NDArray[np.uint64]) -> NDArray:
        """Return the line of the book that these couples of these pairings' streams play."""
        size = np.uint64(len(self._book))
        return (pairings % size + couples) % size


def opening_streams(
    pairings: NDArray[np.uint64], couples: NDArray[np.uint64]
) -> NDArray[np.uint64]:
    """Return the streams for the random openings of these couples of these pairings' streams."""
    return split(pairings, couples + np.uint64(_OPENING_STREAM))
