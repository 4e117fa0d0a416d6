"""Networks that ibcore runs by itself, with no need for torch on the CPU."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore._core import checks, seeds
from ibcore.agents._networks import architecture as architectures
from ibcore.agents._networks.prune import prune
from ibcore.agents._networks.weighted import WeightedAgent
from ibcore.mnk import Game, Positions, PositionsLike, as_positions, require_game

Backend = Callable[[Positions, int | None], NDArray[np.float32]]


class NetworkAgent(WeightedAgent):
    """The paper's CNN or our residual network, of any widths, by the names of its `weights`."""

    has_value = True

    def __init__(
        self,
        game: Game,
        weights: Mapping[str, ArrayLike],
        *,
        temperature: float | None = None,
        illegal_moves: str = "exclude",
    ) -> None:
        super().__init__(require_game(game), temperature, illegal_moves)
        if not isinstance(weights, Mapping):
            raise TypeError(f"weights must map names to arrays, not be {type(weights)}")
        self.architecture, self._weights = architectures.checked(game, weights)
        self._backends: dict[str, Backend] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_backends": {}}

    @property
    def weights(self) -> architectures.Weights:
        return MappingProxyType(
            {name: checks.frozen(array) for name, array in self._weights.items()}
        )

    @functools.cached_property
    def fingerprint(self) -> str:
        return seeds.digest(self.architecture, self._policy(), *self._weights.values())

    def outcomes(
        self, positions: PositionsLike, *, device: str = "cpu", threads: int | None = None
    ) -> NDArray[np.float32]:
        """Return (positions, 3, rows, columns): win, loss and draw for the player to move."""
        batch = as_positions(positions, self.game)
        result = self._backend(checks.device(device))(batch, threads)
        return result.reshape(len(batch), 3, self.game.rows, self.game.columns)

    def scores(
        self, positions: PositionsLike, *, device: str = "cpu", threads: int | None = None
    ) -> NDArray[np.float32]:
        """Return (positions, rows, columns): win minus loss, on occupied squares too."""
        outcomes = self.outcomes(positions, device=device, threads=threads)
        return outcomes[:, 0] - outcomes[:, 1]

    def _with_weights(self, changed: Mapping[str, NDArray]) -> Self:
        policy: dict = {"temperature": self.temperature, "illegal_moves": self.illegal_moves}
        return type(self)(self.game, {**self._weights, **changed}, **policy)

    def _stackable(self, device: str) -> Backend | None:
        is_ours = type(self) is NetworkAgent  # a subclass may score otherwise
        return self._backend(device) if is_ours and device != "cpu" else None

    def _backend(self, device: str) -> Backend:
        if device not in self._backends:
            stack = architectures.layers(self.architecture, self.game, self._weights)
            stack = prune(stack) if self.architecture == "paper" else stack
            if device == "cpu":
                self._backends[device] = architectures.compiled(self.architecture, self.game, stack)
            else:
                from ibcore.agents._networks.gpu import GpuNetwork

                self._backends[device] = GpuNetwork(self.architecture, self.game, stack, device)
        return self._backends[device]


def untrained(
    game: Game, *, architecture: str = "paper", widths: Sequence[int] | None = None, seed: int = 0
) -> NetworkAgent:
    """Return a network for any board with random weights, by He's initialisation.

    `widths` are the channels of the paper's five convolutions, or of eight residual layers.
    """
    usual = architectures.WIDTHS[checks.one_of("architecture", architecture, architectures.WIDTHS)]
    sizes = [
        checks.integer("widths", width, 1, 1024) for width in (usual if widths is None else widths)
    ]
    if len(sizes) != len(usual):
        raise ValueError(f"widths must be {len(usual)} numbers of channels, such as {usual}")
    sizes += [require_game(game).squares] * (architecture == "paper")  # for fc1
    generator, weights = seeds.generator(seed, "untrained"), {}
    for name, shape in architectures.shapes(architecture, game, sizes).items():
        spread = math.sqrt(2 / math.prod(shape[1:])) if name.endswith("weight") else 0
        weights[name] = spread * generator.standard_normal(shape, np.float32)
    return NetworkAgent(game, weights)
