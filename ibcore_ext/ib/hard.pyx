"""Searches for the best hard clustering: the deterministic IB (alpha = 0).

The fixed point of the IB equations is a poor optimum here, since it never sees what a move does to
the clusters. This descends by exact merges and single moves, then kicks the result and descends
again, keeping what is better.
"""

cimport cython
from libcpp.vector cimport vector

import numpy as np

from ibcore_ext.ib import tuning

from ibcore_ext.ib.merges cimport Merge, Merges
from ibcore_ext.ib.partition cimport Partition
from ibcore_ext.ib.points cimport Figures, point_of
from ibcore_ext.ib.pulse cimport Pulse
from ibcore_ext.ib.rows cimport Row, Rows, row_of

include "../vector.pxi"

cdef double LEAST_GAIN = 1e-12  # per unit of mass: any less could be rounding, and might cycle
cdef double DOUBTFUL = tuning.DOUBTFUL_MARGIN
cdef Py_ssize_t NEIGHBOURS = tuning.SHARING_BETAS


cdef struct Record:
    # The best that has been found at one beta.
    Figures figures
    double objective
    Py_ssize_t clusters
    Py_ssize_t passes
    bint converged


@cython.final
cdef class Search:
    """Improves one partition of at most `limit` clusters, at one price of entropy after another."""

    cdef Partition partition
    cdef Merges merges
    cdef Rows rows
    cdef Pulse pulse
    cdef Py_ssize_t limit, max_passes, passes, index, reach
    cdef double tolerance
    cdef uint64_t stream
    cdef bint converged
    cdef vector[float] margins
    cdef const double[::1] betas
    cdef int[:, ::1] best  # each record's labels
    cdef vector[Record] records

    def __init__(self, Rows rows, Py_ssize_t limit, double tolerance, Py_ssize_t max_passes,
                 uint64_t stream, checkpoint):
        self.rows = rows
        self.limit = limit
        self.pulse = Pulse(checkpoint)
        self.tolerance = tolerance
        self.max_passes = max_passes
        self.stream = stream
        self.margins.resize(rows.count)

    def run(self, const double[::1] betas, const int[::1] start, bint grow, Py_ssize_t kicks,
            make_source):
        """Solve each beta in turn, from labels `start`, which may exceed the limit on clusters.

        With `grow`, clusters are doubled at the first beta for as long as that helps. A beta is
        done when `kicks` kicks in a row have found nothing better. At an infinite beta, entropy is
        free and the result has the most information that the limit allows.

        Returns a `Point` for each beta, whose source is `make_source(labels, clusters)`.
        """
        self.betas = betas
        self.best = np.empty((len(betas), self.rows.count), np.intc)
        self.records.assign(len(betas), Record(Figures(0, 0, 0), INFINITY, 0, 0, False))
        self.partition = Partition(self.rows, max(self.limit, np.max(start) + 1), self.pulse)
        self.merges = Merges(self.partition, relative=betas[0] < INFINITY)
        self.reach = NEIGHBOURS if kicks else 0
        cdef Py_ssize_t index, failures
        with nogil:
            self.partition.assign(&start[0])
            for index in range(betas.shape[0]):
                self.index = index
                self.passes = 0
                failures = 0
                self._improve()
                while grow and index == 0 and self.partition.clusters < self.limit:
                    self._seed(self.partition.clusters)
                    if not self._improve():
                        break
                while failures < kicks:
                    self._kick(1 / betas[index])
                    failures = 0 if self._improve() else failures + 1
                self.records[index].passes = self.passes
                self.pulse.beat(0, 1)
        self.pulse.flush()
        return [self._point(index, make_source) for index in range(len(betas))]

    cdef _point(self, Py_ssize_t index, make_source):
        cdef Record record = self.records[index]
        source = make_source(self.best.base[index], record.clusters)
        return point_of(record.figures, source, record.passes, record.converged, False)

    cdef int _improve(self) except -1 nogil:
        """Descend, and offer the result to this beta and its neighbours.

        Return whether it won here; if not, go back to this beta's best.
        """
        cdef Py_ssize_t here = self.index
        cdef Py_ssize_t index
        cdef double objective
        cdef Record* record
        cdef bint won = False
        self._descend(1 / self.betas[here])
        cdef Figures figures = self.partition.measure()
        cdef Py_ssize_t stop = min(here + self.reach + 1, self.betas.shape[0])
        for index in range(max(here - self.reach, 0), stop):
            objective = figures.entropy / self.betas[index] - figures.informativeness
            record = &self.records[index]
            if objective < record.objective - LEAST_GAIN:
                won = won or index == here
                record[0] = Record(figures, objective, self.partition.clusters, record.passes,
                                   self.converged)
                memcpy(&self.best[index, 0], self.partition.labels.data(),
                       self.rows.count * sizeof(int))
        if not won:
            self.partition.assign(&self.best[here, 0])
        return won

    cdef int _descend(self, double price) except -1 nogil:
        """Merge and move until neither helps."""
        cdef Py_ssize_t stop = self.passes + self.max_passes
        cdef double least = max(self.tolerance * (price if price else 1), 1e-14)
        cdef double before = INFINITY
        cdef double now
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
        """Put rows last seen within `margin` of a move in their best clusters; return the gain."""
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
        cdef Row row = row_of(self.rows, x)
        cdef Py_ssize_t own = self.partition.labels[x]
        cdef Py_ssize_t best = own
        cdef Py_ssize_t t
        cdef Py_ssize_t count = self.partition.clusters
        cdef float* estimates = self.partition.estimates.data()
        cdef double error = self.partition.screen(row, price, count)
        cdef double staying = self.partition.staying(row, own, price, False)
        cdef double lowest, cost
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
            best = count
            lowest = alone
        for t in range(count):
            if estimates[t] - error < min(lowest, nearest + error):
                cost = self.partition.joining(row, t, price)
                if cost < lowest:
                    best = t
                    lowest = cost
        if best == own:
            return 0
        self.partition.move(x, best)
        return row.mass * (staying - lowest)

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
        """Make a random change of a random kind."""
        cdef Py_ssize_t kind = below(&self.stream, 6)
        cdef Py_ssize_t count = self.partition.clusters
        cdef Py_ssize_t x, t, _
        cdef Merge merge
        if kind < 3:  # merge two random clusters, seed a new one, or both
            if count > 1 and (kind < 2 or count == self.limit):
                t = 1 + below(&self.stream, count - 1)
                self.partition.merge(t, below(&self.stream, t))
            if kind > 0:
                self._seed(1)
        elif kind < 5 or count < 4:  # scatter a few rows, or all
            count = min(max(count - 1, 2) + below(&self.stream, 4), self.limit)
            for _ in range(2 + below(&self.stream, 4) if kind == 3 else 2 * self.rows.count):
                x = below(&self.stream, self.rows.count)
                t = min(below(&self.stream, count), self.partition.clusters)
                if t != self.partition.labels[x]:
                    self.partition.move(x, t)
        else:  # three clusters may be better as one although no two are
            t = 1 + below(&self.stream, count - 1)
            if below(&self.stream, 2):
                self.partition.merge(t, below(&self.stream, t))
            while self.partition.clusters > count - 2 and self.merges.best(INFINITY, &merge):
                self.merges.apply(merge)
            return 0
        # Settling at another price first keeps the change from being undone at once.
        price *= 1.3 * uniform(&self.stream)
        for _ in range(3):
            if self._pass(price, False, INFINITY) == 0:
                break
        return 0
