"""Follows the soft IB solution along a chain of betas, and looks for a better one at each.

Along the chain, clusters only merge. New ones come from changes: a change rewrites the settled
table, the result is settled again, and it is kept only if the cost has fallen.
"""

cimport cython
from libc.math cimport fabs, log
from libcpp.vector cimport vector

import numpy as np

from ibcore_ext.ib import tuning

from ibcore_ext.ib cimport tables
from ibcore_ext.ib.points cimport Figures, Point, point_of
from ibcore_ext.ib.probes cimport Probes
from ibcore_ext.ib.pulse cimport Pulse
from ibcore_ext.ib.rows cimport Rows
from ibcore_ext.ib.soft cimport FixedPoint
from ibcore_ext.ib.step cimport Setting, Step

include "../vector.pxi"

cdef Py_ssize_t SPLIT_STEPS = tuning.SPLIT_STEPS
cdef Py_ssize_t FEWEST_SEEDS = tuning.FEWEST_SEEDS
cdef Py_ssize_t GATHERING_STEPS = tuning.GATHERING_STEPS
cdef double GATHERING_SHARPNESS = tuning.GATHERING_SHARPNESS
cdef Py_ssize_t QUICK_PROBES = tuning.QUICK_PROBES
cdef Py_ssize_t QUICK_PROBE_STEPS = tuning.QUICK_PROBE_STEPS
cdef double QUICK_PROBE_SPACING = tuning.QUICK_PROBE_SPACING
cdef Py_ssize_t THOROUGH_PROBES = tuning.THOROUGH_PROBES
cdef Py_ssize_t THOROUGH_PROBE_STEPS = tuning.THOROUGH_PROBE_STEPS
cdef double THOROUGH_PROBE_SPACING = tuning.THOROUGH_PROBE_SPACING
cdef double ROUGH_GAIN = tuning.ROUGH_GAIN
cdef double BLUR_NATS = tuning.PROBE_BLUR_NATS
cdef Py_ssize_t MOST_SWAPS = tuning.MOST_SWAPS

cdef size_t WORTH_THE_GIL = 2**13  # entries; a smaller table waits for the end of the chain

cpdef enum Effort:
    FOLLOW  # no changes
    GROW  # add clusters at the first beta, for as long as that helps
    QUICK  # a few probes at some betas; once they gain much, THOROUGH
    THOROUGH  # many probes
    EXCHANGE  # probes, and also drop clusters or exchange them for new ones


cdef struct Record:
    Figures figures
    Py_ssize_t iterations
    bint converged


cdef class Annealer

# A change rewrites the solution's `table`, and returns whether there is anything to settle.
ctypedef int (*Change)(Annealer, double) except -1 nogil


