"""Finds the two clusters of a partition that are best merged."""

cimport cython

import numpy as np

from ibcore_ext.ib.pulse cimport Pulse
from ibcore_ext.ib.rows cimport Row, Rows

include "../vector.pxi"


@cython.final
cdef class Merges:
    """Ranks pairs by the I(T;Y) that merging loses or, if `relative`, by that over the H(T) saved.

    The relative key is the price of entropy, 1 / beta, above which the merge pays. A pair's key
    starts as a lower bound from `Partition.screen`, and is made exact when it comes to the top.
    `least[t]` is at most the key of any pair whose later-updated cluster is t.
    """

    def __init__(self, Partition partition, bint relative):
        self.partition = partition
        self.relative = relative
        self.keys.resize(partition.capacity * partition.capacity)
        self.is_exact.resize(self.keys.size())
        self.least.resize(partition.capacity)

    cdef int best(self, double below, Merge* merge) except -1 nogil:
        """Find the pair with the least key, and return whether that is under `below`."""
        cdef Py_ssize_t count = self.partition.clusters
        cdef Py_ssize_t capacity = self.partition.capacity
        cdef Py_ssize_t t, u
        cdef Row row
        cdef double* keys
        self._update()
        while count > 1:
            t = _argmin(self.least.data(), count)
            if self.least[t] >= below:
                break
            keys = &self.keys[t * capacity]
            u = _argmin(keys, count)
            if keys[u] > self.least[t]:
                self.least[t] = keys[u]
            elif self.is_exact[t * capacity + u]:
                merge[0] = Merge(max(t, u), min(t, u), keys[u])
                return True
            else:
                if self.partition.mass[t] > self.partition.mass[u]:
                    t, u = u, t  # the lighter one as the row, for precision
                row = self.partition.as_row(t)
                self._set(t, u, row.mass * (self.partition.joining(row, u, 0)
                                            - self.partition.alone(row, 0)), True)
                self.partition.pulse.beat(count)
        return False

    cdef void apply(self, Merge merge) noexcept nogil:
        """Merge a pair that `best` has just found. The last cluster's keys move with its number."""
        cdef Py_ssize_t t = merge.cluster
        cdef Py_ssize_t capacity = self.partition.capacity
        cdef Py_ssize_t u
        cdef Py_ssize_t last = self.partition.clusters - 1
        self.partition.merge(t, merge.into)
        if t < last:
            for u in range(last):
                self.keys[t * capacity + u] = self.keys[last * capacity + u]
                self.keys[u * capacity + t] = self.keys[last * capacity + u]
                self.is_exact[t * capacity + u] = self.is_exact[last * capacity + u]
                self.is_exact[u * capacity + t] = self.is_exact[last * capacity + u]
            self.keys[t * capacity + t] = INFINITY
            self.least[t] = self.least[last]
            self.partition.changed[t] = False

    cdef void _set(self, Py_ssize_t t, Py_ssize_t u, double lost, bint exact) noexcept nogil:
        cdef Py_ssize_t capacity = self.partition.capacity
        cdef double light = max(min(self.partition.mass[t], self.partition.mass[u]), 1e-300)
        cdef double heavy = max(self.partition.mass[t], self.partition.mass[u], 1e-300)
        cdef double key = lost
        if self.relative:
            key /= light * log1p_of(heavy / light) + heavy * log1p_of(light / heavy)
        self.keys[t * capacity + u] = self.keys[u * capacity + t] = key
        self.is_exact[t * capacity + u] = self.is_exact[u * capacity + t] = exact
        self.least[t] = min(self.least[t], key)

    cdef int _update(self) except -1 nogil:
        """Estimate again the pairs of the clusters that have changed."""
        cdef Py_ssize_t count = self.partition.clusters
        cdef Py_ssize_t unchanged = count
        cdef Py_ssize_t t, u
        cdef Row row
        cdef double alone
        while unchanged and self.partition.changed[unchanged - 1]:
            unchanged -= 1
        for t in range(count):
            if not self.partition.changed[t]:
                continue
            row = self.partition.as_row(t)
            alone = self.partition.alone(row, 0)
            alone += self.partition.screen(row, 0, max(t, unchanged))
            self.least[t] = self.keys[t * self.partition.capacity + t] = INFINITY
            for u in range(max(t, unchanged)):
                if u != t:
                    self._set(t, u, row.mass * (self.partition.estimates[u] - alone), False)
            self.partition.changed[t] = False
            self.partition.pulse.beat(0)
        return 0


def agglomerate(Rows rows, checkpoint):
    """Merge the rows down to one cluster. Return each step's (cluster, into, I(T;Y) lost)."""
    cdef Pulse pulse = Pulse(checkpoint)
    cdef Partition partition = Partition(rows, rows.count, pulse)
    cdef Merges merges = Merges(partition, relative=False)
    cdef int[::1] identity = np.arange(rows.count, dtype=np.intc)
    cdef vector[Merge] steps
    cdef Merge merge
    with nogil:
        partition.assign(&identity[0])
        while merges.best(INFINITY, &merge):
            merges.apply(merge)
            steps.push_back(merge)
            pulse.beat(0, 1)
    pulse.flush()
    return [(merge.cluster, merge.into, merge.key) for merge in steps]


cdef inline Py_ssize_t _argmin(const double* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t best = 0
    cdef Py_ssize_t i
    cdef double least = values[0]
    for i in range(1, count):
        if values[i] < least:
            best = i
            least = values[i]
    return best
