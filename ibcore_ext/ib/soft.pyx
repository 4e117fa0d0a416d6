"""Follows the soft IB solution (alpha > 0) along a sequence of betas.

At each beta the iteration runs with Nesterov's momentum, restarted when it points uphill, since the
plain fixed point crawls near a split. Clusters that coincide are merged on the way, which is what
makes falling betas cheap. Large problems iterate in float32; the last step is always in float64,
and the reported figures are its encoder's.
"""

from libc.math cimport fabs, log
from libcpp.vector cimport vector

import numpy as np

from ibcore_ext.ib cimport tables
from ibcore_ext.ib.pulse cimport Pulse
from ibcore_ext.ib.rows cimport Rows
from ibcore_ext.ib.step cimport Setting, Step
from ibcore_ext.ib.tables cimport Figures, Pairing

include "../vector.pxi"

cdef enum:
    MERGE_EVERY = 6  # iterations
    PROBE_STEPS = 6
    FEWEST_SEEDS = 32
    SPLIT_STEPS = 12  # what the halves of a split get, to find their direction, before any verdict

cdef double DEAD = 1e-25  # the mass of a cluster that no row uses
cdef double PROBE_MASS = 1e-12
cdef double NARROW_NOISE = 1e-13  # the residual that float32 rounding leaves, over beta squared
cdef double NARROW_WORK = 2e4  # multiplications in an iteration below which float32 gains nothing


cdef class Annealer

# A change rewrites `table`, starting from the settled `image`, and returns whether to go on.
ctypedef int (*Change)(Annealer, double, Py_ssize_t) except -1 nogil


