"""Dynamic programming over the ways to cut a sorted sequence of n weighted points into intervals.

A cut at i puts the points before i in earlier groups. `sums` is (3, n + 1) or, with the rounding
errors that PRECISE needs, (6, n + 1); see costs.pxi.
"""

from libcpp.vector cimport vector

import numpy as np

include "../vector.pxi"
include "costs.pxi"

cpdef enum Kind:
    SQUARED
    PRECISE
    BINARY

cdef enum:
    CHUNK = 256
    SHORT = 8  # a run of candidates that is not worth vectorising


def running_sums(const double[::1] weights, const double[::1] values, double centre, Kind kind):
    """Return the `sums`, each rounded only once. For BINARY, `values` are p(y = 0 | x)."""
    sums = np.zeros((6 if kind == PRECISE else 3, len(weights) + 1))
    cdef double[:, ::1] view = sums
    cdef Pair totals[3]
    cdef Pair terms[3]
    cdef Pair offset
    cdef Py_ssize_t i, moment
    with nogil:
        totals[0] = totals[1] = totals[2] = pair(0, 0)
        for i in range(weights.shape[0]):
            terms[0], offset = pair(weights[i], 0), plus(pair(values[i], 0), pair(-centre, 0))
            terms[1] = times(terms[0], offset)
            if kind == BINARY:
                terms[2] = times(terms[0], plus(pair(1, 0), pair(-values[i], 0)))
            else:
                terms[2] = times(terms[1], offset)
            for moment in range(3):
                totals[moment] = plus(totals[moment], terms[moment])
                view[moment, i + 1] = totals[moment].high
                if kind == PRECISE:
                    view[3 + moment, i + 1] = totals[moment].low
    return sums


cdef Sums _pointers(const double[:, ::1] sums) noexcept nogil:
    cdef Py_ssize_t errors = sums.shape[0] - 3
    return Sums(&sums[0, 0], &sums[1, 0], &sums[2, 0],
                &sums[errors, 0], &sums[errors + 1, 0], &sums[errors + 2, 0])


cdef struct Layer:
    const double* before  # the least cost of the first i points, in one group fewer
    double* after
    int* cuts


def add_group(const double[:, ::1] sums, Kind kind, const double[::1] before, double[::1] after,
              int[::1] cuts, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t low, Py_ssize_t high):
    """For j in range(start, stop), set after[j] = min of before[i] + cost(i, j), and cuts[j] = i.

    The best i is known to lie from `low` to `high`. Divide and conquer makes this O(n log n).
    """
    cdef Layer layer = Layer(&before[0], &after[0], &cuts[0])
    with nogil:
        if kind == SQUARED:
            _divide(Squared(_pointers(sums)), layer, start, stop, low, high)
        elif kind == PRECISE:
            _divide(Precise(_pointers(sums)), layer, start, stop, low, high)
        else:
            _divide(Binary(_pointers(sums)), layer, start, stop, low, high)


cdef wide _divide(Cost cost, Layer layer, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t low,
                  Py_ssize_t high) noexcept nogil:
    cdef Py_ssize_t[64][4] pending  # right halves; the depth is at most log2(n)
    cdef Py_ssize_t depth = 0, j, best
    while start < stop or depth:
        if start == stop:
            depth -= 1
            start, stop = pending[depth][0], pending[depth][1]
            low, high = pending[depth][2], pending[depth][3]
            continue
        j = (start + stop) // 2
        best = _best_cut(cost, layer.before, j, low, min(high, j - 1) + 1, layer.after + j)
        layer.cuts[j] = best
        if j + 1 < stop:
            pending[depth][0], pending[depth][1] = j + 1, stop
            pending[depth][2], pending[depth][3] = best, high
            depth += 1
        stop, high = j, best


