"""Inference for a stack of convolutions, with one position in each lane of a vector.

A position's result is therefore the same, to the bit, in any batch. A layer is a list of links from
input pixels to output pixels, so padding costs nothing and a dense layer is a convolution with one
output pixel. Activations are (pixels * channels, LANES), channels innermost.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64
from numpy.typing import NDArray

from ibcore_ext.mnk.jit import kernel, primitive
from ibcore_ext.mnk.rules import Stones, has
from ibcore_ext.mnk.simd import LANES, load, maximum, multiply_add, splat, store

Floats = NDArray[np.float32]

# Output channels that are summed together: with AVX2, six vectors fill 12 of the 16 registers.
GROUP = 6


class Network(NamedTuple):
    """Layers packed end to end. ReLU follows each but the last, which a sigmoid follows.

    For each group of output channels, a layer has `weights` of one bias row and then a row for each
    (tap, input channel). A link is a run of activations to multiply by a run of those rows.
    """

    layers: NDArray[np.int64]  # (layers, 5): first weight, weights a group, outputs, pixel range
    weights: Floats  # (n * GROUP,)
    pixels: NDArray[np.int64]  # (output pixels of all layers + 1,): the first link of each
    links: NDArray[np.int64]  # (links, 3): first activation, first weight in the group, length
    largest: int  # the most activations in any layer


@primitive
def _layer(network: Network, layer: int, floor: float32, source: Floats, target: Floats) -> None:
    first_weight, group_size = network.layers[layer, 0], network.layers[layer, 1]
    outputs, first_pixel = network.layers[layer, 2], network.layers[layer, 3]
    weights, lowest = network.weights, splat(floor)
    for channel in range(0, outputs, GROUP):
        bias = first_weight + channel // GROUP * group_size
        for pixel in range(first_pixel, network.layers[layer, 4]):
            a, b, c = splat(weights[bias]), splat(weights[bias + 1]), splat(weights[bias + 2])
            d, e, f = splat(weights[bias + 3]), splat(weights[bias + 4]), splat(weights[bias + 5])
            for link in range(network.pixels[pixel], network.pixels[pixel + 1]):
                row, at = network.links[link, 0], uint64(bias + network.links[link, 1])
                for step in range(network.links[link, 2]):
                    value = load(source, row + step)
                    a = multiply_add(value, splat(weights[at]), a)
                    b = multiply_add(value, splat(weights[at + uint64(1)]), b)
                    c = multiply_add(value, splat(weights[at + uint64(2)]), c)
                    d = multiply_add(value, splat(weights[at + uint64(3)]), d)
                    e = multiply_add(value, splat(weights[at + uint64(4)]), e)
                    f = multiply_add(value, splat(weights[at + uint64(5)]), f)
                    at += uint64(GROUP)
            row = (pixel - first_pixel) * outputs + channel
            for offset, total in enumerate((a, b, c, d, e, f)):
                if channel + offset < outputs:
                    store(target, row + offset, maximum(total, lowest))


@kernel
def _aligned(rows: int) -> Floats:
    """Return (rows, LANES) zeros in which no vector straddles two cache lines."""
    spare = np.zeros((rows + 1) * LANES, np.float32)
    skip = -np.int64(spare.ctypes.data // 4) % LANES
    return spare[skip : skip + rows * LANES].reshape(rows, LANES)


@kernel
def evaluate(network: Network, stones: Stones, squares: int, result: Floats) -> None:
    """Fill `result`, (positions, outputs), from two planes: the mover's and the opponent's."""
    source, target = _aligned(network.largest), _aligned(network.largest)
    last = len(network.layers) - 1
    for first in range(0, len(stones), LANES):
        lanes = min(LANES, len(stones) - first)
        source[: 2 * squares] = 0
        for lane in range(lanes):
            for square in range(squares):
                for side in range(2):
                    source[2 * square + side, lane] = has(stones, first + lane, side, square)
        for layer in range(last + 1):
            _layer(network, layer, float32(0 if layer < last else -80), source, target)
            source, target = target, source
        for lane in range(lanes):
            for output in range(result.shape[1]):
                result[first + lane, output] = float32(1) / (
                    float32(1) + np.exp(-source[output, lane])
                )