cdef class Annealer:
    """Holds the table q(t, y) that is being improved.

    `table` is where the next step starts, `image` the last step's result, `last` the image before
    that, and `anchor` the solution at the previous beta. A merge applies to all four.
    """

    cdef Rows rows
    cdef Pulse pulse
    cdef Step step
    cdef Pairing pairing
    cdef double alpha, tolerance, paired_at
    cdef Py_ssize_t clusters, width, limit, max_iterations, iterations, patience
    cdef uint64_t stream
    cdef vector[double] table, image, last, anchor
    cdef object kept  # the generating tables so far, end to end, with `room` for so many rows
    cdef float* kept_entries
    cdef Py_ssize_t room
    cdef Figures figures
    cdef bint converged, was_quick

    def __init__(self, Rows rows, double alpha, Py_ssize_t limit, double tolerance,
                 Py_ssize_t max_iterations, uint64_t stream, checkpoint, elsewhere=None):
        self.rows, self.width, self.pulse = rows, rows.width, Pulse(checkpoint)
        self.step, self.pairing = Step(rows, self.pulse, elsewhere), Pairing(rows)
        self.alpha, self.limit, self.stream = alpha, limit, stream
        self.tolerance, self.max_iterations = tolerance, max_iterations

    def run(self, const double[::1] betas, const double[:, ::1] start, bint grow, bint search):
        """Solve each beta in turn, from the table `start` or, if that is None, from the identity.

        The betas fall, and are above 1. With `grow`, clusters are added at the first for as long
        as that helps. With `search`, every beta looks for a better optimum nearby.

        Returns a row for each beta from `tables.report`, and the generating tables, in float32.
        """
        cdef Py_ssize_t index, count = len(betas)
        report = np.zeros((count, tables.REPORTED))
        cdef double[:, ::1] report_view = report
        cdef vector[Py_ssize_t] ends = [0]
        self.room = 0
        self._start(start)
        with nogil:
            for index in range(count):
                self._solve(&betas[0], index, grow and index == 0, search)
                tables.report(&report_view[index, 0], self.figures, betas[index], self.converged,
                              self.iterations)
                self._keep(ends.back(), count - index)
                ends.push_back(ends.back() + self.clusters)
                self.pulse.beat(0, 1)
        self.pulse.flush()
        self.kept.resize((ends.back(), self.width), refcheck=False)
        return report, [self.kept[ends[index]:ends[index + 1]] for index in range(count)]

    cdef int _solve(self, const double* betas, Py_ssize_t index, bint grow,
                    bint search) except -1 nogil:
        cdef bint changed = index == 0
        self.iterations = 0
        if index and self.clusters == 1 and not search:
            return 0  # one cluster stays one at any lower beta
        if index:
            self._predict(betas, index)
        self._settle(betas[index], index and self.was_quick)
        while grow and self.clusters < self.limit and self._try_growing(betas[index]):
            pass
        while search and self._search(betas[index]):
            changed = True
        if changed:
            self.anchor = self.image
        return 0

    cdef int _keep(self, Py_ssize_t row, Py_ssize_t to_come) except -1 nogil:
        """Copy `table` into `kept` from this row on, making room for as many more like it."""
        cdef Py_ssize_t i
        if row + self.clusters > self.room:
            with gil:
                self._make_room(row, row + to_come * self.clusters)
        for i in range(self.clusters * self.width):
            self.kept_entries[row * self.width + i] = self.table[i]
        return 0

    cdef int _make_room(self, Py_ssize_t used, Py_ssize_t room) except -1:
        kept = np.empty((room, self.width), np.float32)
        cdef float[:, ::1] view = kept
        if used:
            kept[:used] = self.kept[:used]
        self.kept, self.kept_entries, self.room = kept, &view[0, 0], room
        return 0

    cdef int _resize(self, Py_ssize_t clusters) except -1 nogil:
        self.clusters = clusters
        self.table.resize(clusters * self.width)
        self.image.resize(clusters * self.width)
        self.last.resize(clusters * self.width)
        self.anchor.resize(clusters * self.width)
        return 0

    cdef int _start(self, const double[:, ::1] start) except -1:
        cdef Py_ssize_t x
        self._resize(self.rows.count if start is None else len(start))
        if start is not None:
            memcpy(self.table.data(), &start[0, 0], self.table.size() * sizeof(double))
        else:
            for x in range(self.rows.count):
                self.rows.add_to(&self.table[x * self.width], x, self.rows.mass[x])
        return 0

    cdef int _predict(self, const double* betas, Py_ssize_t index) except -1 nogil:
        """Start from where the last two solutions point."""
        cdef double momentum = 0
        if index > 1:
            momentum = log(betas[index] / betas[index - 1])
            momentum /= log(betas[index - 1] / betas[index - 2])
        tables.extrapolate(self.anchor.data(), self.image.data(), self.image.size(),
                           min(max(momentum, 0), 1), self.table.data())
        self.anchor = self.image
        return 0

    cdef int _settle(self, double beta, bint exact) except -1 nogil:
        """Iterate from `table` to a fixed point, and measure it. `exact` skips float32."""
        cdef Py_ssize_t steps = 0, run = 0, size
        cdef double residual = INFINITY, previous, tolerance = self._tolerance(beta)
        cdef bint done, pair, parting, must_be_exact = NARROW_NOISE * beta * beta > tolerance
        cdef bint pairing_is_due = fabs(beta - self.paired_at) > 0.05 * beta
        while True:
            size = self.table.size()
            exact = exact or must_be_exact or self.rows.entries * self.clusters < NARROW_WORK
            tables.settle_entries(self.table.data(), size, exact)
            self.step.run(self.table.data(), self.clusters, Setting(beta, self.alpha, exact),
                          self.image.data())
            steps += 1
            tables.settle_entries(self.image.data(), size, False)
            previous = residual
            residual = tables.residual(self.table.data(), self.image.data(), self.clusters,
                                       self.width, beta)
            # A rising residual means that clusters are parting, however small it still is.
            parting = steps < self.patience or (self.patience and residual > 1.01 * previous > 0)
            self.converged = residual < tolerance and not parting
            if steps == 1:
                self.was_quick = self.converged
            done = self.converged or steps >= self.max_iterations
            if run and tables.agreement(self.table.data(), self.image.data(), self.last.data(),
                                        size) < 0:
                run = 0
            if done:
                self.patience = 0
            pair = (pairing_is_due or steps > 2) and (done or steps % MERGE_EVERY == 0)
            if self._merge(beta, tolerance, pair and not parting):
                exact = False
            elif done and exact:
                break
            else:
                exact = done or (exact and residual < 4 * tolerance)
            tables.extrapolate(self.last.data(), self.image.data(), self.image.size(),
                               0 if done else run / (run + 3.0), self.table.data())
            self.last.swap(self.image)
            run += 1
        self.iterations += steps
        self.figures = tables.measure(self.rows, self.image.data(), self.clusters, self.step.spread)
        return 0

    cdef int _merge(self, double beta, double tolerance, bint pair) except -1 nogil:
        """Merge away dead clusters and, with `pair`, harmless pairs. Return whether any went."""
        cdef Py_ssize_t t, other, before = self.clusters, width = self.width
        cdef double* image = self.image.data()
        pair = pair and before > 1
        if pair:
            self.paired_at = beta
            self.pairing.find(image, before, beta, self.alpha)
        for t in range(before - 1, -1, -1):
            if sum_of(image + t * width, width) < DEAD:
                self._join(t, t)
            elif pair and self.pairing.least[t] < tolerance:
                other = self.pairing.partner[t]
                if self.pairing.harm(image + t * width, image + other * width, beta,
                                     self.alpha) < tolerance:
                    self._join(t, other)
        return self.clusters < before

    cdef int _join(self, Py_ssize_t cluster, Py_ssize_t into) except -1 nogil:
        """Add a cluster to an earlier one (or, to itself: drop it); the last takes its place."""
        cdef double* copies[3]
        cdef double* table
        cdef Py_ssize_t width = self.width, end = self.clusters - 1
        copies[0], copies[1], copies[2] = self.image.data(), self.last.data(), self.anchor.data()
        for table in copies[:3]:
            add_scaled(table + into * width, table + cluster * width, <double>1, width)
            if cluster < end:
                memcpy(table + cluster * width, table + end * width, width * sizeof(double))
        return self._resize(end)

    cdef double _tolerance(self, double beta) noexcept nogil:
        """Just above beta 1 costs are tiny and the iteration is at its slowest, so ask for more."""
        return max(self.tolerance * min(max((beta - 1) * (beta - 1), 1e-3), 1), 1e-14 * beta)

    cdef double _cost(self, double beta) noexcept nogil:
        return ((1 - self.alpha) * self.figures.entropy + self.alpha * self.figures.complexity
                - beta * self.figures.informativeness)

    cdef int _attempt(self, double beta, Change change, Py_ssize_t where) except -1 nogil:
        """Make a change and settle; go back unless the cost has fallen. Return whether it has."""
        cdef vector[double] table = self.table, image = self.image, anchor = self.anchor
        cdef Figures figures = self.figures
        cdef bint converged = self.converged
        cdef double cost = self._cost(beta)
        if change(self, beta, where):
            self._settle(beta, False)
            if self._cost(beta) < cost - 10 * self._tolerance(beta):
                return True
        self._resize(table.size() // self.width)
        self.table.swap(table)
        self.image.swap(image)
        self.anchor.swap(anchor)
        self.figures, self.converged = figures, converged
        return False

    cdef int _try_growing(self, double beta) except -1 nogil:
        return self._attempt(beta, _split, 0) or self._attempt(beta, _seed, 0)

    cdef int _search(self, double beta) except -1 nogil:
        """Try once to leave a local optimum, and return whether that worked."""
        cdef Py_ssize_t t
        if self.clusters < self.limit and self._attempt(beta, _insert_probe, 0):
            return True
        if self.alpha < 1 or self.clusters == self.limit < self.rows.count:
            for t in range(self.clusters if self.clusters > 1 else 0):
                if self._attempt(beta, _remove, t):
                    return True
        return False


cdef int _split(Annealer self, double beta, Py_ssize_t unused) except -1 nogil:
    """Split the heaviest clusters, as many as fit, each by sharing out its entries at random."""
    cdef Py_ssize_t t, u, y, heavier, before = self.clusters, width = self.width
    cdef Py_ssize_t room = min(self.limit - before, before)
    cdef vector[double] mass
    cdef double share
    self.table = self.image
    for t in range(before):
        mass.push_back(sum_of(self.table.data() + t * width, width))
    for t in range(before):
        heavier = 0
        for u in range(before):
            heavier += mass[u] > mass[t] or (mass[u] == mass[t] and u < t)
        if heavier < room:
            self._resize(self.clusters + 1)
            for y in range(width):
                share = (0.2 + 0.6 * uniform(&self.stream)) * self.table[t * width + y]
                self.table[(self.clusters - 1) * width + y] = share
                self.table[t * width + y] -= share
    self.patience = SPLIT_STEPS
    return room > 0


cdef int _seed(Annealer self, double beta, Py_ssize_t unused) except -1 nogil:
    """Add clusters at random rows, and let them gather others at a much higher beta.

    This finds clusters that pay only once they are sharp, which no small split leads to.
    """
    cdef Py_ssize_t t, step, before = self.clusters, width = self.width
    self.table = self.image
    self._resize(min(self.limit, max(2 * before, FEWEST_SEEDS)))
    for t in range(before, self.clusters):
        add_scaled(&self.table[t * width], self.rows.marginal.data(), <double>(0.5 / before), width)
        self.rows.add_to(&self.table[t * width], below(&self.stream, self.rows.count), 0.5 / before)
    for step in range(PROBE_STEPS):
        tables.settle_entries(self.table.data(), self.table.size(), False)
        self.step.run(self.table.data(), self.clusters, Setting(8 * beta, 1, False),
                      self.image.data())
        self.table.swap(self.image)
    self.iterations += PROBE_STEPS
    return True


cdef int _remove(Annealer self, double beta, Py_ssize_t cluster) except -1 nogil:
    """Drop one cluster. If that makes room under the limit, split another."""
    cdef bint full = self.clusters == self.limit < self.rows.count
    self._join(cluster, cluster)
    self.table = self.image
    return _split(self, beta, 0) if full else 1


cdef int _insert_probe(Annealer self, double beta, Py_ssize_t unused) except -1 nogil:
    """Add the cluster that would grow fastest, if one would grow at all.

    For alpha = 1 the cost is convex in the weights of all possible decoders, so a fixed point is
    the global optimum unless some missing decoder would gain weight. Weightless probes, started at
    p(y) and at each row, climb to the likeliest ones under the same iteration.
    """
    cdef Py_ssize_t before = self.clusters, width = self.width, t, y, step, best = 0
    cdef double growth, fastest = 0, usual = 1
    self._resize(before + self.rows.count + 1)
    for t in range(before, self.clusters):
        add_scaled(self.table.data() + t * width, self.rows.marginal.data(),
                   <double>(PROBE_MASS * (1 if t == before else 0.01)), width)
        if t > before:
            self.rows.add_to(&self.table[t * width], t - before - 1, 0.99 * PROBE_MASS)
    for step in range(PROBE_STEPS):
        tables.settle_entries(self.table.data(), self.table.size(), False)
        self.step.run(self.table.data(), self.clusters, Setting(beta, 1, True), self.last.data())
        for t in range(before, self.clusters):
            growth = sum_of(self.last.data() + t * width, width) / PROBE_MASS + 1e-9
            if growth > fastest:
                fastest, best = growth, t
            for y in range(t * width, (t + 1) * width):
                self.table[y] = self.last[y] / growth
    self.iterations += PROBE_STEPS
    for t in range(before):
        usual = max(usual, sum_of(self.last.data() + t * width, width)
                    / sum_of(self.table.data() + t * width, width))
    for y in range(width):
        self.table[before * width + y] = self.table[best * width + y] / PROBE_MASS * 0.1 / before
    self._resize(before + 1)
    return fastest > usual + 1e-3
