"""The IB iteration (alpha = 1) on `Shortlists`, whose work grows with pairs, not rows x clusters.

A step is a softmax over each row's logits, and then, cluster by cluster, a new decoder and new
logits. Logits have Nesterov's momentum, restarted when the cost rises. Every few steps, pairs that
have faded are dropped and clusters that need not be told apart are merged.
"""

cimport cython
from libc.math cimport fabs
from libcpp.vector cimport vector

import numpy as np

from ibcore_ext.ib import tuning

from ibcore_ext.ib.pulse cimport Pulse
from ibcore_ext.ib.rivals cimport Merger
from ibcore_ext.ib.rows cimport Rows
from ibcore_ext.ib.shortlists cimport Decoder, Members, Shortlists

include "../vector.pxi"

cdef Py_ssize_t TIDY_EVERY = tuning.TIDY_EVERY
cdef double HARMLESS = tuning.HARMLESS
cdef double FEW_MERGES = tuning.FEW_MERGES

cdef float AT_REST = 1e30  # in place of a previous logit: this pair has no momentum

cdef enum:
    LEAST_EXPONENT = -60  # keeps every share a normal float32
    BLOCK = 512  # pairs


cdef struct Softmax:
    # Of one row: its largest logit, and with u = logit - peak, the sums of exp(u) and of u exp(u).
    float peak
    float total
    float moment
    float scale  # 1 / total


@cython.final
cdef class Iteration:
    """Improves `lists` in place, from their logits.

    After `settle`, the shares are an encoder with this `complexity` and `informativeness`, and
    the logits are those of its decoders.
    """

    cdef Rows rows
    cdef Shortlists lists
    cdef Pulse pulse
    cdef Decoder decoder
    cdef Merger merger
    cdef double beta
    cdef readonly double complexity, informativeness
    cdef readonly Py_ssize_t iterations
    cdef readonly bint converged
    cdef double conditional_entropy
    cdef vector[float] previous
    cdef vector[Softmax] sums
    cdef vector[double] masses

    def __init__(self, Rows rows, Shortlists lists, double beta, checkpoint):
        self.rows = rows
        self.lists = lists
        self.beta = beta
        self.pulse = Pulse(checkpoint)
        self.decoder = Decoder(rows)
        self.merger = Merger(rows, lists, beta, self.pulse)
        self.sums.resize(rows.count)
        self.masses.resize(lists.clusters)

    def settle(self, double tolerance, Py_ssize_t max_iterations, double least_share,
               Py_ssize_t first_tidy):
        """Iterate until two steps in a row gain less than `tolerance`, and few clusters merge.

        Pairs under `least_share` are dropped. Nothing is dropped or merged for `first_tidy` steps.
        """
        cdef Py_ssize_t run = 0
        cdef Py_ssize_t calm_steps = 0
        cdef Py_ssize_t next_tidy = first_tidy
        cdef Py_ssize_t merged
        cdef double cost = INFINITY
        cdef double before
        cdef bint is_tidy = False
        with nogil:
            self.previous.assign(self._pairs(), AT_REST)
            self._softmax(0)
            while True:
                self._update()
                before = cost
                cost = self.complexity - self.beta * self.informativeness
                calm_steps = calm_steps + 1 if fabs(before - cost) < tolerance else 0
                is_tidy = is_tidy and calm_steps > 0
                self.converged = is_tidy and calm_steps >= 2
                if self.converged or self.iterations >= max_iterations:
                    break
                run = 0 if cost > before + 0.1 * tolerance else run + 1
                self._softmax(max(run - 1, 0) / (run + 2.0))
                if self.iterations >= next_tidy or (calm_steps and not is_tidy):
                    merged = self._tidy(least_share, HARMLESS * tolerance)
                    is_tidy = calm_steps > 0 and merged <= FEW_MERGES * self.lists.clusters
                    next_tidy = self.iterations + TIDY_EVERY

    def survey(self):
        """Return for each row its likeliest cluster, its largest logit, the log of the sum of its
        exponentiated logits, and its least beta KL to a cluster; and q(t)."""
        labels = np.zeros(self.rows.count, np.intc)
        peaks = np.empty(self.rows.count)
        totals = np.empty(self.rows.count)
        distances = np.full(self.rows.count, np.inf)
        cdef int[::1] label_view = labels
        cdef double[::1] peak_view = peaks, distance_view = distances, total_view = totals
        cdef Py_ssize_t t, p, x
        cdef double bias
        with nogil:
            # The shares must stay, so the previous logits, which are done with, take their place.
            _softmax(self.rows, &self.lists._rows[0], self._pairs(), &self.lists._logits[0],
                     self.previous.data(), self.sums.data())
            for x in range(self.rows.count):
                peak_view[x] = self.sums[x].peak
                total_view[x] = self.sums[x].total
            for t in range(self.lists.clusters):
                bias = log_of(self.masses[t])
                for p in range(self.lists._starts[t], self.lists._starts[t + 1]):
                    x = self.lists._rows[p]
                    if self.lists._logits[p] == self.sums[x].peak:
                        label_view[x] = t
                    distance_view[x] = min(distance_view[x], bias - self.lists._logits[p])
        mass = np.array(<double[:self.lists.clusters]>self.masses.data())
        return labels, peaks, peaks + np.log(totals), distances, mass

    cdef Py_ssize_t _pairs(self) noexcept nogil:
        return self.lists._starts[self.lists.clusters]

    cdef void _softmax(self, float momentum) noexcept nogil:
        _extrapolate(&self.lists._logits[0], self.previous.data(), self._pairs(), momentum)
        self._normalise()

    cdef void _normalise(self) noexcept nogil:
        self.conditional_entropy = _softmax(
            self.rows, &self.lists._rows[0], self._pairs(), &self.lists._logits[0],
            &self.lists._shares[0], self.sums.data())

    cdef int _update(self) except -1 nogil:
        """Measure the shares, and set the logits from their decoders."""
        cdef double entropy = 0, informativeness = 0
        cdef double row_length = <double>self.rows.entries / self.rows.count
        cdef Members members
        cdef Py_ssize_t t
        for t in range(self.lists.clusters):
            members = self.lists.members(t)
            self.decoder.fit(members)
            informativeness += self.decoder.mass * self.decoder.score(
                members, self.beta, &self.lists._logits[0] + self.lists._starts[t])
            self.masses[t] = self.decoder.mass
            entropy -= x_log_x(self.decoder.mass)
            self.pulse.beat(members.count * (100 + 20 * row_length))
        self.complexity = entropy - self.conditional_entropy
        self.informativeness = informativeness
        self.iterations += 1
        return 0

    cdef int _tidy(self, double least_share, double harmless) except -1 nogil:
        """Merge and drop. Return how many clusters were merged away."""
        cdef Py_ssize_t merged = self.merger.run(self.masses.data(), harmless)
        self._compact(least_share)
        self._normalise()
        return merged

    cdef void _compact(self, float least_share) noexcept nogil:
        """Close the gaps that faded pairs and merged clusters leave, and append the merged."""
        cdef int64_t* starts = &self.lists._starts[0]
        cdef int* rows = &self.lists._rows[0]
        cdef float* logits = &self.lists._logits[0]
        cdef const float* shares = &self.lists._shares[0]
        cdef float* previous = self.previous.data()
        cdef Py_ssize_t start = 0
        cdef Py_ssize_t end = 0
        cdef Py_ssize_t clusters = 0
        cdef Py_ssize_t t, p, x, stop
        for t in range(self.lists.clusters):
            stop = starts[t + 1]
            if not self.merger.is_merged[t]:
                for p in range(start, stop):
                    rows[end] = rows[p]
                    logits[end] = logits[p]
                    previous[end] = previous[p]
                    end += shares[p] > least_share
            start = stop
            if end > starts[clusters]:
                clusters += 1
                starts[clusters] = end
        start = 0
        for stop in self.merger.ends:
            for p in range(start, stop):
                x = self.merger.merged_rows[p]
                rows[end] = x
                logits[end] = self.sums[x].peak + log_of(
                    self.merger.merged_shares[p] * self.sums[x].total)
                previous[end] = AT_REST
                end += 1
            start = stop
            clusters += 1
            starts[clusters] = end
        self.lists.clusters = clusters


