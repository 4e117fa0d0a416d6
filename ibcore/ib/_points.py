"""The solvers' results in their compact form, before they become a `Curve`."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# The columns of `Points.figures`. Information is in nats.
COMPLEXITY, INFORMATIVENESS, ENTROPY, MADE_AT, CONVERGED, ITERATIONS, CAPPED = range(7)
FIGURES = 7


class Points(NamedTuple):
    """Encoders, each with a row of figures.

    A source is the labels of the joint's distinct rows, or the (T, Y) table q(t, y) that generates
    a soft encoder at the beta in the column MADE_AT.
    """

    figures: NDArray[np.float64]
    sources: list[NDArray]

    def take(self, places: NDArray[np.intp]) -> "Points":
        """Return the points at these places."""
        return Points(
            self.figures.take(places, 0), [*map(self.sources.__getitem__, places.tolist())]
        )

    def price(self, alpha: float) -> NDArray[np.float64]:
        """Return H(T) - alpha H(T|X), the part of the cost that beta does not multiply."""
        return (1 - alpha) * self.figures[:, ENTROPY] + alpha * self.figures[:, COMPLEXITY]

    def costs(self, betas: NDArray[np.float64], alpha: float) -> NDArray[np.float64]:
        """Return each point's cost at its own one of `betas`."""
        return self.price(alpha) - betas * self.figures[:, INFORMATIVENESS]


def concatenate(parts: Iterable[Points]) -> Points:
    """Join points end to end."""
    whole: Sequence[Points] = list(parts)
    if len(whole) == 1:
        return whole[0]
    sources = [*itertools.chain.from_iterable(part.sources for part in whole)]
    return Points(np.concatenate([part.figures for part in whole]), sources)


def cluster_count(source: NDArray) -> int:
    """Return the number of clusters that a source has."""
    return len(source) if source.ndim == 2 else int(source.max()) + 1
