"""A hard clustering of rows, and what it costs to move one.

The objective is H(Y|T) + price H(T), with price = 1 / beta. With f(n) = n log n, a cluster of mass
m and table row n(y) adds (1 - price) f(m) - sum_y f(n(y)) to it. The cost of joining a row of mass
w and distribution c to a cluster is given per unit of w, by

    (f(n + w c) - f(n)) / w = c log n + (n / w + c) log1p(w c / n),

which keeps its precision when w is tiny. `screen` estimates it for all clusters at once in float32,
from tables of shape (Y + 1, clusters) whose last row is the mass; `joining` is exact, for one.
"""

cimport cython

import numpy as np

from ibcore_ext.ib cimport tables
from ibcore_ext.ib.rows cimport row_of

include "../vector.pxi"

cdef enum:
    LANES = 8

# `screen` leaves out entries below this share of the mean, and widens its error to match.
cdef double SKIPPED = 0.01
cdef double LOG_RANGE = 80
cdef double ROUNDING = 1e-4
cdef double LEAST_MASS = 1e-100


@cython.final
cdef class Partition:
    """Clusters are numbered from 0 without gaps: when one empties, the last takes its number."""

    def __init__(self, Rows rows, Py_ssize_t capacity, Pulse pulse):
        self.rows = rows
        self.pulse = pulse
        self.width = rows.width
        self.capacity = capacity
        self.stride = (capacity + LANES - 1) // LANES * LANES
        self.labels.resize(rows.count)
        self.sizes.resize(capacity)
        self.mass.resize(capacity)
        self.changed.resize(capacity)
        self.estimates.resize(self.stride)
        self.table.resize(capacity * self.width)
        self.narrow.resize((self.width + 1) * self.stride, 1)
        self.narrow_logs.resize(self.narrow.size())
        self.values.resize(self.width)
        self.gathered.resize(self.width)
        for y in range(self.width):
            self.columns.push_back(y)

    cdef int assign(self, const int* labels) except -1 nogil:
        """Start afresh from labels that leave no gaps. They may be `self.labels`."""
        cdef Py_ssize_t x, t
        memset(self.table.data(), 0, self.clusters * self.width * sizeof(double))
        for t in range(self.clusters):
            self.sizes[t] = 0
            self.mass[t] = 0
        self.clusters = 0
        for x in range(self.rows.count):
            self.labels[x] = labels[x]
            self.sizes[labels[x]] += 1
            self.clusters = max(self.clusters, labels[x] + 1)
            self._add(row_of(self.rows, x), labels[x], 1)
        for t in range(self.clusters):
            self._refresh(t, self.columns.data(), self.width)
        return self.pulse.beat(10.0 * (self.rows.entries + 4 * self.clusters * self.width))

    cdef void move(self, Py_ssize_t x, Py_ssize_t cluster) noexcept nogil:
        """Move a row to another cluster, which may be a new one: number `clusters`."""
        cdef Row row = row_of(self.rows, x)
        cdef Py_ssize_t old = self.labels[x]
        self.labels[x] = cluster
        self.sizes[cluster] += 1
        self.sizes[old] -= 1
        self._add(row, cluster, 1)
        if cluster == self.clusters:
            self.clusters += 1
            self._refresh(cluster, self.columns.data(), self.width)
        else:
            self._refresh(cluster, row.columns, row.length)
        if self.sizes[old]:
            self._add(row, old, -1)
            self._refresh(old, row.columns, row.length)
        else:
            self._close(old, cluster)

    cdef void merge(self, Py_ssize_t cluster, Py_ssize_t into) noexcept nogil:
        add_scaled(&self.table[into * self.width], &self.table[cluster * self.width], <double>1,
                   self.width)
        self.mass[into] += self.mass[cluster]
        self.sizes[into] += self.sizes[cluster]
        self._refresh(into, self.columns.data(), self.width)
        self._close(cluster, into)

    cdef Row as_row(self, Py_ssize_t cluster) noexcept nogil:
        """Return a cluster as one row, which is valid until the next call."""
        cdef Py_ssize_t y
        cdef double mass = max(self.mass[cluster], 1e-300)
        for y in range(self.width):
            self.values[y] = self.table[cluster * self.width + y] / mass
        return Row(self.values.data(), self.columns.data(), self.width, mass)

    cdef double screen(self, Row row, double price, Py_ssize_t count) noexcept nogil:
        """Estimate joining each of the first `count` clusters. Return a bound on the error."""
        count = (count + LANES - 1) // LANES * LANES
        self.pulse.work += 20.0 * count * row.length
        return ROUNDING + LOG_RANGE * _screen(self, row, 1 - price, count)

    cdef double joining(self, Row row, Py_ssize_t cluster, double price) noexcept nogil:
        """Return the cost of joining a cluster."""
        return _joining(self, row, cluster, price, 0, self.gathered.data())

    cdef double staying(self, Row row, Py_ssize_t cluster, double price, bint exact) noexcept nogil:
        """Return the cost of joining the rest of the row's own cluster, in float32 or exactly."""
        if exact:
            return _joining(self, row, cluster, price, row.mass, self.gathered.data())
        return _joining(self, row, cluster, price, row.mass, <float*>self.gathered.data())

    cdef double alone(self, Row row, double price) noexcept nogil:
        """Return the cost of a new cluster."""
        return _entropy(row) - price * log_of(max(row.mass, LEAST_MASS))

    cdef Figures measure(self) noexcept nogil:
        return tables.measure(self.rows, self.table.data(), self.clusters, 0)

    cdef void _add(self, Row row, Py_ssize_t cluster, double sign) noexcept nogil:
        cdef double* entries = &self.table[cluster * self.width]
        cdef Py_ssize_t i
        self.mass[cluster] = max(self.mass[cluster] + sign * row.mass, 0)
        for i in range(row.length):
            entries[row.columns[i]] = larger(
                entries[row.columns[i]] + sign * row.mass * row.values[i], <double>0
            )

    cdef void _refresh(
        self, Py_ssize_t cluster, const int* columns, Py_ssize_t length
    ) noexcept nogil:
        """Copy some entries of a cluster, and its mass, to the float32 tables."""
        cdef Py_ssize_t at = self.width * self.stride + cluster
        cdef Py_ssize_t i
        cdef float* entries = <float*>self.gathered.data()
        cdef float* logs = entries + length
        self.changed[cluster] = True
        self.narrow[at] = max(self.mass[cluster], 1e-30)
        self.narrow_logs[at] = log_of(self.narrow[at])
        for i in range(length):
            entries[i] = larger(self.table[cluster * self.width + columns[i]], <double>1e-30)
        _logs(entries, length, logs)
        for i in range(length):
            at = columns[i] * self.stride + cluster
            self.narrow[at] = entries[i]
            self.narrow_logs[at] = logs[i]

    cdef void _close(self, Py_ssize_t cluster, Py_ssize_t into) noexcept nogil:
        """Relabel a cluster's rows as `into`, and give its number to the last cluster."""
        cdef Py_ssize_t x
        cdef int last = self.clusters - 1
        cdef int label
        for x in range(self.rows.count):
            label = into if self.labels[x] == cluster else self.labels[x]
            self.labels[x] = cluster if label == last else label
        if cluster < last:
            memcpy(&self.table[cluster * self.width], &self.table[last * self.width],
                   self.width * sizeof(double))
            self.mass[cluster] = self.mass[last]
            self.sizes[cluster] = self.sizes[last]
            self._refresh(cluster, self.columns.data(), self.width)
        memset(&self.table[last * self.width], 0, self.width * sizeof(double))
        self.mass[last] = 0
        self.sizes[last] = 0
        self.clusters = last


