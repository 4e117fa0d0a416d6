"""The most informative solution within a budget of bits or clusters."""

import math
from numbers import Real
from typing import NamedTuple

from ibcore._core.runner import Runner
from ibcore.ib._curves.trace import Trace
from ibcore.ib._input.joint import BITS
from ibcore.ib._solving import default_betas
from ibcore.ib._solving.frontier import Frontier, frontier_of
from ibcore.ib._solving.gaps import gap_between
from ibcore.ib._solving.hard import STARTS, best_clustering
from ibcore.ib._solving.settings import MAX_BETA
from ibcore.ib._solving.solver import is_narrow
from ibcore.ib._solving.sources import Shares, TimeShared
from ibcore.ib._solving.tabular import clusters_that_fit
from ibcore_ext.ib import tuning
from ibcore_ext.ib.points import Point
from ibcore_ext.ib.rows import Rows

_ROUNDING = 1e-12  # nats
_SAME_BETA = 1e-6  # relative
_MOST_DILUTED = 2**22  # entries of an encoder
_BISECTIONS = 14


class Candidate(NamedTuple):
    """A point, and the beta to report it at."""

    beta: float
    point: Point


class _Budget(NamedTuple):
    nats: float
    clusters: float

    def allows(self, point: Point) -> bool:
        return point.complexity <= self.nats + _ROUNDING and point.source.clusters <= self.clusters

    def best_of(self, candidates: list[Candidate]) -> Candidate:
        """Return the most informative that fits; in a tie, the simplest, and then the first."""
        fitting = [candidate for candidate in candidates if self.allows(candidate.point)]
        return max(fitting, key=lambda c: (c.point.informativeness, -c.point.complexity))


def best_within(trace: Trace, max_complexity: float, max_clusters: float) -> Candidate:
    """See `Curve.best`."""
    for name, value in (("max_complexity", max_complexity), ("max_clusters", max_clusters)):
        if not isinstance(value, Real) or math.isnan(value):
            raise TypeError(f"{name} must be a number, not {value!r}")
    budget = _Budget(
        max_complexity / BITS, min(max_clusters, trace.settings.max_clusters or math.inf)
    )
    found = [Candidate(*pair) for pair in trace.pairs]
    if not any(budget.allows(point) for point in trace.points):
        simplest = min(trace.points, key=lambda point: point.complexity)
        raise ValueError(
            f"nothing on the curve fits that budget: its simplest solution has "
            f"{simplest.complexity * BITS:.4g} bits and {simplest.source.clusters} clusters. "
            "Raise the budget, or add lower betas"
        )
    is_unlimited = max_complexity == math.inf and max_clusters == math.inf
    if trace.settings.alpha != 1 or is_unlimited:
        return budget.best_of(found)

    with trace.resumed() as frontier:
        found += _spending(frontier, budget)
    unlimited = budget._replace(clusters=math.inf).best_of(found)
    is_short_of_clusters = not budget.allows(unlimited.point)
    # A whole curve under the limit is quick for narrow rows, and else only for a small table.
    rows = trace.joint._rows
    can_sweep = is_narrow(rows) or rows.entries * budget.clusters <= tuning.LIMITED_SWEEP_WORK
    if hard := _hard_clusters(trace, budget, is_needed=is_short_of_clusters and not can_sweep):
        found.append(Candidate(unlimited.beta, hard))
    # No soft encoder keeps more than the best hard one with as many clusters.
    is_settled = hard is not None and math.log2(budget.clusters) <= max_complexity
    if is_short_of_clusters and can_sweep and not is_settled and max_clusters == budget.clusters:
        settings = trace.settings._replace(max_clusters=int(budget.clusters))
        with frontier_of(trace.joint._rows, settings) as frontier:
            default_betas.cover(frontier)
            found += _spending(frontier, budget)
    return budget.best_of(found)


