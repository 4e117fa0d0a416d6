"""Monte Carlo tree search: UCT with one random playout a simulation, which proves what it can.

Its board is a bit mask for each row, column and diagonal (a *track*), so that a move is checked in
a few shifts whatever the board's size. `moves` lists the legal squares from `first` to `stop`. A
move takes its square off the front of that list or, under gravity, swaps it for the square above.

Under gravity a node has so few children that they fit the lanes of a vector. So where the board
fits a word, all of a new node's children get their first playout at once, each as one simulation.
"""

cimport cython
from libc.math cimport INFINITY, logf, sqrtf
from libc.string cimport memcpy, memset

import numpy as np

from ibcore_ext.mnk.geometry import DIRECTIONS

include "word.pxi"

cdef enum:
    MOST_SQUARES = 361
    MOST_TRACKS = 6 * 19
    MOST_NODES = 4194304  # a full tree goes on with playouts from its leaves
    SHIFTS = 5  # after so many, only runs of k are left in a mask
    UNPROVED = 2
    LANES = 8

cdef float EXPLORATION = 0.9  # for results from -1 to 1
cdef float UNVISITED = 1e3
cdef float HOPELESS = -1e3

cdef struct Node:  # its figures are for the player who moved into it
    float mean
    float doubt  # 1 / sqrt(visits)
    int32_t visits
    int32_t children  # the first, or 0
    uint16_t count  # of children
    uint16_t square
    int8_t proof  # -1, 0, 1 or UNPROVED

cdef struct Playouts:
    uint64_t mover[LANES]
    uint64_t occupied[LANES]
    int64_t stake[LANES]  # what a line of the mover's would score
    int64_t result[LANES]


