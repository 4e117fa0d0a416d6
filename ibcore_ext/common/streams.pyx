"""Derives random streams from others. See streams.pxi."""

import numpy as np

include "streams.pxi"


def split(const uint64_t[:] streams, const uint64_t[:] counters):
    """Return child number `counters[i]` of each `streams[i]`."""
    children = np.empty(len(streams), np.uint64)
    cdef uint64_t[::1] view = children
    cdef Py_ssize_t index
    with nogil:
        for index in range(streams.shape[0]):
            view[index] = draw(streams[index], counters[index])
    return children


def content_streams(uint64_t root, const uint64_t[:, ::1] contents):
    """Return a stream for each row of words, from those and how often that row came before."""
    streams = np.empty(len(contents), np.uint64)
    cdef Py_ssize_t index, slot, slots = 2 * len(contents) + 1
    cdef uint64_t[::1] view = streams
    cdef uint64_t[::1] keys = np.empty(slots, np.uint64)
    cdef int32_t[::1] repeats = np.zeros(slots, np.int32)
    cdef uint64_t key
    with nogil:
        for index in range(contents.shape[0]):
            key = absorb(root, &contents[index, 0], contents.shape[1])
            slot = below(key, slots)
            while repeats[slot] and keys[slot] != key:
                slot = (slot + 1) % slots
            view[index] = draw(key, repeats[slot])
            keys[slot] = key
            repeats[slot] += 1
    return streams
