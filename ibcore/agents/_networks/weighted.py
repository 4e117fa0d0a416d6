"""What agents with named weights share: they can be mutated and saved."""

import copy
import json
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import safetensors.numpy
from numpy.typing import NDArray

from ibcore._core.files import FilePath, atomic_write
from ibcore.agents._contract.scoring import ScoringAgent

FORMAT = "ibcore agent"
VERSION = 2
Record = Mapping[str, Any]


class WeightedAgent(ScoringAgent):
    """The base of scoring agents with `weights`, which can be saved and mutated.

    `NetworkAgent` and `ModuleAgent` are of this kind. The weights are named as in a torch state
    dict. A subclass passes the arguments of `ScoringAgent`.

    Example:
        >>> from ibcore import agents, mnk
        >>> base = agents.pretrained(mnk.Game(9, 4, 4))
        >>> base.layers[:3]
        ['stem', 'conv1', 'conv2']
        >>> (fault,) = agents.mutate(base, layer="stem", drop=0.25).lineage
        >>> fault["layer"], fault["drop"], fault["parent"] == base.fingerprint
        ('stem', 0.25, True)
    """

    architecture: str
    """The kind of network: "paper", "residual", or "module" for a user's own."""
    _recipe: Record | None = None
    _lineage: Sequence[Record] = ()

    @property
    @abstractmethod
    def weights(self) -> Mapping[str, NDArray]:
        """Read-only arrays by name."""

    @abstractmethod
    def _with_weights(self, changed: Mapping[str, NDArray]) -> Self:
        """Return an agent with the same policy, and these arrays in place of their namesakes."""

    @property
    def layers(self) -> list[str]:
        """The layers that have a matrix or kernel of weights, in order."""
        return layers_of(self.weights)

    @property
    def recipe(self) -> Record | None:
        """How ibcore trained it, with the learning `curve`; None if it did not."""
        return copy.deepcopy(self._recipe)

    @property
    def lineage(self) -> list[Record]:
        """The mutations that led to it, the earliest first."""
        return copy.deepcopy(list(self._lineage))

    def save(self, path: FilePath) -> None:
        """Write it as safetensors, with its game, policy, recipe and lineage, for `agents.load`.

        Args:
            path: The file to write.
        """
        self._write(path, {})

    def _header(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": VERSION,
            "game": [self.game.columns, self.game.rows, self.game.k],
            "gravity": self.game.gravity,
            "architecture": self.architecture,
            "temperature": self.temperature,
            "illegal_moves": self.illegal_moves,
            "recipe": self._recipe,
            "lineage": list(self._lineage),
        }

    def _write(self, path: FilePath, extras: Mapping[str, NDArray]) -> None:
        arrays = {name: array.copy(order="C") for name, array in {**self.weights, **extras}.items()}
        with atomic_write(path) as file:
            file.write(safetensors.numpy.save(arrays, {"ibcore": json.dumps(self._header())}))

    def _with_history(self, recipe: Record | None, lineage: Sequence[Record]) -> Self:
        """Set the history of an agent that has just been made, and has none yet."""
        self._recipe = copy.deepcopy(recipe)
        self._lineage = tuple(lineage)
        return self


def layers_of(weights: Mapping[str, Any]) -> list[str]:
    """Return the names of the layers in a state dict."""
    named = (name for name, array in weights.items() if array.ndim > 1)
    return [name.removesuffix(".weight") for name in named if name.endswith("weight")]
