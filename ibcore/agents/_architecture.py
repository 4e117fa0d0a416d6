"""The CNN of Dodge et al. 2022, for any board and any widths.

Two planes, the mover's first, pass through five padded 3 x 3 convolutions (the third with stride 2)
and two dense layers, with ReLU between. A sigmoid gives win, loss and draw for each square.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore._core import checks
from ibcore.mnk import Game

Weights = Mapping[str, NDArray[np.float32]]

STRIDES = {"conv1": 1, "conv2": 1, "conv3": 2, "conv4": 1, "conv5": 1}
LAYERS = (*STRIDES, "fc1", "outcomes")
PAPER_WIDTHS = (131, 87, 61, 53, 37)
_LARGEST_WEIGHT = 1e30


class Layer(NamedTuple):
    """A convolution; a dense layer is one whose kernel covers its whole, unpadded input."""

    weight: NDArray  # (outputs, inputs, height, width)
    bias: NDArray
    stride: int
    padding: int


def shapes(game: Game, widths: Sequence[int]) -> dict[str, tuple[int, ...]]:
    """Return each tensor's shape, given the outputs of the five convolutions and of fc1."""
    inputs = (2, *widths[:4], widths[4] * math.prod(_halved(game)), widths[5])
    result: dict[str, tuple[int, ...]] = {}
    for name, size_in, size_out in zip(LAYERS, inputs, (*widths, 3 * game.squares), strict=True):
        result[f"{name}.weight"] = (size_out, size_in, *((3, 3) if name in STRIDES else ()))
        result[f"{name}.bias"] = (size_out,)
    return result


def checked(game: Game, weights: Mapping[str, ArrayLike]) -> dict[str, NDArray[np.float32]]:
    """Return read-only float32 copies of the weights, if they make a network for this game."""
    names = [f"{layer}.{part}" for layer in LAYERS for part in ("weight", "bias")]
    if odd := sorted(map(str, set(names) ^ set(weights))):
        raise ValueError(
            f"weights are not the paper's CNN, whose layers are {', '.join(LAYERS)}: "
            f"missing or unknown are {', '.join(odd[:4])}{', ...' * (len(odd) > 4)}"
        )
    arrays = {name: checks.numbers(name, weights[name]) for name in names}
    widths = [max(1, arrays[f"{layer}.bias"].size) for layer in LAYERS[:-1]]
    for name, shape in reversed(shapes(game, widths).items()):
        if arrays[name].shape != shape:
            raise ValueError(
                f"{name} has shape {arrays[name].shape}, but the game {game} needs {shape}: "
                "give the game that these weights were made for"
            )
        if np.abs(arrays[name]).max() > _LARGEST_WEIGHT:
            raise ValueError(f"{name} has entries above {_LARGEST_WEIGHT:g}: scale them down")
    return {name: checks.frozen(array.astype(np.float32)) for name, array in arrays.items()}


def layers(game: Game, weights: Weights) -> list[Layer]:
    """Return the network as a stack of convolutions."""
    kernels = {"fc1": _halved(game), "outcomes": (1, 1)}
    stack = []
    for name in LAYERS:
        weight = weights[f"{name}.weight"]
        weight = weight.reshape(len(weight), -1, *kernels.get(name, (3, 3)))
        padding = int(name in STRIDES)
        stack.append(Layer(weight, weights[f"{name}.bias"], STRIDES.get(name, 1), padding))
    return stack


def _halved(game: Game) -> tuple[int, int]:
    return (game.rows + 1) // 2, (game.columns + 1) // 2
