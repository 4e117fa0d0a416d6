"""The content of a curve, and the way from a solver's frontier to it and back."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore.ib._input.joint import Joint
from ibcore.ib._solving import default_betas
from ibcore.ib._solving.frontier import Frontier, frontier_of
from ibcore.ib._solving.settings import Settings
from ibcore_ext.ib.points import Point


class Trace(NamedTuple):
    """A point for each of the betas, which may come in any order and repeat."""

    joint: Joint
    settings: Settings
    betas: NDArray[np.float64]
    points: list[Point]

    @property
    def pairs(self) -> Iterable[tuple[float, Point]]:
        """Each beta with its point."""
        return zip(self.betas.tolist(), self.points, strict=True)

    @contextmanager
    def resumed(self) -> Iterator[Frontier]:
        """Yield a frontier that knows these points, to solve on from them."""
        with frontier_of(self.joint._rows, self.settings) as frontier:
            frontier.points.update({beta: point for beta, point in self.pairs if beta > 1})
            yield frontier


def traced(joint: Joint, frontier: Frontier, betas: NDArray[np.float64] | None) -> Trace:
    """Solve the betas, or without any the whole curve."""
    if betas is None:
        betas = np.array(default_betas.cover(frontier))
    asked = betas.tolist()
    frontier.add(asked)
    return Trace(joint, frontier.solver.settings, betas, [frontier.at(beta) for beta in asked])
