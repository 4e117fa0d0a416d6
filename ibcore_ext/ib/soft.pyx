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
        """
        cdef Py_ssize_t steps = 0, run = 0
        cdef double residual = INFINITY, previous, tolerance = self.tolerance_at(beta)
        cdef bint has_moved = fabs(beta - self.paired_at) > MERGE_AFTER_CHANGE * beta
        cdef bint is_parting, is_done, is_time_to_pair
        while True:
            exact = exact or self.needs_float64(beta, self.clusters)
            previous = residual
            residual = self._step(beta, exact)
            steps += 1
            # A rising residual means that clusters are parting, however small it still is.
            is_parting = patience > 0 and (steps < patience or residual > 1.01 * previous > 0)
            self.converged = residual < tolerance and not is_parting
            if steps == 1:
                self.was_quick = self.converged
            is_done = self.converged or steps >= self.max_iterations
            if is_done:
                patience = 0
            if run and tables.agreement(self.table.data(), self.image.data(), self.last.data(),
                                        self.table.size()) < 0:
                run = 0
            is_time_to_pair = (has_moved or steps > 2) and (is_done or steps % MERGE_EVERY == 0)
            if self._merge(beta, is_time_to_pair and not is_parting):
                exact = False
            elif is_done and exact:
                break
            else:
                exact = is_done or (exact and residual < 4 * tolerance)
            tables.extrapolate(self.last.data(), self.image.data(), self.image.size(),
                               0 if is_done else run / (run + 3.0), self.table.data())
            self.last.swap(self.image)
            run += 1
        self.iterations += steps
        self.is_last_step = True
        self.figures = tables.measure(self.rows, self.image.data(), self.clusters,
                                      self.step.conditional_entropy)
        return 0

    cdef int join(self, Py_ssize_t cluster, Py_ssize_t into) except -1 nogil:
        """Add a cluster to an earlier one (or, to itself: drop it); the last takes its place."""
        cdef double* copies[3]
        cdef double* table
        cdef Py_ssize_t width = self.width, end = self.clusters - 1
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
        cdef Py_ssize_t t, other, before = self.clusters, width = self.width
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
