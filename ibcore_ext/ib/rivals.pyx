"""Merges the clusters of `Shortlists` that need not be told apart.

A merge saves the I(X;T) that told two clusters apart, and loses some I(T;Y). Both are computed
exactly, but for one pair a cluster: it may follow its nearest rival, if that is the heavier.
"""

cimport cython

include "../vector.pxi"

cdef int NOBODY = -1


@cython.final
cdef class Merger:
    """Reads `lists`, and leaves it to the caller to put the merged clusters in."""

    def __init__(self, Rows rows, Shortlists lists, double beta, Pulse pulse):
        self.rows = rows
        self.lists = lists
        self.beta = beta
        self.pulse = pulse
        self.leader = Decoder(rows)
        self.follower = Decoder(rows)
        self.leader_shares.resize(rows.count)

    cdef Py_ssize_t run(self, const double* masses, double harmless) except -1 nogil:
        """Merge away the clusters that can be spared, and count them.

        One can if that costs under `harmless` times its own mass or the mean, whichever is more.
        """
        cdef Py_ssize_t merged = 0
        cdef Py_ssize_t t
        cdef int rival
        self.is_merged.assign(self.lists.clusters, False)
        self.merged_rows.clear()
        self.merged_shares.clear()
        self.ends.clear()
        self.first_follower.assign(self.lists.clusters, NOBODY)
        self.next_follower.assign(self.lists.clusters, NOBODY)
        self._find_nearest(masses)
        for t in range(self.lists.clusters):
            rival = self._rival(t)
            if rival != NOBODY and masses[rival] >= masses[t]:
                self.next_follower[t] = self.first_follower[rival]
                self.first_follower[rival] = t
        for t in range(self.lists.clusters):
            if self.first_follower[t] != NOBODY and not self.is_merged[t]:
                merged += self._lead(t, harmless)
        return merged

    cdef int _find_nearest(self, const double* masses) except -1 nogil:
        """Find each row's `nearest` clusters, and each cluster's nearest row, its `centre`."""
        cdef Nearest* own
        cdef Py_ssize_t t, p
        cdef float bias, distance, least
        self.nearest.assign(self.rows.count, Nearest(NOBODY, NOBODY, INFINITY, INFINITY))
        self.centres.assign(self.lists.clusters, NOBODY)
        for t in range(self.lists.clusters):
            bias = log_of(masses[t])
            least = INFINITY
            for p in range(self.lists._starts[t], self.lists._starts[t + 1]):
                distance = bias - self.lists._logits[p]
                if distance < least:
                    least = distance
                    self.centres[t] = self.lists._rows[p]
                own = &self.nearest[self.lists._rows[p]]
                if distance < own.first_distance:
                    own[0] = Nearest(t, own.first, distance, own.first_distance)
                elif distance < own.second_distance:
                    own.second = t
                    own.second_distance = distance
        return 0

    cdef int _rival(self, Py_ssize_t cluster) noexcept nogil:
        """Return the other cluster that lies nearest to this one's centre."""
        if self.centres[cluster] == NOBODY:
            return NOBODY
        cdef Nearest own = self.nearest[self.centres[cluster]]
        return own.second if own.first == cluster else own.first

    cdef Py_ssize_t _lead(self, Py_ssize_t leader, double harmless) except -1 nogil:
        """Merge into a leader those of its followers that can be spared, and count them."""
        cdef Py_ssize_t start = self.merged_rows.size()
        cdef Py_ssize_t merged = 0
        cdef Py_ssize_t p
        cdef int follower = self.first_follower[leader]
        self.leader.fit(self.lists.members(leader))
        self._add(self.lists.members(leader))
        while follower != NOBODY:
            if not self.is_merged[follower] and self._is_spare(follower, harmless):
                self.leader.absorb(self.follower)
                self._add(self.lists.members(follower))
                self.is_merged[follower] = True
                merged += 1
            follower = self.next_follower[follower]
        for p in range(start, <Py_ssize_t>self.merged_rows.size()):
            if merged:
                self.merged_shares.push_back(self.leader_shares[self.merged_rows[p]])
            self.leader_shares[self.merged_rows[p]] = 0
        if merged:
            self.is_merged[leader] = True
            self.ends.push_back(self.merged_rows.size())
        else:
            self.merged_rows.resize(start)
        self.pulse.beat(0)
        return merged

    cdef int _add(self, Members members) except -1 nogil:
        cdef Py_ssize_t i
        for i in range(members.count):
            if self.leader_shares[members.rows[i]] == 0:
                self.merged_rows.push_back(members.rows[i])
            self.leader_shares[members.rows[i]] += members.shares[i]
        return 0

    cdef bint _is_spare(self, Py_ssize_t cluster, double harmless) noexcept nogil:
        cdef Members members = self.lists.members(cluster)
        self.follower.fit(members)
        self.pulse.work += members.count * (100 + 20.0 * self.rows.entries / self.rows.count)
        cdef double lost = self.leader.absorbing(self.follower)
        cdef double saved = mixing(self.leader.mass, self.follower.mass)
        saved -= _row_mixing(self.rows.mass, members, self.leader_shares.data())
        cdef double weight = max(self.follower.mass, 1.0 / self.lists.clusters)
        return self.beta * lost - saved < harmless * weight


cdef wide_double _row_mixing(const double* mass, Members members,
                             const float* others) noexcept nogil:
    """Return the H(T|X) that is lost when the members' shares are added to the `others`."""
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(members.count):
        total += mass[members.rows[i]] * mixing(members.shares[i], others[members.rows[i]])
    return total
