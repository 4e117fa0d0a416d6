"""What is raised when an agent fails in a game."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any


class AgentError(ValueError):
    """An agent raised, or gave NaN or the wrong shape. Its own exception is the `__cause__`."""

    result: Any = None
    """In a tournament, the `Result` of the games that were finished."""

    def __init__(self, agent: object, fault: str, place: int = 0) -> None:
        super().__init__(str(agent), fault, place)
        self.fault, self.place = fault, place

    def __str__(self) -> str:
        return f"{self.args[0]} failed: {self.fault}"

    @classmethod
    @contextmanager
    def blaming(cls, agent: object, place: int = 0) -> Iterator[None]:
        """Blame an agent, at this place in a list, for what the block raises."""
        try:
            yield
        except CancelledError:
            raise
        except AgentError as error:
            raise cls(agent, error.fault, place) from error.__cause__
        except Exception as error:
            raise cls(agent, f"{type(error).__name__}: {error}", place) from error