@cython.final
cdef class Annealer:
    """`elsewhere` is that of `Step`, and rules out probes."""

    cdef FixedPoint solution
    cdef Probes probes
    cdef Pulse pulse
    cdef Effort effort
    cdef Py_ssize_t limit, width, patience, dropped
    cdef uint64_t stream
    cdef double probed_at

    def __init__(self, Rows rows, double alpha, Py_ssize_t limit, double tolerance,
                 Py_ssize_t max_iterations, uint64_t stream, checkpoint, elsewhere=None):
        self.pulse = Pulse(checkpoint)
        self.solution = FixedPoint(Step(rows, self.pulse, elsewhere), alpha, tolerance,
                                   max_iterations)
        self.width = rows.width
        self.limit = limit
        self.stream = stream

    def run(self, vector[double] betas, const double[:, ::1] start, Effort effort, make_source,
            Point single, double probed_at):
        """Solve each beta in turn, from the table `start` or, if that is None, from the identity.

        The betas are above 1, and the start was `probed_at` a beta, or 0. Returns a `Point` for
        each, whose source is that of the `single` cluster, or else `make_source(table, beta)` of
        the float32 table that generates its encoder.
        """
        cdef vector[Record] records
        cdef vector[vector[float]] kept = vector[vector[float]](betas.size())
        cdef Py_ssize_t index
        cdef list sources = [single.source] * betas.size()
        self.effort = effort
        self.probed_at = probed_at
        # Each chain has its own stream, or all would search alike.
        self.stream = mix(self.stream + <uint64_t>(betas[0] * 2**20))
        if effort >= QUICK:
            self.probes = Probes(self.solution)
        self._start(start)
        with nogil:
            for index in range(<Py_ssize_t>betas.size()):
                self._solve(betas.data(), index)
                records.push_back(Record(self.solution.figures, self.solution.iterations,
                                         self.solution.converged))
                if self.solution.clusters > 1:
                    kept[index].assign(self.solution.table.begin(), self.solution.table.end())
                if kept[index].size() > WORTH_THE_GIL:
                    with gil:
                        sources[index] = make_source(self._taken(kept[index]), betas[index])
                self.pulse.beat(0, 1)
        self.pulse.flush()
        for index in range(<Py_ssize_t>betas.size()):
            if kept[index].size():
                sources[index] = make_source(self._taken(kept[index]), betas[index])
        return [
            point_of(records[index].figures, sources[index], records[index].iterations,
                     records[index].converged, False)
            for index in range(<Py_ssize_t>betas.size())
        ]

    cdef _taken(self, vector[float]& entries):
        """Move a table's entries into an array."""
        cdef bytes data = (<char*>entries.data())[:entries.size() * sizeof(float)]
        shape = entries.size() // self.width, self.width
        entries.clear()
        entries.shrink_to_fit()
        return np.ndarray(shape, np.float32, data)

    cdef int _start(self, const double[:, ::1] start) except -1:
        cdef Rows rows = self.solution.rows
        cdef Py_ssize_t x
        self.solution.resize(rows.count if start is None else len(start))
        cdef double* table = self.solution.table.data()
        if start is None:
            for x in range(rows.count):
                rows.add_to(table + x * self.width, x, rows.mass[x])
        else:
            memcpy(table, &start[0, 0], self.solution.table.size() * sizeof(double))
        return 0

    cdef int _solve(self, const double* betas, Py_ssize_t index) except -1 nogil:
        cdef double beta = betas[index]
        cdef double momentum = 0
        cdef bint has_changed = index == 0
        self.solution.iterations = 0
        if index > 0 and self.solution.clusters == 1 and beta < betas[index - 1]:
            return 0  # where nothing beat one cluster, nothing does at a lower beta
        if index > 1:
            momentum = log(beta / betas[index - 1]) / log(betas[index - 1] / betas[index - 2])
        if index > 0:
            self.solution.predict(min(max(momentum, 0), 1))
        self.solution.settle(beta, self.solution.was_quick, 0)
        if self.effort == GROW and index == 0:
            while self._attempt(beta, _split) or self._attempt(beta, _seed):
                pass
        elif self.effort >= QUICK and self._is_search_due(beta):
            self.probed_at = beta
            while self._search(beta):
                has_changed = True
        if has_changed:
            self.solution.anchor = self.solution.image
        return 0

    cdef bint _is_search_due(self, double beta) noexcept nogil:
        cdef double spacing = THOROUGH_PROBE_SPACING
        if self.effort == QUICK:
            spacing = QUICK_PROBE_SPACING
        return self.solution.clusters == 1 or fabs(beta - self.probed_at) > spacing * (beta - 1)

    cdef int _search(self, double beta) except -1 nogil:
        """Try once to leave a local optimum, and return whether that worked."""
        cdef double cost = self.solution.cost(beta)
        cdef Py_ssize_t clusters = self.solution.clusters
        cdef Py_ssize_t first
        if self._attempt(beta, _admit_probes):
            if self.effort == QUICK and self.solution.cost(beta) < cost - ROUGH_GAIN:
                self.effort = THOROUGH
            return True
        if self.effort < EXCHANGE or clusters == 1:
            return False
        if clusters == self.limit and self._attempt(beta, _blur):
            return True
        if self.solution.alpha < 1 or clusters == self.limit:
            first = below(&self.stream, clusters)
            for self.dropped in range(first, first + min(clusters, MOST_SWAPS)):
                if self._attempt(beta, _exchange):
                    return True
        return False

    cdef int _drop_surplus(self, double beta) except -1 nogil:
        """Drop the lightest clusters while there are more than rows, and settle again."""
        cdef Py_ssize_t t, lightest
        cdef const double* image
        if self.solution.clusters <= self.limit:
            return 0
        while self.solution.clusters > self.limit:
            image = self.solution.image.data()
            lightest = 0
            for t in range(self.solution.clusters):
                if (sum_of(image + t * self.width, self.width)
                        < sum_of(image + lightest * self.width, self.width)):
                    lightest = t
            self.solution.join(lightest, lightest)
        self.solution.table = self.solution.image
        return self.solution.settle(beta, False, 0)

    cdef int _attempt(self, double beta, Change change) except -1 nogil:
        """Make a change and settle; go back unless the cost has fallen. Return whether it has."""
        cdef vector[double] table = self.solution.table
        cdef vector[double] image = self.solution.image
        cdef vector[double] anchor = self.solution.anchor
        cdef Figures figures = self.solution.figures
        cdef bint converged = self.solution.converged
        cdef double to_beat = self.solution.cost(beta) - 10 * self.solution.tolerance_at(beta)
        self.patience = 0
        if change(self, beta):
            self.solution.settle(beta, False, self.patience)
            self._drop_surplus(beta)
            if self.solution.cost(beta) < to_beat:
                return True
        self.solution.resize(table.size() // self.width)
        self.solution.table.swap(table)
        self.solution.image.swap(image)
        self.solution.anchor.swap(anchor)
        self.solution.figures = figures
        self.solution.converged = converged
        self.solution.is_last_step = False
        return False


cdef int _admit_probes(Annealer self, double beta) except -1 nogil:
    """Add the missing clusters that probes find."""
    cdef Py_ssize_t rows = self.solution.rows.count
    cdef Py_ssize_t count = min(THOROUGH_PROBES, 3 * rows)
    cdef Py_ssize_t steps = THOROUGH_PROBE_STEPS
    # The identity has no place to spare, so where the rows are the only limit it may be passed.
    cdef Py_ssize_t most = count if self.limit == rows else self.limit - self.solution.clusters
    if self.effort == QUICK or most == 1:  # a limit leaves one place: the first good one will do
        count = min(QUICK_PROBES, rows)
        steps = QUICK_PROBE_STEPS
    return most > 0 and self.probes.admit(beta, count, steps, most, &self.stream) > 0


cdef int _blur(Annealer self, double beta) except -1 nogil:
    """Mix some of p(y) into every decoder, so that no zero keeps a row from moving."""
    cdef double blur = uniform(&self.stream) * min(BLUR_NATS / beta, 1)
    cdef double mass
    cdef double* cluster
    cdef Py_ssize_t t, y
    self.solution.table = self.solution.image
    for t in range(self.solution.clusters):
        cluster = &self.solution.table[t * self.width]
        mass = sum_of(cluster, self.width)
        for y in range(self.width):
            cluster[y] += blur * (mass * self.solution.rows.marginal[y] - cluster[y])
    self.patience = SPLIT_STEPS
    return True


cdef int _exchange(Annealer self, double beta) except -1 nogil:
    """Drop a cluster. If the limit was binding, split another or admit a probe in its place."""
    cdef bint was_full = self.solution.clusters == self.limit < self.solution.rows.count
    cdef Py_ssize_t cluster = self.dropped % self.solution.clusters
    self.solution.join(cluster, cluster)
    self.solution.table = self.solution.image
    if was_full and below(&self.stream, 2):
        return _split(self, beta)
    if was_full:
        self.solution.settle(beta, False, 0)
        return _admit_probes(self, beta)
    return True


cdef int _split(Annealer self, double beta) except -1 nogil:
    """Split the heaviest clusters, as many as fit, each by sharing out its entries at random."""
    cdef Py_ssize_t before = self.solution.clusters
    cdef Py_ssize_t width = self.width
    cdef Py_ssize_t t, u, y, heavier
    cdef Py_ssize_t count = min(self.limit - before, before)
    cdef vector[double] mass
    cdef double* parent
    cdef double* child
    self.solution.table = self.solution.image
    for t in range(before):
        mass.push_back(sum_of(self.solution.table.data() + t * width, width))
    for t in range(before):
        heavier = 0
        for u in range(before):
            heavier += mass[u] > mass[t] or (mass[u] == mass[t] and u < t)
        if heavier < count:
            self.solution.resize(self.solution.clusters + 1)
            parent = &self.solution.table[t * width]
            child = &self.solution.table[(self.solution.clusters - 1) * width]
            for y in range(width):
                child[y] = (0.2 + 0.6 * uniform(&self.stream)) * parent[y]
                parent[y] -= child[y]
    self.patience = SPLIT_STEPS
    return count > 0


cdef int _seed(Annealer self, double beta) except -1 nogil:
    """Add clusters at random rows, and let them gather others at a much higher beta.

    This finds clusters that pay only once they are sharp, which no small split leads to.
    """
    cdef Py_ssize_t before = self.solution.clusters
    cdef Py_ssize_t width = self.width
    cdef Py_ssize_t t, _
    cdef Setting gathering = Setting(GATHERING_SHARPNESS * beta, 1, False)
    cdef double* seed
    if before >= self.limit:
        return False
    self.solution.table = self.solution.image
    self.solution.resize(min(self.limit, max(2 * before, FEWEST_SEEDS)))
    for t in range(before, self.solution.clusters):
        seed = &self.solution.table[t * width]
        add_scaled(seed, self.solution.rows.marginal.data(), <double>(0.5 / before), width)
        self.solution.rows.add_to(seed, below(&self.stream, self.solution.rows.count), 0.5 / before)
    for _ in range(GATHERING_STEPS):
        tables.settle_entries(self.solution.table.data(), self.solution.table.size(), False)
        self.solution.step.run(self.solution.table.data(), self.solution.clusters, gathering,
                               self.solution.image.data())
        self.solution.table.swap(self.solution.image)
    self.solution.iterations += GATHERING_STEPS
    return True
