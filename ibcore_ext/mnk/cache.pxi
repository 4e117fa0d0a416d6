# The positions that networks have answered, or are to answer. Include board.pxi first.

cimport cython


@cython.final
cdef class Cache:
    """An open-addressing table from what a player sees to a row of its answer.

    It works on the arrays of `ibcore.agents`' cache, whose first `ready` rows are filled in.
    """

    cdef int32_t[::1] slots, players
    cdef uint64_t[:, ::1] stones
    cdef int16_t[::1] plies, last_moves
    cdef const int8_t[::1] sees_history
    cdef float[:, ::1] table
    cdef Py_ssize_t ready, used

    def __init__(self, cache):
        self.slots = cache.slots
        self.players = cache.players
        self.stones = cache.stones.reshape(len(cache.stones), -1)
        self.plies = cache.ply
        self.last_moves = cache.last_move
        self.sees_history = cache.sees_history
        self.table = cache.table
        self.ready = self.used = cache.ready

    cdef inline const float* answer(
        self, int player, const uint64_t* position, int ply, int last_move
    ) noexcept nogil:
        """Return the row if it is ready. Otherwise ask for it if there is room, and return NULL."""
        cdef Py_ssize_t word, slot = self.slot_of(player, position, ply, last_move)
        if not self.slots[slot] and self.used < self.table.shape[0]:
            self.players[self.used] = player
            self.plies[self.used] = ply
            self.last_moves[self.used] = last_move
            for word in range(self.stones.shape[1]):
                self.stones[self.used, word] = position[word]
            self.used += 1
            self.slots[slot] = self.used
        cdef Py_ssize_t row = self.slots[slot] - 1
        return &self.table[row, 0] if 0 <= row < self.ready else NULL

    cdef inline Py_ssize_t slot_of(
        self, int player, const uint64_t* position, int ply, int last_move
    ) noexcept nogil:
        """Return the slot that holds this player's view, or the free one where it goes."""
        cdef Py_ssize_t row, word, words = self.stones.shape[1]
        cdef Py_ssize_t slot = below(absorb(player, position, words), self.slots.shape[0])
        cdef bint is_same
        while self.slots[slot]:
            row = self.slots[slot] - 1
            is_same = self.players[row] == player
            for word in range(words):
                is_same &= self.stones[row, word] == position[word]
            if self.sees_history[player]:
                is_same &= self.plies[row] == ply and self.last_moves[row] == last_move
            if is_same:
                break
            slot = slot + 1 if slot + 1 < self.slots.shape[0] else 0
        return slot
