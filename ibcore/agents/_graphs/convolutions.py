"""Turns a convolution into the tables of a step of `ibcore_ext.common.program`."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore.agents._graphs.graph import Convolution, Pair
from ibcore_ext.common import microkernels, winograd
from ibcore_ext.common.microkernels import GROUP, PIXELS
from ibcore_ext.common.program import Direct, Step, Winograd

Rows = NDArray[np.int32]

_ZEROS = 0  # the first of the rows that stay 0
_TRANSFORM_COST = 0.6  # in products, of a point's way in or out, for each point along its tile
_LONE_TILE_COST = 1.5  # it shares its weights with no other
_FEWEST_INPUTS = 8  # for Winograd's form; a first layer then keeps its exact ties
_STAGGER = 8  # rows between a block's points, or they would all fight for one set of the cache
_MOST_POINTS = 36  # of a tile
_MOST_POINTS_IF_SMALL = 49  # which rounds twice as much, and has more weights to fetch
_SMALL_DEPTH = 20  # a small network has at most so many convolutions,
_SMALL_WIDTH = 96  # with at most so many inputs
_TINY_WEIGHT = 1e-30  # anything less could make denormal numbers, which are slow


class _Pixel(NamedTuple):
    """The first rows of what one output pixel reads, adds and writes."""

    origin: int  # of its window's top left corner, which may be outside the image
    addend: int
    target: int


class _Run(NamedTuple):
    """Consecutive rows of a window, which meet consecutive weights."""

    offset: int  # from a pixel's origin
    first_weight: int
    length: int


def convolution_step(
    node: Convolution, depth: int, rows_of: Rows, scratch: Callable[[int], int]
) -> Step:
    """Return the step for one of a network's `depth` convolutions.

    `rows_of[id]` is an id's row, and `scratch(n)` lends the step n rows.
    """
    sources = rows_of[node.source[..., 0]]
    targets = rows_of[node.ids[..., 0]]
    addends = np.full_like(targets, _ZEROS) if node.addend is None else rows_of[node.addend[..., 0]]
    lowest = 0 if node.is_rectified else -math.inf
    if tile := _winograd_tile(node, depth):
        return _winograd(node, tile, sources, addends, targets, lowest, scratch)
    return _direct(node, sources, addends, targets, lowest)


def _direct(node: Convolution, sources: Rows, addends: Rows, targets: Rows, lowest: float) -> Step:
    outputs, inputs = node.weight.shape[:2]
    width = sources.shape[1]
    alike = defaultdict(list)  # the pixels that have the same taps inside the image
    columns = _taps(node, axis=1)
    for row, (top, tap_rows) in enumerate(_taps(node, axis=0)):
        for column, (left, tap_columns) in enumerate(columns):
            origin = sources[0, 0] + (top * width + left) * inputs
            pixel = _Pixel(origin, addends[row, column], targets[row, column])
            alike[tap_rows, tap_columns].append(pixel)

    kernel_width = node.weight.shape[3]
    row_dilation, column_dilation = node.dilation
    blocks = []
    runs = [_Run(0, 0, 0)]  # a kernel needs a first run, even if no block has any
    for (tap_rows, tap_columns), pixels in alike.items():
        if column_dilation == 1:  # a row of taps then reads consecutive rows, so it is one run
            first_columns = tap_columns[:1]
            length = inputs * len(tap_columns)
        else:
            first_columns = tap_columns
            length = inputs
        first_run = len(runs)
        for row, column in itertools.product(tap_rows, first_columns):
            offset = (row * row_dilation * width + column * column_dilation) * inputs
            first_weight = 1 + (row * kernel_width + column) * inputs  # after the bias
            runs.append(_Run(offset, first_weight, length))
        blocks += [_block(first_run, len(runs), pixels[part]) for part in _parts(len(pixels))]
    weights = _grouped(node.weight.transpose(2, 3, 1, 0).reshape(-1, outputs), node.bias)
    return Direct(weights, np.array(blocks), np.array(runs, np.int32), outputs, lowest)


def _taps(node: Convolution, axis: int) -> list[tuple[int, tuple[int, ...]]]:
    """For each output along an axis, return where its window starts and which taps are inside."""
    starts = np.arange(node.ids.shape[axis]) * node.stride[axis] - node.padding[axis]
    places = starts[:, None] + np.arange(node.weight.shape[2 + axis]) * node.dilation[axis]
    is_inside = (places >= 0) & (places < node.source.shape[axis])
    taps = [tuple(np.flatnonzero(row).tolist()) for row in is_inside]
    return list(zip(starts.tolist(), taps, strict=True))


def _parts(count: int) -> list[slice]:
    """Cut pixels into blocks of even sizes."""
    blocks = math.ceil(count / PIXELS)
    return [slice(count * at // blocks, count * (at + 1) // blocks) for at in range(blocks)]


def _block(first_run: int, stop_run: int, pixels: list[_Pixel]) -> Rows:
    """Return the table for pixels that share runs: a header, origins, addends and targets."""
    block = np.zeros(microkernels.BLOCK_SIZE, np.int32)
    block[: microkernels.ORIGINS] = len(pixels), first_run, stop_run
    block[microkernels.ORIGINS :].reshape(3, -1)[:, : len(pixels)] = np.transpose(pixels)
    return block


def _grouped(weights: NDArray, bias: NDArray | float) -> NDArray[np.float32]:
    """Take (..., inputs, outputs) to (groups, ..., 1 + inputs, GROUP), with the biases first."""
    *others, inputs, outputs = weights.shape
    padded = np.zeros((*others, 1 + inputs, outputs + -outputs % GROUP), np.float32)
    padded[..., 0, :outputs] = bias
    padded[..., 1:, :outputs] = weights
    padded[np.abs(padded) < _TINY_WEIGHT] = 0
    return np.ascontiguousarray(np.moveaxis(padded.reshape(*padded.shape[:-1], -1, GROUP), -2, 0))


def _winograd_tile(node: Convolution, depth: int) -> Pair | None:
    """Return the best size of tile, if that beats a direct convolution."""
    outputs, inputs, *kernel = node.weight.shape
    is_plain = tuple(node.stride) == (1, 1) and tuple(node.dilation) == (1, 1)
    if kernel != [3, 3] or not is_plain or inputs < _FEWEST_INPUTS:
        return None
    products = inputs * (outputs + -outputs % GROUP)
    taps = math.prod(sum(len(inside) for _, inside in _taps(node, axis)) for axis in (0, 1))
    is_small = depth <= _SMALL_DEPTH and inputs <= _SMALL_WIDTH
    costs: dict[Pair | None, float] = {None: taps * products}
    for height, width in itertools.product(winograd.POINTS, repeat=2):
        tiles = math.ceil(node.ids.shape[0] / height) * math.ceil(node.ids.shape[1] / width)
        points = (height + 2) * (width + 2)
        transforms = _TRANSFORM_COST * (height + width + 4) * (inputs + outputs)
        slowdown = _LONE_TILE_COST if tiles == 1 else 1
        if points <= (_MOST_POINTS_IF_SMALL if is_small else _MOST_POINTS):
            costs[height, width] = tiles * points * (slowdown * products + transforms)
    return min(costs, key=costs.__getitem__)


def _winograd(
    node: Convolution,
    tile: Pair,
    sources: Rows,
    addends: Rows,
    targets: Rows,
    lowest: float,
    scratch: Callable[[int], int],
) -> Step:
    outputs, inputs = node.weight.shape[:2]
    height, width = tile
    points = np.arange((height + 2) * (width + 2)).reshape(height + 2, width + 2)
    stride = PIXELS * inputs + _STAGGER
    transformed = scratch(points.size * stride) + points * stride
    products = scratch(points.size * PIXELS * GROUP) + points * PIXELS * GROUP
    # Tiles reach beyond the image, where they read zeros and write to rows that nobody reads.
    reach = max(winograd.POINTS)
    sources = np.pad(
        sources, [(side, side + reach) for side in node.padding], constant_values=_ZEROS
    )
    addends = np.pad(addends, (0, reach), constant_values=_ZEROS)
    targets = np.pad(targets, (0, reach), constant_values=scratch(outputs))

    tops = range(0, node.ids.shape[0], height)
    lefts = range(0, node.ids.shape[1], width)
    corners = list(itertools.product(tops, lefts))
    # For each tile: four passes, each with lines of sources, targets and addends.
    lines = np.zeros((len(corners), 4, winograd.LONGEST, 3, winograd.LONGEST), np.int32)
    blocks = []
    for part in _parts(len(corners)):
        slots = np.arange(part.stop - part.start)
        for slot, (top, left), passes in zip(slots, corners[part], lines[part], strict=True):
            image = sources[top : top + height + 2, left : left + width + 2]
            own = transformed + slot * inputs
            sums = products + slot * GROUP
            inside = np.s_[top : top + height, left : left + width]
            input_columns, input_rows, output_columns, output_rows = passes
            _set_lines(input_columns, image.T, own.T)
            _set_lines(input_rows, own, own)
            _set_lines(output_columns, sums.T, sums.T)
            _set_lines(output_rows, sums[:height], targets[inside], addends[inside])
        blanks = [_Pixel(_ZEROS, _ZEROS, _ZEROS)] * len(slots)
        block = np.tile(_block(0, 1, blanks), (points.size, 1))
        block[:, microkernels.ORIGINS + slots] = transformed.reshape(-1, 1) + slots * inputs
        block[:, microkernels.TARGETS + slots] = products.reshape(-1, 1) + slots * GROUP
        blocks.append(block)

    filters = np.kron(winograd.matrices(height).filters, winograd.matrices(width).filters)
    weights = filters @ node.weight.transpose(2, 3, 1, 0).reshape(9, -1).astype(np.float64)
    weights = _grouped(weights.reshape(points.size, inputs, outputs), 0)
    return Winograd(weights, node.bias.astype(np.float32), lines, np.array(blocks), tile, lowest)


def _set_lines(lines: Rows, *parts: NDArray) -> None:
    """Fill in the sources, the targets and any addends of one pass, each as (lines, rows)."""
    for place, part in enumerate(parts):
        lines[: part.shape[0], place, : part.shape[1]] = part
