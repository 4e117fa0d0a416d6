"""Sends states down a tree, and moves its thresholds to where they lose least."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t
from libcpp.vector cimport vector

import numpy as np

include "../dispatch.pxi"
include "loss.pxi"

cdef enum:
    AHEAD = 16  # rows that are fetched early

cdef struct Fork:
    int feature
    double threshold
    bint is_missing_left
    int categories  # where its flags begin, or -1 for a number
    int next[2]  # left and right: a fork, or the complement of a leaf's number

cdef struct Crossing:  # a row that a moving threshold passes
    int row
    int leaves[2]  # on the left and on the right


@cython.final
cdef class Router:
    """A tree as `search` gives it. Forks and leaves are each numbered depth first, left first."""

    cdef vector[Fork] forks
    cdef vector[uint8_t] goes_left
    cdef int root, leaves

    def __init__(self, tree):
        self.root = self.lay_out(tree)

    cdef int lay_out(self, tree) except *:
        if tree is None:
            self.leaves += 1
            return ~(self.leaves - 1)
        (feature, threshold, is_missing_left, categories), left, right = tree
        cdef Fork fork
        cdef int side, child, place = self.forks.size()
        fork.feature = feature
        fork.threshold = threshold
        fork.is_missing_left = is_missing_left
        fork.categories = <int>self.goes_left.size() if categories else -1
        self.forks.push_back(fork)
        for flag in categories:
            self.goes_left.push_back(flag)
        for side in range(2):
            child = self.lay_out(right if side else left)
            self.forks[place].next[side] = child
        return place

    @property
    def thresholds(self):
        """Those of its forks."""
        return [fork.threshold for fork in self.forks]

    cdef inline int side(self, const Fork* fork, double value) noexcept nogil:
        if fork.categories >= 0:
            return not self.goes_left[fork.categories + <int>value]
        return (value > fork.threshold) ^ (fork.is_missing_left & (value == INFINITY))

    cdef inline int descend(self, int at, const double* state, int stop) noexcept nogil:
        """Return where a state ends: at a leaf, at the fork `stop`, or at one that it baffles."""
        cdef const Fork* fork
        while at >= 0 and at != stop:
            fork = &self.forks[at]
            if state[fork.feature] != state[fork.feature]:
                break
            at = fork.next[self.side(fork, state[fork.feature])]
        return at

    def route(self, const double[:, ::1] states):
        """Return each state's leaf or, if a feature that it needs is NaN, that one's complement."""
        found = np.empty(len(states), np.intp)
        cdef Py_ssize_t[::1] leaves = found
        cdef Py_ssize_t row
        cdef int end
        with nogil:
            for row in range(states.shape[0]):
                end = self.descend(self.root, &states[row, 0], -1)
                leaves[row] = ~end if end < 0 else ~self.forks[end].feature
        return found

    def gaps(self, const double[:, ::1] states):
        """Return, for each fork, the numbers nearest to its threshold on the left and right."""
        found = np.full((self.forks.size(), 2), -INFINITY)
        cdef double[:, ::1] nearest = found  # the right's are negated, so both are maxima
        cdef const Fork* fork
        cdef Py_ssize_t row
        cdef int at, side
        cdef double value
        with nogil:
            for row in range(states.shape[0]):
                at = self.root
                while at >= 0:
                    fork = &self.forks[at]
                    value = states[row, fork.feature]
                    side = self.side(fork, value)
                    if value < INFINITY:
                        nearest[at, side] = max(nearest[at, side], value * (1 - 2 * side))
                    at = fork.next[side]
        return found * [1, -1]

    def refine(self, const double[:, ::1] states, const double[:, ::1] sums,
               const int[:, ::1] orders, bint chooses, int reach, int rounds):
        """Move each threshold in turn by up to `reach` rows of its order, and return the loss."""
        cdef Loss loss = Loss(sums.shape[1], chooses)
        cdef double[:, ::1] totals = np.zeros((self.leaves, loss.width))
        cdef int[::1] counts = np.zeros(self.leaves, np.intc)
        cdef int at
        cdef bint has_moved
        with nogil:
            self.sum_up(states, sums, loss, totals, counts)
            for _ in range(rounds):
                has_moved = False
                for at in range(self.forks.size()):
                    has_moved |= self.slide(at, states, sums, orders, loss, totals, counts, reach)
                if not has_moved:
                    break
            self.sum_up(states, sums, loss, totals, counts)  # without the moves' rounding
        return sum([loss_of(loss, &totals[at, 0]) for at in range(self.leaves)])

    cdef void sum_up(self, const double[:, ::1] states, const double[:, ::1] sums, Loss loss,
                     double[:, ::1] totals, int[::1] counts) noexcept nogil:
        cdef Py_ssize_t row
        cdef int leaf
        totals[:, :] = 0
        counts[:] = 0
        for row in range(states.shape[0]):
            leaf = ~self.descend(self.root, &states[row, 0], -1)
            add(loss, &totals[leaf, 0], &sums[row, 0], 1)
            counts[leaf] += 1

    cdef bint slide(self, int at, const double[:, ::1] states, const double[:, ::1] sums,
                    const int[:, ::1] orders, Loss loss, double[:, ::1] totals, int[::1] counts,
                    int reach) noexcept nogil:
        """Move one threshold to its best place nearby, and say whether that is a new one."""
        cdef Fork* fork = &self.forks[at]
        cdef const int* order = &orders[fork.feature, 0]
        cdef int rows = orders.shape[1], low = 0, high = rows, place, lefts = 0
        cdef vector[Crossing] near
        cdef Crossing one
        cdef const double* state
        if fork.categories >= 0:
            return False
        while low < high:
            place = low + (high - low) // 2
            if states[order[place], fork.feature] <= fork.threshold:
                low = place + 1
            else:
                high = place
        for place in range(max(low - reach, 0), min(low + reach, rows)):
            prefetch(&states[order[min(place + AHEAD, rows - 1)], 0])
            state = &states[order[place], 0]
            if state[fork.feature] < INFINITY and self.descend(self.root, state, at) == at:
                one.row = order[place]
                one.leaves[0] = ~self.descend(fork.next[0], state, -1)
                one.leaves[1] = ~self.descend(fork.next[1], state, -1)
                near.push_back(one)
                lefts += place < low

        # Put all of them on the right, and bring them over one by one.
        cdef double change = 0, least, value
        cdef int best = lefts, empty = 0
        for place in range(lefts):
            change += cross(loss, &near[place], 0, sums, totals, counts, &empty)
        least = -rounding_of(loss, &totals[0, 0])
        for place in range(<int>near.size() - 1):
            change += cross(loss, &near[place], 1, sums, totals, counts, &empty)
            value = states[near[place].row, fork.feature]
            if change < least and not empty and value < states[near[place + 1].row, fork.feature]:
                least = change
                best = place + 1
        for place in range(best, <int>near.size() - 1):
            cross(loss, &near[place], 0, sums, totals, counts, &empty)
        if near.size() and best == <int>near.size():
            cross(loss, &near[best - 1], 1, sums, totals, counts, &empty)
        if best != lefts:
            fork.threshold = states[near[best - 1].row, fork.feature]
        return best != lefts


cdef inline double cross(Loss loss, const Crossing* one, int side, const double[:, ::1] sums,
                         double[:, ::1] totals, int[::1] counts, int* empty) noexcept nogil:
    """Move a row from a side to the other, count the `empty` leaves, and return the added loss."""
    cdef int source = one.leaves[side], target = one.leaves[1 - side]
    cdef double before = loss_of(loss, &totals[source, 0]) + loss_of(loss, &totals[target, 0])
    add(loss, &totals[source, 0], &sums[one.row, 0], -1)
    add(loss, &totals[target, 0], &sums[one.row, 0], 1)
    counts[source] -= 1
    counts[target] += 1
    empty[0] += (counts[source] == 0) - (counts[target] == 1)
    return loss_of(loss, &totals[source, 0]) + loss_of(loss, &totals[target, 0]) - before
