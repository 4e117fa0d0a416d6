"""Arithmetic on tables q(t, y), of shape (T, Y): measuring, extrapolating and pairing clusters."""

cimport cython
from libc.math cimport sqrtf
from scipy.linalg.cython_blas cimport ssyrk

import numpy as np

from ibcore_ext.ib.rows cimport Row, row_of

include "../vector.pxi"

cdef double LEAST_ENTRY = 1e-36

FLOOR = LEAST_ENTRY
"""The least entry of a table that generates an encoder. It is a normal float32."""


cdef void settle_entries(double* table, Py_ssize_t size, bint narrow) noexcept nogil:
    """Lift entries to FLOOR; if `narrow`, also round them to the float32 in which they are kept."""
    _settle_entries(table, size, narrow)


cdef wide _settle_entries(double* table, Py_ssize_t size, bint narrow) noexcept nogil:
    cdef Py_ssize_t i
    cdef double least = LEAST_ENTRY
    if narrow:
        for i in range(size):
            table[i] = <float>larger(table[i], least)
    else:
        for i in range(size):
            table[i] = larger(table[i], least)


cdef Figures measure(
    Rows rows, const double* table, Py_ssize_t clusters, double conditional_entropy
) noexcept nogil:
    """Return the figures of the encoder that has this table and this H(T|X)."""
    cdef double entropy = 0
    cdef Py_ssize_t t
    if clusters == 1:
        return Figures(0, 0, 0)
    for t in range(clusters):
        entropy -= x_log_x(sum_of(table + t * rows.width, rows.width))
    return _figures(rows, entropy, conditional_entropy, -_negentropy(table, clusters * rows.width))


cdef Figures _figures(Rows rows, double entropy, double conditional_entropy,
                      double joint_entropy) noexcept nogil:
    """From H(T), H(T|X) and H(T,Y). Rounding must not break the data-processing inequalities."""
    cdef double informativeness = max(entropy + rows.entropy_y - joint_entropy, 0)
    entropy = max(entropy, 0)
    cdef double complexity = min(max(entropy - conditional_entropy, 0), entropy)
    return Figures(complexity, min(informativeness, complexity, rows.information), entropy)


def measure_shares(Rows rows, const int64_t[::1] starts, const int[::1] owners,
                   const double[::1] shares):
    """Return I(X;T), I(T;Y) and H(T) of an encoder in compressed sparse columns."""
    cdef vector[double] line = vector[double](rows.width)
    cdef vector[double] entries
    cdef double entropy = 0
    cdef double conditional_entropy = 0
    cdef double joint_entropy = 0
    cdef double mass
    cdef Py_ssize_t t, p, i
    cdef Row row
    if len(starts) == 2:
        return 0, 0, 0
    with nogil:
        for t in range(starts.shape[0] - 1):
            mass = 0
            for p in range(starts[t], starts[t + 1]):
                mass += rows.mass[owners[p]] * shares[p]
                conditional_entropy -= rows.mass[owners[p]] * x_log_x(shares[p])
                rows.add_to(line.data(), owners[p], rows.mass[owners[p]] * shares[p])
            entries.clear()
            # Collect and clear the line: a dense row has all its columns, sparse rows their own.
            for p in range(starts[t], starts[t + 1] if rows.is_sparse else starts[t] + 1):
                row = row_of(rows, owners[p])
                for i in range(row.length):
                    if line[row.columns[i]]:
                        entries.push_back(line[row.columns[i]])
                        line[row.columns[i]] = 0
            entropy -= x_log_x(mass)
            joint_entropy -= _negentropy(entries.data(), entries.size())
    cdef Figures figures = _figures(rows, entropy, conditional_entropy, joint_entropy)
    return figures.complexity, figures.informativeness, figures.entropy


def measure_table(Rows rows, const double[:, ::1] table, double conditional_entropy):
    """Return `measure` as I(X;T), I(T;Y) and H(T)."""
    cdef Figures figures = measure(rows, &table[0, 0], len(table), conditional_entropy)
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
    cdef double total = 0
    cdef double old_mass, new_mass, scale, old, new, part
    cdef Py_ssize_t t, y
    for t in range(clusters):
        old_mass = sum_of(table + t * width, width)
        new_mass = sum_of(image + t * width, width)
        scale = new_mass / old_mass
        part = 0
        for y in range(t * width, (t + 1) * width):
            old = scale * table[y]
            new = image[y]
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
        cdef int width = self.rows.width
        cdef int count = clusters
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
            least = INFINITY
            mass = self.mass[t]
            self.partner[t] = 0
            for u in range(t):
                other = self.mass[u]
                distance = (1 - 1e-5) * (norms[t] + norms[u]) - 2 * gram[t * count + u]
                harm = _harm(distance * mass * other / (mass + other), mass, other, beta, alpha)
                if harm < least:
                    least = harm
                    self.partner[t] = u
            self.least[t] = least
        return 0

    cdef double harm(self, const double* first, const double* second, double beta,
                     double alpha) noexcept nogil:
        """Estimate how much the cost rises if two rows of a table merge."""
        cdef Py_ssize_t width = self.rows.width
        cdef double mass = sum_of(first, width)
        cdef double other = sum_of(second, width)
        cdef double lost = mixing(mass, other) - _mixing(first, second, width)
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
        harm -= (1 - alpha) * mixing(mass, other)
    return harm


cdef wide_double _mixing(const double* first, const double* second, Py_ssize_t size) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(size):
        total += mixing(first[i], second[i])
    return total


cdef wide _centred_roots(Rows rows, const double* table, Py_ssize_t clusters, double* mass,
                         float* roots) noexcept nogil:
    """Set roots to sqrt q(y|t) - sqrt p(y), without what would make denormal products.

    One more row of `roots` is used as scratch.
    """
    cdef Py_ssize_t width = rows.width
    cdef Py_ssize_t t, y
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
