"""What every agent is."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ibcore.mnk import Game, Positions


class Agent(ABC):
    """A player. To write your own, subclass this with `choose` and `fingerprint`.

    A choice must depend only on its position and its stream, not on the rest of the batch or on
    earlier calls. Several threads may call it at once, and an executor needs to pickle it.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> class FirstFree(agents.Agent):
        ...     fingerprint = "the first legal square, version 1"
        ...
        ...     def choose(self, positions, streams, *, device="cpu"):
        ...         return positions.legal.reshape(len(positions), -1).argmax(axis=1)
        >>> pool = {"mine": FirstFree(), "solver": agents.SolverAgent()}
        >>> result = arena.round_robin(mnk.Game(3, 3, 3), pool, games=2, openings=None)
        >>> result.wins.tolist()
        [[0, 0], [2, 0]]
    """

    game: Game | None = None
    """The one game that it can play, or None for any."""
    illegal_moves: str = "exclude"
    """With "forfeit", an illegal choice loses the turn. Otherwise it is an `AgentError`."""
    playouts: int = 0
    """Its budget for a move, if it searches. It only guides how games are shared among workers."""
    _sees_history = False
    """Whether its scores depend on the last move or on who began, besides the stones."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A text that says what it is, such as a hash of its weights, code and settings.

        A store reuses an agent's games only while this stays the same.
        """

    @abstractmethod
    def choose(self, positions: Positions, streams: Any, *, device: str = "cpu") -> ArrayLike:
        """Return a square's number for each position.

        Args:
            positions: A batch of unfinished positions; see their `legal` and `boards`.
            streams: An array with a seed for each. A game gives a fresh one for every move.
            device: Where any network should run.
        """

    @property
    def _runs_user_code(self) -> bool:
        """Whether it can read what no fingerprint shows."""
        return not type(self).__module__.startswith("ibcore.")

    def _format_1_fingerprint(self) -> str:
        """What stores and studies of format version 1 know it by."""
        return self.fingerprint

    def _compiled_kind(self) -> int | None:
        """Return how the game loop can choose for it without a call, if it can."""
        return None

    def _squares(self, positions: Positions, streams: np.ndarray, device: str) -> ArrayLike:
        """Answer the game loop, which has a stream for each move."""
        return self.choose(positions, streams, device=device)
