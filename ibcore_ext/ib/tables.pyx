"""Arithmetic on tables q(t, y), of shape (T, Y): measuring, extrapolating and pairing clusters."""

cimport cython
from libc.math cimport sqrtf
from scipy.linalg.cython_blas cimport ssyrk

import numpy as np

include "../vector.pxi"

# The least entry of a table that generates an encoder. It is a normal float32.
cdef double FLOOR = 1e-36


cdef void settle_entries(double* table, Py_ssize_t size, bint narrow) noexcept nogil:
    """Lift entries to FLOOR; if `narrow`, also round them to the float32 in which they are kept."""
    _settle_entries(table, size, narrow)


cdef wide _settle_entries(double* table, Py_ssize_t size, bint narrow) noexcept nogil:
    cdef Py_ssize_t i
    cdef double least = FLOOR
    if narrow:
        for i in range(size):
            table[i] = <float>larger(table[i], least)
    else:
        for i in range(size):
            table[i] = larger(table[i], least)


cdef Figures measure(
    Rows rows, const double* table, Py_ssize_t clusters, double spread
) noexcept nogil:
    """Return the figures of the encoder whose table this is and whose H(T|X) is `spread`."""
    cdef double entropy = 0, complexity, informativeness
    cdef Py_ssize_t t
    if clusters == 1:
        return Figures(0, 0, 0)
    for t in range(clusters):
        entropy -= x_log_x(sum_of(table + t * rows.width, rows.width))
    informativeness = entropy + rows.entropy_y + _negentropy(table, clusters * rows.width)
    # Rounding must not break the data-processing inequalities.
    entropy = max(entropy, 0)
    complexity = min(max(entropy - spread, 0), entropy)
    return Figures(complexity, min(max(informativeness, 0), complexity, rows.information), entropy)


def measure_labels(Rows rows, const int[::1] labels):
    """Return I(X;T), I(T;Y) and H(T) of a hard clustering."""
    cdef double[:, ::1] table = rows.table(labels, np.max(labels) + 1)
    cdef Figures figures = measure(rows, &table[0, 0], len(table), 0)
    return figures.complexity, figures.informativeness, figures.entropy


cdef wide_double _negentropy(const double* values, Py_ssize_t size) noexcept nogil:
    return sum_x_log_x(values, size)


cdef double residual(const double* table, const double* image, Py_ssize_t clusters,
                     Py_ssize_t width, double beta) noexcept nogil:
    """Return the fall in cost, to second order, when marginal and decoder are set to the image's.

    Unlike a difference of costs, this is not swamped by float32 rounding.
    """
    return _residual(table, image, clusters, width, beta)


cdef wide_double _residual(const double* table, const double* image, Py_ssize_t clusters,
                           Py_ssize_t width, double beta) noexcept nogil:
    cdef double total = 0, old_mass, new_mass, scale, old, new, part
    cdef Py_ssize_t t, y
    for t in range(clusters):
        old_mass, new_mass = sum_of(table + t * width, width), sum_of(image + t * width, width)
        scale, part = new_mass / old_mass, 0
        for y in range(t * width, (t + 1) * width):
            old, new = scale * table[y], image[y]
            part += (new - old) * (new - old) / (new + old)
        total += beta * part + (new_mass - old_mass) * (new_mass - old_mass) / (new_mass + old_mass)
    return total


cdef double agreement(const double* table, const double* image, const double* last,
                      Py_ssize_t size) noexcept nogil:
    """Return the inner product of the step, image - table, with the momentum, image - last."""
    return _agreement(table, image, last, size)


cdef wide_double _agreement(const double* table, const double* image, const double* last,
                            Py_ssize_t size) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(size):
        total += (image[i] - table[i]) * (image[i] - last[i]) / (image[i] + table[i] + last[i])
    return total


cdef void extrapolate(const double* last, const double* image, Py_ssize_t size, double momentum,
                      double* result) noexcept nogil:
    """Go on from `last` past `image`: linearly where entries rise, in 1 / entry where they fall.

    The two agree for small changes, and entries stay positive.
    """
    _extrapolate(last, image, size, momentum, result)


