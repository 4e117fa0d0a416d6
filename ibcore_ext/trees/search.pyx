"""Finds the best tree of every size, by dynamic programming over sets of rows.

A *node* is a set of rows, held as (features, rows) orders: its rows sorted by each feature. Its
least loss with k leaves is the least, over cuts and over i, of the two sides' with i and k - i.
A node that several paths reach is solved once, and known by the sum of its rows' random keys.
"""

cimport cython
from libc.math cimport INFINITY, fabs, pow
from libc.stdint cimport uint8_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

import numpy as np

include "../dispatch.pxi"
include "loss.pxi"
include "cuts.pxi"

cdef enum:
    ROWS_A_PULSE = 4000000

# These only matter where not every cut is tried.
cdef double WIDTH_EXPONENT = 0.4  # of a node's effort, for its number of cuts
cdef double SPARE_LEAVES = 1.5  # times its share of them by loss and weight, that a node may use
cdef double NEAR_SHARE = 0.12  # of the weight: two cuts of a feature that are nearer are alike
cdef double REPEAT_DISCOUNT = 0.6  # on a feature's other cuts, each time that one is chosen

cdef struct Step:  # the best way to some number of leaves
    int feature
    int choice
    int left_leaves

cdef struct Solved:  # where a node's losses and steps are kept
    size_t start
    int sizes
    int budget

cdef struct Allowance:
    int leaves
    double share  # of the whole tree's leaves that it can expect
    double effort  # how many times its rows may be looked at; INFINITY tries every cut


