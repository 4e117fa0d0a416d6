"""Solves any m,n,k position by depth-first proof-number search (Nagai 2002).

A search asks whether one side, the *attacker*, can force a line. Each position has two numbers for
its mover: an estimate of the work to show that he gets his way, and of the work to show that he
does not. The search goes where the least is needed. Threats leave few replies, so on a large board
it follows them by itself.
"""

cimport cython
from libc.math cimport INFINITY, ceil, exp
from libc.stdint cimport INT32_MAX, uint8_t
from libc.string cimport memset

import numpy as np

include "../dispatch.pxi"
include "../mnk/board.pxi"
include "budget.pxi"
include "lines.pxi"
include "pairing.pxi"

cdef enum:
    BUCKET = 4
    FIRST_BUCKETS = 256  # the table doubles as it fills
    MOST_BUCKETS = 2097152  # 192 MiB
    MOST_K = 19
    SUCCEEDS = -1  # what `list_moves` returns in place of a count
    FAILS = 0

cdef struct Numbers:  # for the mover; 0 is a proof
    double success
    double failure

cdef struct Entry:
    uint64_t check
    uint32_t place
    uint32_t work  # 0 if the entry is free
    float success
    float failure

cdef struct Child:
    Numbers numbers
    float merit
    int square

cdef struct Square:  # what the open lines through it come to
    float weights[2]  # for each side
    int16_t first_line, last_line
    int16_t degree
    int16_t partners[2][2]  # for each side, squares that would be threats after a stone here
    int8_t partner_count[2]  # up to 3

# These only guide the search. They were tuned on early positions of 9,4,4 and the empty 7,4,4.
cdef double PAIRING_POTENTIAL = 1.46  # above it, a pairing is too unlikely to look for
cdef double PAIRING_DENSITY = 0.82  # and so it is with more open lines than this to a square
cdef int PAIRING_TRIES = 8
cdef double ATTACKERS_CAUTION = 0.39  # what the defender's lines count for in the attacker's moves
cdef double COUNTER_THREAT_MERIT = 0.15
cdef double EVEN_POTENTIAL = 2  # at which attack and defence seem equally hard
cdef double LEAN_PER_POTENTIAL = 2
cdef double MOST_LEAN = 4
cdef Numbers AFTER_ATTACK = Numbers(8, 4)  # the first guess at a child, at an even potential
cdef Numbers AFTER_DEFENCE = Numbers(1, 8)
cdef double DOUBT_PER_MERIT = 4  # how much less promising a child is than the best
cdef double DOUBT_PER_PLACE = 0.6
cdef double THREAT_DISCOUNT = 0.5  # a threat leaves one reply to look at
cdef int MOST_MISSES = 2  # children not in the table, after which the rest are not looked up
cdef double OVERSHOOT = 1.5  # stay in a child until it is this much worse than the runner-up


