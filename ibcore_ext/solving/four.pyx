"""Solves four in a row under gravity, on a board that fits a word, by alpha-beta search.

Each search asks whether the mover can reach a value. It only tries moves that do not lose at once,
those that make the most threats first. A table keeps bounds, and *following up* gives some free:
if the opponent answers every move in the same column, he gets every other row from the top.
"""

cimport cython
from libc.string cimport memset

import numpy as np

include "../mnk/word.pxi"
include "budget.pxi"

cdef enum:
    KEY_BITS = 56  # an entry is a key, 4 bits for the logarithm of its work, and two bounds + 1
    MOST_COLUMNS = 16
    FIRST_BUCKETS = 1024  # of two entries; the table doubles as it fills
    MOST_BUCKETS = 8388608  # 128 MiB
    MIRRORED_ABOVE = 30  # empty squares; later, a position's mirror image is seldom met

cdef struct Move:
    uint64_t stone
    uint64_t threats  # the mover's, after it
    int merit


def suits(geometry):
    """Say whether it can solve this game."""
    cdef Board board = board_of(geometry)
    cdef Word word = word_of(&board, geometry.lines.shape[1])
    is_small = word.fits and word.columns * word.height <= KEY_BITS and word.columns <= MOST_COLUMNS
    return is_small and geometry.lines.shape[1] == 4


@cython.final
cdef class Solver(Budgeted):
    """For one thread. No turn of a position may have been lost."""

    cdef object geometry, memory
    cdef Board board
    cdef Word word
    cdef uint64_t top_rows  # every other row, from the top
    cdef uint64_t[MOST_COLUMNS] columns  # their squares, from the middle outwards
    cdef uint64_t* table
    cdef uint64_t buckets, stored

    def __init__(self, geometry, pulse):
        self.geometry = geometry
        self.pulse = pulse
        self.board = board_of(geometry)
        self.word = word_of(&self.board, 4)
        for row in range(self.word.height - 2, -1, -2):
            self.top_rows |= self.word.bottom << <int>row
        middle = (self.board.columns - 1) / 2.0
        order = np.abs(np.arange(self.board.columns) - middle).argsort(kind="stable")
        for place, column in enumerate(order):
            self.columns[place] = self.word.column << <int>(column * self.word.height)
        self.memory = np.empty(2 * MOST_BUCKETS, np.uint64)
        cdef uint64_t[::1] entries = self.memory
        self.table = &entries[0]
        self.forget()

    def forget(self):
        """Empty the table, so that the next result depends on no earlier search."""
        self.buckets = FIRST_BUCKETS
        self.stored = 0
        memset(self.table, 0, 2 * self.buckets * sizeof(uint64_t))

    def bounds(self, const uint64_t[:, ::1] stones, int ply, int low, int high, int64_t nodes):
        """Return bounds on an unfinished position's value, clipped to `low` and `high`."""
        cdef uint64_t mover = as_word(&self.word, &stones[0, 0], MOVER)
        cdef uint64_t opponent = as_word(&self.word, &stones[0, 0], OPPONENT)
        cdef uint64_t occupied = mover | opponent
        cdef uint64_t threats = threats_of(&self.word, opponent) & ~occupied
        cdef int wanted
        cdef bint can
        if threats_of(&self.word, mover) & (occupied + self.word.bottom) & self.word.full:
            return high, high
        with nogil:
            self.allow(nodes)
            while low < high:
                wanted = high
                can = reaches(self, mover, occupied, threats, wanted)
                if self.is_stopped:
                    break
                if can:
                    low = wanted
                else:
                    high = wanted - 1
        self.raise_any_error()
        return low, high

    cdef inline uint64_t* bucket(self, uint64_t key) noexcept nogil:
        return self.table + 2 * ((key * 0x9E3779B97F4A7C15ULL >> 36) & (self.buckets - 1))

    cdef inline uint64_t known(self, uint64_t key) noexcept nogil:
        """Return the key's entry, or one that knows nothing."""
        cdef uint64_t* bucket = self.bucket(key)
        cdef uint64_t entry = bucket[1] if bucket[1] >> 8 == key else 2 << 2
        return bucket[0] if bucket[0] >> 8 == key else entry

    cdef inline void store(self, uint64_t key, int low, int high, int64_t work) noexcept nogil:
        """A bucket's first entry is the one that took more work, and its second the latest."""
        cdef uint64_t* bucket = self.bucket(key)
        cdef uint64_t level = min(highest_bit(work + 1), 15)
        cdef uint64_t entry = key << 8 | level << 4 | (high + 1) << 2 | (low + 1)
        if bucket[0] >> 8 == key:
            bucket[0] = entry
        elif level >= (bucket[0] >> 4 & 15):
            bucket[1] = bucket[0]
            bucket[0] = entry
        else:
            bucket[1] = entry
        self.stored += 1
        if self.stored > self.buckets and self.buckets < MOST_BUCKETS:
            self.grow()

    cdef void grow(self) noexcept nogil:
        cdef uint64_t place, entry, half = 2 * self.buckets
        cdef bint moves
        self.buckets *= 2
        for place in range(half):
            entry = self.table[place]
            moves = self.bucket(entry >> 8) >= self.table + half
            self.table[place] = 0 if moves else entry
            self.table[half + place] = entry if moves else 0

    cdef inline uint64_t key_of(self, uint64_t mover, uint64_t occupied) noexcept nogil:
        """Each column has the mover's stones, and a bit above its top stone."""
        return mover + occupied + self.word.bottom

    cdef inline uint64_t mirrored(self, uint64_t bits) noexcept nogil:
        cdef uint64_t result = 0, whole = 2 * self.word.column + 1
        for _ in range(self.word.columns):
            result = result << self.word.height | (bits & whole)
            bits >>= self.word.height
        return result

    cdef inline int after_following_up(
        self, uint64_t mover, uint64_t occupied, uint64_t threats
    ) noexcept nogil:
        """Return the most that the mover can get against it, if the empty squares are even.

        Columns with an odd number left are paired: the mover may get any of their lowest squares.
        """
        cdef Word* word = &self.word
        cdef uint64_t empty = word.full ^ occupied
        cdef uint64_t theirs = empty & self.top_rows & ~(occupied + word.bottom)
        cdef uint64_t spare = word.bottom << (word.height - 1)
        cdef uint64_t ends = (theirs & threats) | spare
        cdef uint64_t reachable = (ends - word.bottom) & ~ends  # below each column's first end
        if has_line(word, mover | (empty & ~theirs & reachable), True):
            return 1
        return -1 if has_line(word, (occupied ^ mover) | theirs, True) else 0


