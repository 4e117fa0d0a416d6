"""Chooses betas that cover a curve evenly, from its first split to saturation."""

import itertools
import math

import numpy as np

from ibcore.ib._solving.frontier import Frontier
from ibcore.ib._solving.gaps import gap_between, jumps
from ibcore.ib._solving.settings import MAX_BETA
from ibcore.ib._solving.solver import SATURATED
from ibcore_ext.ib import tuning

_CLIMB = 8  # times the last beta: long strides, since the betas between are filled in afterwards


def cover(frontier: Frontier) -> list[float]:
    """Add betas until the curve is covered, and return those that make it up, rising."""
    if not frontier.can_split:
        return [1.0]
    if outline := frontier.solver.outline(frontier.runner):
        frontier.adopt(outline)
    else:
        top = _saturating_beta(frontier)
        # A curve is flat up to beta 1 and may climb steeply just after: the grid is in beta - 1.
        count = round(tuning.BETAS_PER_DECADE * math.log10(100 * top)) + 1
        frontier.add((1 + np.geomspace(top - 1, 0.01, count)[1:]).tolist())
    rounds = 0
    while rounds < tuning.FILLING_ROUNDS:
        # While the curve still grows at the top, the other threads fill it in below.
        higher = frontier.solver.beyond(frontier.points)
        between = _fillers(frontier, _trimmed(frontier), is_whole=higher is None)
        if higher is not None and higher not in frontier.points:
            between.append(higher)
        else:
            rounds += 1
        if not between:
            break
        frontier.add(between)
    return _distinct(frontier, _trimmed(frontier))


def _saturating_beta(frontier: Frontier) -> float:
    """Raise beta until nearly all information is kept, or the limit on clusters lets no more in."""
    beta = 1.0
    before = 0.0
    while beta < MAX_BETA:
        beta = min(_CLIMB * beta, MAX_BETA)
        top = frontier.solver.solve(frontier.runner, [beta], {})[beta]
        best = min([top, *frontier.rivals], key=lambda p: p.cost(beta, frontier.solver.alpha))
        has_risen = SATURATED * best.informativeness > before
        has_stalled = top.capped and best.informativeness > 0 and not has_risen
        if has_stalled or best.informativeness >= SATURATED * frontier.solver.rows.information:
            break
        before = best.informativeness
    frontier.points[beta] = top
    return beta


def _trimmed(frontier: Frontier) -> list[float]:
    """Keep one beta of each flat end: the highest at the origin, the lowest at the top."""
    betas = [1.0, *sorted(frontier.points)]
    information = np.array([frontier.at(beta).informativeness for beta in betas])
    first = np.flatnonzero(information <= 0)[-1]
    last = np.argmax(information >= information[-1] * (1 - 1e-5))
    return betas[first : max(first, last) + 1]


def _fillers(frontier: Frontier, betas: list[float], is_whole: bool) -> list[float]:
    """Return a beta for each gap that is wide or may be deep, unless it is a true jump."""
    alpha = frontier.solver.alpha
    rows = frontier.solver.rows
    top = frontier.at(betas[-1])
    width = top.price(alpha) if is_whole else rows.entropy
    height = top.informativeness if is_whole else rows.information
    fillers = []
    for pair in itertools.pairwise(betas):
        low, high = map(frontier.at, pair)
        gap = gap_between(pair, low, high, alpha)
        if gap.is_closed(frontier.solver.closest_betas):
            continue
        share = tuning.LARGEST_GAP if low.informativeness > 0 else tuning.FIRST_GAP
        is_deep = alpha == 1 and gap.depth > frontier.solver.deepest_gap(gap.tie)
        pieces = math.ceil(gap.size(width, height) / share / tuning.GAP_MARGIN)
        if pieces > 2 and frontier.solver.is_continuum(high.source):
            fillers += np.geomspace(*pair, pieces + 1)[1:-1].tolist()
        elif is_deep or gap.size(width, height) > share:
            fillers.append(gap.tie)
    return fillers


def _distinct(frontier: Frontier, betas: list[float]) -> list[float]:
    """Keep the lowest beta of each solution, and the beta from which the curve jumps."""
    points = [frontier.at(beta) for beta in betas]
    is_new = np.diff([point.informativeness for point in points], prepend=-1) > 0
    is_kept = is_new | np.roll(jumps(betas, points, frontier.solver.alpha), -1)
    return list(itertools.compress(betas, is_kept))
