"""The two innermost loops of a convolution, written out in registers for this processor.

program.pyx calls them by their addresses. A *row* is one vector of `values`, with a position in
each lane. Every sum runs in the same order whatever the block's size, so results do not depend on
the processor's registers.
"""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ibcore_ext.common import winograd
from ibcore_ext.common.jit import callback
from ibcore_ext.common.simd import LANES, broadcast

GROUP = 6
"""Output channels that are summed together. With AVX2, six rows fill 12 of the 16 registers."""
MOST_PIXELS = 4
"""Pixels that are summed together with AVX-512, where 24 rows fill 24 of the 32 registers."""
PIXELS = MOST_PIXELS if binding.get_host_cpu_features().get("avx512f") else 1

# A block is its number of pixels, the range of its runs, and then three rows for each pixel.
COUNT, FIRST_RUN, STOP_RUN, ORIGINS = range(4)
ADDENDS = ORIGINS + MOST_PIXELS
TARGETS = ADDENDS + MOST_PIXELS
BLOCK_SIZE = TARGETS + MOST_PIXELS

# A transform's kind is one of these plus the size of its tiles.
INPUT, OUTPUT, LAST_OUTPUT = 0, 8, 16

_WEIGHTS_AHEAD = 512  # a large network's come from memory, faster than the processor foresees

_FLOATS, _INTEGERS = types.CPointer(types.float32), types.CPointer(types.int32)
_INDEX = ir.IntType(64)
_ROW = ir.VectorType(ir.FloatType(), LANES)
_MULTIPLY = types.void(_FLOATS, _FLOATS, _INTEGERS, _INTEGERS, *[types.int64] * 2, types.float32)
_TRANSFORM = types.void(types.int64, _FLOATS, _INTEGERS, *[types.int64] * 4, _FLOATS, types.float32)


class _Writer:
    """Writes the instructions of a loop over rows."""

    def __init__(self, builder: Any, values: Any) -> None:
        self.builder = builder
        self._rows = builder.bitcast(values, _ROW.as_pointer())

    def at(self, pointer: Any, *offsets: Any) -> Any:
        for offset in offsets:
            pointer = self.builder.gep(pointer, [_INDEX(offset) if type(offset) is int else offset])
        return pointer

    def integer(self, pointer: Any, *offsets: Any) -> Any:
        return self.builder.sext(self.builder.load(self.at(pointer, *offsets)), _INDEX)

    def number(self, pointer: Any, *offsets: Any) -> Any:
        return broadcast(self.builder, self.builder.load(self.at(pointer, *offsets)), _ROW)

    def load(self, *offsets: Any) -> Any:
        return self.builder.load(self.at(self._rows, *offsets), align=4)

    def store(self, row: Any, *offsets: Any) -> None:
        self.builder.store(row, self.at(self._rows, *offsets), align=4)

    def multiply_add(self, left: Any, right: Any, addend: Any) -> Any:
        fused = cgutils.get_or_insert_function(
            self.builder.module, ir.FunctionType(_ROW, [_ROW] * 3), f"llvm.fmuladd.v{LANES}f32"
        )
        return self.builder.call(fused, [left, right, addend])

    def prefetch(self, pointer: Any, *offsets: Any) -> None:
        address, flag = self.at(pointer, *offsets), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        hint = cgutils.get_or_insert_function(self.builder.module, kind, "llvm.prefetch.p0")
        self.builder.call(hint, [address, flag(0), flag(3), flag(1)])  # to read data, and keep it

    def at_least(self, lowest: Any, row: Any) -> Any:
        floor = broadcast(self.builder, lowest, _ROW)
        return self.builder.select(self.builder.fcmp_ordered(">", floor, row), floor, row)

    def case(self, value: Any, constant: int) -> Any:
        return self.builder.if_then(self.builder.icmp_signed("==", value, _INDEX(constant)))


def _write_multiply(builder: Any, arguments: Any) -> None:
    """For each pixel of a block, and `count` of a group's channels from `channel` on, set

        target = max(lowest, addend + bias + the sum over the runs of rows x weights).

    `weights` is (1 + inputs, GROUP), with the biases first. A run is its first row after a pixel's
    origin, its first row of weights, and its length.
    """
    values, weights, block, runs, channel, count, lowest = arguments
    write = _Writer(builder, values)
    for pixels in range(1, PIXELS + 1):
        with write.case(write.integer(block, COUNT), pixels):
            sums = {}
            for pixel in range(pixels):
                addend = write.integer(block, ADDENDS + pixel)
                for output in range(GROUP):
                    start = write.load(addend, channel, output)
                    start = builder.fadd(start, write.number(weights, output))
                    sums[pixel, output] = cgutils.alloca_once_value(builder, start)
            origins = [write.integer(block, ORIGINS + pixel) for pixel in range(pixels)]
            first, stop = write.integer(block, FIRST_RUN), write.integer(block, STOP_RUN)
            with cgutils.for_range(builder, stop, first) as loop:
                run = write.at(runs, builder.mul(loop.index, _INDEX(3)))
                _write_run(write, weights, run, origins, sums)
            targets = [write.integer(block, TARGETS + pixel) for pixel in range(pixels)]
            for output in range(GROUP):
                with builder.if_then(builder.icmp_signed(">", count, _INDEX(output)), likely=True):
                    for pixel, target in enumerate(targets):
                        total = write.at_least(lowest, builder.load(sums[pixel, output]))
                        write.store(total, target, channel, output)


