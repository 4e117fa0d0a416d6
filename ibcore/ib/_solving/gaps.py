"""What may lie on a curve between two of its solutions."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore_ext.ib import tuning
from ibcore_ext.ib.points import Point


class Gap(NamedTuple):
    """The stretch of a curve between the solutions at two neighbouring betas."""

    low_beta: float
    high_beta: float
    across: float
    """The rise in H(T) - alpha H(T|X)."""
    up: float
    """The rise in I(T;Y)."""

    @property
    def tie(self) -> float:
        """The beta at which both ends cost the same. Any solution between them wins there."""
        return min(max(self.across / self.up, self.low_beta), self.high_beta)

    @property
    def depth(self) -> float:
        """The most that a solution in the gap could gain, at the tie."""
        below = self.tie - self.low_beta
        above = self.high_beta - self.tie
        return self.up * below * above / (below + above)

    def is_closed(self, closest: float) -> bool:
        """Say whether the tie lies at an end, to `closest` times beta - 1, so nothing is inside."""
        if self.up <= 0:
            return True
        distance = min(self.tie - self.low_beta, self.high_beta - self.tie)
        return distance <= closest * max(self.tie - 1, tuning.LOWEST_RUNG - 1)

    def size(self, width: float, height: float) -> float:
        """Return the larger of the gap's shares of a curve's width and height."""
        return max(self.across / width, self.up / height)


def gap_between(betas: tuple[float, float], low: Point, high: Point, alpha: float) -> Gap:
    """Return the gap between the points at two rising betas."""
    across = high.price(alpha) - low.price(alpha)
    return Gap(*betas, across, high.informativeness - low.informativeness)


def jumps(betas: list[float], points: list[Point], alpha: float) -> NDArray[np.bool_]:
    """Say for each point whether a wide, closed gap parts it from the next lower beta's."""
    is_jump = np.zeros(len(points), bool)
    if alpha != 1 or not points:
        return is_jump
    top = max(points, key=lambda point: point.informativeness)
    width = tuning.JUMP_WIDTH_MARGIN * top.complexity
    for low, high in itertools.pairwise(np.argsort(betas, kind="stable")):
        gap = gap_between((betas[low], betas[high]), points[low], points[high], alpha)
        if gap.up > 0 and gap.is_closed(tuning.CLOSEST_ROUGH_BETAS):
            is_jump[high] = gap.size(width, top.informativeness) > tuning.LARGEST_GAP
    return is_jump
