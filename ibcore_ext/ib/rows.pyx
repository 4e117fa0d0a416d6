"""What every solver reads: the distinct rows p(y|x) of a joint, dense or sparse, and p(x)."""

cimport cython
from libcpp.unordered_map cimport unordered_map

import numpy as np

include "../vector.pxi"

# Smaller entries are dropped, so that no product is denormal.
cdef double LEAST_WIDE = 1e-140
cdef double LEAST_NARROW = 1e-15
# Rows count as equal if they agree to about 1e-12.
cdef double RESOLUTION = 2.0**40


@cython.final
cdef class Rows:
    """Row x has probability `mass[x]` and the entries `values[starts[x]:starts[x + 1]]`.

    Sparse rows have one of `columns` for each value. Dense rows share `columns`, which is range(Y).
    """

    def __init__(self, const double[::1] mass, const double[::1] values, const int64_t[::1] starts,
                 const int[::1] columns, Py_ssize_t width):
        cdef Py_ssize_t filled = 0
        cdef Py_ssize_t x, i
        cdef double noise = 0
        self.arrays = mass.base, values.base, starts.base, columns.base
        self.mass = &mass[0]
        self.values = &values[0]
        self.starts = &starts[0]
        self.columns = &columns[0]
        self.count = len(mass)
        self.width = width
        self.entries = len(values)
        self.is_sparse = self.entries < self.count * width
        self.noise.resize(self.count)
        self.marginal.resize(width)
        self.narrow_values.resize(self.entries)
        for x in range(self.count):
            self.noise[x] = _entropy(self.values + starts[x], starts[x + 1] - starts[x])
            noise += mass[x] * self.noise[x]
            self.add_to(self.marginal.data(), x, mass[x])
        for i in range(self.entries):
            self.narrow_values[i] = values[i] if values[i] > LEAST_NARROW else 0
            filled += values[i] > 0
        self.filled_share = filled / (<double>self.count * width)
        self.entropy = _entropy(self.mass, self.count) if self.count > 1 else 0
        self.entropy_y = _entropy(self.marginal.data(), width)
        self.information = min(max(self.entropy_y - noise, 0), self.entropy)

    def __reduce__(self):
        return Rows, (*self.arrays, self.width)

    @property
    def py(self):
        """A copy of p(y)."""
        return np.array(<double[:self.width]>self.marginal.data())

    @property
    def px(self):
        """p(x), without a copy."""
        return self.arrays[0]

    def conditional(self):
        """Return p(y|x) as a dense or a SciPy sparse array, without a copy."""
        _, values, starts, columns = self.arrays
        if not self.is_sparse:
            return values.reshape(self.count, self.width)
        import scipy.sparse

        return scipy.sparse.csr_array((values, columns, starts), (self.count, self.width))

    def table(self, const int[::1] labels, Py_ssize_t clusters):
        """Return the (clusters, Y) table q(t, y) of a hard clustering."""
        table = np.zeros((clusters, self.width))
        cdef double[:, ::1] view = table
        cdef Py_ssize_t x
        for x in range(self.count):
            self.add_to(&view[labels[x], 0], x, self.mass[x])
        return table

    cdef void add_to(self, double* target, Py_ssize_t x, double mass) noexcept nogil:
        """Add `mass` times row x to a dense row."""
        cdef Row row = row_of(self, x)
        cdef Py_ssize_t i
        if not self.is_sparse:
            add_scaled(target, row.values, mass, row.length)
            return
        for i in range(row.length):
            target[row.columns[i]] += mass * row.values[i]


def dense_rows(mass, conditional):
    """Return the `Rows` of p(x) and a dense p(y|x), which are not checked, merged or copied."""
    width = conditional.shape[1]
    starts = np.arange(0, conditional.size + 1, width, dtype=np.int64)
    return Rows(mass, conditional.ravel(), starts, np.arange(width, dtype=np.intc), width)


def distinct_rows(const double[::1] table, const int64_t[::1] starts, const int[::1] columns,
                  Py_ssize_t width):
    """Merge proportional rows. Every solution gives them one encoder, so this loses nothing.

    `table` is non-negative, with a finite sum, and laid out as the values of `Rows`. Returns the
    `Rows`, each given row's p(x), and its place among them (-1 if it is all zero).
    """
    cdef Py_ssize_t count = len(starts) - 1
    cdef Py_ssize_t kept = 0
    cdef Py_ssize_t x, length
    cdef bint is_sparse = len(table) < count * width
    shares = np.empty(count)
    groups = np.empty(count, np.intc)
    mass = np.zeros(count)
    values = np.empty(len(table))
    new_starts = np.zeros(count + 1, np.int64)
    new_columns = np.array(columns.base)
    cdef double[::1] share_view = shares, mass_view = mass, value_view = values
    cdef int[::1] group_view = groups, column_view = new_columns
    cdef int64_t[::1] ends = new_starts
    cdef unordered_map[uint64_t, int] seen
    cdef double total = sum_of(&table[0], len(table))
    cdef double row_total
    cdef const int* own_columns
    cdef uint64_t key
    seen.reserve(count)
    for x in range(count):
        length = starts[x + 1] - starts[x]
        row_total = sum_of(&table[0] + starts[x], length)
        share_view[x] = row_total / total
        group_view[x] = -1
        if row_total == 0:
            continue
        own_columns = &columns[starts[x] if is_sparse else 0]
        key = _normalise(&table[starts[x]], own_columns, length, row_total, &value_view[ends[kept]])
        if not seen.count(key):
            if is_sparse:
                memcpy(&column_view[ends[kept]], own_columns, length * sizeof(int))
            seen[key] = kept
            ends[kept + 1] = ends[kept] + length
            kept += 1
        group_view[x] = seen[key]
        mass_view[group_view[x]] += share_view[x]
    rows = Rows(mass[:kept], values[:ends[kept]], new_starts[:kept + 1],
                new_columns[:ends[kept]] if is_sparse else new_columns[:width], width)
    return rows, shares, groups


cdef uint64_t _normalise(
    const double* values, const int* columns, Py_ssize_t length, double total, double* result
) noexcept nogil:
    """Divide a row by its total, and return a hash of the result."""
    cdef uint64_t key = 0
    cdef uint64_t rounded
    cdef Py_ssize_t i
    for i in range(length):
        result[i] = values[i] / total
        result[i] = result[i] if result[i] > LEAST_WIDE else 0
        rounded = <uint64_t><int64_t>(result[i] * RESOLUTION + 0.5)
        key += mix(mix(rounded) * (mix(columns[i] + 1) | 1))
    return key


cdef wide_double _entropy(const double* shares, Py_ssize_t count) noexcept nogil:
    return larger(-sum_x_log_x(shares, count), <double>0)
