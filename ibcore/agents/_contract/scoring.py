"""Agents that score every square, and leave the drawing of a move to the game loop."""

from abc import abstractmethod
from types import EllipsisType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore.agents._contract.stock import StockAgent
from ibcore.mnk import ILLEGAL_MOVES, Game, PositionsLike
from ibcore_ext.mnk.games import Kind


class ScoringAgent(StockAgent):
    """An agent that gives every square a score, and draws its move from those.

    With `temperature=None` it follows the paper's near-greedy policy; with a number T it draws from
    softmax(score / T), and 0 is greedy. With `illegal_moves="exclude"` it never chooses an illegal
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
    def _kind(self) -> int:
        return Kind.PAPER if self.temperature is None else Kind.SOFTMAX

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
