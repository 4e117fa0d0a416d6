"""What every solver returns, and the comparison of such points across betas."""

cimport cython
from libc.math cimport INFINITY
from libcpp.vector cimport vector

cdef double TIE = 1e-15  # times beta: the rounding error of a cost


@cython.final
@cython.no_gc
cdef class Point:
    """An encoder's figures in nats, what generates it, and what its search went through.

    `complexity` is I(X;T), `informativeness` I(T;Y) and `entropy` H(T).
    """

    def __init__(self, double complexity, double informativeness, double entropy, source,
                 Py_ssize_t iterations=0, bint converged=True, bint capped=False):
        self.complexity = complexity
        self.informativeness = informativeness
        self.entropy = entropy
        self.source = source
        self.iterations = iterations
        self.converged = converged
        self.capped = capped

    def __reduce__(self):
        figures = self.complexity, self.informativeness, self.entropy
        return Point, (*figures, self.source, self.iterations, self.converged, self.capped)

    cpdef double price(self, double alpha) noexcept:
        """Return H(T) - alpha H(T|X), the part of the cost that beta does not multiply."""
        return alpha * self.complexity + (1 - alpha) * self.entropy

    cpdef double cost(self, double beta, double alpha) noexcept:
        """Return the cost; at an infinite beta, that divided by beta."""
        if beta == INFINITY:
            return -self.informativeness
        return self.price(alpha) - beta * self.informativeness

    def found_by(self, Py_ssize_t iterations, bint converged, bint capped):
        """Return the same encoder as the result of another search."""
        cdef Figures figures = Figures(self.complexity, self.informativeness, self.entropy)
        return point_of(figures, self.source, iterations, converged, capped)


cdef Point point_of(Figures figures, source, Py_ssize_t iterations, bint converged, bint capped):
    cdef Point point = Point.__new__(Point)
    point.complexity = figures.complexity
    point.informativeness = figures.informativeness
    point.entropy = figures.entropy
    point.source = source
    point.iterations = iterations
    point.converged = converged
    point.capped = capped
    return point


def challengers(dict points, list rivals, double alpha):
    """Find the betas at which another of the `points`, or a rival, beats the beta's own.

    Returns (beta, the least costly point, its lead) for each. A tie goes to the earlier rival.
    """
    cdef list pool = rivals + list(points.values())
    cdef list found = []
    cdef vector[double] prices, informativeness
    cdef Py_ssize_t place, best
    cdef double beta, cost, least
    cdef Point point
    for point in pool:
        prices.push_back(point.price(alpha))
        informativeness.push_back(point.informativeness)
    for beta, point in points.items():
        least = INFINITY
        best = 0
        for place in range(len(pool)):
            cost = prices[place] - beta * informativeness[place]
            if cost < least - TIE * beta:
                best = place
                least = cost
        if (<Point>pool[best]).source is not point.source:
            found.append((beta, pool[best], point.cost(beta, alpha) - least))
    return found
