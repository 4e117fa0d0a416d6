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
    """A policy and a value, which is what a search asks of a network.

    `ScoringAgent.evaluate` returns it.

    Example:
        >>> from ibcore import agents, mnk
        >>> game = mnk.Game(9, 4, 4)
        >>> policy, value = agents.pretrained(game).evaluate(game.position("A1 A4 B1 B4 C1 I4"))
        >>> game.square_name(policy.argmax()), bool(value[0] > 0.5)
        ('D1', True)
    """

    policy: NDArray[np.float32]
    """(positions, rows, columns): probabilities, which are 0 on illegal squares."""
    value: NDArray[np.float32]
    """(positions,): the mover's expected result, from -1 to 1."""

    @classmethod
    def of_outcomes(cls, scores: NDArray[np.float32], positions: Positions) -> Self:
        """Make an evaluation in which a position is worth as much as its best move.

        Args:
            scores: Each move's chance to win minus that to lose, as (positions, rows, columns).
            positions: The positions that were scored.
        """
        legal = positions.legal
        best = np.max(scores, axis=(1, 2), where=legal, initial=-1)
        return cls(softmax(scores / _PRIOR_TEMPERATURE, legal), best)


def softmax(logits: NDArray[np.float32], legal: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Return each board's probabilities over its legal squares."""
    logits = np.where(legal, logits, -np.inf)
    weights = np.exp(logits - logits.max(axis=(1, 2), keepdims=True))
    return weights / weights.sum(axis=(1, 2), keepdims=True)


class ScoringAgent(StockAgent):
    """The base of agents that give every square a score, and draw their move from those.

    `NetworkAgent`, `ModuleAgent` and `FunctionAgent` are of this kind. A subclass of your own needs
    `scores` and `fingerprint`.

    Args:
        game: The game that it plays.
        temperature: With None it follows the near-greedy policy of Dodge et al. (2022). With a
            number T it draws from softmax(score / T), and 0 is greedy.
        illegal_moves: With "exclude" it never chooses an illegal square. With "forfeit" those score
            -1, and choosing one loses the turn.

    Example:
        >>> from ibcore import agents, mnk
        >>> game = mnk.Game(9, 4, 4)
        >>> greedy = agents.pretrained(game).with_policy(temperature=0)
        >>> position = game.position("A1 A4 B1 B4 C1 I4")
        >>> greedy.scores(position).shape
        (1, 4, 9)
        >>> game.square_name(greedy.choose(position, streams=[0])[0])
        'D1'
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
        """Return (positions, rows, columns) scores, which depend on the position alone.

        Args:
            positions: A batch, a list of positions, or an array of boards.
            device: Where a network runs: "cpu", "cuda", "cuda:N" or "auto".
            threads: By default one for each core. The result does not depend on it.
        """

    def evaluate(
        self, positions: PositionsLike, *, device: str = "cpu", threads: int | None = None
    ) -> Evaluation:
        """Return its policy and its value. Only an agent that `has_value` can.

        Args:
            positions: Unfinished positions, or an array of boards.
            device: Where a network runs: "cpu", "cuda", "cuda:N" or "auto".
            threads: By default one for each core. The result does not depend on it.
        """
        if not self.has_value:
            raise TypeError(f"{self!r} gives neither a value nor outcomes: use scores()")
        batch = as_positions(positions, self.game)
        batch.require_unfinished()
        return Evaluation.of_outcomes(self.scores(batch, device=device, threads=threads), batch)

    def with_policy(
        self, *, temperature: float | EllipsisType | None = ..., illegal_moves: str | None = None
    ) -> Self:
        """Return a copy that chooses differently among the same scores. What is not given stays.

        Args:
            temperature: A new temperature. None goes back to the default: the policy of Dodge et
                al., or greedy play for an agent with one score a square.
            illegal_moves: "exclude" or "forfeit".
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
