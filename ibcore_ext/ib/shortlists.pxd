cimport cython
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from ibcore_ext.ib.rows cimport Rows


cdef struct Members:
    # One cluster's rows, and q(t|x) of each.
    const int* rows
    const float* shares
    Py_ssize_t count
    Py_ssize_t readable  # `count`, and the pairs of later clusters that follow it in memory


cdef struct Pair:
    int cluster
    int row
    float logit


@cython.final
cdef class Shortlists:
    cdef readonly Py_ssize_t clusters
    cdef int64_t[::1] _starts
    cdef int[::1] _rows
    cdef float[::1] _shares, _logits

    cdef Members members(self, Py_ssize_t cluster) noexcept nogil


cdef Shortlists from_pairs(const vector[Pair]& pairs, Py_ssize_t clusters)


@cython.final
cdef class Decoder:
    cdef Rows rows
    cdef double mass
    cdef Py_ssize_t length
    cdef double* entries
    cdef vector[double] storage, logs, packed, log_marginal
    cdef vector[int] support

    cdef void fit(self, Members members) noexcept nogil
    cdef double score(self, Members members, double beta, float* logits) noexcept nogil
    cdef double absorbing(self, Decoder other) noexcept nogil
    cdef void absorb(self, Decoder other) noexcept nogil
