from libcpp.vector cimport vector

from ibcore_ext.ib.pulse cimport Pulse
from ibcore_ext.ib.rows cimport Rows


cdef struct Setting:
    double beta
    double alpha
    bint exact  # float64, not float32


cdef class Step:
    cdef Rows rows
    cdef Pulse pulse
    cdef object elsewhere
    cdef readonly double conditional_entropy  # H(T|X) of the last exact step's encoder
    cdef vector[double] normalisers  # the log of each row's softmax denominator, at the last step
    cdef vector[double] inverse_marginal
    cdef bint is_probing
    cdef double* encoder  # where to write it, if anywhere
    cdef int* labels
    # These hold floats or doubles, as the step needs.
    cdef vector[double] bias, weights, logits, sums, scratch

    cdef int run(self, const double* table, Py_ssize_t clusters, Setting setting,
                 double* image) except -1 nogil
    cdef int probe(self, const double* table, Py_ssize_t clusters, Setting setting,
                   double* image) except -1 nogil
    cdef int _reserve(self, Py_ssize_t clusters) except -1 nogil
    cdef int _delegate(self, Py_ssize_t clusters, Setting setting, double* image) except -1
