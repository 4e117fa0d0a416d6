"""Looks for clusters that a fixed point lacks.

For alpha = 1 the cost is convex in the weights of all possible decoders r, so a fixed point is the
global optimum unless a missing one would gain weight: unless its growth

    g(r) = sum_x p(x) exp(-beta KL(p(y|x) || r)) / Z(x)

is above 1, where Z(x) is the denominator of the fixed point's softmax. Weightless probes climb g
under the ordinary iteration. They start from rows and clusters blurred by p(y): without that, a
zero in a decoder would keep out for ever each row that has an entry there.
"""

cimport cython

from ibcore_ext.ib import tuning

from ibcore_ext.ib cimport tables
from ibcore_ext.ib.step cimport Setting

include "../vector.pxi"

cdef double LEAST_GROWTH = tuning.LEAST_GROWTH
cdef double NEWCOMER_MASS = tuning.NEWCOMER_MASS
cdef double SAME_PROBE = tuning.SAME_PROBE
cdef double BLUR_NATS = tuning.PROBE_BLUR_NATS


@cython.final
cdef class Probes:
    def __init__(self, FixedPoint solution):
        self.solution = solution
        solution.step.remember_normalisers()

    cdef Py_ssize_t admit(self, double beta, Py_ssize_t count, Py_ssize_t steps, Py_ssize_t most,
                          uint64_t* stream) except -1 nogil:
        """Climb from `count` starts, add at most `most` that grow to the table, and count those."""
        cdef Py_ssize_t width = self.solution.width
        cdef Py_ssize_t before = self.solution.clusters
        cdef Py_ssize_t t, best
        cdef double least = self._usual_growth(beta) + LEAST_GROWTH
        cdef double* newcomer
        self._scatter(beta, count, stream)
        self._climb(beta, count, steps)
        while self.solution.clusters - before < most:
            best = 0
            for t in range(count):
                best = t if self.growth[t] > self.growth[best] else best
            if self.growth[best] <= least:
                break
            self.growth[best] = 0
            if not self._is_known(&self.decoders[best * width], before, beta):
                self.solution.resize(self.solution.clusters + 1)
                newcomer = &self.solution.table[(self.solution.clusters - 1) * width]
                add_scaled(newcomer, &self.decoders[best * width], NEWCOMER_MASS / before, width)
        return self.solution.clusters - before

    cdef double _usual_growth(self, double beta) except -1 nogil:
        """Set the normalisers for alpha 1, and return the most that a present cluster grows."""
        cdef Py_ssize_t width = self.solution.width
        cdef Py_ssize_t t
        cdef const double* table = self.solution.table.data()
        cdef const double* image = self.solution.image.data()
        cdef double growth = 1
        cdef double mass
        if self.solution.alpha < 1 or not self.solution.is_last_step:
            self.image.resize(self.solution.table.size())
            self.solution.step.run(table, self.solution.clusters, Setting(beta, 1, True),
                                   self.image.data())
            image = self.image.data()
        for t in range(self.solution.clusters):
            mass = sum_of(table + t * width, width)
            growth = max(growth, sum_of(image + t * width, width) / mass)
        return growth

    cdef int _scatter(self, double beta, Py_ssize_t count, uint64_t* stream) except -1 nogil:
        """Start the first probe at p(y), and the others at blurred rows and clusters."""
        cdef Py_ssize_t width = self.solution.width
        cdef Py_ssize_t rows = self.solution.rows.count
        cdef Py_ssize_t t
        cdef Py_ssize_t x = below(stream, rows)
        cdef double blur
        cdef double* decoder
        cdef const double* cluster
        self.decoders.assign(count * width, 0)
        for t in range(count):
            decoder = &self.decoders[t * width]
            blur = uniform(stream) * min(BLUR_NATS / beta, 1) if t else 1
            add_scaled(decoder, self.solution.rows.marginal.data(), blur, width)
            if t % 3:
                x = x + 1 if count > rows else below(stream, rows)
                self.solution.rows.add_to(decoder, x % rows, 1 - blur)
            else:
                cluster = &self.solution.image[below(stream, self.solution.clusters) * width]
                add_scaled(decoder, cluster, (1 - blur) / sum_of(cluster, width), width)
        return 0

    cdef int _climb(self, double beta, Py_ssize_t count, Py_ssize_t steps) except -1 nogil:
        cdef Py_ssize_t width = self.solution.width
        cdef Py_ssize_t t, y, _
        cdef Setting setting = Setting(beta, 1, self.solution.needs_float64(beta, count))
        cdef double scale
        self.image.resize(count * width)
        self.growth.resize(count)
        for _ in range(steps):
            tables.settle_entries(self.decoders.data(), count * width, False)
            self.solution.step.probe(self.decoders.data(), count, setting, self.image.data())
            for t in range(count):
                self.growth[t] = sum_of(&self.image[t * width], width)
                if self.growth[t] > 0:
                    scale = 1 / self.growth[t]
                    for y in range(t * width, (t + 1) * width):
                        self.decoders[y] = self.image[y] * scale
        return 0

    cdef bint _is_known(self, const double* decoder, Py_ssize_t first, double beta) noexcept nogil:
        """Say whether one of the newcomers, from cluster `first` on, is all but this decoder."""
        cdef Py_ssize_t width = self.solution.width
        cdef Py_ssize_t t
        cdef double scale = first / NEWCOMER_MASS
        for t in range(first, self.solution.clusters):
            if beta * _chi_square(decoder, &self.solution.table[t * width], scale,
                                  width) < SAME_PROBE:
                return True
        return False


cdef wide_double _chi_square(const double* first, const double* second, double scale,
                             Py_ssize_t width) noexcept nogil:
    """Return the symmetric chi-square between `first` and `scale` times `second`."""
    cdef double total = 0
    cdef double other
    cdef Py_ssize_t y
    for y in range(width):
        other = scale * second[y]
        total += (first[y] - other) * (first[y] - other) / (first[y] + other + 1e-300)
    return total
