"""What every agent is."""

from abc import ABC, abstractmethod
from types import EllipsisType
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
    _runs_user_code: bool = True  # which can read what no fingerprint shows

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
        """A hash of what it is: its weights or code, and its policy. It is the same on any CPU."""

    def _format_1_fingerprint(self) -> str:
        """What stores and studies of format version 1 know it by."""
        return self.fingerprint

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
        self.temperature = (
            self._default_temperature
            if temperature is None
            else checks.real("temperature", temperature)
        )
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
        self, *, temperature: float | EllipsisType | None = ..., illegal_moves: str | None = None
    ) -> Self:
        """Return the same agent with the parts of its policy that are given.

        `temperature=None` goes back to the default: the paper's policy, or greedy play for an agent
        with one score a square.
        """
        other = object.__new__(type(self))
        replaced = ("game", "temperature", "illegal_moves", "fingerprint")
        vars(other).update(
            {name: part for name, part in vars(self).items() if name not in replaced}
        )
        if temperature is ...:
            temperature = self.temperature
        ScoringAgent.__init__(other, self.game, temperature, illegal_moves or self.illegal_moves)
        return other

    @property
    def _default_temperature(self) -> float | None:
        return None

    def _stackable(self, device: str) -> Any:
        """Return its network, if on this device that can share a call with others."""
        return None

    def _policy(self) -> tuple[str, float | None, str]:
        """What every scoring agent's fingerprint includes."""
        return str(self.game), self.temperature, self.illegal_moves

    def __repr__(self) -> str:
        return f"<{type(self).__name__} for {self.game}>"
