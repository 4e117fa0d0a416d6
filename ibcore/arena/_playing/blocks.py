"""Blocks of games, before and after they are played.

Game g of a pairing has a stream made from the seed, the two names and g. The agent whose name sorts
first has seat 0 if g is even. So a game is the same in any pool, schedule or cut.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core import seeds
from ibcore.agents import AgentError
from ibcore.arena._statistics.evidence import Integers
from ibcore_ext.common.streams import split

MAX_GAMES = 10**9
"""Of one pairing."""


class Blocks(NamedTuple):
    """Block i is games `start[i]` to `stop[i]` of pairing number `pair[i]`."""

    pair: Integers
    start: Integers
    stop: Integers
    agents: Integers  # (blocks, 2): places in the pool, that of the name which sorts first first
    stream: NDArray[np.uint64]

    def take(self, index: slice | NDArray) -> "Blocks":
        """Return some of the blocks."""
        return Blocks(*(column[index] for column in self))  # type: ignore[arg-type]

    def between(self, low: int, high: int) -> "Blocks":
        """Return games `low` to `high` of the blocks, laid end to end."""
        ends = (self.stop - self.start).cumsum()
        start = np.maximum(self.start, self.stop - (ends - low))
        stop = np.minimum(self.stop, self.stop - (ends - high))
        return self._replace(start=start, stop=stop).take(start < stop)

    def games(self) -> tuple[Integers, NDArray[np.uint64]]:
        """Return each game's block, and its number in its pairing."""
        block, within = runs(self.stop - self.start)
        return block, (self.start[block] + within).astype(np.uint64)


def pairing_streams(names: Sequence[str], agents: Integers, seed: int) -> NDArray[np.uint64]:
    """Return the stream of each row of `agents`: two places among `names`, in the names' order."""
    keys = np.array([seeds.stream(seed, "agent", name) for name in names], np.uint64)
    return split(keys[agents[:, 0]], keys[agents[:, 1]])


class Played(NamedTuple):
    """The games of some blocks, end to end. Their moves are there only if they are to be stored."""

    blocks: Blocks
    winners: NDArray[np.int8]
    keys: NDArray[np.uint64]  # equal for the games of a pairing that have the same moves
    evaluations: int = 0
    lengths: NDArray | None = None
    moves: NDArray | None = None
    seconds: float = 0  # how long they took, where that sizes the next task
    fault: AgentError | None = None  # what ended the task early


def runs(counts: Integers) -> tuple[Integers, Integers]:
    """For runs of these lengths end to end, return each item's run and its place in that."""
    run = np.arange(len(counts)).repeat(counts)
    return run, np.arange(len(run)) - (counts.cumsum() - counts)[run]
