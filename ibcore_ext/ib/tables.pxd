cimport cython
from libcpp.vector cimport vector

from ibcore_ext.ib.points cimport Figures
from ibcore_ext.ib.rows cimport Rows


cdef void settle_entries(double* table, Py_ssize_t size, bint narrow) noexcept nogil
cdef Figures measure(
    Rows rows, const double* table, Py_ssize_t clusters, double conditional_entropy
) noexcept nogil
cdef double residual(const double* table, const double* image, Py_ssize_t clusters,
                     Py_ssize_t width, double beta) noexcept nogil
cdef double agreement(const double* table, const double* image, const double* last,
                      Py_ssize_t size) noexcept nogil
cdef void extrapolate(const double* last, const double* image, Py_ssize_t size, double momentum,
                      double* result) noexcept nogil


@cython.final
cdef class Pairing:
    cdef Rows rows
    cdef vector[float] roots, gram
    cdef vector[double] mass, least
    cdef vector[Py_ssize_t] partner

    cdef int find(self, const double* table, Py_ssize_t clusters, double beta,
                  double alpha) except -1 nogil
    cdef double harm(self, const double* first, const double* second, double beta,
                     double alpha) noexcept nogil