@cython.final
cdef class Search(Cutter):
    """`keys` holds a random number for each row. `pulse` is called now and then, and may raise."""

    cdef unordered_map[uint64_t, Solved] solved
    cdef vector[double] losses
    cdef vector[Step] steps
    cdef int most_leaves
    cdef long unreported
    cdef object pulse, error

    def trees(self, const int[:, ::1] orders, int most_leaves, double effort, pulse):
        """Return a tree for each size from 1. A tree is None, or (split, left tree, right tree)."""
        self.most_leaves = most_leaves
        self.pulse = pulse
        cdef uint64_t key = self.key_of(&orders[0, 0], orders.shape[1])
        cdef Allowance may = Allowance(most_leaves, 1, effort)
        cdef Solved root
        with nogil:
            root = self.solve(&orders[0, 0], orders.shape[1], key, may)
        if self.error is not None:
            raise self.error
        return [self.build(orders, leaves) for leaves in range(1, root.sizes + 1)]

    cdef void beat(self) noexcept:
        try:
            self.pulse()
        except BaseException as error:
            self.error = error

    cdef build(self, const int[:, ::1] orders, int leaves):
        if leaves == 1:
            return None
        cdef Solved node = self.solved[self.key_of(&orders[0, 0], orders.shape[1])]
        leaves = min(leaves, node.sizes)
        if leaves == 1:
            return None
        cdef Step step = self.steps[node.start + leaves - 1]
        split, left, right = self.divide(orders, step.feature, step.choice)
        right_leaves = leaves - step.left_leaves
        return split, self.build(left, step.left_leaves), self.build(right, right_leaves)

    cdef Solved solve(
        self, const int* orders, int rows, uint64_t key, Allowance may
    ) noexcept nogil:
        cdef vector[Cut] cuts
        cdef Cut cut
        cdef Solved[2] sides
        cdef Allowance allowed
        cdef int side, size
        cdef int* divided = NULL
        cdef int* right
        cdef bint is_divided
        self.unreported += rows * self.features + 100
        if self.unreported > ROWS_A_PULSE:
            self.unreported = 0
            with gil:
                self.beat()
        if self.error is not None:
            return self.reserve(1, 0)
        self.list_cuts(orders, rows, &cuts)
        cdef Solved node = self.reserve(min(may.leaves, rows) if cuts.size() else 1, self.node_loss)
        node.budget = may.leaves
        for cut in cuts:
            self.offer(node, 2, cut.losses[0] + cut.losses[1], Step(cut.feature, cut.choice, 1))
        if may.effort < INFINITY:
            keep_promising(&cuts, max(<int>(pow(may.effort, WIDTH_EXPONENT) + 0.5), 1))
        for cut in cuts:
            if node.sizes < 2 or self.losses[node.start + 1] == 0:
                break
            is_divided = False
            for side in range(2):
                allowed = self.allowance(may, &cut, side, cuts.size())
                if allowed.leaves == 1:
                    sides[side] = Solved(side, 1, 1)
                elif not self.recall(cut.keys[side], allowed.leaves, &sides[side]):
                    if divided == NULL:
                        divided = <int*>malloc((rows * self.features + 1) * sizeof(int))
                    right = divided + cut.rows[0] * self.features
                    if not is_divided:
                        self.mark(orders, rows, cut.feature, cut.choice)
                        self.partition(orders, rows, divided, right)
                        is_divided = True
                    sides[side] = self.solve(
                        right if side else divided, cut.rows[side], cut.keys[side], allowed
                    )
            self.combine(node, sides, &cut)
        free(divided)
        cdef const double* losses = &self.losses[node.start]
        for size in range(1, node.sizes):
            if losses[size - 1] == 0 or losses[size] == INFINITY:
                node.sizes = size
                break
        self.solved[key] = node
        return node

    cdef inline Allowance allowance(
        self, Allowance may, const Cut* cut, int side, int cuts
    ) noexcept nogil:
        if may.effort == INFINITY:
            return may
        cdef double of_loss = cut.losses[side] / (cut.losses[0] + cut.losses[1] + 1e-300)
        cdef double share = may.share * (of_loss + (1 - cut.share if side else cut.share)) / 2
        cdef int leaves = <int>(SPARE_LEAVES * self.most_leaves * share + 1.5)
        return Allowance(min(leaves, may.leaves - 1), share, may.effort / cuts)

    cdef inline bint recall(self, uint64_t key, int leaves, Solved* node) noexcept nogil:
        node[0] = self.solved[key]  # a new one has a budget of 0
        return node.budget >= leaves

    cdef inline Solved reserve(self, int sizes, double loss) noexcept nogil:
        """The first two losses belong to no node: `combine` keeps those of single leaves there."""
        cdef size_t start = max(self.losses.size(), 2)
        self.losses.resize(start + sizes, INFINITY)
        self.steps.resize(start + sizes)
        self.losses[start] = loss
        return Solved(start, sizes, 0)

    cdef inline void offer(self, Solved node, int leaves, double loss, Step step) noexcept nogil:
        if leaves <= node.sizes and loss < self.losses[node.start + leaves - 1]:
            self.losses[node.start + leaves - 1] = loss
            self.steps[node.start + leaves - 1] = step

    cdef inline void combine(self, Solved node, const Solved* sides, const Cut* cut) noexcept nogil:
        """Offer every way to share the leaves between the two sides of a cut."""
        self.losses[0] = cut.losses[0]
        self.losses[1] = cut.losses[1]
        cdef const double* left = &self.losses[sides[0].start]
        cdef const double* right = &self.losses[sides[1].start]
        cdef double* best = &self.losses[node.start]
        cdef Step* steps = &self.steps[node.start]
        cdef int first, second
        for first in range(min(sides[0].sizes, node.sizes - 1)):
            for second in range(min(sides[1].sizes, node.sizes - 1 - first)):
                if left[first] + right[second] < best[first + second + 1]:
                    best[first + second + 1] = left[first] + right[second]
                    steps[first + second + 1] = Step(cut.feature, cut.choice, first + 1)


cdef void keep_promising(vector[Cut]* cuts, int width) noexcept nogil:
    """Keep so many cuts that gain much and are not alike."""
    cdef size_t kept = 0, best, place
    cdef Cut* all_cuts = cuts.data()
    cdef Cut chosen
    while kept < min(<size_t>width, cuts.size()):
        best = kept
        for place in range(kept, cuts.size()):
            best = place if all_cuts[place].gain > all_cuts[best].gain else best
        chosen = all_cuts[best]
        all_cuts[best] = all_cuts[kept]
        all_cuts[kept] = chosen
        kept += 1
        for place in range(kept, cuts.size() if kept < <size_t>width else 0):
            if all_cuts[place].feature == chosen.feature:
                all_cuts[place].gain *= REPEAT_DISCOUNT
                if fabs(all_cuts[place].share - chosen.share) < NEAR_SHARE:
                    all_cuts[place].gain *= 1e-3
    cuts.resize(kept)
