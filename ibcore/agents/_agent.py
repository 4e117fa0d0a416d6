"""What every agent is, and the simplest one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore._core import seeds
from ibcore.agents import _loop
from ibcore.mnk import Game, PositionsLike, as_positions
from ibcore_ext.mnk import games


class Agent(ABC):
    """An immutable, picklable player."""

    kind: ClassVar[int]  # how the compiled loop chooses its moves
    game: Game | None  # the one game that it can play, or None for any

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A hash of everything that decides its moves."""

    def choose(
        self, positions: PositionsLike, streams: ArrayLike, *, device: str = "cpu"
    ) -> NDArray[np.int16]:
        """Return a square for each position. `streams` holds a seed, any integer, for each."""
        batch = as_positions(positions, self.game)
        streams = np.asarray(streams)
        if streams.shape != (len(batch),) or streams.dtype.kind not in "iu":
            raise ValueError(f"streams must be {len(batch)} integers, one for each position")
        seats = np.zeros((len(batch), 2), np.int32)
        records = _loop.play(batch, [self], seats, streams, turns=1, device=device)
        return records.moves[np.arange(len(batch)), batch.ply]


class ScoringAgent(Agent):
    """An agent that gives every square a score, and moves by the paper's near-greedy policy.

    With `illegal_moves="exclude"` it never chooses an occupied square. With "forfeit" those score
    -1, and choosing one loses the turn.
    """

    kind = games.SCORING
    illegal_moves: str = "exclude"

    @abstractmethod
    def scores(
        self, positions: PositionsLike, *, device: str = "cpu", threads: int | None = None
    ) -> NDArray[np.float32]:
        """Return (positions, rows, columns) scores, which depend on the stones alone."""


@dataclass(frozen=True)
class RandomAgent(Agent):
    """Chooses uniformly among the empty squares, in any game."""

    kind = games.RANDOM
    game = None

    @property
    def fingerprint(self) -> str:
        return seeds.digest("random")
