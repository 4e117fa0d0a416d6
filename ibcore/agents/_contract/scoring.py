"""Agents that score every square, and leave the drawing of a move to the game loop."""

from abc import abstractmethod
from collections.abc import Callable
from types import EllipsisType
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore.agents._contract.stock import StockAgent
from ibcore.mnk import ILLEGAL_MOVES, Game, Positions, PositionsLike, as_positions
from ibcore_ext.mnk.games import Kind

_PRIOR_TEMPERATURE = 0.15  # turns differences in win minus loss into a policy for search


class Evaluation(NamedTuple):
    """What a search asks of a network."""

    policy: NDArray[np.float32]
    """(positions, rows, columns): probabilities, which are 0 on illegal squares."""
    value: NDArray[np.float32]
    """(positions,): the mover's expected result, from -1 to 1."""

    @classmethod
    def of_outcomes(cls, scores: NDArray[np.float32], positions: Positions) -> Self:
        """Take a position's value to be that of its best move, given each one's win minus loss."""
        legal = positions.legal
        best = np.max(scores, axis=(1, 2), where=legal, initial=-1)
        return cls(softmax(scores / _PRIOR_TEMPERATURE, legal), best)


def softmax(logits: NDArray[np.float32], legal: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Return each board's probabilities over its legal squares."""
    logits = np.where(legal, logits, -np.inf)
    weights = np.exp(logits - logits.max(axis=(1, 2), keepdims=True))
    return weights / weights.sum(axis=(1, 2), keepdims=True)


class ScoringAgent(StockAgent):
    """An agent that gives every square a score, and draws its move from those.

    With `temperature=None` it follows the paper's near-greedy policy; with a number T it draws from
    softmax(score / T), and 0 is greedy. With `illegal_moves="exclude"` it never chooses an illegal
    square. With "forfeit" those score -1, and choosing one loses the turn.
    """

    game: Game
    has_value = False
    """Whether it has a value head or predicts outcomes, and so can guide a `SearchAgent`."""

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
        """Return (positions, rows, columns) scores, which depend on the position alone."""

    def evaluate(
        self, positions: PositionsLike, *, device: str = "cpu", threads: int | None = None
    ) -> Evaluation:
        """Return its policy and its value for unfinished positions, if it `has_value`."""
        if not self.has_value:
            raise TypeError(f"{self!r} gives neither a value nor outcomes: use scores()")
        batch = as_positions(positions, self.game)
        batch.require_unfinished()
        return Evaluation.of_outcomes(self.scores(batch, device=device, threads=threads), batch)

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

    def _begin_scores(self, positions: Positions, device: str) -> Callable[[], NDArray]:
        """Return what gives the scores. A card may work on them before that is called."""
        return lambda: self.scores(positions, device=device, threads=1)

    def _policy(self) -> tuple:
        """What every scoring agent's fingerprint includes."""
        return str(self.game), self.temperature, self.illegal_moves

    def __repr__(self) -> str:
        return f"<{type(self).__name__} for {self.game}>"
