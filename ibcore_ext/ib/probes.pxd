cimport cython
from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from ibcore_ext.ib.soft cimport FixedPoint


@cython.final
cdef class Probes:
    cdef FixedPoint solution
    cdef vector[double] decoders, image, growth

    cdef Py_ssize_t admit(self, double beta, Py_ssize_t count, Py_ssize_t steps, Py_ssize_t most,
                          uint64_t* stream) except -1 nogil
    cdef double _usual_growth(self, double beta) except -1 nogil
    cdef int _scatter(self, double beta, Py_ssize_t count, uint64_t* stream) except -1 nogil
    cdef int _climb(self, double beta, Py_ssize_t count, Py_ssize_t steps) except -1 nogil
    cdef bint _is_known(self, const double* decoder, Py_ssize_t first, double beta) noexcept nogil
