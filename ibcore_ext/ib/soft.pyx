"""Iterates a table q(t, y) to a fixed point of the soft IB (alpha > 0) at one beta.

The iteration has Nesterov's momentum, restarted when it points uphill, since the plain fixed point
crawls near a split. Clusters that coincide are merged on the way, which is what makes falling betas
cheap. Large problems iterate in float32; the last step is always in float64, and the reported
figures are its encoder's.
"""

cimport cython
from libc.math cimport fabs

from ibcore_ext.ib import tuning

from ibcore_ext.ib cimport tables
from ibcore_ext.ib.step cimport Setting

include "../vector.pxi"

cdef Py_ssize_t MERGE_EVERY = tuning.MERGE_EVERY
cdef double MERGE_AFTER_CHANGE = tuning.MERGE_AFTER_CHANGE
cdef double FLOAT32_WORK = tuning.FLOAT32_WORK

cdef double DEAD = 1e-25  # the mass of a cluster that no row uses
cdef double FLOAT32_NOISE = 1e-13  # the residual that its rounding leaves, over beta squared
cdef double RISING = 1.01  # times the last residual: a smaller rise may be rounding
cdef double NEARLY_CONVERGED = 4  # tolerances: so near the end, float32 is not worth going back to
cdef Py_ssize_t QUICK_STEPS = 2  # in which a table settles that has hardly changed


cdef inline bint _is_parting(Py_ssize_t steps, Py_ssize_t patience, double residual,
                             double previous) noexcept nogil:
    """Say whether new clusters may still be moving apart. Without patience there are none."""
    if patience <= 0:
        return False
    if steps < patience:
        return True
    # A rising residual means that clusters are parting, however small it still is.
    return previous > 0 and residual > RISING * previous


cdef inline bint _is_time_to_pair(Py_ssize_t steps, Py_ssize_t first_pairing,
                                  bint is_done) noexcept nogil:
    """Comparing all pairs of clusters is dear, so it is done now and then, and at the end."""
    return steps >= first_pairing and (is_done or steps % MERGE_EVERY == 0)


cdef inline double _nesterov_momentum(Py_ssize_t since_restart) noexcept nogil:
    return since_restart / (since_restart + 3.0)


