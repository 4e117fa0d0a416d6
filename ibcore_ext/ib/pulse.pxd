cimport cython


@cython.final
cdef class Pulse:
    cdef object checkpoint
    cdef double work
    cdef Py_ssize_t done

    cdef int beat(self, double work, Py_ssize_t done=*) except -1 nogil
    cdef int flush(self) except -1 nogil
