"""Runs a network on the CPU, with the compiled kernel."""

import functools
import itertools

import numpy as np
from numpy.typing import NDArray

from ibcore._core.runner import Runner, checkpoint
from ibcore.agents._architecture import Layer
from ibcore.mnk import Game, Positions
from ibcore_ext.mnk.network import GROUP, Network, evaluate
from ibcore_ext.mnk.simd import LANES

_PRODUCTS_PER_CALL = 2**29  # some 15 milliseconds


class CompiledNetwork:
    """A stack of layers, packed for `ibcore_ext.mnk.network`."""

    def __init__(self, game: Game, stack: list[Layer]) -> None:
        layers, weights, pixels, links = [], [], [0], []
        size, largest, first_weight, products = (game.rows, game.columns), 2 * game.squares, 0, 0
        for layer in stack:
            outputs, inputs, height, width = layer.weight.shape
            size, runs, counts = _links(size, (height, width), layer.stride, layer.padding)
            weights.append(_grouped(layer))
            links.append(runs * [inputs, inputs * GROUP, inputs] + [0, GROUP, 0])
            first_pixel = len(pixels) - 1
            pixels.extend(pixels[-1] + counts.cumsum())
            layers.append(
                (first_weight, weights[-1][0].size, outputs, first_pixel, len(pixels) - 1)
            )
            first_weight += weights[-1].size
            largest = max(largest, outputs * len(counts))
            products += outputs * int(links[-1][:, 2].sum())
        self._network = Network(
            layers=np.array(layers, np.int64),
            weights=np.concatenate(weights, axis=None),
            pixels=np.array(pixels, np.int64),
            links=np.concatenate(links),
            largest=largest,
        )
        self._outputs = len(stack[-1].bias)
        self._batch = LANES * max(1, _PRODUCTS_PER_CALL // (LANES * products))

    def __call__(self, positions: Positions, threads: int | None) -> NDArray[np.float32]:
        """Return the (positions, outputs) results."""
        result = np.empty((len(positions), self._outputs), np.float32)

        def run(start: int) -> None:
            rows = slice(start, start + self._batch)
            evaluate(self._network, positions.stones[rows], positions.game.squares, result[rows])
            checkpoint()

        if len(positions) <= self._batch:
            run(0)
        else:
            with Runner(threads) as runner:
                list(runner.map(run, range(0, len(positions), self._batch)))
        return result


def _grouped(layer: Layer) -> NDArray[np.float32]:
    """Return (groups, 1 + taps * inputs, GROUP): each group's bias, then its weights."""
    outputs = len(layer.bias)
    rows = np.zeros((outputs + -outputs % GROUP, 1 + layer.weight[0].size), np.float32)
    rows[:outputs, 0] = layer.bias
    rows[:outputs, 1:] = layer.weight.transpose(0, 2, 3, 1).reshape(outputs, -1)
    return rows.reshape(-1, GROUP, rows.shape[1]).transpose(0, 2, 1)


@functools.lru_cache(maxsize=64)
def _links(
    size: tuple[int, int], kernel: tuple[int, int], stride: int, padding: int
) -> tuple[tuple[int, int], NDArray[np.int64], NDArray[np.int64]]:
    """Return the output's size, its (pixel, tap, length) runs, and each pixel's number of runs."""
    (rows, columns), (height, width) = size, kernel
    tops = range(-padding, rows + padding - height + 1, stride)
    lefts = range(-padding, columns + padding - width + 1, stride)
    runs, counts = [], []
    for top, left in itertools.product(tops, lefts):
        start, stop = max(left, 0), min(left + width, columns)
        inside = range(max(top, 0), min(top + height, rows))
        runs += [
            (r * columns + start, (r - top) * width + start - left, stop - start) for r in inside
        ]
        counts.append(len(inside))
    return (len(tops), len(lefts)), np.array(runs, np.int64), np.array(counts, np.int64)
