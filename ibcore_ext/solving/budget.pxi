# What both solvers share: a count of nodes, which ends a search and lets Ctrl-C in.

cdef enum:
    NODES_A_PULSE = 16384


cdef class Budgeted:
    """`pulse` is called now and then, and what it raises ends the search."""

    cdef object pulse, error
    cdef readonly int64_t nodes
    """How many positions all its searches have looked at."""
    cdef int64_t last_node
    cdef bint is_stopped

    cdef inline void allow(self, int64_t nodes) noexcept nogil:
        self.last_node = self.nodes + nodes
        self.is_stopped = self.error is not None

    cdef inline void count_node(self) noexcept nogil:
        self.nodes += 1
        if self.nodes >= self.last_node:
            self.is_stopped = True
        if self.nodes % NODES_A_PULSE == 0:
            with gil:
                self.beat()

    cdef void beat(self) noexcept:
        try:
            self.pulse()
        except BaseException as error:
            self.error = error
            self.is_stopped = True

    cdef raise_any_error(self):
        if self.error is not None:
            raise self.error
