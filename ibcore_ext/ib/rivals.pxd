cimport cython
from libcpp.vector cimport vector

from ibcore_ext.ib.pulse cimport Pulse
from ibcore_ext.ib.rows cimport Rows
from ibcore_ext.ib.shortlists cimport Decoder, Members, Shortlists


cdef struct Nearest:
    # A row's two nearest clusters, and beta KL to each.
    int first
    int second
    float first_distance
    float second_distance


@cython.final
cdef class Merger:
    cdef Rows rows
    cdef Shortlists lists
    cdef Pulse pulse
    cdef Decoder leader, follower
    cdef double beta
    cdef vector[Nearest] nearest
    cdef vector[int] centres, first_follower, next_follower
    cdef vector[float] leader_shares
    # The result: which clusters took part in a merge, and the merged clusters end to end.
    cdef vector[char] is_merged
    cdef vector[int] merged_rows
    cdef vector[float] merged_shares
    cdef vector[Py_ssize_t] ends

    cdef Py_ssize_t run(self, const double* masses, double harmless) except -1 nogil
    cdef int _find_nearest(self, const double* masses) except -1 nogil
    cdef int _rival(self, Py_ssize_t cluster) noexcept nogil
    cdef Py_ssize_t _lead(self, Py_ssize_t leader, double harmless) except -1 nogil
    cdef int _add(self, Members members) except -1 nogil
    cdef bint _is_spare(self, Py_ssize_t cluster, double harmless) noexcept nogil