def _write_run(write: _Writer, weights: Any, run: Any, origins: list, sums: dict) -> None:
    builder = write.builder
    first_row, first_weights, length = (write.integer(run, field) for field in range(3))
    with cgutils.for_range(builder, length) as loop:
        rows = [write.load(origin, first_row, loop.index) for origin in origins]
        at = builder.mul(builder.add(first_weights, loop.index), _INDEX(GROUP))
        write.prefetch(weights, at, _WEIGHTS_AHEAD)
        for output in range(GROUP):
            weight = write.number(weights, at, output)
            for pixel, row in enumerate(rows):
                total = sums[pixel, output]
                builder.store(write.multiply_add(row, weight, builder.load(total)), total)


def _write_transform(builder: Any, arguments: Any) -> None:
    """Apply one of Winograd's matrices to `count` channels of each of some lines of a tile.

    `lines` is (lines, 3, LONGEST): the rows of the sources, the targets and the addends, which the
    offsets move to the first channel. Only the LAST_OUTPUT adds those and a bias, and clips.
    """
    kind, values, lines, line_count, source_offset, target_offset, count, bias, lowest = arguments
    write, longest = _Writer(builder, values), winograd.LONGEST
    for stage in (INPUT, OUTPUT, LAST_OUTPUT):
        for size in winograd.POINTS:
            matrices = winograd.matrices(size)
            matrix = matrices.inputs if stage == INPUT else matrices.outputs
            with write.case(kind, stage + size), cgutils.for_range(builder, line_count) as outer:
                line = write.at(lines, builder.mul(outer.index, _INDEX(3 * longest)))
                sources, targets, addends = (
                    [write.integer(line, part * longest + place) for place in range(longest)]
                    for part in range(3)
                )
                with cgutils.for_range(builder, count) as channel:
                    rows = [
                        write.load(row, source_offset, channel.index) for row in sources[: size + 2]
                    ]
                    for place, factors in enumerate(matrix.tolist()):
                        total = _write_sum(write, factors, rows)
                        if stage == LAST_OUTPUT:
                            added = write.load(addends[place], target_offset, channel.index)
                            added = builder.fadd(added, write.number(bias, channel.index))
                            total = write.at_least(lowest, builder.fadd(total, added))
                        write.store(total, targets[place], target_offset, channel.index)


def _write_sum(write: _Writer, factors: list[float], rows: list) -> Any:
    terms = [(factor, row) for factor, row in zip(factors, rows, strict=True) if factor]
    (factor, row), *others = sorted(terms, key=lambda term: term[0] != 1)
    total = write.builder.fmul(row, _ROW([factor] * LANES))
    for factor, row in others:
        total = write.multiply_add(row, _ROW([factor] * LANES), total)
    return total


def _generator(write: Callable) -> Callable:
    return lambda context, builder, signature, arguments: write(builder, arguments)


@intrinsic
def _multiply(typing, values, weights, block, runs, channel, count, lowest):  # type: ignore[no-untyped-def]
    return _MULTIPLY, _generator(_write_multiply)


@intrinsic
def _transform(typing, kind, values, lines, line_count, source, target, count, bias, lowest):  # type: ignore[no-untyped-def]
    return _TRANSFORM, _generator(_write_transform)


def _call_multiply(values, weights, block, runs, channel, count, lowest):  # type: ignore[no-untyped-def]
    _multiply(values, weights, block, runs, channel, count, lowest)


def _call_transform(kind, values, lines, line_count, source, target, count, bias, lowest):  # type: ignore[no-untyped-def]
    _transform(kind, values, lines, line_count, source, target, count, bias, lowest)


@functools.cache
def multiply() -> Any:
    """Return the C function that `_write_multiply` describes."""
    return callback(_call_multiply, _MULTIPLY)


@functools.cache
def transform() -> Any:
    """Return the C function that `_write_transform` describes."""
    return callback(_call_transform, _TRANSFORM)
