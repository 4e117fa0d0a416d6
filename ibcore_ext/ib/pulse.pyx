"""Cuts compiled work into bursts, between which Python reports progress and notices Ctrl-C."""

cimport cython

cdef double WORK_PER_BURST = 5e8  # multiplications: some hundredths of a second


@cython.final
cdef class Pulse:
    """Calls `checkpoint(done)`, which may raise, after each burst. A small problem is one burst."""

    def __init__(self, checkpoint):
        self.checkpoint = checkpoint

    cdef int beat(self, double work, Py_ssize_t done=0) except -1 nogil:
        self.work += work
        self.done += done
        return self.flush() if self.work > WORK_PER_BURST else 0

    cdef int flush(self) except -1 nogil:
        with gil:
            self.checkpoint(self.done)
        self.work = 0
        self.done = 0
        return 0