def nearest_clusters(Rows rows, const int[::1] which, const double[::1] mass,
                     const double[:, ::1] table, const double[::1] cluster_mass, checkpoint):
    """Return the cluster of `table` that each row `which[i]`, of `mass[i]`, joins at least cost."""
    cdef Py_ssize_t count = len(table)
    cdef Py_ssize_t i, t
    cdef Partition partition = Partition(rows, count, Pulse(checkpoint))
    cdef Row row
    cdef double least, cost
    labels = np.zeros(len(which), np.intc)
    cdef int[::1] view = labels
    with nogil:
        memcpy(partition.table.data(), &table[0, 0], partition.table.size() * sizeof(double))
        for t in range(count):
            partition.mass[t] = cluster_mass[t]
        for i in range(which.shape[0]):
            row = row_of(rows, which[i])
            least = INFINITY
            row.mass = mass[i]
            for t in range(count):
                cost = partition.joining(row, t, 0)
                if cost < least:
                    view[i] = t
                    least = cost
            partition.pulse.beat(0)
    return labels


cdef inline real _increase(real n, real log_n, real c, real w, real inverse_w) noexcept nogil:
    return c * log_n + (n * inverse_w + c) * log1p_of(<real>(w * c / n))


cdef wide_double _screen(
    Partition self, Row row, float mass_factor, Py_ssize_t count
) noexcept nogil:
    """Fill `estimates`, and return the share of the row that was skipped."""
    cdef float* estimates = self.estimates.data()
    cdef const float* n = &self.narrow[self.width * self.stride]
    cdef const float* log_n = &self.narrow_logs[self.width * self.stride]
    cdef float w = max(row.mass, 1e-18)
    cdef float inverse_w = 1 / w
    cdef float c
    cdef double skipped = 0
    cdef double least = SKIPPED / row.length
    cdef Py_ssize_t i, t
    for t in range(count):
        estimates[t] = mass_factor * _increase(n[t], log_n[t], <float>1, w, inverse_w)
    for i in range(row.length):
        if row.values[i] < least:
            skipped += row.values[i]
            continue
        c = row.values[i]
        n = &self.narrow[row.columns[i] * self.stride]
        log_n = &self.narrow_logs[row.columns[i] * self.stride]
        for t in range(count):
            estimates[t] -= _increase(n[t], log_n[t], c, w, inverse_w)
    return skipped


cdef wide_double _joining(
    Partition self, Row row, Py_ssize_t cluster, double price, double taken, real* gathered
) noexcept nogil:
    """Return the cost of joining a cluster from which `taken` of the row has been taken out."""
    cdef const double* entries = &self.table[cluster * self.width]
    cdef double least = 1e-30 if real is float else 1e-150
    cdef real w = max(row.mass, 1e-18 if real is float else LEAST_MASS)
    cdef real inverse_w = 1 / w
    cdef real n, total
    cdef Py_ssize_t i
    if row.length == self.width:
        for i in range(row.length):
            gathered[i] = larger(entries[i] - taken * row.values[i], least)
    else:
        for i in range(row.length):
            gathered[i] = larger(entries[row.columns[i]] - taken * row.values[i], least)
    n = larger(self.mass[cluster] - taken, least)
    total = (1 - price) * _increase(n, log_of(n), <real>1, w, inverse_w)
    for i in range(row.length):
        n = gathered[i]
        total -= _increase(n, log_of(n), <real>larger(row.values[i], least), w, inverse_w)
    self.pulse.work += 100.0 * row.length
    return total


cdef wide_double _entropy(Row row) noexcept nogil:
    return -sum_x_log_x(row.values, row.length)


cdef wide _logs(const float* values, Py_ssize_t count, float* logs) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        logs[i] = log_of(values[i])
