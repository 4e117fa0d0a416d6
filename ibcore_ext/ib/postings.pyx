"""Finds the sparse rows that would join a cluster, through an index of the rows by column.

A row with an entry that a decoder lacks is infinitely far from it, so the plain iteration could
never let it in. Rows are therefore scored against the decoder blurred by a share b of p(y):

    sum_y p(y|x) log((1 - b) q(y|t) + b p(y))
        = log b + sum_y p(y|x) log p(y) + sum_y p(y|x) log(1 + (1 - b) q(y|t) / (b p(y))).

The last sum runs over the decoder's own columns alone, and only rows that have one of them are met.
"""

cimport cython
from libcpp.vector cimport vector

import numpy as np

from ibcore_ext.ib.pulse cimport Pulse
from ibcore_ext.ib.rows cimport Row, Rows, row_of
from ibcore_ext.ib.shortlists cimport Decoder, Pair, Shortlists, from_pairs

include "../vector.pxi"

cdef float LEAST = 1e-30


@cython.final
cdef class Postings:
    """Column y has p(y|x) = `values[starts[y]:starts[y + 1]]`, in the rows of those `owners`."""

    cdef readonly Rows rows
    cdef vector[int64_t] starts
    cdef vector[int] owners
    cdef vector[float] values
    cdef vector[double] divergences  # KL(p(y|x) || p(y))

    def __init__(self, Rows rows):
        cdef Py_ssize_t x, i, y
        cdef Row row
        self.rows = rows
        self.starts.resize(rows.width + 1)
        self.owners.resize(rows.entries)
        self.values.resize(rows.entries)
        self.divergences.resize(rows.count)
        for i in range(rows.entries):
            self.starts[rows.columns[i] + 1] += 1
        for y in range(rows.width):
            self.starts[y + 1] += self.starts[y]
        cdef vector[int64_t] ends = self.starts
        cdef const double[::1] logs = np.log(np.maximum(rows.py, 1e-300))
        for x in range(rows.count):
            row = row_of(rows, x)
            self.divergences[x] = -rows.noise[x]
            for i in range(row.length):
                y = row.columns[i]
                self.owners[ends[y]] = x
                self.values[ends[y]] = row.values[i]
                self.divergences[x] -= row.values[i] * logs[y]
                ends[y] += 1

    def __reduce__(self):
        return Postings, (self.rows,)

    def recruit(self, Shortlists lists, const int64_t[::1] chosen, const double[::1] blurs,
                double beta, const double[::1] floors, double reach, double budget, checkpoint):
        """Return the rows whose logit for each chosen cluster is within `reach` of their floor.

        Clusters get no rows once `budget` entries have been read.
        """
        cdef Decoder decoder = Decoder(self.rows)
        cdef Pulse pulse = Pulse(checkpoint)
        cdef vector[Pair] pairs
        cdef vector[float] scores = vector[float](self.rows.count)
        cdef vector[int] met = vector[int](self.rows.count + 1)
        cdef Py_ssize_t place, count, i, x
        cdef double bias, logit, work
        with nogil:
            for place in range(chosen.shape[0]):
                if budget < 0:
                    break
                decoder.fit(lists.members(chosen[place]))
                count = self._score(decoder, blurs[place], scores.data(), met.data(), &work)
                bias = log_of(decoder.mass) + beta * log_of(blurs[place])
                for i in range(count):
                    x = met[i]
                    logit = bias + beta * (scores[x] - self.divergences[x])
                    scores[x] = 0
                    if logit > floors[x] - reach:
                        pairs.push_back(Pair(place, x, logit))
                        work += 30.0 * (self.rows.starts[x + 1] - self.rows.starts[x])
                budget -= work
                pulse.beat(20 * work)
        return from_pairs(pairs, len(chosen))

    cdef Py_ssize_t _score(self, Decoder decoder, double blur, float* scores, int* met,
                           double* work) noexcept nogil:
        """Add up the last sum in `scores`, list the rows that are `met`, and count them."""
        cdef Py_ssize_t count = 0
        cdef Py_ssize_t place, y, i
        cdef float weight
        cdef int x
        work[0] = 0
        for place in range(decoder.length):
            y = decoder.support[place]
            weight = log1p_of((1 - blur) * decoder.entries[y]
                              / (blur * self.rows.marginal[y] + 1e-300))
            for i in range(self.starts[y], self.starts[y + 1]):
                x = self.owners[i]
                met[count] = x
                count += scores[x] == 0
                scores[x] += weight * self.values[i] + LEAST
            work[0] += self.starts[y + 1] - self.starts[y]
        return count