cdef wide _extrapolate(const double* last, const double* image, Py_ssize_t size, double momentum,
                       double* result) noexcept nogil:
    cdef Py_ssize_t i
    cdef double change, ratio
    for i in range(size):
        change = momentum * (image[i] - last[i])
        ratio = image[i] * image[i] / (image[i] - smaller(change, <double>0))
        result[i] = ratio + larger(change, <double>0)


@cython.final
cdef class Pairing:
    """Finds for each cluster the one that it could merge with at the least harm."""

    def __init__(self, Rows rows):
        self.rows = rows

    cdef int find(self, const double* table, Py_ssize_t clusters, double beta,
                  double alpha) except -1 nogil:
        """Set `partner[t]` < t and a lower bound on its harm, `least[t]`.

        The bound is from Hellinger distances, which one matrix product gives.
        """
        cdef int width = self.rows.width, count = clusters
        cdef float one = 1, zero = 0
        cdef Py_ssize_t t, u
        cdef double least, harm, distance, mass, other
        self.roots.resize((clusters + 1) * width)
        self.gram.resize(clusters * clusters)
        self.mass.resize(clusters)
        self.partner.resize(clusters)
        self.least.resize(clusters)
        cdef float* gram = self.gram.data()
        _centred_roots(self.rows, table, clusters, self.mass.data(), self.roots.data())
        ssyrk(b"U", b"T", &count, &width, &one, self.roots.data(), &width, &zero, gram, &count)
        cdef float* norms = self.roots.data()
        for t in range(clusters):
            norms[t] = gram[t * count + t]
            least, mass, self.partner[t] = INFINITY, self.mass[t], 0
            for u in range(t):
                other = self.mass[u]
                distance = (1 - 1e-5) * (norms[t] + norms[u]) - 2 * gram[t * count + u]
                harm = _harm(distance * mass * other / (mass + other), mass, other, beta, alpha)
                if harm < least:
                    least, self.partner[t] = harm, u
            self.least[t] = least
        return 0

    cdef double harm(self, const double* first, const double* second, double beta,
                     double alpha) noexcept nogil:
        """Estimate how much the cost rises if two rows of a table merge."""
        cdef Py_ssize_t width = self.rows.width
        cdef double mass = sum_of(first, width), other = sum_of(second, width)
        cdef double lost = _mixing(&mass, &other, 1) - _mixing(first, second, width)
        return _harm(lost, mass, other, beta, alpha)


cdef inline double _harm(double lost, double mass, double other, double beta,
                         double alpha) noexcept nogil:
    """A merge loses `lost` of I(T;Y), saves some H(T), and cannot raise I(X;T).

    Between near neighbours at a fixed point, I(X;T) falls by as much as beta I(T;Y) to first order
    in their distance, which leaves the second order.
    """
    cdef double harm = beta * larger(lost, <double>0)
    harm *= smaller(<double>(harm * (mass + other) / (mass * other)), <double>1)
    if alpha < 1:
        harm -= (1 - alpha) * (x_log_x(mass + other) - x_log_x(mass) - x_log_x(other))
    return harm


cdef wide_double _mixing(const double* first, const double* second, Py_ssize_t size) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(size):
        total += x_log_x(first[i] + second[i]) - x_log_x(first[i]) - x_log_x(second[i])
    return total


cdef wide _centred_roots(Rows rows, const double* table, Py_ssize_t clusters, double* mass,
                         float* roots) noexcept nogil:
    """Set roots to sqrt q(y|t) - sqrt p(y), without what would make denormal products.

    One more row of `roots` is used as scratch.
    """
    cdef Py_ssize_t t, y, width = rows.width
    cdef float* centre = roots + clusters * width
    cdef float scale, root
    for y in range(width):
        centre[y] = sqrtf(<float>rows.marginal[y])
    for t in range(clusters):
        mass[t] = sum_of(table + t * width, width)
        scale = 1 / mass[t]
        for y in range(width):
            root = sqrtf(<float>table[t * width + y] * scale) - centre[y]
            roots[t * width + y] = root if root > <float>1e-12 or root < <float>-1e-12 else 0
