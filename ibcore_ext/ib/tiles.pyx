"""Finds the clusters that matter to each dense row, without trying every pair.

Rows are put in the order of a balanced k-d tree, so that any 2^k aligned rows lie close together.
A node is the box that holds its rows. No row p of a box is nearer to a decoder q than

    KL(p || q) >= sum_y c log(c / q) - c + q,    where c is q clamped to the box,

so each node passes on to its halves only the clusters that can still reach one of its rows. At the
bottom, a tile of rows meets the remaining clusters, one row in each vector lane.
"""

cimport cython
from libcpp.algorithm cimport nth_element
from libcpp.utility cimport pair
from libcpp.vector cimport vector

import numpy as np

from ibcore_ext.ib.pulse cimport Pulse
from ibcore_ext.ib.rows cimport Rows
from ibcore_ext.ib.shortlists cimport Pair, from_pairs

include "../vector.pxi"

cdef enum:
    TILE = 16
    LEAF = 32  # rows of the smallest box; below this, testing a box costs as much as its rows
    SAMPLE = 16  # rows that choose a node's axis
    WIDEST_BOXED = 64  # columns; in more dimensions than this, boxes exclude next to nothing

cdef double LEAST = 1e-300
cdef double ROUNDING = 1e-12  # of a divergence

ctypedef pair[float, int] Keyed


def tree_order(const float[:, ::1] points, checkpoint):
    """Return the order in which each aligned run of 2^k points is a node of a k-d tree."""
    cdef vector[Keyed] keyed = vector[Keyed](len(points))
    cdef vector[float] moments = vector[float](2 * points.shape[1])
    order = np.empty(len(points), np.intc)
    cdef int[::1] view = order
    cdef Pulse pulse = Pulse(checkpoint)
    cdef Py_ssize_t x
    with nogil:
        for x in range(points.shape[0]):
            keyed[x].second = x
        _sort_node(&points[0, 0], points.shape[1], keyed.data(), keyed.size(), moments.data(),
                   pulse)
        for x in range(points.shape[0]):
            view[x] = keyed[x].second
    return order


cdef int _sort_node(const float* points, Py_ssize_t width, Keyed* keyed, Py_ssize_t count,
                    float* workspace, Pulse pulse) except -1 nogil:
    cdef Py_ssize_t half = 1
    cdef Py_ssize_t i, axis
    if count <= 2:
        return 0
    while 2 * half < count:
        half *= 2
    axis = _widest_axis(points, width, keyed, count, workspace, workspace + width)
    for i in range(count):
        keyed[i].first = points[keyed[i].second * width + axis]
    nth_element(keyed, keyed + half, keyed + count)
    pulse.beat(count * (100.0 + width))
    _sort_node(points, width, keyed, half, workspace, pulse)
    return _sort_node(points, width, keyed + half, count - half, workspace, pulse)


