"""An agent from a user's own torch module."""

import functools
import pickle
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks, seeds
from ibcore.agents._networks.custom import Answer, CustomAgent, probes_of
from ibcore.agents._networks.heads import on_the_board
from ibcore.agents._networks.planes import USUAL
from ibcore.agents._networks.weighted import WeightedAgent
from ibcore.mnk import Game, Positions


class ModuleAgent(CustomAgent, WeightedAgent):
    """A copy of a `torch.nn.Module`, in float32 and evaluation mode, as an agent.

    On the CPU it is compiled, if ibcore knows all of its operations; see `why_not_compiled`.

    Args:
        module: Takes (N, planes, rows, columns). It returns (N, 3, rows, columns) chances of win,
            loss and draw, or (N, rows, columns) scores such as a policy's logits. The squares may
            be in one row, with one more output for a pass, and under gravity there may be one
            score a column. In a tuple or a dict it may also return a value for the mover, from -1
            to 1, which `SearchAgent` uses.
        game: The game that it plays.
        planes: The names of its input planes, in order: "mover", "opponent", "empty", "signed"
            (+1 and -1), "first_player", "second_player", "legal", "last_move", "mover_began",
            "mover_second", "ones" or "zeros".
        temperature: See `ScoringAgent`. By default outcomes follow the policy of Dodge et al.,
            and scores are played greedily.
        illegal_moves: With "exclude" it never chooses an illegal square. With "forfeit" it may,
            and then loses the turn.

    Example:
        >>> import torch
        >>> from ibcore import agents, mnk
        >>> module = torch.nn.Conv2d(3, 1, kernel_size=1)
        >>> agents.ModuleAgent(module, mnk.Game(3, 3, 3), planes=("mover", "opponent", "empty"))
        <ModuleAgent for 3,3,3, compiled>
    """

    architecture = "module"

    def __init__(
        self,
        module: Any,
        game: Game,
        *,
        planes: Sequence[str] = USUAL,
        temperature: float | None = None,
        illegal_moves: str = "exclude",
    ) -> None:
        if not isinstance(module, checks.extra("torch", "A ModuleAgent").nn.Module):
            raise TypeError(f"module must be a torch.nn.Module, not {module!r}")
        from ibcore.agents._networks.modules import copied

        self._module = copied(module, "cpu")
        self._backends: dict[str, Any] = {}  # shared with its copies under other policies
        for name, weight in self._module.named_parameters():
            checks.numbers(name, weight)
        super().__init__(game, planes, temperature, illegal_moves)

    def __getstate__(self) -> bytes:
        from ibcore.agents._networks.modules import pickled

        return pickled(vars(self) | {"_backends": {}})

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

    def __repr__(self) -> str:
        fault = self.why_not_compiled
        way = "compiled" if fault is None else f"run by torch because of {fault}"
        return f"<{type(self).__name__} for {self.game}, {way}>"

    @property
    def why_not_compiled(self) -> str | None:
        """The operation that makes it run in torch, more slowly, or None if it is compiled."""
        return self._compiled if isinstance(self._compiled, str) else None

    @property
    def module(self) -> Any:
        """A copy of the module."""
        from ibcore.agents._networks.modules import copied

        return copied(self._module)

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
        from ibcore.agents._networks.modules import with_state

        return type(self)(
            with_state(self._module, {**self.weights, **changed}),
            self.game,
            planes=self.planes,
            temperature=self.temperature,
            illegal_moves=self.illegal_moves,
        )

    def _header(self) -> dict[str, Any]:
        return super()._header() | {"planes": self.planes}

    def _call(self, planes: NDArray[np.float32]) -> Any:
        from ibcore.agents._networks.module_runner import call

        return call(self._module, planes)

    def _apply(self, positions: Positions, device: str, threads: int | None) -> Answer:
        return self._runner(device).launch(positions, threads)()

    def _answer(self, positions: Positions, device: str, threads: int | None) -> Answer:
        if device == "cpu" and not isinstance(self._compiled, str):
            return self._compiled(positions, threads)
        return super()._answer(positions, device, threads)

    def _begin_scores(self, positions: Positions, device: str) -> Callable[[], NDArray]:
        if device == "cpu" or type(self).scores is not ModuleAgent.scores:
            return super()._begin_scores(positions, device)
        self._require_repeatable(positions, device)
        answer = self._runner(device).launch(positions, 1)
        return lambda: self._as_scores(on_the_board(answer()[0], self.game, len(positions)))

    def _runner(self, device: str) -> Any:
        from ibcore.agents._networks.module_runner import ModuleRunner

        if device not in self._backends:
            runner = ModuleRunner(self._module, self.game, self.planes, self._heads, device)
            self._backends[device] = runner
        return self._backends[device]

    @property
    def _compiled(self) -> Callable[[Positions, int | None], Answer] | str:
        from ibcore.agents._networks.compiled_module import compile_module

        if "compiled" not in self._backends:
            probes = probes_of(self.game)
            expected = self._apply(probes, "cpu", 1)
            self._backends["compiled"] = compile_module(
                self._module, self.planes, self._heads, probes, expected
            )
        return self._backends["compiled"]
