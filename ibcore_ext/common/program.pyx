"""Runs a network's steps, with one position in each lane of a vector.

A position's result is therefore the same, to the bit, in any batch. Every activation is a *row* of
LANES floats in one array, and steps name rows by their numbers. The first rows are zeros.
"""

cimport cython
from cpython.ref cimport PyObject
from libc.math cimport fabsf, logf, powf
from libc.stdint cimport int32_t, uintptr_t
from libcpp.vector cimport vector

from ibcore_ext.common import microkernels

include "../vector.pxi"

cdef enum:
    LANES = 16
    GROUP = 6
    CHANNELS_A_PASS = 8  # of Winograd's input, so that its second pass finds them in the L1 cache

cpdef enum Operation:  # of an output's sources x, with its parameters p
    SUM  # p[0] + p[1:] . x
    PRODUCT
    MAXIMUM
    SELECT  # x[1] if x[0] else x[2]
    CLAMP  # between p[0] and p[1]
    POSITIVE  # 1 or 0
    LEAKY  # with the slope p[0]
    ELU  # with the scale p[0]
    SIGMOID
    TANH
    SILU
    MISH
    GELU
    EXP
    LOG
    SOFTPLUS
    POWER  # p[0]

ctypedef void (*Multiply)(
    float* values, const float* weights, const int32_t* block, const int32_t* runs,
    int64_t channel, int64_t count, float lowest,
) noexcept nogil
ctypedef void (*Transform)(
    int64_t kind, float* values, const int32_t* lines, int64_t line_count, int64_t source_offset,
    int64_t target_offset, int64_t count, const float* bias, float lowest,
) noexcept nogil

cdef extern from *:  # a bare literal would make the arithmetic double
    const float ZERO "0.0f"
    const float ONE "1.0f"
    const float TWO "2.0f"

assert GROUP == microkernels.GROUP and LANES == microkernels.LANES
cdef int INPUT = microkernels.INPUT, OUTPUT = microkernels.OUTPUT
cdef int LAST_OUTPUT = microkernels.LAST_OUTPUT


cdef class Step:
    cdef void run(self, float* values) noexcept nogil:
        pass


