"""The networks that ibcore can run by itself, for any board and any widths.

"paper" is the CNN of Dodge et al. 2022: the two planes of stones pass through five 3 x 3
convolutions, the third with stride 2, and two dense layers. "residual" also sees how many open
lines pass through each square, and has two residual blocks with a pooling of the whole board
between them. In both, a sigmoid gives win, loss and draw for each square.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore._core import checks
from ibcore.agents._graphs.compiled import CompiledNetwork
from ibcore.agents._graphs.graph import Graph, stacked
from ibcore.mnk import Game, Positions
from ibcore_ext.common.program import Operation
from ibcore_ext.mnk.planes import channels, planes

Weights = Mapping[str, NDArray[np.float32]]

DENSE = 0
_LARGEST_WEIGHT = 1e30


class Spec(NamedTuple):
    """A layer's place in its network. `source` and `addend` count layers back from it."""

    kernel: int  # its side, or DENSE for a kernel as large as its input
    stride: int = 1
    source: int = 1
    addend: int = 0  # what is added before the ReLU, if not 0
    pools: bool = False  # first sum the pixels, over the root of their number
    relu: bool = True


ARCHITECTURES = {
    "paper": {
        "conv1": Spec(3),
        "conv2": Spec(3),
        "conv3": Spec(3, stride=2),
        "conv4": Spec(3),
        "conv5": Spec(3),
        "fc1": Spec(DENSE),
        "outcomes": Spec(DENSE, relu=False),
    },
    "residual": {
        "stem": Spec(3),
        "conv1": Spec(3),
        "conv2": Spec(1, addend=2),
        "pool": Spec(1, pools=True),
        "context": Spec(1, relu=False),
        "mix": Spec(1, source=3, addend=1),
        "conv3": Spec(3),
        "conv4": Spec(1, addend=2),
        "outcomes": Spec(1, relu=False),
    },
}
WIDTHS = {"paper": (131, 87, 61, 53, 37), "residual": (24,) * 8}


class Layer(NamedTuple):
    """A convolution, on NumPy arrays or torch tensors."""

    weight: Any  # (outputs, inputs, height, width)
    bias: Any
    spec: Spec

    @property
    def padding(self) -> int:
        """The zeros around its input."""
        return self.spec.kernel // 2


def inputs(architecture: str, positions: Positions) -> NDArray[np.float32]:
    """Return what the first layer takes, as (positions, squares, channels)."""
    return planes(positions.game.geometry, positions.stones, architecture == "residual")


def shapes(architecture: str, game: Game, widths: Sequence[int]) -> dict[str, tuple[int, ...]]:
    """Return each tensor's shape, given the outputs of each layer but the last."""
    is_paper = architecture == "paper"
    sizes = [channels(game.geometry, not is_paper), *widths, 3 * game.squares if is_paper else 3]
    result: dict[str, tuple[int, ...]] = {}
    for place, (name, spec) in enumerate(ARCHITECTURES[architecture].items(), 1):
        if spec.addend:  # a layer is as wide as what is added to it
            sizes[place] = sizes[place - spec.addend]
        width = sizes[place]
        taken = sizes[place - spec.source]
        kernel = _kernel(name, spec, game)
        if spec.kernel == DENSE:
            result[f"{name}.weight"] = (width, taken * math.prod(kernel))
        else:
            result[f"{name}.weight"] = (width, taken, *kernel)
        result[f"{name}.bias"] = (width,)
    return result


def checked(
    game: Game, weights: Mapping[str, ArrayLike]
) -> tuple[str, dict[str, NDArray[np.float32]]]:
    """Return the architecture that the weights make for this game, and read-only float32 copies."""
    architecture = "residual" if "stem.weight" in weights else "paper"
    layer_names = list(ARCHITECTURES[architecture])
    names = [f"{layer}.{part}" for layer in layer_names for part in ("weight", "bias")]
    if odd := sorted(map(str, set(names) ^ set(weights))):
        raise ValueError(
            f"weights do not have the layers {', '.join(layer_names)} (missing or unknown: "
            f"{', '.join(odd[:3])}): for a network of your own, give its module, with "
            "module= in Python or as package.module:factory=FILE in a command"
        )
    arrays = {name: checks.numbers(name, weights[name]) for name in names}
    widths = [max(1, arrays[f"{layer}.bias"].size) for layer in layer_names[:-1]]
    for name, shape in reversed(shapes(architecture, game, widths).items()):
        if arrays[name].shape != shape:
            raise ValueError(
                f"{name} has shape {arrays[name].shape}, but the game {game} needs {shape}: "
                "give the game that these weights were made for"
            )
        if np.abs(arrays[name]).max() > _LARGEST_WEIGHT:
            raise ValueError(f"{name} has entries above {_LARGEST_WEIGHT:g}: scale them down")
    return architecture, {name: checks.frozen(a.astype(np.float32)) for name, a in arrays.items()}


def layers(architecture: str, game: Game, weights: Mapping[str, Any]) -> list[Layer]:
    """Return the network as convolutions."""
    stack = []
    for name, spec in ARCHITECTURES[architecture].items():
        weight = weights[f"{name}.weight"]
        weight = weight.reshape(len(weight), -1, *_kernel(name, spec, game))
        stack.append(Layer(weight, weights[f"{name}.bias"], spec))
    return stack


def compiled(architecture: str, game: Game, stack: list[Layer]) -> CompiledNetwork:
    """Return the network for the CPU. It gives each position's outcomes in one row."""
    graph = Graph()
    results = [graph.input(stack[0].weight.shape[1], game.rows, game.columns)]
    for weight, bias, spec in stack:
        value = results[-spec.source]
        if spec.pools:
            value = graph.sum(value.reshape(len(value), 1, 1, -1), value[0].size ** -0.5)
        value = graph.convolve(value, weight, bias, (spec.stride,) * 2, (spec.kernel // 2,) * 2)
        if spec.addend:
            value = graph.sum(stacked(value, results[-spec.addend]))
        results.append(graph.relu(value) if spec.relu else value)
    outcomes = graph.apply(Operation.SIGMOID, results[-1])
    features = functools.partial(inputs, architecture)
    return CompiledNetwork(graph, results[0].transpose(1, 2, 0), outcomes, features)


def _kernel(name: str, spec: Spec, game: Game) -> tuple[int, int]:
    if name == "fc1":  # it covers the board, which a stride of 2 has halved
        return (game.rows + 1) // 2, (game.columns + 1) // 2
    return max(spec.kernel, 1), max(spec.kernel, 1)
