"""The paper's agent: a CNN that predicts win, loss and draw for every square."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks, seeds
from ibcore.agents import _architecture
from ibcore.agents._agent import ScoringAgent
from ibcore.agents._compiled import CompiledNetwork
from ibcore.agents._prune import prune
from ibcore.mnk import ILLEGAL_MOVES, Game, Positions, PositionsLike, as_positions, require_game

Backend = Callable[[Positions, int | None], NDArray[np.float32]]


@dataclass(frozen=True, eq=False)
class NetworkAgent(ScoringAgent):
    """The paper's CNN with given `weights`, named as in its state dict; any widths will do."""

    game: Game
    weights: _architecture.Weights = field(repr=False)
    illegal_moves: str = field(default="exclude", kw_only=True)
    _backends: dict[str, Backend] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        checks.one_of("illegal_moves", self.illegal_moves, ILLEGAL_MOVES)
        if not isinstance(self.weights, Mapping):
            raise TypeError(f"weights must map names to arrays, not be {type(self.weights)}")
        weights = _architecture.checked(require_game(self.game), self.weights)
        object.__setattr__(self, "weights", MappingProxyType(weights))

    def __reduce__(self) -> tuple[Callable, tuple]:
        make = functools.partial(NetworkAgent, illegal_moves=self.illegal_moves)
        return make, (self.game, dict(self.weights))

    @functools.cached_property
    def fingerprint(self) -> str:
        return seeds.digest("network", str(self.game), self.illegal_moves, *self.weights.values())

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

    def _backend(self, device: str) -> Backend:
        if device not in self._backends:
            stack = prune(_architecture.layers(self.game, self.weights))
            if device == "cpu":
                self._backends[device] = CompiledNetwork(self.game, stack)
            else:
                from ibcore.agents._torch import TorchNetwork

                self._backends[device] = TorchNetwork(self.game, stack, device)
        return self._backends[device]


def untrained(
    game: Game,
    *,
    widths: Sequence[int] = _architecture.PAPER_WIDTHS,
    seed: int = 0,
    illegal_moves: str = "exclude",
) -> NetworkAgent:
    """Return the paper's CNN for any board, with random weights (He's initialisation)."""
    if len(widths) != len(_architecture.STRIDES):
        raise ValueError(f"widths must give the channels of the five convolutions, not {widths}")
    sizes = [checks.integer("widths", width, 1, 1024) for width in widths]
    generator, weights = seeds.generator(seed, "untrained"), {}
    for name, shape in _architecture.shapes(game, [*sizes, require_game(game).squares]).items():
        spread = math.sqrt(2 / math.prod(shape[1:])) if name.endswith("weight") else 0
        weights[name] = spread * generator.standard_normal(shape, np.float32)
    return NetworkAgent(game, weights, illegal_moves=illegal_moves)
