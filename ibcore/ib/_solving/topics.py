"""Hard clusters that give a large table's ladder its topics.

In many dimensions a topic pays only once most of its rows have joined, so no seed leads there.
Single moves at an infinite beta gather such rows, and merges at falling betas find how many topics
there are.
"""

from typing import NamedTuple

from ibcore._core.runner import uncounted
from ibcore.ib._input.joint import BITS
from ibcore.ib._solving.hard import Hard, from_start
from ibcore.ib._solving.settings import MAX_BETA, Settings
from ibcore.ib._solving.solver import Chain, is_narrow
from ibcore.ib._solving.sources import Source
from ibcore_ext.ib import tuning
from ibcore_ext.ib.rows import Rows


class Topics(NamedTuple):
    """Hard clusters, and a beta at which to soften them."""

    labels: Source
    beta: float


def identity_tie(rows: Rows) -> float:
    """Return the beta from which the identity costs less than the single cluster."""
    return rows.entropy / rows.information


def find_topics(rows: Rows, settings: Settings, limit: int) -> Topics | None:
    """Return the clustering that keeps the most information a bit, where seeds might miss it."""
    count = min(tuning.topic_limit(rows), limit)
    if is_narrow(rows) or count < 2:
        return None
    tolerance = tuning.ROUGH_TOPICS * rows.information * BITS
    settings = settings._replace(alpha=0, max_clusters=count, tolerance=tolerance)
    hard = Hard(rows, settings, has_kicks=False)
    with uncounted():
        finest = from_start(hard, 1)
        betas = tuning.topic_betas(identity_tie(rows)).tolist()
        merged = hard.follow(Chain(betas, (finest.source,)))
    found = [point for point in (finest, *merged) if point.informativeness > 0]
    if not found:
        return None
    best = min(found, key=lambda point: point.complexity / point.informativeness)
    # Where they start to pay, but before rows leave them for clusters of their own.
    beta = min(best.complexity / best.informativeness, 1 + 0.9 * (identity_tie(rows) - 1))
    return Topics(best.source, min(max(beta, tuning.LOWEST_RUNG), MAX_BETA))
