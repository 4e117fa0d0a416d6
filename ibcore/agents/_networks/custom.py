"""Agents from a user's own torch module or NumPy function."""

import copy
import functools
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Self

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks, seeds
from ibcore.agents._contract import rounding
from ibcore.agents._contract.scoring import ScoringAgent
from ibcore.agents._networks.weighted import WeightedAgent
from ibcore.mnk import Game, Positions, PositionsLike, as_positions, require_game

_PROBES = 256
_ASKED_TWICE = 32  # positions with stones on them


class _CustomAgent(ScoringAgent):
    """Takes planes (N, 2, rows, columns) to outcomes, or to one score a square."""

    def __init__(self, game: Game, temperature: float | None, illegal_moves: str) -> None:
        self._checked_batches: list[int] = []  # the sizes of those that were asked twice
        empty_boards = require_game(game).position()[[0, 0]]
        try:
            self.has_outcomes = self._results(empty_boards, "cpu", 1).shape[1] == 3
        except (RuntimeError, IndexError) as error:  # as torch and NumPy say that sizes differ
            raise ValueError(
                f"the agent fails on planes of the game {game} ({error}): "
                "if it plays another board, give that game"
            ) from error
        super().__init__(game, temperature, illegal_moves)

    @property
    def _runs_user_code(self) -> bool:
        return True

    @property
    def _default_temperature(self) -> float | None:
        """Scores of an unknown scale have only one policy that does not depend on it."""
        return None if self.has_outcomes else 0.0

    def _format_1_answers(self) -> NDArray[np.float32]:
        """Return its answers on the positions that were part of a fingerprint in that format."""
        game, generator = self.game, seeds.generator(0, "probes")
        if game.gravity:  # which that format did not have
            return np.empty(0, np.float32)
        times = generator.permuted(np.tile(np.arange(game.squares), (_PROBES, 1)), axis=1)
        plies = np.arange(_PROBES)[:, None] ** 2 * game.squares // _PROBES**2
        boards = np.where(times < plies, 1 - 2 * ((plies - times) % 2), 0)
        probes = game.positions(boards.reshape(-1, game.rows, game.columns))
        return self._results(probes[~probes.finished], "cpu", 1)

    def _require_repeatable(self, positions: Positions, device: str) -> None:
        """Ask twice about the first positions that it is shown. Caches and stores rely on this."""
        if sum(self._checked_batches) >= _ASKED_TWICE:
            return
        sample = positions[:_ASKED_TWICE]
        # Each is copied, since the user's code may return the same buffer twice.
        once = np.array(self._apply(sample, device, 1), np.float32)
        again = np.array(self._apply(sample, device, 1), np.float32)
        size = rounding.usual_size(once)
        if once.shape != again.shape or not rounding.are_close(once, again, size).all():
            raise ValueError(
                "the agent answers differently when asked twice about one position. Remove its "
                "randomness (F.dropout needs training=self.training), and use temperature= for "
                "varied play"
            )
        self._checked_batches.append(int(np.count_nonzero(sample.ply)))

    @abstractmethod
    def _apply(self, positions: Positions, device: str, threads: int | None) -> NDArray:
        """Return what the user's code does."""

    def _results(
        self, positions: Positions, device: str, threads: int | None
    ) -> NDArray[np.float32]:
        """Return (positions, 1 or 3, rows, columns)."""
        self._require_repeatable(positions, device)
        result = np.asarray(self._apply(positions, device, threads), np.float32)
        game = positions.game
        if game.gravity and result.shape[1:] in ((game.columns,), (3, game.columns)):
            result = result.reshape(len(result), -1, 1, game.columns).repeat(game.rows, axis=2)
        board, each = (game.rows, game.columns), result.shape[1:]
        channels = {
            shape: count
            for count in (1, 3)
            for shape in ((count, *board), (count, game.squares), (count * game.squares,))
        }
        count = 1 if each == board else channels.get(each)
        if count is None or len(result) != len(positions):
            raise ValueError(
                f"the agent gave the shape {result.shape} for {len(positions)} positions: "
                "it must give each "
                f"{board} scores or {(3, *board)} outcomes, or those with the squares in one row"
                + (f", or {game.columns} scores, one a column" if game.gravity else "")
            )
        if count == 3 and not ((result >= 0) & (result <= 1)).all():
            raise ValueError(
                "outcomes must be win, loss and draw from 0 to 1: end with a sigmoid or softmax"
            )
        # Minus infinity is the usual mask for occupied squares.
        return np.maximum(result, np.float32(-3e38)).reshape(len(positions), count, *board)

    def outcomes(
        self, positions: PositionsLike, *, device: str = "cpu", threads: int | None = None
    ) -> NDArray[np.float32]:
        """Return (positions, 3, rows, columns): win, loss and draw for the player to move."""
        if not self.has_outcomes:
            raise TypeError("this agent gives one score a square, not outcomes: use scores()")
        return self._results(as_positions(positions, self.game), checks.device(device), threads)

    def scores(
        self, positions: PositionsLike, *, device: str = "cpu", threads: int | None = None
    ) -> NDArray[np.float32]:
        """Return (positions, rows, columns): its scores, or win minus loss."""
        results = self._results(as_positions(positions, self.game), checks.device(device), threads)
        return results[:, 0] - results[:, 1] if self.has_outcomes else results[:, 0]


