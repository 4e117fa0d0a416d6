"""Compares encoders across betas."""

from libc.stdint cimport int64_t

import numpy as np

cdef double TIE = 1e-15  # times beta: the rounding error of a cost


def best_points(const double[:, ::1] figures, const double[::1] betas, double alpha, double margin):
    """Find the least costly of some points at each beta; the first, in a tie.

    A row of `figures` starts with I(X;T), I(T;Y) and H(T). The last rows are the betas' own points,
    in order. Returns the winners' places, and a list of the betas whose own loses by over `margin`.
    """
    cdef Py_ssize_t index, place, count = len(betas), first_own = len(figures) - count
    cdef double cost, least, own = 0
    best, beaten = np.zeros(count, np.int64), []
    cdef int64_t[::1] view = best
    for index in range(count):
        least = 1e300
        for place in range(len(figures)):
            cost = (alpha * figures[place, 0] + (1 - alpha) * figures[place, 2]
                    - betas[index] * figures[place, 1])
            if cost < least - TIE * betas[index]:
                view[index], least = place, cost
            if place == first_own + index:
                own = cost
        if own > least + margin:
            beaten.append(index)
    return best, beaten
