"""Searches for the best hard clustering: the deterministic IB (alpha = 0).

The fixed point of the IB equations is a poor optimum here, since it never sees what a move does to
the clusters. This descends by exact merges and single moves, then kicks the result and descends
again, keeping what is better.
"""

cimport cython
from libcpp.vector cimport vector

import numpy as np

from ibcore_ext.ib.merges cimport Merge, Merges
from ibcore_ext.ib.partition cimport Partition
from ibcore_ext.ib.pulse cimport Pulse
from ibcore_ext.ib.rows cimport Row, Rows
from ibcore_ext.ib.tables cimport Figures

include "vector.pxi"

cdef double LEAST_GAIN = 1e-12  # per unit of mass: any less could be rounding, and might cycle
cdef double DOUBTFUL = 0.3  # of the mean margin: rows under it are visited between full passes


@cython.final
cdef class Search:
    """Improves one partition of at most `limit` clusters, at one price of entropy after another."""

    cdef Partition partition
    cdef Merges merges
    cdef Rows rows
    cdef Pulse pulse
    cdef Py_ssize_t limit, max_passes, passes
    cdef double tolerance
    cdef uint64_t stream
    cdef bint converged
    cdef vector[float] margins
    cdef vector[int] saved

    def __init__(self, Rows rows, Py_ssize_t limit, double tolerance, Py_ssize_t max_passes,
                 uint64_t stream, checkpoint):
        self.rows, self.limit, self.pulse = rows, limit, Pulse(checkpoint)
        self.tolerance, self.max_passes, self.stream = tolerance, max_passes, stream
        self.margins.resize(rows.count)

    def run(self, const double[::1] betas, const int[::1] start, bint grow, Py_ssize_t kicks):
        """Solve each beta in turn, from labels `start`, which may have more clusters than the limit.

        With `grow`, clusters are doubled at the first beta for as long as that helps. At an infinite
        beta the result has the most information that the limit allows.

        Returns (betas, 5) of I(X;T), I(T;Y), H(T), convergence and passes, and the list of labels.
        """
        report, labels = np.empty((len(betas), 5)), np.empty((len(betas), self.rows.count), np.intc)
        cdef double[:, ::1] report_view = report
        cdef int[:, ::1] label_view = labels
        cdef Py_ssize_t index, kick
        cdef double price
        cdef Figures figures
        self.partition = Partition(self.rows, max(self.limit, np.max(start) + 1), self.pulse)
        self.merges = Merges(self.partition, relative=betas[0] < INFINITY)
        with nogil:
            self.partition.assign(&start[0])
            for index in range(betas.shape[0]):
                price, self.passes = 1 / max(betas[index], 0.5), 0
                self._descend(price)
                while grow and index == 0 and self._attempt(price, True):
                    pass
                for kick in range(kicks if price < 1 else 0):
                    self._attempt(price, False)
                figures = self.partition.measure()
                report_view[index, 0], report_view[index, 2] = figures.complexity, figures.entropy
                report_view[index, 1] = figures.informativeness
                report_view[index, 3], report_view[index, 4] = self.converged, self.passes
                memcpy(&label_view[index, 0], self.partition.labels.data(),
                       self.rows.count * sizeof(int))
                self.pulse.beat(0, 1)
        self.pulse.flush()
        return report, list(labels)

    cdef int _descend(self, double price) except -1 nogil:
        """Merge and move until neither helps."""
        cdef Py_ssize_t stop = self.passes + self.max_passes
        cdef double least = max(self.tolerance * max(price, 1e-3), 1e-14), before = INFINITY, now
        while self.passes < stop:
            self._merge(price)
            now = self._objective(price)
            if now > before - least:
                break
            before = now
            if self._pass(price, True, INFINITY) > least:
                self._pass_doubtful(price, least, stop)
        self.converged = self.passes < stop
        return 0

    cdef int _merge(self, double price) except -1 nogil:
        cdef Merge merge
        while self.partition.clusters > self.limit and self.merges.best(INFINITY, &merge):
            self.merges.apply(merge)
        while price > 0 and self.merges.best(price - LEAST_GAIN, &merge):
            self.merges.apply(merge)
        return 0

    cdef int _pass_doubtful(self, double price, double least, Py_ssize_t stop) except -1 nogil:
        cdef double margin = 0
        cdef Py_ssize_t x
        for x in range(self.rows.count):
            margin += DOUBTFUL * self.margins[x] / self.rows.count
        while self.passes < stop and self._pass(price, True, margin) > least:
            pass
        return 0

    cdef double _pass(self, double price, bint may_open, double margin) except -1 nogil:
        """Move each row whose last margin is under `margin` to its best cluster. Return the gain."""
        cdef Py_ssize_t x
        cdef double gain = 0
        self.passes += 1
        for x in range(self.rows.count):
            # Moving a lone row is a merge, which `_merge` sees at less expense.
            if self.margins[x] <= margin and self.partition.sizes[self.partition.labels[x]] > 1:
                gain += self._visit(x, price, may_open and self.partition.clusters < self.limit)
                self.pulse.beat(0)
        return gain

    cdef double _visit(self, Py_ssize_t x, double price, bint may_open) noexcept nogil:
        cdef Row row = self.rows.row(x)
        cdef Py_ssize_t own = self.partition.labels[x], count = self.partition.clusters, best = own, t
        cdef float* estimates = self.partition.estimates.data()
        cdef double error = self.partition.screen(row, price, count)
        cdef double staying = self.partition.staying(row, own, price, False), lowest, cost
        cdef double alone = self.rows.noise[x] - price * log_of(max(row.mass, 1e-100))
        cdef double nearest = alone if may_open else staying + 100
        estimates[own] = INFINITY
        for t in range(count):
            nearest = min(nearest, estimates[t])
        self.margins[x] = max(nearest - staying, 0)
        if nearest - error > staying:
            return 0
        staying = self.partition.staying(row, own, price, True)
        lowest = staying - LEAST_GAIN
        if may_open and alone < lowest:
            best, lowest = count, alone
        for t in range(count):
            if estimates[t] - error < min(lowest, nearest + error):
                cost = self.partition.joining(row, t, price)
                if cost < lowest:
                    best, lowest = t, cost
        if best == own:
            return 0
        self.partition.move(x, best)
        return row.mass * (staying - lowest)

    cdef int _attempt(self, double price, bint grow) except -1 nogil:
        """Kick the partition and descend; go back unless it is better. Return whether it is."""
        cdef double before = self._objective(price)
        cdef bint converged = self.converged
        self.saved = self.partition.labels
        if grow and self.partition.clusters == self.limit:
            return False
        if grow:
            self._seed(self.partition.clusters)
        else:
            self._kick(price)
        self._descend(price)
        if self._objective(price) < before - LEAST_GAIN:
            return True
        self.partition.assign(self.saved.data())
        self.converged = converged
        return False

    cdef double _objective(self, double price) noexcept nogil:
        cdef Figures figures = self.partition.measure()
        return price * figures.entropy - figures.informativeness

    cdef int _seed(self, Py_ssize_t count) except -1 nogil:
        """Open clusters at random rows, and let them attract others while entropy is free."""
        cdef Py_ssize_t _
        for _ in range(min(count, self.limit - self.partition.clusters)):
            self.partition.move(below(&self.stream, self.rows.count), self.partition.clusters)
        for _ in range(2):
            self._pass(0, False, INFINITY)
        return 0

    cdef int _kick(self, double price) except -1 nogil:
        """Merge two random clusters, seed a new one, do both, or scatter some rows."""
        cdef Py_ssize_t kind = below(&self.stream, 4), count = self.partition.clusters, x, t, _
        if kind == 3:
            for _ in range(2 + below(&self.stream, min(self.rows.count // 2, 16))):
                x = below(&self.stream, self.rows.count)
                t = below(&self.stream, min(self.partition.clusters + 1, self.limit))
                if t != self.partition.labels[x]:
                    self.partition.move(x, t)
        else:
            if count > 1 and (kind < 2 or count == self.limit):
                t = 1 + below(&self.stream, count - 1)
                self.partition.merge(t, below(&self.stream, t))
            if kind > 0:
                self._seed(1)
        self._pass(price, False, INFINITY)
        return 0
