cimport cython
from libcpp.vector cimport vector

from ibcore_ext.ib.partition cimport Partition


cdef struct Merge:
    Py_ssize_t cluster
    Py_ssize_t into  # the smaller number
    double key


@cython.final
cdef class Merges:
    cdef Partition partition
    cdef bint relative
    cdef vector[double] keys, least
    cdef vector[char] is_exact

    cdef int best(self, double below, Merge* merge) except -1 nogil
    cdef void apply(self, Merge merge) noexcept nogil
    cdef void _set(self, Py_ssize_t t, Py_ssize_t u, double lost, bint exact) noexcept nogil
    cdef int _update(self) except -1 nogil