cdef inline int low_of(uint64_t entry) noexcept nogil:
    return <int>(entry & 3) - 1


cdef inline int high_of(uint64_t entry) noexcept nogil:
    return <int>(entry >> 2 & 3) - 1


cdef inline uint64_t threats_of(const Word* word, uint64_t own) noexcept nogil:
    """Return the bits that would complete a line, whether or not they are empty squares."""
    cdef uint64_t before, after, step, found = (own << 1) & (own << 2) & (own << 3)
    cdef int direction
    for direction in range(1, 4):
        step = word.shifts[direction][0]
        before = (own << step) & (own << 2 * step)
        after = (own >> step) & (own >> 2 * step)
        found |= before & ((own << 3 * step) | (own >> step))
        found |= after & ((own >> 3 * step) | (own << step))
    return found & word.full


cdef wide_int reaches(
    Solver solver, uint64_t mover, uint64_t occupied, uint64_t threats, int wanted
) noexcept nogil:
    """Say whether the mover, who cannot win at once, gets at least `wanted`: 0 or 1.

    `threats` are the opponent's. The answer means nothing if the solver has stopped.
    """
    cdef Word* word = &solver.word
    cdef uint64_t playable = (occupied + word.bottom) & word.full
    cdef uint64_t forced = playable & threats
    cdef uint64_t safe = (forced if forced else playable) & ~(threats >> 1)
    cdef uint64_t opponent = mover ^ occupied, empty = word.full ^ occupied
    cdef int left = popcount(empty)
    solver.count_node()
    if left == 0:
        return wanted == 0
    if safe == 0 or forced & (forced - 1):
        return False
    if left <= 2:
        return wanted == 0
    if left % 2 == 0 and solver.after_following_up(mover, occupied, threats) < wanted:
        return False
    if safe & (safe - 1) == 0:
        threats = threats_of(word, mover | safe) & empty & ~safe
        return not reaches(solver, opponent, occupied | safe, threats, 1 - wanted)

    cdef uint64_t key = solver.key_of(mover, occupied)
    cdef uint64_t entry = solver.known(key)
    cdef int low = low_of(entry), high = high_of(entry)
    if low < wanted and high >= wanted and left > MIRRORED_ABOVE:
        entry = solver.known(solver.mirrored(key))
    if low_of(entry) >= wanted or high_of(entry) < wanted:
        return low_of(entry) >= wanted

    # Threats count on these rows when the columns are filled up.
    cdef uint64_t good_rows = solver.top_rows if left % 2 else ~solver.top_rows
    cdef uint64_t next_playable, useful, after
    cdef Move[MOST_COLUMNS] moves
    cdef Move move
    cdef int column, place, count = 0
    for column in range(word.columns):
        move.stone = safe & solver.columns[column]
        if move.stone == 0:
            continue
        after = occupied | move.stone
        prefetch(solver.bucket(solver.key_of(opponent, after)))
        move.threats = threats_of(word, mover | move.stone) & ~after
        next_playable = (playable ^ move.stone) | (move.stone << 1)
        forced = move.threats & next_playable
        if forced & (forced - 1) or forced & (move.threats >> 1):  # one block is not enough
            return True
        if left % 2 and -solver.after_following_up(opponent, after, move.threats) >= wanted:
            return True
        useful = move.threats & ~(threats << 1)
        move.merit = 2 * popcount(useful) + popcount(useful & good_rows & ~next_playable)
        place = count
        while place and moves[place - 1].merit < move.merit:
            moves[place] = moves[place - 1]
            place -= 1
        moves[place] = move
        count += 1
    for place in range(count):
        entry = solver.known(solver.key_of(opponent, occupied | moves[place].stone))
        if -high_of(entry) >= wanted:
            return True

    cdef int64_t started = solver.nodes
    for place in range(count):
        move = moves[place]
        if not reaches(solver, opponent, occupied | move.stone, move.threats, 1 - wanted):
            low = wanted
        if solver.is_stopped:
            return False
        if low == wanted:
            break
    else:
        high = wanted - 1
    solver.store(key, low, high, solver.nodes - started)
    return low == wanted
