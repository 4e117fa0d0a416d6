"""An agent from a user's own NumPy function."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from ibcore._core import seeds
from ibcore.agents._networks.custom import Answer, CustomAgent
from ibcore.agents._networks.planes import USUAL, planes_of
from ibcore.mnk import Game, Positions


class FunctionAgent(CustomAgent):
    """Your own NumPy function as an agent. Several threads may call it at once.

    Args:
        function: Takes a float32 array of (N, planes, rows, columns). It returns (N, rows, columns)
            scores, or anything else that the module of a `ModuleAgent` may return.
        game: The game that it plays.
        planes: The names of its input planes, in order. `ModuleAgent` lists them.
        temperature: See `ScoringAgent`. By default outcomes follow the policy of Dodge et al.,
            and scores are played greedily.
        illegal_moves: With "exclude" it never chooses an illegal square. With "forfeit" it may,
            and then loses the turn.

    Example:
        >>> import numpy as np
        >>> from ibcore import agents, mnk
        >>> def right_of_my_stones(planes):
        ...     return np.roll(planes[:, 0], 1, axis=2)
        >>> game = mnk.Game(3, 3, 3)
        >>> agent = agents.FunctionAgent(right_of_my_stones, game)
        >>> game.square_name(agent.choose(game.position("A3 C1"), streams=[0])[0])
        'B3'
    """

    def __init__(
        self,
        function: Callable[[NDArray[np.float32]], Any],
        game: Game,
        *,
        planes: Sequence[str] = USUAL,
        temperature: float | None = None,
        illegal_moves: str = "exclude",
    ) -> None:
        if not callable(function):
            raise TypeError(f"function must be a function of a batch of planes, not {function!r}")
        self._function = function
        super().__init__(game, planes, temperature, illegal_moves)

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps(vars(self))  # plain pickle cannot carry lambdas

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    @property
    def fingerprint(self) -> str:
        return seeds.digest("function", self._policy(), _code_of(self._function))

    def _format_1_fingerprint(self) -> str:
        code = getattr(self._function, "__code__", None)
        constants = [c for c in code.co_consts if isinstance(c, int | float)] if code else None
        text = code and (code.co_code, code.co_names, constants)
        return seeds.digest("function", self._policy(), text, self._format_1_answers())

    def _call(self, planes: NDArray[np.float32]) -> Any:
        return self._function(planes)

    def _apply(self, positions: Positions, device: str, threads: int | None) -> Answer:
        result = self._function(planes_of(self.planes, positions))
        return [np.asarray(head, np.float32) for head in self._heads.pick(result)]


def _code_of(function: Callable) -> object:
    """Return a function's instructions and constants, or else its class's name, but no data."""
    while isinstance(function, functools.partial):
        function = function.func
    if (code := getattr(function, "__code__", None)) is None:
        return type(function).__qualname__
    constants = [constant for constant in code.co_consts if isinstance(constant, int | float)]
    return code.co_code, code.co_names, constants