@cython.final
cdef class Program:
    """Steps, with the rows that take their input and hold their output."""

    cdef list steps
    cdef vector[PyObject*] pointers
    cdef const int32_t[::1] inputs, outputs
    cdef int zeros

    def __init__(self, steps, inputs, outputs, int zeros):
        self.steps = list(steps)
        for step in self.steps:
            self.pointers.push_back(<PyObject*><Step?>step)
        self.inputs = inputs
        self.outputs = outputs
        self.zeros = zeros

    def run(self, const float[:, ::1] given, float[:, ::1] results, float[::1] workspace):
        """Fill a row of `results` for each that is given. The workspace has a row to spare."""
        # No vector may straddle two cache lines.
        cdef float* values = &workspace[-(<uintptr_t>&workspace[0] // sizeof(float)) % LANES]
        cdef Py_ssize_t batch, first, lane, lanes, place
        cdef PyObject* step
        with nogil:
            memset(values, 0, self.zeros * LANES * sizeof(float))
            for batch in range((given.shape[0] + LANES - 1) // LANES):
                first = batch * LANES
                lanes = min(LANES, given.shape[0] - first)
                for place in range(self.inputs.shape[0]):
                    for lane in range(LANES):
                        values[self.inputs[place] * LANES + lane] = given[
                            first + min(lane, lanes - 1), place
                        ]
                for step in self.pointers:
                    (<Step>step).run(values)
                for place in range(self.outputs.shape[0]):
                    for lane in range(lanes):
                        results[first + lane, place] = values[self.outputs[place] * LANES + lane]


@cython.final
cdef class Direct(Step):
    """A convolution by blocks of pixels that have the same taps, so padding costs nothing."""

    cdef Multiply multiply
    cdef const float[:, :, ::1] weights  # (groups, 1 + taps x inputs, GROUP)
    cdef const int32_t[:, ::1] blocks, runs
    cdef int outputs
    cdef float lowest

    def __init__(self, weights, blocks, runs, int outputs, float lowest):
        self.multiply = <Multiply><uintptr_t>microkernels.multiply().address
        self.weights = weights
        self.blocks = blocks
        self.runs = runs
        self.outputs = outputs
        self.lowest = lowest

    cdef void run(self, float* values) noexcept nogil:
        cdef Py_ssize_t group, block
        for block in range(self.blocks.shape[0]):
            for group in range(self.weights.shape[0]):
                self.multiply(
                    values, &self.weights[group, 0, 0], &self.blocks[block, 0], &self.runs[0, 0],
                    group * GROUP, self.outputs - group * GROUP, self.lowest,
                )


@cython.final
cdef class Winograd(Step):
    """A 3 x 3 convolution by tiles: transform them, multiply point by point, transform back.

    A block of tiles is transformed whole. Then each group of outputs is finished while its
    products are still in the L1 cache.
    """

    cdef Multiply multiply
    cdef Transform transform
    cdef const float[:, :, :, ::1] weights  # (groups, points, 1 + inputs, GROUP)
    cdef const float[::1] bias
    cdef const int32_t[:, :, :, :, ::1] lines  # (tiles, four passes, lines, 3, longest)
    cdef const int32_t[:, :, ::1] blocks  # (blocks, points, fields)
    cdef int32_t[3] whole_run
    cdef int height, width
    cdef float lowest

    def __init__(self, weights, bias, lines, blocks, tile, float lowest):
        self.multiply = <Multiply><uintptr_t>microkernels.multiply().address
        self.transform = <Transform><uintptr_t>microkernels.transform().address
        self.weights = weights
        self.bias = bias
        self.lines = lines
        self.blocks = blocks
        self.whole_run = [0, 1, self.weights.shape[2] - 1]
        self.height, self.width = tile
        self.lowest = lowest

    cdef void run(self, float* values) noexcept nogil:
        cdef Py_ssize_t block, tile, group, point, first, stop = 0
        for block in range(self.blocks.shape[0]):
            first = stop
            stop += self.blocks[block, 0, 0]
            for tile in range(first, stop):
                self.transform_input(values, tile)
            for group in range(self.weights.shape[0]):
                for point in range(self.weights.shape[1]):
                    self.multiply(
                        values, &self.weights[group, point, 0, 0], &self.blocks[block, point, 0],
                        self.whole_run, 0, GROUP, -INFINITY,
                    )
                for tile in range(first, stop):
                    self.transform_output(values, tile, group * GROUP)

    cdef inline void transform_input(self, float* values, Py_ssize_t tile) noexcept nogil:
        cdef Py_ssize_t count, channel = 0, inputs = self.weights.shape[2] - 1
        while channel < inputs:
            count = min(CHANNELS_A_PASS, inputs - channel)
            self.transform(INPUT + self.height, values, &self.lines[tile, 0, 0, 0, 0],
                           self.width + 2, channel, channel, count, NULL, 0)
            self.transform(INPUT + self.width, values, &self.lines[tile, 1, 0, 0, 0],
                           self.height + 2, channel, channel, count, NULL, 0)
            channel += count

    cdef inline void transform_output(
        self, float* values, Py_ssize_t tile, Py_ssize_t channel
    ) noexcept nogil:
        cdef Py_ssize_t count = min(GROUP, self.bias.shape[0] - channel)
        self.transform(OUTPUT + self.height, values, &self.lines[tile, 2, 0, 0, 0],
                       self.width + 2, 0, 0, count, NULL, 0)
        self.transform(LAST_OUTPUT + self.width, values, &self.lines[tile, 3, 0, 0, 0],
                       self.height, 0, channel, count, &self.bias[channel], self.lowest)


@cython.final
cdef class Elementwise(Step):
    """Rows from `target` on, each an `Operation` on a few others."""

    cdef Operation operation
    cdef const int32_t[:, ::1] sources  # (outputs, sources)
    cdef const float[:, ::1] parameters  # (outputs, parameters)
    cdef int target

    def __init__(self, Operation operation, sources, parameters, int target):
        self.operation = operation
        self.sources = sources
        self.parameters = parameters
        self.target = target

    cdef void run(self, float* values) noexcept nogil:
        apply_all(
            self.operation, values, self.target, self.sources.shape[0], &self.sources[0, 0],
            self.sources.shape[1], &self.parameters[0, 0], self.parameters.shape[1],
        )


cdef wide apply_all(Operation operation, float* values, Py_ssize_t target, Py_ssize_t outputs,
                    const int32_t* sources, Py_ssize_t source_count, const float* parameters,
                    Py_ssize_t parameter_count) noexcept nogil:
    cdef float[LANES] row
    cdef Py_ssize_t output
    for output in range(outputs):
        memcpy(row, values + sources[0] * LANES, sizeof(row))
        if operation <= SELECT:
            combine(operation, row, values, sources, source_count, parameters)
        else:
            activate(operation, row, parameters)
        memcpy(values + (target + output) * LANES, row, sizeof(row))
        sources += source_count
        parameters += parameter_count


cdef inline void combine(Operation operation, float* row, const float* values,
                         const int32_t* sources, Py_ssize_t count,
                         const float* parameters) noexcept nogil:
    """`row` holds the first source, and gets the result."""
    cdef const float* other
    cdef Py_ssize_t place
    cdef int lane
    cdef float chosen, otherwise
    if operation == SELECT:
        for lane in range(LANES):
            chosen = values[sources[1] * LANES + lane]
            otherwise = values[sources[2] * LANES + lane]
            row[lane] = chosen if row[lane] != 0 else otherwise
        return
    if operation == SUM:
        for lane in range(LANES):
            row[lane] = parameters[0] + parameters[1] * row[lane]
    for place in range(1, count):
        other = values + sources[place] * LANES
        if operation == SUM:
            for lane in range(LANES):
                row[lane] += parameters[1 + place] * other[lane]
        elif operation == PRODUCT:
            for lane in range(LANES):
                row[lane] *= other[lane]
        else:
            for lane in range(LANES):
                row[lane] = larger(row[lane], other[lane])


cdef inline void activate(Operation operation, float* row, const float* parameters) noexcept nogil:
    cdef float first = parameters[0], second = parameters[1]
    cdef int lane
    if operation == CLAMP:
        for lane in range(LANES):
            row[lane] = smaller(second, larger(first, row[lane]))
    elif operation == POSITIVE:
        for lane in range(LANES):
            row[lane] = row[lane] > ZERO
    elif operation == LEAKY:
        for lane in range(LANES):
            row[lane] *= ONE if row[lane] > ZERO else first
    elif operation == ELU:
        for lane in range(LANES):
            row[lane] = larger(row[lane], ZERO) + first * (decay(smaller(row[lane], ZERO)) - ONE)
    elif operation == SIGMOID:
        for lane in range(LANES):
            row[lane] = sigmoid(row[lane])
    elif operation == TANH:
        for lane in range(LANES):
            row[lane] = tanh(row[lane])
    elif operation == SILU:
        for lane in range(LANES):
            row[lane] *= sigmoid(row[lane])
    elif operation == MISH:
        for lane in range(LANES):
            row[lane] *= tanh_of_softplus(row[lane])
    elif operation == GELU:
        for lane in range(LANES):
            row[lane] *= normal_distribution(row[lane])
    elif operation == EXP:
        for lane in range(LANES):
            row[lane] = ONE / decay(row[lane]) if row[lane] > ZERO else decay(row[lane])
    elif operation == SOFTPLUS:
        for lane in range(LANES):
            row[lane] = larger(row[lane], ZERO) + log1p_of(decay(row[lane]))
    elif operation == LOG:
        for lane in range(LANES):
            row[lane] = logf(row[lane])
    else:
        for lane in range(LANES):
            row[lane] = powf(row[lane], first)


cdef inline float decay(float x) noexcept nogil:
    """exp(-|x|)."""
    cdef float value = exp_of(-smaller(fabsf(x), <float>79))
    return ZERO if fabsf(x) > <float>79 else value


cdef inline float sigmoid(float x) noexcept nogil:
    cdef float small = decay(x)
    return (ONE if x > ZERO else small) / (ONE + small)


cdef inline float tanh(float x) noexcept nogil:
    """Near 0 a series keeps the relative precision."""
    cdef float series = x * (ONE + x * x * (x * x * <float>(2.0 / 15) - <float>(1.0 / 3)))
    cdef float far = TWO * sigmoid(TWO * x) - ONE
    return series if fabsf(x) < <float>0.1 else far


cdef inline float tanh_of_softplus(float x) noexcept nogil:
    """That is (1 - s^2) / (1 + s^2), where s is the sigmoid of -x."""
    cdef float share = sigmoid(-x)
    return (ONE - share * share) / (ONE + share * share)


cdef inline float normal_distribution(float x) noexcept nogil:
    """Within 1e-7, by formula 26.2.17 of Abramowitz and Stegun."""
    cdef float t = ONE / (ONE + <float>0.2316419 * fabsf(x))
    cdef float series = (<float>1.330274429 * t - <float>1.821255978) * t + <float>1.781477937
    series = ((series * t - <float>0.356563782) * t + <float>0.319381530) * t
    cdef float tail = <float>0.3989422804 * decay(x * x / TWO) * series
    return ONE - tail if x > ZERO else tail