cdef wide _extrapolate(float* logits, float* previous, Py_ssize_t count,
                       float momentum) noexcept nogil:
    cdef Py_ssize_t p
    cdef float change
    for p in range(count):
        change = logits[p] - previous[p] if previous[p] < AT_REST else 0
        previous[p] = logits[p]
        logits[p] += momentum * change


cdef wide_double _softmax(Rows rows, const int* owners, Py_ssize_t count, const float* logits,
                          float* shares, Softmax* sums) noexcept nogil:
    """Write the `shares` and each row's `sums`, and return H(T|X)."""
    cdef Py_ssize_t block, start, size, p, x
    cdef float exponents[BLOCK]
    cdef double entropy = 0
    cdef Softmax* own
    for x in range(rows.count):
        sums[x] = Softmax(-INFINITY, 0, 0, 0)
    for p in range(count):
        own = sums + owners[p]
        own.peak = larger(own.peak, logits[p])
    for block in range((count + BLOCK - 1) // BLOCK):
        start = block * BLOCK
        size = min(BLOCK, count - start)
        for p in range(size):
            exponents[p] = logits[start + p] - sums[owners[start + p]].peak
        for p in range(size):
            exponents[p] = larger(exponents[p], <float>LEAST_EXPONENT)
            shares[start + p] = exp_of(exponents[p])
        for p in range(size):
            own = sums + owners[start + p]
            own.total += shares[start + p]
            own.moment += shares[start + p] * exponents[p]
    for x in range(rows.count):
        sums[x].scale = 1 / sums[x].total
        entropy += rows.mass[x] * (log_of(sums[x].total) - sums[x].moment * sums[x].scale)
    for p in range(count):
        shares[p] *= sums[owners[p]].scale
    return entropy
