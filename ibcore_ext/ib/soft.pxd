cimport cython
from libcpp.vector cimport vector

from ibcore_ext.ib.points cimport Figures
from ibcore_ext.ib.rows cimport Rows
from ibcore_ext.ib.step cimport Step
from ibcore_ext.ib.tables cimport Pairing


@cython.final
cdef class FixedPoint:
    cdef Rows rows
    cdef Step step
    cdef Pairing pairing
    cdef double alpha, tolerance, paired_at
    cdef Py_ssize_t clusters, width, max_iterations, iterations
    cdef vector[double] table, image, last, anchor
    cdef Figures figures
    cdef bint converged
    cdef bint was_quick  # whether the last start was a fixed point already
    cdef bint is_last_step  # whether `image` is what `step` made last

    cdef int resize(self, Py_ssize_t clusters) except -1 nogil
    cdef int predict(self, double momentum) except -1 nogil
    cdef int settle(self, double beta, bint exact, Py_ssize_t patience) except -1 nogil
    cdef int join(self, Py_ssize_t cluster, Py_ssize_t into) except -1 nogil
    cdef double tolerance_at(self, double beta) noexcept nogil
    cdef double cost(self, double beta) noexcept nogil
    cdef bint needs_float64(self, double beta, Py_ssize_t clusters) noexcept nogil
    cdef Py_ssize_t _first_pairing(self, double beta) noexcept nogil
    cdef bint _points_uphill(self) noexcept nogil
    cdef void _advance(self, double momentum) noexcept nogil
    cdef double _step(self, double beta, bint exact) except -1 nogil
    cdef int _merge(self, double beta, bint in_pairs) except -1 nogil
