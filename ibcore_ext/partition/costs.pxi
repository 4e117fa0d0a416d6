# What it costs to make one group of the points i to j - 1, from running sums of shape (n + 1,).
# Each cost satisfies the quadrangle inequality, so the best cut never moves left as j grows.

from libc.math cimport fma

cdef struct Sums:
    const double* weight
    const double* first
    const double* second
    # The rounding errors of the three above.
    const double* weight_error
    const double* first_error
    const double* second_error

cdef struct Squared:  # sums of w, w x and w x^2: the squared error about the group's mean
    Sums sums

cdef struct Precise:  # the same in double-double, for tight groups that lie far apart
    Sums sums

cdef struct Binary:  # sums of p(x), p(x, 0) and p(x, 1): the group's part of H(Y|T)
    Sums sums

ctypedef fused Cost:
    Squared
    Precise
    Binary

cdef struct Pair:  # the number high + low
    double high
    double low


cdef inline Pair plus(Pair a, Pair b) noexcept nogil:
    """Knuth's exact sum of the high parts, with the low parts added to its error."""
    cdef double total = a.high + b.high, part = total - a.high
    cdef double error = ((a.high - (total - part)) + (b.high - part)) + (a.low + b.low)
    cdef Pair result
    result.high = total + error
    result.low = error - (result.high - total)
    return result


cdef inline Pair times(Pair a, Pair b) noexcept nogil:
    cdef Pair result
    result.high = a.high * b.high
    result.low = fma(a.high, b.high, -result.high) + (a.high * b.low + a.low * b.high)
    return result


cdef inline Pair pair(double high, double low) noexcept nogil:
    cdef Pair result
    result.high, result.low = high, low
    return result


cdef inline Pair between(
    const double* high, const double* low, Py_ssize_t i, Py_ssize_t j
) noexcept nogil:
    return plus(pair(high[j], low[j]), pair(-high[i], -low[i]))


cdef inline double cost_of(Cost cost, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    cdef double weight, first, second
    cdef Pair long_weight, long_first, square
    if Cost is Precise:
        long_weight = between(cost.sums.weight, cost.sums.weight_error, i, j)
        long_first = between(cost.sums.first, cost.sums.first_error, i, j)
        square = times(long_first, long_first)
        second = plus(times(long_weight, between(cost.sums.second, cost.sums.second_error, i, j)),
                      pair(-square.high, -square.low)).high
        return larger(second / larger(long_weight.high, <double>1e-300), <double>0)
    else:
        weight = cost.sums.weight[j] - cost.sums.weight[i]
        first = cost.sums.first[j] - cost.sums.first[i]
        second = cost.sums.second[j] - cost.sums.second[i]
        if Cost is Squared:
            return larger(second - first * first / larger(weight, <double>1e-300), <double>0)
        else:
            return larger(x_log_x(weight) - x_log_x(first) - x_log_x(second), <double>0)