@cython.final
cdef class FixedPoint:
    """Holds the table that is being improved.

    `table` is where the next step starts, `image` the last step's result, `last` the image before
    that, and `anchor` the solution at the previous beta. A merge applies to all four.
    """

    def __init__(self, Step step, double alpha, double tolerance, Py_ssize_t max_iterations):
        self.step = step
        self.rows = step.rows
        self.width = step.rows.width
        self.pairing = Pairing(step.rows)
        self.alpha = alpha
        self.tolerance = tolerance
        self.max_iterations = max_iterations

    cdef int resize(self, Py_ssize_t clusters) except -1 nogil:
        self.clusters = clusters
        self.table.resize(clusters * self.width)
        self.image.resize(clusters * self.width)
        self.last.resize(clusters * self.width)
        self.anchor.resize(clusters * self.width)
        return 0

    cdef int predict(self, double momentum) except -1 nogil:
        """Start from where the last two solutions point."""
        tables.extrapolate(self.anchor.data(), self.image.data(), self.image.size(), momentum,
                           self.table.data())
        self.anchor = self.image
        return 0

    cdef int settle(self, double beta, bint exact, Py_ssize_t patience) except -1 nogil:
        """Iterate from `table` to a fixed point, and measure it.

        `exact` skips float32. New clusters get `patience` steps to part, before any verdict.
        The loop ends on a float64 step that is done, and after which nothing merges.
        """
        cdef Py_ssize_t steps = 0
        cdef Py_ssize_t since_restart = 0  # steps since the momentum was last dropped
        cdef Py_ssize_t first_pairing = self._first_pairing(beta)
        cdef double tolerance = self.tolerance_at(beta)
        cdef double residual = INFINITY
        cdef double previous
        cdef bint is_parting, is_done, in_pairs
        while True:
            if self.needs_float64(beta, self.clusters):
                exact = True
            previous = residual
            residual = self._step(beta, exact)
            steps += 1

            is_parting = _is_parting(steps, patience, residual, previous)
            self.converged = residual < tolerance and not is_parting
            if steps == 1:
                self.was_quick = self.converged
            is_done = self.converged or steps >= self.max_iterations
            if is_done:
                patience = 0
            if since_restart > 0 and self._points_uphill():
                since_restart = 0

            in_pairs = not is_parting and _is_time_to_pair(steps, first_pairing, is_done)
            if self._merge(beta, in_pairs):
                exact = False  # the smaller table has to settle again
            elif is_done:
                if exact:
                    break
                exact = True  # confirm the verdict in float64
            else:
                exact = exact and residual < NEARLY_CONVERGED * tolerance

            self._advance(0 if is_done else _nesterov_momentum(since_restart))
            since_restart += 1

        self.iterations += steps
        self.is_last_step = True
        self.figures = tables.measure(self.rows, self.image.data(), self.clusters,
                                      self.step.conditional_entropy)
        return 0

    cdef int join(self, Py_ssize_t cluster, Py_ssize_t into) except -1 nogil:
        """Add a cluster to an earlier one (or, to itself: drop it); the last takes its place."""
        cdef double* copies[3]
        cdef double* table
        cdef Py_ssize_t width = self.width
        cdef Py_ssize_t end = self.clusters - 1
        copies[:] = [self.image.data(), self.last.data(), self.anchor.data()]
        for table in copies[:3]:
            add_scaled(table + into * width, table + cluster * width, <double>1, width)
            if cluster < end:
                memcpy(table + cluster * width, table + end * width, width * sizeof(double))
        return self.resize(end)

    cdef double tolerance_at(self, double beta) noexcept nogil:
        """Just above beta 1 costs are tiny and the iteration is at its slowest, so ask for more."""
        return max(self.tolerance * min(max((beta - 1) * (beta - 1), 1e-3), 1), 1e-14 * beta)

    cdef double cost(self, double beta) noexcept nogil:
        return ((1 - self.alpha) * self.figures.entropy + self.alpha * self.figures.complexity
                - beta * self.figures.informativeness)

    cdef bint needs_float64(self, double beta, Py_ssize_t clusters) noexcept nogil:
        """Say whether float32 would be too coarse, or gain nothing."""
        return (FLOAT32_NOISE * beta * beta > self.tolerance_at(beta)
                or self.rows.entries * clusters < FLOAT32_WORK)

    cdef Py_ssize_t _first_pairing(self, double beta) noexcept nogil:
        """Return the first step at which to look for pairs to merge.

        Near the beta of the last look, a table that settles at once has nothing new to merge.
        """
        if fabs(beta - self.paired_at) > MERGE_AFTER_CHANGE * beta:
            return 1
        return QUICK_STEPS + 1

    cdef bint _points_uphill(self) noexcept nogil:
        """Say whether the last step went against the momentum."""
        return tables.agreement(self.table.data(), self.image.data(), self.last.data(),
                                self.table.size()) < 0

    cdef void _advance(self, double momentum) noexcept nogil:
        """Start the next step beyond `image`, on the line from `last`, and keep it as `last`."""
        tables.extrapolate(self.last.data(), self.image.data(), self.image.size(), momentum,
                           self.table.data())
        self.last.swap(self.image)

    cdef double _step(self, double beta, bint exact) except -1 nogil:
        """Set `image`, and return the residual."""
        tables.settle_entries(self.table.data(), self.table.size(), exact)
        self.step.run(self.table.data(), self.clusters, Setting(beta, self.alpha, exact),
                      self.image.data())
        tables.settle_entries(self.image.data(), self.table.size(), False)
        return tables.residual(self.table.data(), self.image.data(), self.clusters, self.width,
                               beta)

    cdef int _merge(self, double beta, bint in_pairs) except -1 nogil:
        """Merge away dead clusters and, if asked, harmless pairs. Return whether any went."""
        cdef Py_ssize_t t, other
        cdef Py_ssize_t before = self.clusters
        cdef Py_ssize_t width = self.width
        cdef double* image = self.image.data()
        cdef double tolerance = self.tolerance_at(beta)
        in_pairs = in_pairs and before > 1
        if in_pairs:
            self.paired_at = beta
            self.pairing.find(image, before, beta, self.alpha)
        for t in range(before - 1, -1, -1):
            if sum_of(image + t * width, width) < DEAD:
                self.join(t, t)
            elif in_pairs and self.pairing.least[t] < tolerance:
                other = self.pairing.partner[t]
                if self.pairing.harm(image + t * width, image + other * width, beta,
                                     self.alpha) < tolerance:
                    self.join(t, other)
        return self.clusters < before
