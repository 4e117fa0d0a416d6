"""Where the single cluster stops being a local optimum.

That is at beta = 1 / rho^2, where rho is the maximal correlation between X and Y: the second
singular value of p(x, y) / sqrt(p(x) p(y)). Power iteration finds it by taking conditional
expectations in turn, from Y to X and back. Its estimate is never above the true value.
"""

from libc.math cimport sqrt
from libcpp.vector cimport vector

import numpy as np

from ibcore_ext.ib import tuning

from ibcore_ext.ib.pulse cimport Pulse
from ibcore_ext.ib.rows cimport Row, Rows, row_of

include "../vector.pxi"

cdef double PRECISION = tuning.POWER_PRECISION
cdef double LEAST = 1e-300
cdef Py_ssize_t WORTH_THE_GIL = 1000  # entries; for fewer, waiting to get it back takes longer


def leading_mode(Rows rows, uint64_t stream, checkpoint):
    """Return rho^2, and the function of y, with mean 0 and variance 1, that attains it."""
    mode = np.empty(rows.width)
    cdef double[::1] view = mode
    cdef Pulse pulse = Pulse(checkpoint)
    cdef double explained
    cdef Py_ssize_t steps = tuning.power_steps(rows.entries)
    cdef Py_ssize_t y
    for y in range(rows.width):
        view[y] = (uniform(&stream) - 0.5) / sqrt(rows.marginal[y] + LEAST)
    if rows.entries < WORTH_THE_GIL:
        return _iterate(rows, &view[0], steps, pulse), mode
    with nogil:
        explained = _iterate(rows, &view[0], steps, pulse)
    return explained, mode


cdef double _iterate(Rows rows, double* mode, Py_ssize_t steps, Pulse pulse) except -1 nogil:
    cdef vector[double] sums
    cdef double explained = 0
    cdef double before
    cdef Py_ssize_t _
    sums.resize(rows.width)
    _standardise(mode, rows.marginal.data(), rows.width)
    for _ in range(steps):
        before = explained
        explained = _there_and_back(rows, mode, sums.data())
        _standardise(mode, rows.marginal.data(), rows.width)
        if explained <= before * (1 + PRECISION):
            break
        pulse.beat(20.0 * rows.entries)
    return explained


cdef void _standardise(double* mode, const double* marginal, Py_ssize_t width) noexcept nogil:
    cdef double mean = 0, variance = 0
    cdef Py_ssize_t y
    for y in range(width):
        mean += marginal[y] * mode[y]
    for y in range(width):
        mode[y] -= mean
        variance += marginal[y] * mode[y] * mode[y]
    for y in range(width):
        mode[y] /= sqrt(variance + LEAST)


cdef wide_double _there_and_back(Rows rows, double* mode, double* sums) noexcept nogil:
    """Replace g(y) by E[E[g | X] | Y], and return the variance of E[g | X]."""
    cdef double variance = 0
    cdef double mean
    cdef Py_ssize_t x, i
    cdef Row row
    memset(sums, 0, rows.width * sizeof(double))
    for x in range(rows.count):
        row = row_of(rows, x)
        mean = 0
        if rows.is_sparse:
            for i in range(row.length):
                mean += row.values[i] * mode[row.columns[i]]
        else:
            for i in range(row.length):
                mean += row.values[i] * mode[i]
        variance += row.mass * mean * mean
        rows.add_to(sums, x, row.mass * mean)
    for i in range(rows.width):
        mode[i] = sums[i] / (rows.marginal[i] + LEAST)
    return variance
