"""A soft encoder that keeps, for each cluster, only the rows that it has a real share of.

Pair p belongs to the cluster t with starts[t] <= p < starts[t + 1] and to the row x = rows[p]. It
has `shares[p]` = q(t|x) and `logits[p]` = log q(t) - beta KL(p(y|x) || q(y|t)). No (T, Y) table is
ever held: a `Decoder` is one row of it, made from a cluster's members when it is needed.
"""

cimport cython

import numpy as np

from ibcore_ext.ib.rows cimport Row, row_of

include "../vector.pxi"

cdef enum:
    LANES = 8
    AHEAD = 32  # pairs between asking for a row and using it

PADDING = LANES
"""Dense rows must be padded to a multiple of so many columns, which spares loops a remainder."""

cdef double LEAST = 1e-300
cdef double TRACE = 1e-200  # added to sparse entries, so that one that is touched is never zero


@cython.final
cdef class Shortlists:
    """The arrays are shared with the caller, not copied."""

    def __init__(self, starts, rows, shares, logits):
        self.clusters = len(starts) - 1
        self._starts = starts
        self._rows = rows
        self._shares = shares
        self._logits = logits

    def __reduce__(self):
        return Shortlists, (self.starts, self.rows, self.shares, self.logits)

    @property
    def starts(self):
        return self._starts.base[:self.clusters + 1]

    @property
    def rows(self):
        return self._rows.base[:self.pairs]

    @property
    def shares(self):
        return self._shares.base[:self.pairs]

    @property
    def logits(self):
        return self._logits.base[:self.pairs]

    @property
    def pairs(self):
        return self._starts[self.clusters]

    cdef Members members(self, Py_ssize_t cluster) noexcept nogil:
        cdef int64_t start = self._starts[cluster]
        cdef Py_ssize_t count = self._starts[cluster + 1] - start
        return Members(&self._rows[0] + start, &self._shares[0] + start, count,
                       self._starts[self.clusters] - start)

    def table(self, Rows rows, const int64_t[::1] chosen):
        """Return q(t, y) of the chosen clusters, as (chosen, Y)."""
        table = np.zeros((len(chosen), rows.width))
        cdef double[:, ::1] view = table
        cdef Decoder decoder = Decoder(rows)
        cdef Py_ssize_t place, i, y
        with nogil:
            for place in range(chosen.shape[0]):
                decoder.fit(self.members(chosen[place]))
                for i in range(decoder.length):
                    y = decoder.support[i]
                    view[place, y] = decoder.mass * decoder.entries[y]
        return table

    def joined(self, Rows rows, const int64_t[::1] chosen, Shortlists recruits):
        """Return a copy in which cluster `chosen[i]` also has the rows of recruits' cluster i.

        Only the logits of the result are set.
        """
        cdef Shortlists result = _allocated(self.clusters, self.pairs + recruits.pairs)
        cdef vector[int] last_cluster = vector[int](rows.count, -1)
        cdef vector[Py_ssize_t] places = vector[Py_ssize_t](self.clusters, -1)
        cdef Py_ssize_t t, place
        with nogil:
            for place in range(chosen.shape[0]):
                places[chosen[place]] = place
            for t in range(self.clusters):
                result._starts[t + 1] = result._starts[t]
                _append(self, t, result, t, last_cluster.data())
                if places[t] >= 0:
                    _append(recruits, places[t], result, t, last_cluster.data())
        return result


cdef void _append(Shortlists source, Py_ssize_t cluster, Shortlists target, Py_ssize_t into,
                  int* last_cluster) noexcept nogil:
    """Extend the target's last cluster by the rows that it lacks."""
    cdef int64_t p, end = target._starts[into + 1]
    cdef int x
    for p in range(source._starts[cluster], source._starts[cluster + 1]):
        x = source._rows[p]
        target._rows[end] = x
        target._logits[end] = source._logits[p]
        end += last_cluster[x] != into
        last_cluster[x] = into
    target._starts[into + 1] = end


cdef Shortlists _allocated(Py_ssize_t clusters, Py_ssize_t pairs):
    cdef Py_ssize_t size = pairs + 1  # never empty, so that its first address exists
    return Shortlists(np.zeros(clusters + 1, np.int64), np.empty(size, np.intc),
                      np.empty(size, np.float32), np.empty(size, np.float32))