cdef Py_ssize_t _widest_axis(const float* points, Py_ssize_t width, const Keyed* keyed,
                             Py_ssize_t count, float* sums, float* squares) noexcept nogil:
    cdef Py_ssize_t size = min(count, SAMPLE + count // SAMPLE)
    cdef Py_ssize_t axis = 0
    cdef Py_ssize_t i, y
    cdef const float* origin = points + keyed[0].second * width
    cdef const float* point
    memset(sums, 0, width * sizeof(float))
    memset(squares, 0, width * sizeof(float))
    for i in range(1, size):
        point = points + keyed[i * count // size].second * width
        for y in range(width):
            sums[y] += point[y] - origin[y]
            squares[y] += (point[y] - origin[y]) * (point[y] - origin[y])
    for y in range(width):
        squares[y] -= sums[y] * sums[y] / size
        axis = y if squares[y] > squares[axis] else axis
    return axis


@cython.final
cdef class Tiles:
    """Dense rows in tree order, with their boxes. Nodes are numbered as in a heap, from 1."""

    cdef readonly Rows rows
    cdef Py_ssize_t leaves
    cdef bint is_boxed
    cdef const double[:, :, ::1] boxes  # (node, 4, Y): low, high and their logarithms

    def __init__(self, Rows rows):
        self.rows = rows
        self.leaves = 1
        while self.leaves * LEAF < rows.count:
            self.leaves *= 2
        self.is_boxed = rows.width <= WIDEST_BOXED
        if self.is_boxed:
            values = rows.arrays[1].reshape(rows.count, rows.width)
            low = _node_extremes(np.minimum, values, self.leaves, 1)
            high = _node_extremes(np.maximum, values, self.leaves, 0)
            logs = np.log(np.maximum([low, high], LEAST))
            self.boxes = np.stack([low, high, *logs], axis=1)

    def __reduce__(self):
        return Tiles, (self.rows,)


def _node_extremes(extreme, values, Py_ssize_t leaves, double empty):
    """Return the `extreme` of the rows' values under each node."""
    nodes = np.full((2 * leaves, *values.shape[1:]), empty, np.float64)
    filled = extreme.reduceat(values, np.arange(0, len(values), LEAF))
    nodes[leaves:leaves + len(filled)] = filled
    while leaves > 1:
        halves = nodes[leaves:2 * leaves]
        leaves //= 2
        extreme(halves[::2], halves[1::2], out=nodes[leaves:2 * leaves])
    return nodes


cdef class Scan:
    """Visits each tile with the clusters of `table` that come within `reach` of a row's peak.

    A subclass finds `kept` clusters, their (kept, TILE) `logits` and the rows' `peaks` in `_visit`.
    """

    cdef Tiles tiles
    cdef Rows rows
    cdef Pulse pulse
    cdef double beta, reach
    cdef double work
    cdef Py_ssize_t clusters
    cdef const double[:, ::1] decoders, logs
    cdef const double[::1] biases, floors, node_floors
    cdef vector[int] candidates, kept
    cdef vector[double] values, logits
    cdef double peaks[TILE]

    def __init__(self, Tiles tiles, table, double beta, double reach, checkpoint):
        self.tiles = tiles
        self.rows = tiles.rows
        self.pulse = Pulse(checkpoint)
        self.beta = beta
        self.reach = reach
        self.clusters = len(table)
        mass = np.maximum(table.sum(axis=1), LEAST)
        decoders = np.maximum(table / mass[:, None], LEAST)
        self.biases = np.log(mass)
        self.decoders = decoders
        self.logs = np.log(decoders)
        self.floored(np.full(self.rows.count, -np.inf))
        self.values.resize(self.rows.width * TILE)
        self.logits.resize(self.clusters * TILE)

    def floored(self, floors):
        """Take a logit that each row is known to have, here or elsewhere, and return the scan."""
        self.floors = floors
        self.node_floors = _node_extremes(np.minimum, floors, self.tiles.leaves, np.inf)
        return self

    def hinted(self, const int[::1] hints):
        """Take as each row's floor its logit for the cluster `hints[x]`, and return the scan."""
        cdef double[::1] floors = np.empty(self.rows.count)
        cdef Py_ssize_t width = self.rows.width
        cdef Py_ssize_t x, y
        cdef double total
        with nogil:
            for x in range(self.rows.count):
                total = self.rows.noise[x] - ROUNDING
                for y in range(width):
                    total += self.rows.values[x * width + y] * self.logs[hints[x], y]
                floors[x] = self.biases[hints[x]] + self.beta * total
        return self.floored(floors.base)

    cdef int _run(self) except -1 nogil:
        cdef Py_ssize_t t
        for t in range(self.clusters):
            self.candidates.push_back(t)
        return self._descend(1, 0, self.tiles.leaves * LEAF, 0, self.clusters)

    cdef int _descend(self, Py_ssize_t node, Py_ssize_t first, Py_ssize_t span, Py_ssize_t start,
                      Py_ssize_t stop) except -1 nogil:
        """Search `span` rows from `first`, for `candidates[start:stop]`."""
        cdef Py_ssize_t tile, x, kept
        if first >= self.rows.count or start == stop:
            return 0
        if self.tiles.is_boxed:
            if <Py_ssize_t>self.candidates.size() < 2 * stop - start:
                self.candidates.resize(2 * stop - start)
            self.work += 16.0 * (stop - start) * self.rows.width
            kept = <Py_ssize_t>_filter(self, node, start, stop)  # listed from `stop` on
            start = stop
            stop += kept
        if span > LEAF:
            self._descend(2 * node, first, span // 2, start, stop)
            return self._descend(2 * node + 1, first + span // 2, span // 2, start, stop)
        for tile in range((min(span, self.rows.count - first) + TILE - 1) // TILE):
            x = first + tile * TILE
            self.kept.resize(stop - start + 1)
            self.kept.resize(<Py_ssize_t>_evaluate(self, x, start, stop))
            self._visit(x, min(TILE, self.rows.count - x))
            self.work += TILE * (stop - start) * self.rows.width
            self.pulse.beat(TILE * (stop - start) * (self.rows.width + 8.0))
        return 0

    cdef int _visit(self, Py_ssize_t first, Py_ssize_t count) except -1 nogil:
        return 0



cdef wide_double _filter(Scan self, Py_ssize_t node, Py_ssize_t start,
                         Py_ssize_t stop) noexcept nogil:
    """Copy the candidates that can reach the node to after `stop`, and count them."""
    cdef Py_ssize_t width = self.rows.width // 8 * 8
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t i, y, t
    cdef const double* low = &self.tiles.boxes[node, 0, 0]
    cdef const double* high = low + width
    cdef const double* log_low = high + width
    cdef const double* log_high = log_low + width
    cdef const double* decoder
    cdef const double* logs
    cdef int* candidates = self.candidates.data()
    cdef double least = self.node_floors[node] - self.reach - self.beta * ROUNDING
    cdef double divergence, nearest, log_nearest
    for i in range(start, stop):
        t = candidates[i]
        decoder = &self.decoders[t, 0]
        logs = &self.logs[t, 0]
        divergence = 0
        for y in range(width):
            nearest = smaller(larger(decoder[y], low[y]), high[y])
            log_nearest = smaller(larger(logs[y], log_low[y]), log_high[y])
            divergence += nearest * (log_nearest - logs[y] - 1) + decoder[y]
        candidates[stop + count] = t
        count += self.biases[t] - self.beta * divergence >= least
    return count


cdef wide_double _evaluate(Scan self, Py_ssize_t first, Py_ssize_t start,
                           Py_ssize_t stop) noexcept nogil:
    """Find a tile's logits and peaks, keep the candidates that are in reach, and count them."""
    cdef Py_ssize_t width = self.rows.width
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t i, y, t, x
    cdef double* values = self.values.data()
    cdef double noise[TILE]
    cdef double peaks[TILE]
    cdef double sums[TILE]
    cdef double* logits
    cdef const double* logs
    cdef double beta = self.beta
    cdef double reach = self.reach
    cdef double bias, lead
    cdef int lane
    for lane in range(TILE):
        x = min(first + lane, self.rows.count - 1)
        noise[lane] = self.rows.noise[x]
        peaks[lane] = self.floors[x]
        for y in range(width):
            values[y * TILE + lane] = self.rows.values[x * width + y]
    for i in range(start, stop):
        t = self.candidates[i]
        logs = &self.logs[t, 0]
        logits = self.logits.data() + count * TILE
        bias = self.biases[t]
        memcpy(sums, noise, sizeof(sums))
        for y in range(width):
            add_scaled(sums, values + y * TILE, logs[y], TILE)
        lead = 0
        for lane in range(TILE):
            sums[lane] = bias + beta * sums[lane]
            peaks[lane] = larger(peaks[lane], sums[lane])
            lead += larger(<double>(sums[lane] - peaks[lane] + reach), <double>0)
        memcpy(logits, sums, sizeof(sums))
        self.kept[count] = t
        count += lead > 0
    memcpy(self.peaks, peaks, sizeof(peaks))
    return count


@cython.final
cdef class Recruiting(Scan):
    """Lists the pairs in reach. Where a tile has over `most` a row, its reach is shortened."""

    cdef vector[Pair] pairs
    cdef Py_ssize_t most
    cdef bint is_relative

    def rehearse(self):
        """Return the multiplications that the scan takes."""
        with nogil:
            self._run()
        return self.work

    def shortlists(self, Py_ssize_t most, bint is_relative=False):
        """Return the pairs, with their logits less their row's peak if those are to be relative."""
        self.most = most
        self.is_relative = is_relative
        with nogil:
            self._run()
        return from_pairs(self.pairs, self.clusters)

    cdef int _visit(self, Py_ssize_t first, Py_ssize_t count) except -1 nogil:
        cdef Py_ssize_t start = self.pairs.size()
        cdef Py_ssize_t end, i, lane
        cdef Py_ssize_t kept = self.kept.size()
        cdef double reach = self.reach
        cdef double logit, behind
        cdef Pair* pairs
        if not self.most:  # a rehearsal
            return 0
        while kept > self.most and reach > 1 and _in_reach(self, reach) > self.most * TILE:
            reach *= 0.85
        self.pairs.resize(start + <Py_ssize_t>_in_reach(self, reach) + 1)
        pairs = self.pairs.data()
        end = start
        for i in range(kept):
            for lane in range(count):
                logit = self.logits[i * TILE + lane]
                behind = logit - self.peaks[lane]
                pairs[end] = Pair(self.kept[i], first + lane, behind if self.is_relative else logit)
                end += behind > -reach
        self.pairs.resize(end)
        return 0


cdef wide_double _in_reach(Scan self, double reach) noexcept nogil:
    cdef const double* logits = self.logits.data()
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t i, lane
    for i in range(<Py_ssize_t>self.kept.size()):
        for lane in range(TILE):
            count += logits[i * TILE + lane] - self.peaks[lane] > -reach
    return count


@cython.final
cdef class Encoding(Scan):
    """Applies the encoder that a table generates, in float64.

    q(t|x) is proportional to exp(logit - peak) - exp(-reach) where that is positive, and else 0. It
    does not depend on the tree or the floors, as long as those are logits of this very table.
    """

    cdef readonly object image, labels
    cdef readonly double conditional_entropy
    cdef double[:, ::1] image_view
    cdef int[::1] label_view
    cdef bint is_listed
    cdef vector[int] listed_rows, listed_clusters
    cdef vector[double] listed_shares

    def apply(self, bint is_listed=False):
        """Find the encoder's own table `image`, its H(T|X) and each row's likeliest cluster."""
        self.image = np.zeros((self.clusters, self.rows.width))
        self.labels = np.zeros(self.rows.count, np.intc)
        self.image_view = self.image
        self.label_view = self.labels
        self.is_listed = is_listed
        with nogil:
            self._run()
        return self

    @property
    def entries(self):
        """The shares, rows and clusters of the encoder's entries, if they were listed."""
        cdef Py_ssize_t count = self.listed_rows.size()
        return (np.array(<double[:count]>self.listed_shares.data()),
                np.array(<int[:count]>self.listed_rows.data()),
                np.array(<int[:count]>self.listed_clusters.data()))

    cdef int _visit(self, Py_ssize_t first, Py_ssize_t count) except -1 nogil:
        cdef Py_ssize_t i, lane
        self.conditional_entropy += _encode(self, first, count)
        for i in range(<Py_ssize_t>self.kept.size() if self.is_listed else 0):
            for lane in range(count):
                if self.logits[i * TILE + lane] > 0:
                    self.listed_rows.push_back(first + lane)
                    self.listed_clusters.push_back(self.kept[i])
                    self.listed_shares.push_back(self.logits[i * TILE + lane])
        return 0


cdef wide_double _encode(Encoding self, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    """Turn a tile's logits into q(t|x), add it to the image, and return its part of H(T|X)."""
    cdef Py_ssize_t kept = self.kept.size()
    cdef Py_ssize_t width = self.rows.width
    cdef Py_ssize_t i, y
    cdef double reach = self.reach
    cdef double least = exp_of(-reach)
    cdef double entropy = 0
    cdef double total, weight
    cdef double peaks[TILE]
    cdef double totals[TILE]
    cdef double mass[TILE]
    cdef double joint[TILE]
    cdef double largest[TILE]
    cdef int64_t labels[TILE]
    cdef int64_t t
    cdef double* shares
    cdef double* image
    cdef const double* values = self.values.data()
    cdef int lane
    for lane in range(TILE):
        peaks[lane] = self.peaks[lane]
        mass[lane] = self.rows.mass[first + lane] if lane < count else 0
        totals[lane] = 0
        largest[lane] = 0
        labels[lane] = 0
    for i in range(kept):
        shares = self.logits.data() + i * TILE
        t = self.kept[i]
        for lane in range(TILE):
            weight = exp_of(larger(<double>(shares[lane] - peaks[lane]), <double>(-reach - 1)))
            shares[lane] = larger(<double>(weight - least), <double>0)
            totals[lane] += shares[lane]
            labels[lane] = t if shares[lane] > largest[lane] else labels[lane]
            largest[lane] = larger(largest[lane], shares[lane])
    for lane in range(TILE):
        totals[lane] = 1 / totals[lane]
    for i in range(kept):
        shares = self.logits.data() + i * TILE
        image = &self.image_view[self.kept[i], 0]
        for lane in range(TILE):
            shares[lane] *= totals[lane]
            joint[lane] = mass[lane] * shares[lane]
            entropy -= mass[lane] * x_log_x(shares[lane])
        for y in range(width):
            total = 0
            for lane in range(TILE):
                total += joint[lane] * values[y * TILE + lane]
            image[y] += total
    for lane in range(count):
        self.label_view[first + lane] = labels[lane]
    return entropy
