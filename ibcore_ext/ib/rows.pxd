cimport cython
from libc.stdint cimport int64_t
from libcpp.vector cimport vector


cdef struct Row:
    # The stored entries of one distribution over Y, and the probability that goes with it.
    const double* values
    const int* columns
    Py_ssize_t length
    double mass


@cython.final
cdef class Rows:
    cdef readonly Py_ssize_t count, width, entries
    cdef readonly bint is_sparse
    cdef readonly double entropy, entropy_y, information, filled_share
    cdef readonly tuple arrays
    cdef const double* mass
    cdef const double* values
    cdef const int64_t* starts
    cdef const int* columns
    cdef vector[double] noise, marginal  # H(Y|x) and p(y)
    cdef vector[float] narrow_values

    cdef void add_to(self, double* target, Py_ssize_t x, double mass) noexcept nogil


cdef inline Row row_of(Rows rows, Py_ssize_t x) noexcept nogil:
    cdef int64_t start = rows.starts[x]
    cdef const int* columns = rows.columns + (start if rows.is_sparse else 0)
    return Row(rows.values + start, columns, rows.starts[x + 1] - start, rows.mass[x])