cdef Shortlists from_pairs(const vector[Pair]& pairs, Py_ssize_t clusters):
    """Sort pairs by cluster, by counting. Only the logits of the result are set."""
    cdef Shortlists result = _allocated(clusters, pairs.size())
    cdef vector[int64_t] ends = vector[int64_t](clusters)
    cdef Py_ssize_t t, p
    cdef Pair pair
    with nogil:
        for p in range(<Py_ssize_t>pairs.size()):
            result._starts[pairs[p].cluster + 1] += 1
        for t in range(clusters):
            ends[t] = result._starts[t]
            result._starts[t + 1] += result._starts[t]
        for p in range(<Py_ssize_t>pairs.size()):
            pair = pairs[p]
            result._rows[ends[pair.cluster]] = pair.row
            result._logits[ends[pair.cluster]] = pair.logit
            ends[pair.cluster] += 1
    return result


@cython.final
cdef class Decoder:
    """One cluster's `mass` q(t) and `entries` q(y|t), which are zero outside `support[:length]`."""

    def __init__(self, Rows rows):
        if not rows.is_sparse and rows.width % LANES:
            raise ValueError("dense rows must be padded")
        self.rows = rows
        self.length = rows.width
        # A vector that straddles two cache lines is slow to read back after it is written.
        self.storage.resize(rows.width + LANES)
        cdef size_t past_line = <size_t>self.storage.data() // sizeof(double) % LANES
        self.entries = self.storage.data() + (LANES - past_line)
        self.logs.resize(rows.width)
        self.packed.resize(rows.width)
        for share in rows.marginal:
            self.log_marginal.push_back(log_of(larger(share, LEAST)))
        for y in range(rows.width + 1):  # one more, for `_add_entry` to write past the end
            self.support.push_back(y)

    cdef void fit(self, Members members) noexcept nogil:
        """Become the mean of these rows."""
        if self.rows.is_sparse:
            _fit_sparse(self, members)
        else:
            _fit_dense(self, members)

    cdef double score(self, Members members, double beta, float* logits) noexcept nogil:
        """Write the logits of the members that this is fitted to, and return KL(q || p(y))."""
        if self.rows.is_sparse:
            return _score_sparse(self, members, beta, logits)
        return _score_dense(self, members, beta, logits)

    cdef double absorbing(self, Decoder other) noexcept nogil:
        """Return the I(T;Y) that is lost if the two clusters merge."""
        cdef double mass_mixing = mixing(self.mass, other.mass)
        return mass_mixing - _entry_mixing(self, other)

    cdef void absorb(self, Decoder other) noexcept nogil:
        """Become the mean of the two clusters."""
        cdef double mass = self.mass + other.mass
        cdef Py_ssize_t i, y
        for i in range(self.length):
            self.entries[self.support[i]] *= self.mass / mass
        for i in range(other.length):
            y = other.support[i]
            if self.rows.is_sparse:
                self.length = _add_entry(self.entries, self.support.data(), self.length, y,
                                         other.entries[y] * other.mass / mass)
            else:
                self.entries[y] += other.entries[y] * other.mass / mass
        self.mass = mass


cdef inline double _mass_of(Rows rows, Members members) noexcept nogil:
    cdef double mass = 0
    cdef Py_ssize_t i
    for i in range(members.count):
        mass += rows.mass[members.rows[i]] * members.shares[i]
    return larger(mass, LEAST)


cdef inline Py_ssize_t _add_entry(double* entries, int* support, Py_ssize_t length, int y,
                                  double amount) noexcept nogil:
    """Add to a sparse decoder, and return the new length of its support."""
    support[length] = y
    length += entries[y] == 0
    entries[y] += amount + TRACE
    return length


cdef void _fit_sparse(Decoder self, Members members) noexcept nogil:
    cdef double* entries = self.entries
    cdef int* support = self.support.data()
    cdef Py_ssize_t length = 0
    cdef Py_ssize_t i, j, y
    cdef double weight, scale
    cdef Row row
    # With as many entries as columns, it is quicker to find the support afterwards.
    cdef bint is_broad = members.count * self.rows.entries > self.rows.width * self.rows.count
    for i in range(self.length):
        entries[support[i]] = 0
    self.mass = _mass_of(self.rows, members)
    scale = 1 / self.mass
    for i in range(members.count):
        row = row_of(self.rows, members.rows[i])
        weight = row.mass * members.shares[i] * scale
        if is_broad:
            for j in range(row.length):
                entries[row.columns[j]] += weight * row.values[j] + TRACE
        else:
            for j in range(row.length):
                y = row.columns[j]
                length = _add_entry(entries, support, length, y, weight * row.values[j])
    if is_broad:
        for y in range(self.rows.width):
            support[length] = y
            length += entries[y] > 0
    self.length = length