@cython.final
cdef class Solver(Budgeted):
    """For one thread."""

    cdef object geometry, memory, frames
    cdef Board board
    cdef Lines lines
    cdef const int16_t[:, ::1] symmetries
    cdef Square[MOST_SQUARES] squares
    cdef Child* children
    cdef Entry* table
    cdef uint64_t buckets, stored
    cdef int attacker, first_side, first_turns
    cdef bint counts_turns
    cdef double potential  # the weight of the attacker's open lines; -1 at a forced move

    def __init__(self, geometry, symmetries, pulse):
        """`symmetries[i]` maps each square to its image."""
        self.geometry = geometry
        self.symmetries = symmetries
        self.pulse = pulse
        self.board = board_of(geometry)
        lay_out(&self.lines, geometry)
        self.memory = np.empty(MOST_BUCKETS * BUCKET * sizeof(Entry), np.uint8)
        self.frames = np.empty((self.board.squares + 1) ** 2 * sizeof(Child), np.uint8)
        cdef uint8_t[::1] entries = self.memory, frames = self.frames
        self.table = <Entry*>&entries[0]
        self.children = <Child*>&frames[0]
        self.forget()

    def forget(self):
        """Empty the table, so that the next result depends on no earlier search."""
        self.buckets = FIRST_BUCKETS
        self.stored = 0
        memset(self.table, 0, self.buckets * BUCKET * sizeof(Entry))

    def bounds(self, const uint64_t[:, ::1] stones, int ply, int low, int high, int64_t nodes):
        """Return bounds on an unfinished position's value, clipped to `low` and `high`."""
        cdef int64_t share = 256, last = self.nodes + nodes
        cdef Numbers numbers
        self.set_up(&stones[0, 0], ply)
        with nogil:
            # The two questions take turns, since either may be far easier than the other.
            while low < high and self.nodes < last and self.error is None:
                if high == 1:
                    numbers = self.ask(self.first_side, min(8 * share, last - self.nodes))
                    low = 1 if numbers.success == 0 else low
                    high = 0 if numbers.failure == 0 else high
                if low == -1 and self.nodes < last:
                    numbers = self.ask(1 - self.first_side, min(share, last - self.nodes))
                    low = 0 if numbers.success == 0 else low
                    high = -1 if numbers.failure == 0 else high
                share = min(2 * share, nodes)
        self.raise_any_error()
        return low, high

    cdef void set_up(self, const uint64_t* stones, int ply) noexcept:
        cdef int square, side, empty = self.board.squares
        self.first_side = ply % 2
        self.first_turns = self.board.squares - ply
        clear(&self.lines)
        for square in range(self.board.squares):
            for side in range(2):
                if has(&self.board, stones, side, square):
                    put(&self.lines, square, side ^ self.first_side)
                    empty -= 1
        self.counts_turns = self.first_turns < empty  # since some were lost

    cdef Numbers ask(self, int attacker, int64_t nodes) noexcept nogil:
        self.attacker = attacker
        self.allow(nodes)
        return search(self, self.first_side, self.first_turns, self.children, INFINITY, INFINITY)

    cdef inline Key full_key(self, Key key, int side, int turns) noexcept nogil:
        mix_in(&key, random_key(3, 4 * turns * self.counts_turns + 2 * side + self.attacker))
        return key

    cdef inline Entry* find(self, Key key) noexcept nogil:
        """Return the key's entry or, failing that, the one in its bucket that took least work."""
        cdef Entry* bucket = self.table + BUCKET * (key.place & (self.buckets - 1))
        cdef int slot, cheapest = 0
        for slot in range(BUCKET):
            if holds(bucket + slot, key):
                return bucket + slot
            cheapest = slot if bucket[slot].work < bucket[cheapest].work else cheapest
        return bucket + cheapest

    cdef inline void store(self, Key key, Numbers numbers, int64_t work) noexcept nogil:
        cdef Entry* entry = self.find(key)
        if holds(entry, key):
            work += entry.work
        else:
            self.stored += 1
        entry[0] = Entry(
            key.check, <uint32_t>key.place, min(work, INT32_MAX), numbers.success, numbers.failure
        )
        if 2 * self.stored > BUCKET * self.buckets and self.buckets < MOST_BUCKETS:
            self.grow()

    cdef void grow(self) noexcept nogil:
        cdef uint64_t slot, half = BUCKET * self.buckets
        memset(self.table + half, 0, half * sizeof(Entry))
        for slot in range(half):
            if self.table[slot].place & self.buckets:
                self.table[half + slot] = self.table[slot]
                self.table[slot].work = 0
        self.buckets *= 2

    cdef inline int list_moves(self, int side, int turns, Child* children) noexcept nogil:
        """List the moves that need trying, best first. Return their number, SUCCEEDS or FAILS."""
        cdef Lines* lines = &self.lines
        cdef int drawn = FAILS if side == self.attacker else SUCCEEDS
        cdef int square, forced, count = 0
        if turns == 0:
            return drawn
        if self.threat(side, NO_SQUARE) != NO_SQUARE:
            return SUCCEEDS
        if turns == 1:
            return drawn
        forced = self.threat(1 - side, NO_SQUARE)
        if forced != NO_SQUARE:
            if self.threat(1 - side, forced) != NO_SQUARE:
                return FAILS
            children[0].square = forced
            children[0].merit = 0
            self.potential = -1
            return 1
        self.survey()
        if self.potential == 0:
            return drawn
        if lines.gravity:
            for square in range(lines.squares):
                if lines.owner[square] == EMPTY and is_playable(lines, square):
                    count = self.insert(children, count, square, side)
            return count

        cdef int forks = 0
        cdef float heaviest = 0
        cdef uint8_t[MOST_SQUARES] parries  # how many of the opponent's forks a square stops
        cdef Square* one
        memset(parries, 0, lines.squares)
        for square in range(lines.squares):
            one = &self.squares[square]
            heaviest = max(heaviest, one.weights[self.attacker])
            if one.partner_count[side] > 1 and turns >= 3:
                return SUCCEEDS
            if one.partner_count[1 - side] > 1 and turns >= 4 and forks < 255:
                forks += 1
                parries[square] += 1
                if one.partner_count[1 - side] == 2:
                    parries[one.partners[1 - side][0]] += 1
                    parries[one.partners[1 - side][1]] += 1
        # Erdos and Selfridge (1973): the defender holds by always taking the heaviest square.
        if self.potential - (0 if side == self.attacker else heaviest) < 0.5:
            return drawn
        if side == self.attacker and self.potential < PAIRING_POTENTIAL and self.is_paired():
            return FAILS
        for square in range(lines.squares):
            one = &self.squares[square]
            if one.degree and (parries[square] == forks or one.partner_count[side]):
                if self.is_dominated(square):
                    continue
                if turns < self.first_turns or not self.has_twin(square):
                    count = self.insert(children, count, square, side)
        return count

    cdef inline int threat(self, int side, int known) noexcept nogil:
        """Return a square other than `known` on which a side could complete a line now."""
        cdef Lines* lines = &self.lines
        cdef int[MOST_K + 1] empty
        cdef int line
        cdef uint8_t nearly = lines.k - 1, is_any = 0
        for line in range(lines.count):
            is_any |= (lines.stones[side][line] == nearly) & (lines.stones[1 - side][line] == 0)
        for line in range(lines.count if is_any else 0):
            if (lines.stones[side][line] == nearly) & (lines.stones[1 - side][line] == 0):
                empty_squares(lines, line, empty)
                if empty[0] != known and is_playable(lines, empty[0]):
                    return empty[0]
        return NO_SQUARE

    cdef inline void survey(self) noexcept nogil:
        """Sum up the open lines on their squares. A line with n to go weighs 2^-n."""
        cdef Lines* lines = &self.lines
        cdef int[MOST_K + 1] empty
        cdef uint16_t[MOST_LINES] open_lines
        cdef int at, line, place, count, side, opened = 0
        cdef float[2] weights
        cdef Square* one
        memset(self.squares, 0, lines.squares * sizeof(Square))
        self.potential = 0
        for line in range(lines.count):
            open_lines[opened] = line
            opened += (lines.stones[0][line] == 0) | (lines.stones[1][line] == 0)
        for at in range(opened):
            line = open_lines[at]
            count = empty_squares(lines, line, empty)
            for side in range(2):
                weights[side] = (lines.stones[1 - side][line] == 0) / <float>(1 << count)
            self.potential += weights[self.attacker]
            for place in range(count):
                one = &self.squares[empty[place]]
                one.weights[0] += weights[0]
                one.weights[1] += weights[1]
                one.first_line = one.first_line if one.degree else line
                one.last_line = line
                one.degree += 1
            if count == 2:
                for side in range(2):
                    if weights[side]:
                        add_partner(&self.squares[empty[0]], side, empty[1])
                        add_partner(&self.squares[empty[1]], side, empty[0])

    cdef inline bint is_dominated(self, int square) noexcept nogil:
        """Say whether another square lies on all of this one's open lines, and is to be tried."""
        cdef Square* one = &self.squares[square]
        cdef const uint16_t* runs = self.lines.runs + 8 * square
        cdef int place, other, degree, direction = 0
        if one.last_line - one.first_line >= self.lines.k:
            return False
        while one.first_line >= runs[2 * direction + 1]:
            direction += 1
        for place in range(self.lines.k):
            other = self.lines.members[one.first_line * self.lines.k + place]
            degree = self.squares[other].degree
            if degree > one.degree or (degree == one.degree and other < square):
                if one.last_line < self.lines.runs[8 * other + 2 * direction + 1]:
                    return True
        return False

    cdef bint has_twin(self, int square) noexcept nogil:
        """Say whether a symmetry of the position maps a square to an earlier one."""
        cdef const int8_t* owner = self.lines.owner
        cdef int symmetry, other
        cdef bint is_kept
        for symmetry in range(self.symmetries.shape[0]):
            is_kept = self.symmetries[symmetry, square] < square
            for other in range(self.lines.squares if is_kept else 0):
                is_kept &= owner[self.symmetries[symmetry, other]] == owner[other]
            if is_kept:
                return True
        return False

    cdef inline bint is_paired(self) noexcept nogil:
        cdef Lines* lines = &self.lines
        cdef uint64_t[MOST_PAIRED_LINES] masks
        cdef uint8_t[MOST_SQUARES] bits
        cdef int[MOST_K + 1] empty
        cdef int line, square, place, count = 0, squares = 0, tries = PAIRING_TRIES
        for square in range(lines.squares):
            bits[square] = squares
            squares += self.squares[square].weights[self.attacker] > 0
        if squares > MOST_PAIRED_SQUARES:
            return False
        for line in range(lines.count):
            if lines.stones[1 - self.attacker][line] == 0:
                if count == MOST_PAIRED_LINES:
                    return False
                masks[count] = 0
                for place in range(empty_squares(lines, line, empty)):
                    masks[count] |= <uint64_t>1 << bits[empty[place]]
                count += 1
        return count < PAIRING_DENSITY * squares and has_pairing(masks, count, &tries)

    cdef inline int insert(self, Child* children, int count, int square, int side) noexcept nogil:
        cdef Square* one = &self.squares[square]
        cdef int place = count
        cdef float merit = one.weights[self.attacker]
        if side == self.attacker:
            merit += ATTACKERS_CAUTION * one.weights[1 - side]
        else:
            merit += one.weights[side] + (COUNTER_THREAT_MERIT if one.partner_count[side] else 0)
        while place and children[place - 1].merit < merit:
            children[place] = children[place - 1]
            place -= 1
        children[place].square = square
        children[place].merit = merit
        return count + 1

    cdef inline void estimate(self, Child* children, int count, int side, int turns) noexcept nogil:
        """Give the children their numbers: those in the table, or else a guess."""
        cdef int place, misses = 0
        cdef Entry* entry
        cdef Child* child
        cdef Key key
        cdef double doubt, discount, lean = LEAN_PER_POTENTIAL * (self.potential - EVEN_POTENTIAL)
        cdef Numbers usual = AFTER_ATTACK if side == self.attacker else AFTER_DEFENCE
        lean = min(max(lean, -MOST_LEAN), MOST_LEAN)
        lean = exp(lean if side == self.attacker else -lean)
        for place in range(count):
            child = children + place
            if misses < MOST_MISSES:
                key = self.full_key(key_after(&self.lines, child.square, side), 1 - side, turns - 1)
                entry = self.find(key)
                if holds(entry, key):
                    child.numbers = Numbers(entry.success, entry.failure)
                    continue
                misses += 1
            if self.potential < 0:
                child.numbers = Numbers(1, 1)
                continue
            discount = THREAT_DISCOUNT if self.squares[child.square].partner_count[side] else 1
            doubt = DOUBT_PER_MERIT * (children[0].merit - child.merit) + DOUBT_PER_PLACE * place
            child.numbers.success = ceil(usual.success * lean * discount)
            child.numbers.failure = ceil(usual.failure / lean * (1 + doubt))


