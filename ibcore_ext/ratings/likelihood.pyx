"""One pass over the pairs of a tournament.

In seat s of pair p, `first[p]` took `points[s, p]` of `games[s, p]` from `second[p]`. Pairs are
in the order of `first`, the lower place. Its log odds are its strength, less the other's, plus
`signs[s]` times the advantage.

`parameters` are the strengths and then the advantage. The advantage also has one virtual game, a
draw between equals, which keeps it finite.
"""

import numpy as np

from libc.math cimport exp, sqrt

cdef double LEAST_VARIANCE = 1e-12  # of a game, so that no pair's link is lost to rounding
cdef double LARGEST_ODDS = 300  # whose exponentials can be multiplied


def listed(const double[:, ::1] points):
    """Return `first`, `second`, `games` and `points` for the pairs that met in a square table."""
    cdef Py_ssize_t i, j, used = 0, size = points.shape[0]
    places, counts = np.empty((2, size * size // 2), np.int32), np.empty((2, size * size // 2))
    cdef int[:, ::1] ends = places
    cdef double[:, ::1] cells = counts
    for i in range(size):
        for j in range(i + 1, size):
            ends[0, used], ends[1, used] = i, j
            cells[0, used], cells[1, used] = points[i, j] + points[j, i], points[i, j]
            used += cells[0, used] > 0
    return *places[:, :used], *counts[:, None, :used]


def derivatives(
    pairs,
    const double[::1] parameters,
    double[::1] slope,
    double[:, ::1] upper,
    const double[:, ::1] dispersions=None,
):
    """Fill in the log likelihood's slope, and the upper triangle of that slope's variance.

    The cells of `upper` for pairs that never met are left alone. `dispersions` is (2, pairs): the
    factors on the variance of a pair's points, and of its first seat's points. Without them the
    variance is the information matrix.
    """
    cdef const int[::1] first = pairs.first, second = pairs.second
    cdef const double[:, ::1] games = pairs.games, points = pairs.points
    cdef const double[::1] signs = pairs.signs
    cdef Py_ssize_t pair = 0, seat, i, j, last = parameters.shape[0] - 1
    cdef bint is_narrow = np.abs(parameters).max() < LARGEST_ODDS
    cdef double[::1] ups = np.exp(np.clip(parameters, -LARGEST_ODDS, LARGEST_ODDS))
    cdef double[::1] handicaps = np.power(ups[last], np.negative(signs))
    cdef double against, down, variance, excess, net, link, across, seats
    cdef double row_net, row_link, row_across, expected = ups[last] / (1 + ups[last])
    cdef double own_slope = 0.5 - expected, own_variance = expected * (1 - expected)
    cdef double[::1] diagonal = np.zeros(last), border = np.zeros(last)
    slope[:] = 0
    with nogil:
        for i in range(last):
            row_net, row_link, row_across, down = 0, 0, 0, 1 / ups[i]
            while pair < first.shape[0] and first[pair] == i:
                j, net, link, across, seats = second[pair], 0, 0, 0, 0
                if is_narrow:
                    against = ups[j] * down
                else:
                    against = exp(min(parameters[j] - parameters[i], LARGEST_ODDS))
                for seat in range(signs.shape[0]):
                    expected = 1 / (1 + against * handicaps[seat])
                    excess = points[seat, pair] - games[seat, pair] * expected
                    variance = games[seat, pair] * max(expected * (1 - expected), LEAST_VARIANCE)
                    net += excess
                    own_slope += signs[seat] * excess
                    link += variance
                    across += signs[seat] * variance
                    seats += signs[seat] * signs[seat] * variance
                if dispersions is not None:
                    link, seats = link * dispersions[0, pair], seats * dispersions[1, pair]
                    across *= sqrt(dispersions[0, pair] * dispersions[1, pair])
                upper[i, j] = -link
                own_variance += seats
                row_net, row_link, row_across = row_net + net, row_link + link, row_across + across
                slope[j] -= net
                diagonal[j] += link
                border[j] -= across
                pair += 1
            slope[i] += row_net
            upper[i, i], upper[i, last] = diagonal[i] + row_link, border[i] + row_across
        slope[last], upper[last, last] = own_slope, own_variance
