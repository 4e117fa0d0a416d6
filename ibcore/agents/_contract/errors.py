"""What is raised when an agent fails in a game."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any


class AgentError(ValueError):
    """An agent raised an exception during a game, or gave NaN or the wrong shape.

    `play` and the tournaments raise it. The agent's own exception is its `__cause__`.

    Args:
        agent: The agent at fault, or its name.
        fault: What went wrong. It is kept as `fault`.
        place: The agent's index in the list of players. It is kept as `place`.

    Example:
        >>> from ibcore import agents, mnk
        >>> class Broken(agents.Agent):
        ...     fingerprint = "broken"
        ...
        ...     def choose(self, positions, streams, *, device="cpu"):
        ...         raise LookupError("not in my opening book")
        >>> players = [agents.RandomAgent(), Broken()]
        >>> try:
        ...     agents.play(mnk.Game(3, 3, 3).position(), players, seats=[[0, 1]], streams=[0])
        ... except agents.AgentError as error:
        ...     print(error.place, error.fault)
        1 LookupError: not in my opening book
    """

    result: Any = None
    """In a tournament, the `Result` of the games that were finished."""

    def __init__(self, agent: object, fault: str, place: int = 0) -> None:
        super().__init__(str(agent), fault, place)
        self.fault = fault
        self.place = place

    def __str__(self) -> str:
        return f"{self.args[0]} failed: {self.fault}"

    @classmethod
    @contextmanager
    def blaming(cls, agent: object, place: int = 0) -> Iterator[None]:
        """Turn whatever a `with` block raises into an `AgentError`.

        Args:
            agent: The agent to blame, or its name.
            place: Its index in the list of players.
        """
        try:
            yield
        except CancelledError:
            raise
        except AgentError as error:
            raise cls(agent, error.fault, place) from error.__cause__
        except Exception as error:
            raise cls(agent, f"{type(error).__name__}: {error}", place) from error
