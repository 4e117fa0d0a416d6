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
    """A network that ibcore runs by itself: the CNN of Dodge et al. (2022), or a residual one.

    `train`, `untrained`, `pretrained` and `load` return one. On the CPU it does not need torch.

    Args:
        game: The game that it plays.
        weights: Arrays by name, as in a torch state dict. Their names tell which architecture it
            is, and their shapes give its widths.
        temperature: With None it follows the near-greedy policy of Dodge et al. With a number T it
            draws from softmax(score / T), and 0 is greedy.
        illegal_moves: With "exclude" it never chooses an illegal square. With "forfeit" it may,
            and then loses the turn.

    Example:
        >>> from ibcore import agents, mnk
        >>> game = mnk.Game(9, 4, 4)
        >>> agent = agents.NetworkAgent(game, agents.pretrained(game).weights, temperature=0)
        >>> wins, losses, draws = agent.outcomes(game.position("A1 A4 B1 B4 C1 I4"))[0]
        >>> game.square_name(wins.argmax())
        'D1'
    """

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
        """Return the mover's chances to win, lose and draw, as (positions, 3, rows, columns).

        Args:
            positions: A batch, a list of positions, or an array of boards.
            device: Where a network runs: "cpu", "cuda", "cuda:N" or "auto".
            threads: By default one for each core. The result does not depend on it.
        """
        batch = as_positions(positions, self.game)
        result = self._backend(checks.device(device))(batch, threads)
        return result.reshape(len(batch), 3, self.game.rows, self.game.columns)

    def scores(
        self, positions: PositionsLike, *, device: str = "cpu", threads: int | None = None
    ) -> NDArray[np.float32]:
        """Return win minus loss as (positions, rows, columns), on occupied squares too.

        Args:
            positions: A batch, a list of positions, or an array of boards.
            device: Where a network runs: "cpu", "cuda", "cuda:N" or "auto".
            threads: By default one for each core. The result does not depend on it.
        """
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
    """Make a network for any board, with random weights as in He et al. (2015).

    Args:
        game: The game that it plays.
        architecture: "paper" for the CNN of Dodge et al. (2022), or "residual" for ibcore's own.
        widths: The channels of the CNN's five convolutions, or of the eight residual layers. By
            default they are the architecture's usual ones.
        seed: One seed gives one set of weights.

    Returns:
        An agent that has learned nothing.

    Example:
        >>> from ibcore import agents, mnk
        >>> agent = agents.untrained(mnk.Game(3, 3, 3), widths=[8, 8, 4, 4, 4])
        >>> agent.weights["conv1.weight"].shape
        (8, 2, 3, 3)
    """
    usual = architectures.WIDTHS[checks.one_of("architecture", architecture, architectures.WIDTHS)]
    sizes = [
        checks.integer("widths", width, 1, 1024) for width in (usual if widths is None else widths)
    ]
    if len(sizes) != len(usual):
        raise ValueError(f"widths must be {len(usual)} numbers of channels, such as {usual}")
    require_game(game)
    if architecture == "paper":
        sizes.append(game.squares)  # for fc1
    generator = seeds.generator(seed, "untrained")
    weights = {}
    for name, shape in architectures.shapes(architecture, game, sizes).items():
        fan_in = math.prod(shape[1:])
        sd = math.sqrt(2 / fan_in) if name.endswith("weight") else 0
        weights[name] = sd * generator.standard_normal(shape, np.float32)
    return NetworkAgent(game, weights)