class FunctionAgent(_CustomAgent):
    """A batched NumPy function as an agent, like `ModuleAgent`. Threads may call it at once."""

    def __init__(
        self,
        function: Callable[[NDArray[np.float32]], Any],
        game: Game,
        *,
        temperature: float | None = None,
        illegal_moves: str = "exclude",
    ) -> None:
        if not callable(function):
            raise TypeError(f"function must be a function of a batch of planes, not {function!r}")
        self._function = function
        super().__init__(game, temperature, illegal_moves)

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

    def _apply(self, positions: Positions, device: str, threads: int | None) -> NDArray:
        return self._function(positions.planes.astype(np.float32))


class ModuleAgent(_CustomAgent, WeightedAgent):
    """A copy of a `torch.nn.Module`, in float32 and evaluation mode, as an agent.

    It is given (N, 2, rows, columns) of 0 and 1: the mover's stones, then the opponent's. It
    returns (N, 3, rows, columns) chances of win, loss and draw, and then follows the paper's policy
    by default; or (N, rows, columns) scores, and is then greedy. The squares may also be in one
    row. Under gravity it may give (N, columns), or (N, 3, columns).
    """

    architecture = "module"

    def __init__(
        self,
        module: Any,
        game: Game,
        *,
        temperature: float | None = None,
        illegal_moves: str = "exclude",
    ) -> None:
        if not isinstance(module, checks.extra("torch", "A ModuleAgent").nn.Module):
            raise TypeError(f"module must be a torch.nn.Module, not {module!r}")
        self._module = copy.deepcopy(module).cpu().float().eval().requires_grad_(False)
        self._runners: dict[str, Any] = {}
        for name, weight in self._module.named_parameters():
            checks.numbers(name, weight)
        super().__init__(game, temperature, illegal_moves)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_runners": {}}

    @property
    def module(self) -> Any:
        """A copy of the module."""
        return copy.deepcopy(self._module)

    @property
    def weights(self) -> Mapping[str, NDArray]:
        return {
            name: checks.frozen(value.numpy()) for name, value in self._module.state_dict().items()
        }

    @functools.cached_property
    def fingerprint(self) -> str:
        kinds = [type(part) for part in self._module.modules()]
        layers = [kind.__name__ for kind in kinds if kind.__module__.startswith("torch.nn")]
        return seeds.digest("module", self._policy(), layers, *self.weights.values())

    def _format_1_fingerprint(self) -> str:
        answers = self._format_1_answers()
        return seeds.digest("module", self._policy(), answers, *self.weights.values())

    def _with_weights(self, changed: Mapping[str, NDArray]) -> Self:
        module = with_state(self._module, {**self.weights, **changed})
        return type(self)(
            module, self.game, temperature=self.temperature, illegal_moves=self.illegal_moves
        )

    def _apply(self, positions: Positions, device: str, threads: int | None) -> NDArray:
        from ibcore.agents._networks.in_torch import ModuleRunner

        if device not in self._runners:
            module = self._module if device == "cpu" else self.module.to(device)
            self._runners[device] = ModuleRunner(module, positions.game, device)
        return self._runners[device](positions, threads)


def _code_of(function: Callable) -> object:
    """Return a function's instructions and constants, or else its class's name, but no data."""
    while isinstance(function, functools.partial):
        function = function.func
    if (code := getattr(function, "__code__", None)) is None:
        return type(function).__qualname__
    constants = [constant for constant in code.co_consts if isinstance(constant, int | float)]
    return code.co_code, code.co_names, constants


def with_state(module: Any, state: Mapping[str, Any]) -> Any:
    """Return a copy of a torch module with these arrays as its state."""
    import torch

    other = copy.deepcopy(module)
    try:
        other.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
    except RuntimeError as error:
        raise ValueError(
            f"the weights do not fit the module: {' '.join(str(error).split())}"
        ) from None
    return other
