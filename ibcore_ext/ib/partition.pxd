cimport cython
from libcpp.vector cimport vector

from ibcore_ext.ib.points cimport Figures
from ibcore_ext.ib.pulse cimport Pulse
from ibcore_ext.ib.rows cimport Row, Rows


@cython.final
cdef class Partition:
    cdef Rows rows
    cdef Pulse pulse
    cdef Py_ssize_t clusters, capacity, width, stride
    cdef vector[int] labels, sizes, columns
    cdef vector[double] table, mass, values, gathered
    cdef vector[float] narrow, narrow_logs, estimates
    cdef vector[char] changed

    cdef int assign(self, const int* labels) except -1 nogil
    cdef void move(self, Py_ssize_t x, Py_ssize_t cluster) noexcept nogil
    cdef void merge(self, Py_ssize_t cluster, Py_ssize_t into) noexcept nogil
    cdef Row as_row(self, Py_ssize_t cluster) noexcept nogil
    cdef double screen(self, Row row, double price, Py_ssize_t count) noexcept nogil
    cdef double joining(self, Row row, Py_ssize_t cluster, double price) noexcept nogil
    cdef double staying(self, Row row, Py_ssize_t cluster, double price, bint exact) noexcept nogil
    cdef double alone(self, Row row, double price) noexcept nogil
    cdef Figures measure(self) noexcept nogil
    cdef void _add(self, Row row, Py_ssize_t cluster, double sign) noexcept nogil
    cdef void _refresh(
        self, Py_ssize_t cluster, const int* columns, Py_ssize_t length
    ) noexcept nogil
    cdef void _close(self, Py_ssize_t cluster, Py_ssize_t into) noexcept nogil