cdef inline bint holds(const Entry* entry, Key key) noexcept nogil:
    return entry.check == key.check and entry.place == <uint32_t>key.place and entry.work != 0


cdef inline void add_partner(Square* one, int side, int partner) noexcept nogil:
    cdef int place, count = one.partner_count[side]
    for place in range(min(count, 2)):
        if one.partners[side][place] == partner:
            return
    if count < 2:
        one.partners[side][count] = partner
    one.partner_count[side] = min(count + 1, 3)


cdef wide_int open_node(Solver solver, int side, int turns, Child* children) noexcept nogil:
    cdef int count = solver.list_moves(side, turns, children)
    if count > 0:
        solver.estimate(children, count, side, turns)
    return count


cdef Numbers search(Solver solver, int side, int turns, Child* children, double most_success,
                    double most_failure) noexcept nogil:
    """Search until one of the mover's numbers reaches its limit, and return them."""
    cdef Key before = solver.lines.key
    cdef int64_t started = solver.nodes
    solver.count_node()
    cdef int place, best, count = open_node(solver, side, turns, children)
    cdef double runner_up
    cdef Numbers numbers = Numbers(0, INFINITY) if count == SUCCEEDS else Numbers(INFINITY, 0)
    while count > 0:
        numbers = Numbers(INFINITY, 0)
        runner_up = INFINITY
        best = 0
        for place in range(count):
            numbers.failure += children[place].numbers.success
            runner_up = min(runner_up, max(numbers.success, children[place].numbers.failure))
            if children[place].numbers.failure < numbers.success:
                numbers.success = children[place].numbers.failure
                best = place
        if numbers.success >= most_success or numbers.failure >= most_failure or solver.is_stopped:
            break
        put(&solver.lines, children[best].square, side)
        children[best].numbers = search(
            solver, 1 - side, turns - 1, children + count,
            most_failure - numbers.failure + children[best].numbers.success,
            min(most_success, ceil(runner_up * OVERSHOOT)),
        )
        take_back(&solver.lines, children[best].square, before)
    solver.store(solver.full_key(before, side, turns), numbers, solver.nodes - started)
    return numbers
