cimport cython
from libcpp.vector cimport vector

from ibcore_ext.ib.rows cimport Rows


cdef struct Figures:
    double complexity
    double informativeness
    double entropy


cdef enum:
    REPORTED = 7


cdef inline void report(double* row, Figures figures, double beta, bint converged,
                        Py_ssize_t iterations) noexcept nogil:
    """Write a row of the figures of `ibcore.ib._points`; the caller fills in the last."""
    row[0], row[1], row[2] = figures.complexity, figures.informativeness, figures.entropy
    row[3], row[4], row[5] = beta, converged, iterations


cdef void settle_entries(double* table, Py_ssize_t size, bint narrow) noexcept nogil
cdef Figures measure(
    Rows rows, const double* table, Py_ssize_t clusters, double spread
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
