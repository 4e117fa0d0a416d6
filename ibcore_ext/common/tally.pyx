"""Folds games into counts. Games 2t and 2t + 1 of a pairing are a couple, with seats swapped.

Block i is games `starts[i]` to `stops[i]` of pairing `pairs[i]`, and blocks lie end to end.
"""

import numpy as np

include "streams.pxi"

cdef enum:
    DRAWN = 2  # the outcomes before it: seat 0 won, seat 1 won
    NOT_PLAYED = 3

UNPLAYED = NOT_PLAYED


def pack(const int16_t[:, ::1] moves):
    """Return a hash of each game's moves, their number, and all the moves end to end."""
    keys = np.empty(len(moves), np.uint64)
    lengths = np.empty(len(moves), np.uint16)
    packed = np.empty(moves.shape[0] * moves.shape[1], np.uint16)
    cdef uint64_t[::1] key_view = keys
    cdef uint16_t[::1] length_view = lengths, packed_view = packed
    cdef Py_ssize_t game, ply, used = 0
    cdef uint64_t key
    with nogil:
        for game in range(moves.shape[0]):
            key = ply = 0
            while ply < moves.shape[1] and moves[game, ply] >= 0:
                key = draw(key, moves[game, ply])
                packed_view[used + ply] = moves[game, ply]
                ply += 1
            key_view[game] = key
            length_view[game] = ply
            used += ply
    return keys, lengths, packed[:used]


cdef inline int outcome_of(int8_t winner) noexcept nogil:
    return min(winner & 3, DRAWN)


def count(const int64_t[:] pairs, const int64_t[:] starts, const int64_t[:] stops,
          const int8_t[::1] winners, int32_t[:, :, ::1] table):
    """Add blocks of games to `table[pair, outcome of the even game, outcome of the odd one]`."""
    cdef Py_ssize_t block, pair, even, end, at = 0
    with nogil:
        for block in range(pairs.shape[0]):
            pair = pairs[block]
            end = at + stops[block] - starts[block]
            if starts[block] % 2:
                for even in range(NOT_PLAYED):
                    table[pair, even, outcome_of(winners[at])] += table[pair, even, NOT_PLAYED]
                    table[pair, even, NOT_PLAYED] = 0
                at += 1
            while at + 1 < end:
                table[pair, outcome_of(winners[at]), outcome_of(winners[at + 1])] += 1
                at += 2
            if at < end:
                table[pair, outcome_of(winners[at]), NOT_PLAYED] += 1
            at = end


def count_repeats(const int64_t[:] pairs, const int64_t[:] starts, const int64_t[:] stops,
                  const uint64_t[::1] keys, int64_t most, uint16_t[:, ::1] marks,
                  uint16_t[:, ::1] frequencies):
    """Count how often each pairing's first distinct games come, in its first `most` games.

    `marks` and `frequencies` are (pairs, slots). A slot holds a short hash of a game with its
    seats, and is free while its frequency is 0.
    """
    cdef Py_ssize_t block, pair, number, slot, at = 0
    cdef uint16_t mark
    with nogil:
        for block in range(pairs.shape[0]):
            pair = pairs[block]
            for number in range(starts[block], min(stops[block], most)):
                mark = <uint16_t>draw(keys[at + number - starts[block]], number & 1)
                for slot in range(marks.shape[1]):
                    if frequencies[pair, slot] == 0 or marks[pair, slot] == mark:
                        marks[pair, slot] = mark
                        frequencies[pair, slot] += 1
                        break
            at += stops[block] - starts[block]


def low_hashes(const uint64_t[:] streams, const int64_t[:] starts, const int64_t[:] stops,
               const uint64_t[::1] keys, uint64_t ceiling):
    """Hash each game's key with its pairing and seats, and return the hashes up to `ceiling`."""
    kept = np.empty(len(keys), np.uint64)
    cdef uint64_t[::1] view = kept
    cdef Py_ssize_t block, number, used = 0, at = 0
    cdef uint64_t hashed, stream
    with nogil:
        for block in range(streams.shape[0]):
            stream = streams[block]
            for number in range(starts[block], stops[block]):
                hashed = draw(stream ^ <uint64_t>(number & 1), keys[at])
                at += 1
                if hashed <= ceiling:
                    view[used] = hashed
                    used += 1
    return kept[:used].copy()