def _spending(frontier: Frontier, budget: _Budget) -> list[Candidate]:
    """Solve towards this complexity. Return all points, and what shares time across the rest."""
    nats = budget.nats
    if nats < frontier.solver.rows.entropy:
        _close_in(frontier, nats)
    found = [Candidate(*pair) for pair in frontier.points.items()]
    low, high = _bracket(frontier, nats)
    upper = frontier.solver.extremes[-1] if high is None else high.point
    if upper.complexity <= nats:
        return [*found, Candidate(low.beta, upper)]
    gap = gap_between((low.beta, MAX_BETA), low.point, upper, 1)
    if gap.up <= 0 or _is_spent(low, nats):
        return found
    share = (nats - low.point.complexity) / gap.across
    shared = TimeShared.between(low.point, upper, share)
    found.append(Candidate(gap.tie, shared))
    sharing_needs_too_many = shared.source.clusters > budget.clusters
    if sharing_needs_too_many and upper.source.clusters <= budget.clusters:
        found += [
            Candidate(gap.tie, point) for point in _diluted(frontier.solver.rows, upper, nats)
        ]
    return found


def _diluted(rows: Rows, point: Point, nats: float) -> list[Point]:
    """Mix an encoder with its own q(t) until it fits, unless it is too large to hold.

    That is worse than sharing time, but needs no further cluster.
    """
    if rows.count * point.source.clusters > _MOST_DILUTED:
        return []
    encoder = point.source.encoder(rows)
    marginal = rows.px @ encoder
    fitting = []
    low, high = 0.0, 1.0
    for _ in range(_BISECTIONS):
        share = (low + high) / 2
        diluted = Shares.of(share * encoder + (1 - share) * marginal).measured(rows)
        if diluted.complexity <= nats:
            fitting = [diluted]
            low = share
        else:
            high = share
    return fitting


def _close_in(frontier: Frontier, nats: float) -> None:
    """Add betas until one's solution has this complexity, or the curve jumps over it."""
    last_width = math.inf
    for _ in range(frontier.solver.refinements):
        low, high = _bracket(frontier, nats)
        if _is_spent(low, nats):
            return
        if high is None:
            frontier.add([min(2 * low.beta, MAX_BETA)])
            continue
        gap = gap_between((low.beta, high.beta), low.point, high.point, 1)
        if gap.is_closed(_SAME_BETA):
            return
        # Interpolation is quick where the curve is smooth, and the tie where it jumps.
        if gap.across < last_width / 2:
            target = nats - _spare(low.beta, nats) / 2
            share = (target - low.point.complexity) / gap.across
            frontier.add([low.beta + share * (high.beta - low.beta)])
            last_width = gap.across
        else:
            frontier.add([gap.tie])
            last_width = math.inf


def _bracket(frontier: Frontier, nats: float) -> tuple[Candidate, Candidate | None]:
    """Return the last point within the budget, and the first over it if there is one."""
    rising = [Candidate(beta, frontier.at(beta)) for beta in (1.0, *sorted(frontier.points))]
    count = sum(candidate.point.complexity <= nats + _ROUNDING for candidate in rising)
    first_over = rising[count] if count < len(rising) else None
    return rising[count - 1], first_over


def _spare(beta: float, nats: float) -> float:
    """Return the complexity that may stay unspent. It would buy 1 / beta times as much."""
    return min(tuning.FORGONE_INFORMATION * beta, tuning.UNSPENT_SHARE * nats)


def _is_spent(low: Candidate, nats: float) -> bool:
    return low.point.complexity >= nats - _spare(low.beta, nats)


def _hard_clusters(trace: Trace, budget: _Budget, is_needed: bool) -> Point | None:
    """Return what `cluster` finds within the budget.

    Where that would take long, start only once if it `is_needed`, and else return nothing.
    """
    rows = trace.joint._rows
    affordable = math.exp(min(budget.nats, math.log(rows.count)) + _ROUNDING)
    count = int(min(affordable, budget.clusters))
    is_quick = rows.entries * count <= tuning.RIVAL_CLUSTERING_WORK
    if count in (1, rows.count) or count > clusters_that_fit(rows) or not (is_quick or is_needed):
        return None
    settings = trace.settings._replace(max_clusters=count)
    with Runner(settings.threads) as runner:
        return best_clustering(rows, settings, STARTS if is_quick else 1, runner)
