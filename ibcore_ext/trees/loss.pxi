# The loss of a leaf, from the sums of its rows.

cdef struct Loss:
    int width  # of a row of sums
    bint chooses


cdef inline double spread_of(Loss loss, const double* sums) noexcept nogil:
    """Return the part of the targets' squares that their means account for."""
    cdef double total = sums[1] * sums[1]
    cdef int target
    for target in range(2, loss.width - 1):
        total += sums[target] * sums[target]
    return total / sums[0] if sums[0] > 0 else 0


cdef inline double loss_of(Loss loss, const double* sums) noexcept nogil:
    cdef double least = sums[1]
    cdef int target
    if not loss.chooses:
        return sums[2] - (sums[1] * sums[1] / sums[0] if sums[0] > 0 else 0)
    for target in range(2, loss.width - 1):
        least = min(least, sums[target])
    return least


cdef inline double rounding_of(Loss loss, const double* sums) noexcept nogil:
    """Return a loss so small that it may be 0."""
    cdef double size = 0
    cdef int target
    for target in range(1, loss.width - 1):
        size += sums[target]
    return 1e-13 * (size if loss.chooses else sums[2])


cdef inline void add(Loss loss, double* total, const double* sums, double sign) noexcept nogil:
    cdef int place
    if loss.width == 3:  # the usual case, without a loop
        total[0] += sign * sums[0]
        total[1] += sign * sums[1]
        total[2] += sign * sums[2]
        return
    for place in range(loss.width):
        total[place] += sign * sums[place]