cdef inline Py_ssize_t _best_cut(Cost cost, const double* before, Py_ssize_t j, Py_ssize_t start,
                                 Py_ssize_t stop, double* least) noexcept nogil:
    cdef double totals[CHUNK]
    cdef double total, lowest = INFINITY
    cdef Py_ssize_t i, count, best = start
    if stop - start <= SHORT:
        for i in range(start, stop):
            total = before[i] + cost_of(cost, i, j)
            best, lowest = i if total < lowest else best, smaller(total, lowest)
    else:
        while start < stop:
            count = min(CHUNK, stop - start)
            for i in range(count):
                totals[i] = before[start + i] + cost_of(cost, start + i, j)
            total = _least(totals, count)
            if total < lowest:
                best, lowest = start + _find(totals, count, total), total
            start += count
    least[0] = lowest
    return best


cdef inline double _least(const double* values, Py_ssize_t count) noexcept nogil:
    """Non-negative floats sort as their bits do, and compilers vectorise an integer minimum."""
    cdef int64_t bits, least = 0x7FF0000000000000LL
    cdef double result
    cdef Py_ssize_t i
    for i in range(count):
        memcpy(&bits, values + i, 8)
        least = bits if bits < least else least
    memcpy(&result, &least, 8)
    return result


cdef inline Py_ssize_t _find(const double* values, Py_ssize_t count, double value) noexcept nogil:
    cdef int64_t i, found = 0
    for i in range(count):
        found = max(found, i if values[i] == value else 0)
    return found


cdef class PackedCuts:
    """A non-decreasing sequence of cuts, in two bits each: entry j is a set bit at j + cuts[j]."""

    cdef vector[uint64_t] words

    def __init__(self, const int[::1] cuts):
        cdef Py_ssize_t j, bit
        self.words.resize(len(cuts) // 32 + 1)
        for j in range(len(cuts)):
            bit = j + cuts[j]
            self.words[bit >> 6] |= (<uint64_t>1) << (bit & 63)

    def __getitem__(self, const int64_t[::1] places):
        """Return the cuts at these places."""
        words = np.asarray(<uint64_t[:self.words.size()]>self.words.data())
        counts = np.bitwise_count(words)
        ends = counts.cumsum(dtype=np.int64)
        word = np.searchsorted(ends, places, side="right")
        bits = (words[word, None] >> np.arange(64, dtype=np.uint64)) & np.uint64(1)
        bit = (bits.cumsum(axis=1) > (places - ends[word] + counts[word])[:, None]).argmax(axis=1)
        return 64 * word + bit - places


def price_entropy(const double[:, ::1] sums, Kind kind, const double[::1] prices):
    """For each price, minimise the groups' costs plus price times their entropy, in O(n^2).

    Returns (prices, n + 1): the last cut of the best grouping of the first j points.
    """
    cdef Py_ssize_t size = sums.shape[1]
    cuts, least = np.zeros((len(prices), size), np.intc), np.zeros((len(prices) + 3, size))
    cdef int[:, ::1] cut_view = cuts
    cdef double[:, ::1] view = least
    with nogil:
        if kind == BINARY:
            _priced(Binary(_pointers(sums)), &prices[0], prices.shape[0], size,
                    &view[0, 0], &cut_view[0, 0])
        else:
            _priced(Precise(_pointers(sums)), &prices[0], prices.shape[0], size,
                    &view[0, 0], &cut_view[0, 0])
    return cuts


cdef wide _priced(Cost cost, const double* prices, Py_ssize_t count, Py_ssize_t size, double* least,
                  int* cuts) noexcept nogil:
    """`least` is (count + 3, size); its last three rows are scratch."""
    cdef double* costs = least + count * size
    cdef double* entropies = costs + size
    cdef double* totals = entropies + size
    cdef double* before
    cdef double price
    cdef Py_ssize_t i, j, index
    for j in range(1, size):
        for i in range(j):
            costs[i] = cost_of(cost, i, j)
        for i in range(j):
            entropies[i] = larger(-x_log_x(cost.sums.weight[j] - cost.sums.weight[i]), <double>0)
        for index in range(count):
            before, price = least + index * size, prices[index]
            for i in range(j):
                totals[i] = before[i] + costs[i] + price * entropies[i]
            before[j] = _least(totals, j)
            cuts[index * size + j] = _find(totals, j, before[j])
