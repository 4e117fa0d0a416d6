"""What every agent is."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore._core import checks
from ibcore.agents import _loop
from ibcore.mnk import ILLEGAL_MOVES, Game, PositionsLike, as_positions
from ibcore_ext.mnk import games


class Agent(ABC):
    """An immutable, picklable player."""

    game: Game | None = None
    """The one game that it can play, or None for any."""
    playouts: int = 0
    """Its budget for a move, if it searches."""

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self):
            raise AttributeError(f"an agent's {name} cannot be changed: make another agent")
        super().__setattr__(name, value)

    @property
    @abstractmethod
    def kind(self) -> int:
        """How the compiled loop chooses its moves."""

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
    """An agent that gives every square a score, and draws its move from those.

    With `temperature=None` it follows the paper's near-greedy policy; with a number T it draws from
    softmax(score / T), and 0 is greedy. With `illegal_moves="exclude"` it never chooses an occupied
    square. With "forfeit" those score -1, and choosing one loses the turn.
    """

    game: Game

    def __init__(self, game: Game, temperature: float | None, illegal_moves: str) -> None:
        self.game = game
        self.temperature = None if temperature is None else checks.real("temperature", temperature)
        self.illegal_moves = checks.one_of("illegal_moves", illegal_moves, ILLEGAL_MOVES)

    @property
    def kind(self) -> int:
        return games.PAPER if self.temperature is None else games.SOFTMAX

    @abstractmethod
    def scores(
        self, positions: PositionsLike, *, device: str = "cpu", threads: int | None = None
    ) -> NDArray[np.float32]:
        """Return (positions, rows, columns) scores, which depend on the stones alone."""

    def with_policy(
        self, *, temperature: float | None = None, illegal_moves: str | None = None
    ) -> Self:
        """Return the same agent with the parts of its policy that are given."""
        other = object.__new__(type(self))
        replaced = ("game", "temperature", "illegal_moves", "fingerprint")
        vars(other).update(
            {name: part for name, part in vars(self).items() if name not in replaced}
        )
        temperature = self.temperature if temperature is None else temperature
        ScoringAgent.__init__(other, self.game, temperature, illegal_moves or self.illegal_moves)
        return other

    def _stackable(self, device: str) -> Any:
        """Return its network, if on this device that can share a call with others."""
        return None

    def _policy(self) -> tuple[str, float | None, str]:
        """What every scoring agent's fingerprint includes."""
        return str(self.game), self.temperature, self.illegal_moves

    def __repr__(self) -> str:
        return f"<{type(self).__name__} for {self.game}>"
