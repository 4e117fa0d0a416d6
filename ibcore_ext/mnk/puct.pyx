"""AlphaZero's tree search (Silver et al. 2018), for many positions at once.

A simulation follows the child with the highest Q + exploration x P x sqrt(N) / (1 + n), where Q is
its mean value (0 before any visit), P its prior, n its visits and N its parent's. The leaf's value
is the network's, or the result if the game is over. The first simulation only expands the root.

A tree waits for each answer, so it grows just as it would alone. Batches come from the other trees.
"""

from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy

import numpy as np

include "board.pxi"
include "cache.pxi"

cdef enum:
    MOST_SQUARES = 361
    MOST_WORDS = 12  # of a position

cdef struct Node:
    double total  # of the values, for the player who moved into it
    float prior
    int32_t visits
    int32_t children  # the first, or 0
    int16_t count  # of children
    int16_t square

NODE_BYTES = sizeof(Node)


@cython.final
cdef class Forest:
    """A tree for each position. A row of the cache is a prior for each square, and the value."""

    cdef object geometry, memory
    cdef Board board
    cdef const uint64_t[:, :, ::1] stones
    cdef const int16_t[::1] plies, last_moves
    cdef int32_t[::1] used
    cdef Node* nodes
    cdef Py_ssize_t capacity, turn
    cdef int simulations
    cdef double exploration
    cdef readonly Py_ssize_t growing

    def __init__(self, positions, int simulations, double exploration, Py_ssize_t capacity):
        """Each tree gets `capacity` nodes: one, and its most legal moves for each simulation."""
        self.geometry = positions.game.geometry
        self.board = board_of(self.geometry)
        self.stones = positions.stones
        self.plies = positions.ply
        self.last_moves = positions.last_move
        self.simulations = simulations
        self.exploration = exploration
        self.capacity = capacity
        self.growing = len(positions)
        self.used = np.ones(self.growing, np.int32)
        self.memory = np.empty(self.growing * capacity * sizeof(Node), np.int8)
        cdef int8_t[::1] octets = self.memory
        self.nodes = <Node*>&octets[0]
        cdef Py_ssize_t tree
        for tree in range(self.growing):
            self.nodes[tree * capacity] = Node(0, 1, 0, 0, 0, 0)

    def advance(self, cache, Py_ssize_t most):
        """Grow trees in turn until `most` new rows are asked for. Return the rows in use."""
        cdef Cache known = Cache(cache)
        cdef Node* root
        cdef Py_ssize_t trees = self.stones.shape[0]
        with nogil:
            for _ in range(trees):
                root = self.nodes + self.turn * self.capacity
                while root.visits < self.simulations and self.simulate(self.turn, known):
                    self.growing -= root.visits == self.simulations
                self.turn = (self.turn + 1) % trees
                if known.used - known.ready >= most:
                    break
        return known.used

    def roots(self):
        """Return (positions, squares) of the visits, the sums of values and the priors."""
        shape = self.stones.shape[0], self.board.squares
        arrays = np.zeros(shape, np.int32), np.zeros(shape), np.zeros(shape)
        cdef int32_t[:, ::1] visits = arrays[0]
        cdef double[:, ::1] totals = arrays[1], priors = arrays[2]
        cdef Node* nodes
        cdef Py_ssize_t tree, child
        for tree in range(self.stones.shape[0]):
            nodes = self.nodes + tree * self.capacity
            for child in range(1, 1 + nodes[0].count):
                visits[tree, nodes[child].square] = nodes[child].visits
                totals[tree, nodes[child].square] = nodes[child].total
                priors[tree, nodes[child].square] = nodes[child].prior
        return arrays

    cdef bint simulate(self, Py_ssize_t tree, Cache known) noexcept nogil:
        """Make one simulation, unless its leaf has no answer yet. Say whether it was made."""
        cdef Node* nodes = self.nodes + tree * self.capacity
        cdef uint64_t[MOST_WORDS] stones
        cdef int32_t[MOST_SQUARES + 1] path
        cdef const float* answer
        cdef int level, depth = 0, node = 0, last_move = self.last_moves[tree]
        cdef bint is_won = False
        cdef double value = 0  # for the player who moved into the leaf
        memcpy(stones, &self.stones[tree, 0, 0], 2 * self.board.words * sizeof(uint64_t))
        path[0] = 0
        while nodes[node].children:
            node = self.select(nodes, node)
            last_move = nodes[node].square
            is_won = play(&self.board, stones, last_move)
            depth += 1
            path[depth] = node
        if is_won:
            value = 1
        elif self.plies[tree] + depth < self.board.squares:
            answer = known.answer(0, stones, self.plies[tree] + depth, last_move)
            if answer == NULL:
                return False
            self.used[tree] = self.expand(nodes, node, self.used[tree], stones, answer)
            value = -answer[self.board.squares]
        for level in range(depth, -1, -1):
            nodes[path[level]].visits += 1
            nodes[path[level]].total += value
            value = -value
        return True

    cdef inline int select(self, const Node* nodes, int parent) noexcept nogil:
        cdef double bound, highest = -INFINITY
        cdef double weight = self.exploration * sqrt(nodes[parent].visits)
        cdef int child, first = nodes[parent].children, best = first
        for child in range(first, first + nodes[parent].count):
            bound = weight * nodes[child].prior
            if nodes[child].visits:
                bound = nodes[child].total / nodes[child].visits + bound / (1 + nodes[child].visits)
            if bound > highest:
                best = child
                highest = bound
        return best

    cdef inline int expand(self, Node* nodes, int leaf, int used, const uint64_t* stones,
                           const float* priors) noexcept nogil:
        """Give a leaf a child for each legal square, and return the nodes then in use."""
        cdef int square
        nodes[leaf].children = used
        for square in range(self.board.squares):
            if is_legal(&self.board, stones, square):
                nodes[used] = Node(0, priors[square], 0, 0, 0, square)
                used += 1
        nodes[leaf].count = used - nodes[leaf].children
        return used
