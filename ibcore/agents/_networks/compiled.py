"""Runs a network on the CPU, with the compiled kernel."""

import functools
import itertools
import threading

import numpy as np
from numpy.typing import NDArray

from ibcore._core.runner import Runner, checkpoint
from ibcore.agents._networks.architecture import Layer, inputs
from ibcore.mnk import Game, Positions
from ibcore_ext.common.network import GROUP, Network, evaluate
from ibcore_ext.common.simd import LANES

Size = tuple[int, int]
_PRODUCTS_PER_CALL = 2**29  # some 15 milliseconds
_kept = threading.local()


class CompiledNetwork:
    """Layers, packed for `ibcore_ext.common.network`."""

    def __init__(self, architecture: str, game: Game, stack: list[Layer]) -> None:
        rows, weights, pixels, links, products, used = [], [], [0], [], 0, 0
        sizes, places = [(game.rows, game.columns)], [0, game.squares * stack[0].weight.shape[1]]
        for layer in stack:
            spec, (outputs, taken, *kernel) = layer.spec, layer.weight.shape
            source = sizes[-spec.source]
            size, runs, counts = _links(
                source, tuple(kernel), spec.stride, layer.padding, spec.pools
            )
            links.append(
                runs * [taken, taken * GROUP, taken] + [places[-1 - spec.source], GROUP, 0]
            )
            grouped = _grouped(layer, (source[0] * source[1]) ** -0.5 if spec.pools else 1)
            addend = (
                (places[-1 - spec.addend], outputs * (sizes[-spec.addend] == size))
                if spec.addend
                else (-1, 0)
            )
            span = len(pixels) - 1, len(pixels) - 1 + len(counts)
            rows.append((used, grouped[0].size, outputs, *span, places[-1], *addend, spec.relu))
            weights.append(grouped)
            used += grouped.size
            pixels.extend(pixels[-1] + counts.cumsum())
            sizes.append(size)
            places.append(places[-1] + outputs * len(counts))
            products += outputs * int(links[-1][:, 2].sum())
        self._network = Network(
            layers=np.array(rows, np.int64),
            weights=np.concatenate(weights, axis=None),
            pixels=np.array(pixels, np.int64),
            links=np.concatenate(links),
            size=places[-1],
        )
        self._architecture, self._outputs = architecture, (outputs, len(counts))
        self._batch = LANES * max(1, _PRODUCTS_PER_CALL // (LANES * (products + 2**14)))

    def __call__(self, positions: Positions, threads: int | None) -> NDArray[np.float32]:
        """Return the results, a row for each position."""
        result = np.empty((len(positions), *self._outputs), np.float32)

        def run(start: int) -> None:
            rows = slice(start, start + self._batch)
            seen = inputs(self._architecture, positions[rows])
            flat = seen.reshape(len(seen), seen.shape[1] * seen.shape[2])
            evaluate(self._network, flat, result[rows], _room(self._network.size))
            checkpoint()

        if len(positions) <= self._batch:
            run(0)
        else:
            with Runner(threads) as runner:
                list(runner.map(run, range(0, len(positions), self._batch)))
        return result


def _room(size: int) -> NDArray[np.float32]:
    """Return this thread's buffer for activations. Fresh pages for each call would cost a sixth."""
    if len(getattr(_kept, "room", ())) < (size + 1) * LANES:
        _kept.room = np.zeros((size + 1) * LANES, np.float32)
    return _kept.room


def _grouped(layer: Layer, scale: float) -> NDArray[np.float32]:
    """Return (groups, 1 + taps * inputs, GROUP): each group's bias, then its weights."""
    outputs = len(layer.bias)
    rows = np.zeros((outputs + -outputs % GROUP, 1 + layer.weight[0].size), np.float32)
    rows[:outputs, 0] = layer.bias
    rows[:outputs, 1:] = scale * layer.weight.transpose(0, 2, 3, 1).reshape(outputs, -1)
    return rows.reshape(-1, GROUP, rows.shape[1]).transpose(0, 2, 1)


@functools.lru_cache(maxsize=64)
def _links(
    size: Size, kernel: Size, stride: int, padding: int, pools: bool
) -> tuple[Size, NDArray, NDArray]:
    """Return the output's size, its (pixel, tap, length) runs, and each pixel's number of runs."""
    (rows, columns), (height, width) = size, kernel
    if pools:
        pixels = rows * columns
        return (1, 1), np.array([(pixel, 0, 1) for pixel in range(pixels)]), np.array([pixels])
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