@cython.final
cdef class Search:
    """The tables and workspace for searches of up to `playouts` simulations, on one thread."""

    cdef object geometry, memory
    cdef Board board
    cdef int playouts, capacity, used, track_count, shift_count, first, stop
    cdef uint16_t tracks[MOST_SQUARES][4]  # each square's track in each direction
    cdef uint32_t bits[MOST_SQUARES][4]  # and its bit there
    cdef int shifts[SHIFTS]
    cdef uint32_t masks[2 * MOST_TRACKS]  # of each track for each side
    cdef uint32_t root_masks[2 * MOST_TRACKS]
    cdef uint16_t moves[MOST_SQUARES]
    cdef uint16_t root_moves[MOST_SQUARES]
    cdef int32_t path[MOST_SQUARES + 1]
    cdef Node* nodes
    cdef Word word
    cdef uint64_t words[2]  # of each side
    cdef uint64_t root_words[2]

    def __init__(self, geometry, int playouts):
        self.geometry = geometry
        self.board = board_of(geometry)
        self.playouts = playouts
        cdef int square, direction, down, right, row, column, reach = 1
        cdef int columns = self.board.columns, rows = self.board.squares // self.board.columns
        for direction, (down, right) in enumerate(DIRECTIONS):
            for square in range(self.board.squares):
                row, column = divmod(square, columns)
                self.tracks[square][direction] = (
                    self.track_count + column * down - row * right + max(right, 0) * (rows - 1)
                )
                self.bits[square][direction] = 1 << (row if down else column)
            self.track_count += (columns - 1) * down + (rows - 1) * abs(right) + 1
        while reach < geometry.lines.shape[1]:
            self.shifts[self.shift_count] = min(reach, geometry.lines.shape[1] - reach)
            reach += self.shifts[self.shift_count]
            self.shift_count += 1
        self.word = word_of(&self.board, geometry.lines.shape[1])
        self.capacity = min((playouts + 1) * self.board.squares + 1, MOST_NODES)
        self.memory = np.empty(self.capacity * sizeof(Node), np.int8)
        cdef int8_t[::1] octets = self.memory
        self.nodes = <Node*>&octets[0]

    def best(self, const uint64_t[:, :, ::1] stones, const int16_t[::1] plies,
             const uint64_t[::1] streams):
        """Return a square for each position, after all the playouts or a proof."""
        squares = np.empty(len(stones), np.int16)
        cdef int16_t[::1] view = squares
        cdef Py_ssize_t index
        with nogil:
            for index in range(stones.shape[0]):
                self.grow(&stones[index, 0, 0], self.board.squares - plies[index], streams[index])
                view[index] = self.most_visited()
        return squares

    cdef void grow(self, const uint64_t* stones, int turns, uint64_t stream) noexcept nogil:
        cdef int node, depth, place, result, played, simulations = 0
        self.lay_out(stones, draw(stream, 0))
        self.reset(0, 0, UNPROVED)
        self.used = 1
        self.expand(0, 0, turns)
        # Lanes play until the board is full, which is too long if a turn has been lost.
        cdef bint has_lanes = self.word.fits and turns == popcount(
            self.word.full ^ self.words[MOVER] ^ self.words[OPPONENT]
        )
        while simulations < self.playouts and self.nodes[0].proof == UNPROVED:
            self.rewind()
            node = depth = played = 0
            while self.nodes[node].children and self.nodes[node].proof == UNPROVED:
                if has_lanes and self.nodes[node].visits <= 1:
                    played = self.play_children(
                        node, depth, self.playouts - simulations, draw(stream, 1 + simulations),
                        &result,
                    )
                    if played:
                        break
                node = self.select(node)
                place = self.first
                while self.moves[place] != self.nodes[node].square:
                    place += 1
                if has_lanes:
                    self.words[depth & 1] |= self.word.bits[self.moves[place]]
                self.put(depth & 1, self.take(place))
                depth += 1
                self.path[depth] = node
                if self.is_ripe(node):
                    self.expand(node, depth, turns)
            if not played:
                played = 1
                result = self.nodes[node].proof
                if result == UNPROVED:
                    result = self.playout(depth, turns, draw(stream, 1 + simulations))
            self.back_up(depth, result, played)
            simulations += played

    cdef int play_children(
        self, int parent, int depth, int most, uint64_t stream, int* total
    ) noexcept nogil:
        """Give up to `most` unvisited children a playout each, and return how many got one.

        `total` gets the sum of the results for the player who moved into the parent.
        """
        cdef Playouts lanes
        cdef int[LANES] owners
        cdef uint64_t occupied = self.words[0] | self.words[1]
        cdef int child, lane, first = self.nodes[parent].children, used = 0
        memset(&lanes, 0, sizeof(lanes))
        for lane in range(LANES):
            lanes.occupied[lane] = self.word.full  # so that a spare lane is finished
        for child in range(first, first + self.nodes[parent].count):
            if self.nodes[child].visits == 0 and self.nodes[child].proof == UNPROVED:
                lanes.mover[used] = self.words[1 - (depth & 1)]
                lanes.occupied[used] = occupied | self.word.bits[self.nodes[child].square]
                lanes.stake[used] = -1
                owners[used] = child
                used += 1
                if used == min(most, LANES):
                    break
        play_lanes(&self.word, &lanes, stream)
        total[0] = 0
        for lane in range(used):
            self.nodes[owners[lane]].visits = 1
            self.nodes[owners[lane]].doubt = 1
            self.nodes[owners[lane]].mean = lanes.result[lane]
            total[0] -= lanes.result[lane]
        return used

    cdef void lay_out(self, const uint64_t* stones, uint64_t stream) noexcept nogil:
        """Take a position as the root, with its legal squares in a random order."""
        cdef int square, side, other
        memset(self.masks, 0, sizeof(self.masks))
        self.first = self.stop = 0
        for side in range(2 if self.word.fits else 0):
            self.words[side] = as_word(&self.word, stones, side)
        for square in range(self.board.squares):
            for side in range(2):
                if has(&self.board, stones, side, square):
                    self.put(side, square)
            if is_legal(&self.board, stones, square):
                other = below(draw(stream, square), self.stop + 1)
                self.moves[self.stop] = self.moves[other]
                self.moves[other] = square
                self.stop += 1
        memcpy(self.root_masks, self.masks, sizeof(self.masks))
        memcpy(self.root_moves, self.moves, sizeof(self.moves))
        memcpy(self.root_words, self.words, sizeof(self.words))

    cdef inline void rewind(self) noexcept nogil:
        """Go back to the root. Without gravity the list has only changed its order."""
        memcpy(self.masks, self.root_masks, 2 * self.track_count * sizeof(uint32_t))
        if self.board.gravity:
            memcpy(self.moves, self.root_moves, self.board.columns * sizeof(uint16_t))
            memcpy(self.words, self.root_words, sizeof(self.words))
        self.first = 0

    cdef inline int take(self, int place) noexcept nogil:
        """Return the legal square at a place in the list, and list what is legal after it."""
        cdef int square = self.moves[place]
        if self.board.gravity and square >= self.board.columns:
            self.moves[place] = square - self.board.columns
        else:
            self.moves[place] = self.moves[self.first]
            self.moves[self.first] = square
            self.first += 1
        return square

    cdef inline void put(self, int side, int square) noexcept nogil:
        cdef int direction
        for direction in range(4):
            self.masks[2 * self.tracks[square][direction] + side] |= self.bits[square][direction]

    cdef inline uint64_t with_stone(self, int side, int square, int direction) noexcept nogil:
        return self.masks[2 * self.tracks[square][direction] + side] | self.bits[square][direction]

    cdef inline bint would_win(self, int side, int square) noexcept nogil:
        cdef uint64_t straight, slanted  # two tracks to a word
        cdef int step
        straight = self.with_stone(side, square, 0) << 32 | self.with_stone(side, square, 1)
        slanted = self.with_stone(side, square, 2) << 32 | self.with_stone(side, square, 3)
        for step in range(self.shift_count):
            straight &= straight >> self.shifts[step]
            slanted &= slanted >> self.shifts[step]
        return (straight | slanted) != 0

    cdef inline int playout(self, int depth, int turns, uint64_t stream) noexcept nogil:
        """Play on at random, and return the result for the player who made move `depth` - 1."""
        cdef uint64_t bits = 0
        cdef int step, square
        for step in range(turns - depth):
            bits = bits << 32 if step & 1 else draw(stream, step)
            square = self.take(self.first + below(bits, self.stop - self.first))
            if self.would_win((depth + step) & 1, square):
                return 1 if step & 1 else -1
            self.put((depth + step) & 1, square)
        return 0

    cdef inline void reset(self, int node, int square, int proof) noexcept nogil:
        self.nodes[node] = Node(UNVISITED, 0, 0, 0, 0, square, proof)

    cdef inline bint is_ripe(self, int node) noexcept nogil:
        """Say whether a leaf has been visited before, and its children would have room."""
        cdef Node* leaf = &self.nodes[node]
        if leaf.visits == 0 or leaf.children or leaf.proof != UNPROVED:
            return False
        return self.used + self.stop <= self.capacity

    cdef inline void expand(self, int node, int depth, int turns) noexcept nogil:
        """Give a node its children, in the order that the last playout left the squares in."""
        cdef int place, square, open_proof = 0 if depth + 1 == turns else UNPROVED
        self.nodes[node].children = self.used
        self.nodes[node].count = self.stop - self.first
        for place in range(self.first, self.stop):
            square = self.moves[place]
            self.reset(self.used, square, 1 if self.would_win(depth & 1, square) else open_proof)
            self.used += 1
        self.try_proof(&self.nodes[node])

    cdef inline void try_proof(self, Node* node) noexcept nogil:
        """A node is lost if some reply wins, and is otherwise proved when all the replies are."""
        cdef int child, best = -1
        for child in range(node.children, node.children + node.count):
            if self.nodes[child].proof == 1:
                best = 1
                break
            best = max(best, self.nodes[child].proof)
        node.proof = UNPROVED if best == UNPROVED else -best

    cdef inline int select(self, int parent) noexcept nogil:
        cdef Node* node = &self.nodes[parent]
        cdef float bound, highest = -INFINITY
        cdef float weight = EXPLORATION * sqrtf(logf(node.visits + 1))
        cdef int child, best = 0
        for child in range(node.children, node.children + node.count):
            bound = self.nodes[child].mean + weight * self.nodes[child].doubt
            best = child if bound > highest else best
            highest = bound if bound > highest else highest
        return best

    cdef inline void back_up(self, int depth, int total, int played) noexcept nogil:
        cdef bint is_proved = False
        cdef Node* node
        cdef float share
        cdef int level
        for level in range(depth, -1, -1):
            node = &self.nodes[self.path[level]]
            if is_proved:
                self.try_proof(node)
            is_proved = node.proof != UNPROVED
            node.visits += played
            share = <float>1 / <float>node.visits
            node.doubt = sqrtf(share)
            if node.proof == -1 or node.proof == 0:
                node.mean = HOPELESS if node.proof else 0
            elif node.visits == played:
                node.mean = total * share
            else:
                node.mean = <float>(node.mean + (total - played * <double>node.mean) * share)
            total = -total

    cdef int most_visited(self) noexcept nogil:
        """A proof counts before the visits, and the mean only breaks their ties."""
        cdef double rank, highest = -INFINITY
        cdef Node* node
        cdef int child, best = 1
        for child in range(1, 1 + self.nodes[0].count):
            node = &self.nodes[child]
            rank = node.visits + min(<double>node.mean, 1.0) / 2e3 if node.visits else 0
            if node.proof != UNPROVED:
                rank += 1e9 * node.proof
            if rank > highest:
                best, highest = child, rank
        return self.nodes[best].square


