"""Chooses betas that cover a curve evenly, from its first split to saturation."""

import numpy as np
from numpy.typing import NDArray

from ibcore._core.runner import Runner
from ibcore.ib import _frontier
from ibcore.ib._points import CAPPED, INFORMATIVENESS, Points, concatenate
from ibcore.ib._settings import MAX_BETA
from ibcore.ib._solver import Solver

SATURATED = 0.999  # of I(X;Y)

_PER_DECADE = 4
_LARGEST_GAP = 1 / 24  # between neighbours, as a share of the curve's width or height
_FIRST_STEP = 1 / 200  # the same, between the origin and the first split
_CLOSEST_BETAS = 1e-4  # relative; a gap that is left between betas this close is a jump
_CLOSEST_ROUGH_BETAS = 1e-2
_MOST_ROUNDS = 12


def cover(solver: Solver, runner: Runner) -> tuple[NDArray[np.float64], Points]:
    """Return falling betas and their points."""
    top, found = _saturating_beta(solver, runner)
    # Every curve is flat up to beta 1 and may climb steeply just after, so the grid is in beta - 1.
    betas = 1 + np.geomspace(top - 1, 0.01, round(_PER_DECADE * np.log10(100 * top)) + 1)
    own = _frontier.trace(solver, runner, betas, None if solver.fits_identity else found)
    points = _frontier.envelope(solver, runner, betas, own)
    betas = np.append(betas, 1.0)
    points = concatenate([points, solver.extremes.take(np.array([0]))])
    # Large hard searches end in local optima, whose noise would look like gaps at any finer scale.
    closest = _CLOSEST_BETAS if solver.alpha or solver.fits_identity else _CLOSEST_ROUGH_BETAS
    for _ in range(_MOST_ROUNDS):
        betas, points = _trimmed(betas, points)
        above, between = _gaps(betas, points, solver.alpha, closest)
        if not len(above):
            break
        own = _frontier.restart(solver, runner, between, points.take(above))
        betas = np.concatenate([betas, between])
        order = np.argsort(-betas)
        betas = betas[order]
        points = _frontier.envelope(solver, runner, betas, concatenate([points, own]).take(order))
    betas, points = _trimmed(betas, points)
    distinct = np.flatnonzero(np.diff(points.figures[:, INFORMATIVENESS], append=-1))
    return betas[distinct], points.take(distinct)


def _saturating_beta(solver: Solver, runner: Runner) -> tuple[float, NDArray]:
    """Raise beta until nearly all information is kept, or the limit on clusters lets no more in.

    Return it, with the source of what was found there.
    """
    beta, before = 1.0, 0.0
    while beta < MAX_BETA:
        beta = min(8 * beta, MAX_BETA)
        betas = np.array([beta])
        own = _frontier.trace(solver, runner, betas)
        point = _frontier.envelope(solver, runner, betas, own)
        kept = point.figures[0, INFORMATIVENESS]
        stalled = point.figures[0, CAPPED] and 0 < SATURATED * kept <= before
        if stalled or kept >= SATURATED * solver.rows.information:
            break
        before = kept
    return beta, own.sources[0]


def _trimmed(betas: NDArray[np.float64], points: Points) -> tuple[NDArray[np.float64], Points]:
    """Keep one point of each flat end: the lowest beta at the top, the highest at the origin."""
    information = points.figures[:, INFORMATIVENESS]
    first = np.flatnonzero(information >= information[0] * (1 - 1e-5))[-1]
    last = np.argmax(information <= information[-1])
    kept = np.arange(min(first, last), last + 1)
    return betas[kept], points.take(kept)


def _gaps(
    betas: NDArray[np.float64], points: Points, alpha: float, closest: float
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Return the points with a gap below them, and for each a beta that may fill it.

    That beta is where the two neighbours cost the same: if any solution lies between them on the
    curve, it wins there. So a gap that has such a beta at either end is a true jump.
    """
    price, information = points.price(alpha), points.figures[:, INFORMATIVENESS]
    across, up = -np.diff(price), -np.diff(information)
    allowed = np.where(information[1:] > 0, _LARGEST_GAP, _FIRST_STEP)
    wide = (across > allowed * price[0]) | (up > allowed * information[0])
    above = np.flatnonzero(wide & (up > 0))
    between = across[above] / up[above]
    margin = closest * between
    inside = (between < betas[above] - margin) & (between > betas[above + 1] + margin)
    return above[inside], between[inside]
