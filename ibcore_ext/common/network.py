"""Inference for a graph of convolutions, with one position in each lane of a vector.

A position's result is therefore the same, to the bit, in any batch. A layer is a list of links from
input pixels to output pixels, so padding costs nothing, and a dense or pooling layer is a
convolution with one output pixel. Activations are (pixels * channels, LANES), channels innermost,
each layer's at its own place in one array.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64
from numpy.typing import NDArray

from ibcore_ext.common.jit import kernel, primitive
from ibcore_ext.common.simd import LANES, load, maximum, multiply_add, splat, store

Floats = NDArray[np.float32]

# Output channels that are summed together: with AVX2, six vectors fill 12 of the 16 registers.
GROUP = 6

# The columns of `Network.layers`. TARGET and ADDEND (-1 for none) are places among the activations;
# ADDEND_STEP is 0 if one pixel is added to all.
FIRST_WEIGHT, GROUP_SIZE, OUTPUTS, FIRST_PIXEL, STOP_PIXEL, TARGET, ADDEND, ADDEND_STEP, RELU = (
    range(9)
)


class Network(NamedTuple):
    """Layers packed end to end. A sigmoid follows the last.

    For each group of output channels, a layer has `weights` of one bias row and then a row for each
    (tap, input channel). A link is a run of activations to multiply by a run of those rows.
    """

    layers: NDArray[np.int64]  # (layers, 9)
    weights: Floats  # (n * GROUP,)
    pixels: NDArray[np.int64]  # (output pixels of all layers + 1,): the first link of each
    links: NDArray[np.int64]  # (links, 3): first activation, first weight in the group, length
    size: int  # of the activations


@primitive
def _layer(network: Network, index: int, values: Floats) -> None:
    layer, weights, one = network.layers[index], network.weights, splat(float32(1))
    outputs, lowest = layer[OUTPUTS], splat(float32(0 if layer[RELU] else -np.inf))
    for channel in range(0, outputs, GROUP):
        bias = layer[FIRST_WEIGHT] + channel // GROUP * layer[GROUP_SIZE]
        for pixel in range(layer[FIRST_PIXEL], layer[STOP_PIXEL]):
            a, b, c = splat(weights[bias]), splat(weights[bias + 1]), splat(weights[bias + 2])
            d, e, f = splat(weights[bias + 3]), splat(weights[bias + 4]), splat(weights[bias + 5])
            for link in range(network.pixels[pixel], network.pixels[pixel + 1]):
                row, at = network.links[link, 0], uint64(bias + network.links[link, 1])
                for step in range(network.links[link, 2]):
                    value = load(values, row + step)
                    a = multiply_add(value, splat(weights[at]), a)
                    b = multiply_add(value, splat(weights[at + uint64(1)]), b)
                    c = multiply_add(value, splat(weights[at + uint64(2)]), c)
                    d = multiply_add(value, splat(weights[at + uint64(3)]), d)
                    e = multiply_add(value, splat(weights[at + uint64(4)]), e)
                    f = multiply_add(value, splat(weights[at + uint64(5)]), f)
                    at += uint64(GROUP)
            place = pixel - layer[FIRST_PIXEL]
            row, added = layer[TARGET] + place * outputs, layer[ADDEND] + place * layer[ADDEND_STEP]
            for offset, total in enumerate((a, b, c, d, e, f)):
                if channel + offset < outputs:
                    if layer[ADDEND] >= 0:
                        total = multiply_add(load(values, added + channel + offset), one, total)
                    store(values, row + channel + offset, maximum(lowest, total))


@kernel
def evaluate(network: Network, inputs: Floats, result: Floats, spare: Floats) -> None:
    """Fill `result`, (positions, channels, pixels), from `inputs` of pixels * channels.

    `spare` has room for `network.size + 1` vectors.
    """
    skip = -np.int64(spare.ctypes.data // 4) % LANES  # so that no vector straddles two cache lines
    values = spare[skip : skip + network.size * LANES].reshape(network.size, LANES)
    last, channels = network.layers[-1, TARGET], result.shape[1]
    for first in range(0, len(inputs), LANES):
        lanes = min(LANES, len(inputs) - first)
        for lane in range(LANES):
            for row in range(inputs.shape[1]):
                values[row, lane] = inputs[first + min(lane, lanes - 1), row]
        for index in range(len(network.layers)):
            _layer(network, index, values)
        for lane in range(lanes):
            for pixel in range(result.shape[2]):
                for channel in range(channels):
                    logit = max(values[last + pixel * channels + channel, lane], float32(-80))
                    result[first + lane, channel, pixel] = float32(1) / (
                        float32(1) + np.exp(-logit)
                    )