cdef inline void _prefetch_row(Rows rows, Py_ssize_t x) noexcept nogil:
    prefetch(rows.values + x * rows.width)
    prefetch(rows.mass + x)
    prefetch(rows.noise.data() + x)


cdef wide _fit_dense(Decoder self, Members members) noexcept nogil:
    """Rows are added four at a time, or a short one would wait for the sum before it."""
    cdef Py_ssize_t width = self.rows.width // LANES * LANES
    cdef Py_ssize_t group, i, k, y
    cdef double* entries = self.entries
    cdef double mass = 0
    cdef double scale
    cdef double weights[4]
    cdef const double* rows[4]
    memset(entries, 0, width * sizeof(double))
    for group in range((members.count + 3) // 4):
        for k in range(4):
            _prefetch_row(self.rows, members.rows[min(4 * group + k + AHEAD, members.readable - 1)])
            i = min(4 * group + k, members.count - 1)
            rows[k] = self.rows.values + members.rows[i] * width
            weights[k] = self.rows.mass[members.rows[i]] * members.shares[i]
            weights[k] = weights[k] if 4 * group + k < members.count else 0
        mass += weights[0] + weights[1] + weights[2] + weights[3]
        for y in range(width):
            entries[y] += (weights[0] * rows[0][y] + weights[1] * rows[1][y]
                           + weights[2] * rows[2][y] + weights[3] * rows[3][y])
    self.mass = larger(mass, LEAST)
    scale = 1 / self.mass
    for y in range(width):
        entries[y] *= scale


cdef wide_double _score_sparse(Decoder self, Members members, double beta,
                               float* logits) noexcept nogil:
    cdef double* packed = self.packed.data()
    cdef double* logs = self.logs.data()
    cdef const int* support = self.support.data()
    cdef double bias = log_of(self.mass)
    cdef double divergence = 0
    cdef double total
    cdef Py_ssize_t i, j, y
    cdef Row row
    for i in range(self.length):
        packed[i] = self.entries[support[i]]
    for i in range(self.length):
        packed[i] = log_of(packed[i])
    for i in range(self.length):
        y = support[i]
        logs[y] = packed[i]
        divergence += self.entries[y] * (packed[i] - self.log_marginal[y])
    for i in range(members.count):
        row = row_of(self.rows, members.rows[i])
        total = self.rows.noise[members.rows[i]]
        for j in range(row.length):
            total += row.values[j] * logs[row.columns[j]]
        logits[i] = bias + beta * total
    return divergence


cdef wide_double _score_dense(Decoder self, Members members, double beta,
                              float* logits) noexcept nogil:
    cdef Py_ssize_t width = self.rows.width // LANES * LANES
    cdef Py_ssize_t i, y
    cdef double* logs = self.logs.data()
    cdef const double* entries = self.entries
    cdef const double* log_marginal = self.log_marginal.data()
    cdef double bias = log_of(self.mass)
    cdef double divergence = 0
    cdef double total
    cdef const double* row
    for y in range(width):
        logs[y] = log_of(larger(entries[y], <double>1e-300))
    for y in range(width):
        divergence += entries[y] * (logs[y] - log_marginal[y])
    for i in range(members.count):
        row = self.rows.values + members.rows[i] * width
        total = 0
        for y in range(width):
            total += row[y] * logs[y]
        logits[i] = bias + beta * (total + self.rows.noise[members.rows[i]])
    return divergence


cdef wide_double _entry_mixing(Decoder self, Decoder other) noexcept nogil:
    cdef double* own = self.packed.data()
    cdef double* others = other.packed.data()
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(other.length):
        own[i] = self.mass * self.entries[other.support[i]]
        others[i] = other.mass * other.entries[other.support[i]]
    for i in range(other.length):
        total += mixing(own[i], others[i])
    return total
