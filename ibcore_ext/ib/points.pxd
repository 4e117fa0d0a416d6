cimport cython


cdef struct Figures:
    double complexity
    double informativeness
    double entropy


@cython.final
@cython.no_gc
cdef class Point:
    cdef readonly double complexity, informativeness, entropy
    cdef readonly object source
    cdef readonly Py_ssize_t iterations
    cdef readonly bint converged, capped

    cpdef double price(self, double alpha) noexcept
    cpdef double cost(self, double beta, double alpha) noexcept


cdef Point point_of(Figures figures, source, Py_ssize_t iterations, bint converged, bint capped)