cdef wide play_lanes(const Word* given, Playouts* started, uint64_t stream) noexcept nogil:
    """Play each lane's game to its end."""
    cdef Word word = given[0]
    cdef Playouts lanes = started[0]
    cdef uint64_t feet[DROPS][LANES]
    cdef uint64_t lane, drop, empty, is_playing = 1
    while is_playing:
        for lane in range(LANES):
            draw_feet(&word, draw(stream, lane), &feet[0][lane], LANES)
        stream = draw(stream, LANES)
        for drop in range(DROPS):
            if word.is_short:
                for lane in range(LANES):
                    step(&word, &lanes, lane, feet[drop][lane], True)
            else:
                for lane in range(LANES):
                    step(&word, &lanes, lane, feet[drop][lane], False)
        is_playing = 0
        for lane in range(LANES):
            empty = word.full ^ lanes.occupied[lane]
            is_playing |= empty if lanes.result[lane] == 0 else 0
    memcpy(started.result, lanes.result, sizeof(lanes.result))


cdef inline void step(
    const Word* word, Playouts* lanes, uint64_t lane, uint64_t foot, bint is_short
) noexcept nogil:
    """Drop one stone. A game goes on after its first line, but keeps that result."""
    cdef uint64_t mover = lanes.mover[lane], occupied = lanes.occupied[lane]
    cdef int64_t stake = lanes.stake[lane], result = lanes.result[lane]
    cdef uint64_t stone = dropped(word, occupied, foot)
    cdef bint is_first_line = has_line(word, mover | stone, is_short) & (result == 0)
    lanes.result[lane] = stake if is_first_line else result
    lanes.stake[lane] = -stake if stone else stake
    lanes.mover[lane] = mover ^ occupied if stone else mover
    lanes.occupied[lane] = occupied | stone


def best_leads(const int32_t[:, ::1] leads, const int8_t[:, ::1] legal, const uint64_t[:] streams):
    """Return each row's legal square with the largest lead; any one of them, in a tie."""
    squares = np.zeros(len(leads), np.int16)
    cdef int16_t[::1] best = squares
    cdef Py_ssize_t index, square
    cdef int most, ties
    with nogil:
        for index in range(leads.shape[0]):
            most = ties = 0
            for square in range(leads.shape[1]):
                if legal[index, square] and (ties == 0 or leads[index, square] >= most):
                    ties = ties + 1 if leads[index, square] == most else 1
                    most = leads[index, square]
                    if below(draw(streams[index], 1 + square), ties) == 0:
                        best[index] = square
    return squares
