"""The iteration of Blahut and Arimoto for rate-distortion, with restarted momentum.

With K = 2^(-beta d), the best marginal q minimises -sum_x p(x) log (K q)(x). A step multiplies q by
c = K' (p / K q), and q is within log max c of the optimum (Blahut 1972).
"""

from libc.math cimport exp, log
from libc.string cimport memset

import numpy as np

include "../dispatch.pxi"

cdef double LEAST_LOG = -34  # of a share; with LEAST_ENTRY it keeps products from being denormal
cdef float LEAST_ENTRY = 1e-22
cdef enum:
    ROWS_A_SUM = 128  # added up in float32


def compact(const double[:, ::1] kernel, const Py_ssize_t[::1] columns):
    """Return some columns in float32, and the span of each row outside which it is zero."""
    entries = np.empty((kernel.shape[0], columns.shape[0]), np.float32)
    spans = np.empty((kernel.shape[0], 2), np.intc)
    cdef float[:, ::1] out = entries
    cdef int[:, ::1] ends = spans
    cdef int width = columns.shape[0]
    cdef int row, place, start, stop
    cdef double entry
    with nogil:
        for row in range(kernel.shape[0]):
            for place in range(width):
                entry = kernel[row, columns[place]]
                out[row, place] = entry if entry > LEAST_ENTRY else 0
            start = 0
            stop = width
            while start < stop and out[row, start] == 0:
                start += 1
            while start < stop and out[row, stop - 1] == 0:
                stop -= 1
            ends[row, 0] = start - start % 16  # whole vectors
            ends[row, 1] = min(stop + (16 - stop % 16) % 16, width)
    return entries, spans


cdef wide find_factors(const float* kernel, const int* spans, const double* px, int rows, int width,
                       const float* shares, float* partial, double* factors) noexcept nogil:
    """Compute c. Each row is used twice while it is in the cache."""
    cdef const float* entries
    cdef float total, weight
    cdef int row, place
    memset(factors, 0, width * sizeof(double))
    for row in range(rows):
        entries = kernel + <size_t>row * width
        total = 1e-30
        for place in range(spans[2 * row], spans[2 * row + 1]):
            total += entries[place] * shares[place]
        weight = px[row] / total if px[row] > 1e-15 * total else 0
        for place in range(spans[2 * row], spans[2 * row + 1]):
            partial[place] += weight * entries[place]
        if row % ROWS_A_SUM == 0 or row == rows - 1:
            for place in range(width):
                factors[place] += partial[place]
                partial[place] = 0


def iterate(const float[:, ::1] kernel, const int[:, ::1] spans, const double[::1] px,
            double[::1] logs, double[::1] before, int streak, int steps, double most_factor):
    """Take so many steps, or fewer if no factor is above `most_factor`.

    `logs` and `before` are log q now and a step ago, and are changed. `streak` counts the steps
    since momentum was restarted. Return the last q, its factors, and the streak.
    """
    cdef int width = kernel.shape[1]
    cdef int place
    marginal = np.empty(width)
    found = np.empty(width)
    cdef double[::1] q = marginal, factors = found
    cdef float[::1] shares = np.empty(width, np.float32)
    cdef float[::1] partial = np.zeros(width, np.float32)
    cdef double total, largest, progress, momentum
    with nogil:
        for _ in range(steps):
            momentum = streak / (streak + 3.0)
            total = 0
            for place in range(width):
                q[place] = logs[place] + momentum * (logs[place] - before[place])
                q[place] = exp(min(max(q[place], LEAST_LOG), 0))
                total += q[place]
            for place in range(width):
                q[place] /= total
                shares[place] = q[place]
            find_factors(&kernel[0, 0], &spans[0, 0], &px[0], kernel.shape[0], width, &shares[0],
                         &partial[0], &factors[0])
            largest = 0
            for place in range(width):
                largest = max(largest, factors[place])
            if largest <= most_factor:
                break
            progress = 0
            for place in range(width):
                before[place] = logs[place]
                logs[place] = max(log(q[place] * factors[place] + 1e-300), LEAST_LOG)
                progress += q[place] * (factors[place] - 1) * (logs[place] - before[place])
            streak = streak + 1 if progress >= 0 else 0
    return marginal, found, streak
