"""Adds clusters and pairs to `Shortlists`: what the local iteration cannot do by itself."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core.runner import checkpoint
from ibcore.ib._solving.levels import Level
from ibcore_ext.ib import tuning
from ibcore_ext.ib.rows import Rows
from ibcore_ext.ib.shortlists import Shortlists
from ibcore_ext.ib.tiles import Recruiting

_LARGEST_EXPONENT = 80  # that float32 holds
_REHEARSED = 64  # clusters


class Survey(NamedTuple):
    """How well the clusters serve each row, from the logits log q(t) - beta KL(x || t)."""

    labels: NDArray[np.intc]
    peaks: NDArray[np.float64]
    """The largest logit."""
    normalisers: NDArray[np.float64]
    """log Z(x), the log of the sum of the exponentiated logits."""
    distances: NDArray[np.float64]
    """Beta KL to the nearest cluster."""
    mass: NDArray[np.float64]
    """q(t), for each cluster."""


def seed_rows(rows: Rows, survey: Survey, generator: np.random.Generator) -> NDArray:
    """Draw rows at which to open new clusters, the neediest first.

    Z(x) is about the mass that a cluster at x would share, so p(x) / Z(x) draws one seed for each
    such neighbourhood; above 1, the row gains by a cluster of its own. Rows that already lie at a
    cluster's centre are passed over.
    """
    need = np.exp(np.minimum(_log_mass(rows) - survey.normalisers, _LARGEST_EXPONENT))
    need *= -np.expm1(-np.maximum(survey.distances, 0))
    chances = tuning.SEED_DENSITY * need
    keys = generator.random(rows.count) / np.maximum(chances, 1e-300)
    count = min(max(int((keys < 1).sum()), tuning.fewest_seeds(rows.entries)), rows.count)
    drawn = np.argpartition(keys, count - 1)[:count]
    return drawn[keys[drawn].argsort()]


def recruited(
    level: Level,
    lists: Shortlists,
    survey: Survey,
    seeds: NDArray,
    beta: float,
    reach: float,
    generator: np.random.Generator,
) -> Shortlists:
    """Return the lists with a cluster at each seed, and with the rows that clusters now reach.

    Seeds are scanned first, and then the other clusters, as far as the budget for work goes.
    """
    rows = level.rows
    seeds = np.sort(seeds)
    old = lists.clusters
    lists = _with_seeds(rows, lists, survey, seeds, generator)
    floors = survey.peaks.copy()
    floors[seeds] = np.maximum(floors[seeds], lists.logits[lists.pairs - len(seeds) :])
    heavy_first = np.argsort(generator.exponential(size=old) / survey.mass)
    chosen = np.concatenate([old + generator.permutation(len(seeds)), heavy_first])
    # A cluster of many rows has seen most columns that it ever will, and needs less blur.
    sizes = np.concatenate([np.maximum(survey.mass * rows.count, 1), np.ones(len(seeds))])
    blurs = generator.uniform(0.2, 1, len(chosen)) * tuning.BLUR / beta / np.sqrt(sizes[chosen])
    budget = tuning.scan_budget(rows.entries)
    if rows.is_sparse:
        found = level.index.recruit(lists, chosen, blurs, beta, floors, reach, budget, checkpoint)
        return lists.joined(rows, chosen, found)

    def scan(count: int) -> Recruiting:
        table = lists.table(rows, chosen[:count])
        table += blurs[:count, None] * (table.sum(axis=1, keepdims=True) * rows.py - table)
        return Recruiting(level.index, table, beta, reach, checkpoint).floored(floors)

    budget *= tuning.DENSE_SCAN_ADVANTAGE
    count = len(chosen)
    if count * rows.entries > budget:  # then see, on a sample, how much the tree saves
        sample = min(count, _REHEARSED)
        count = min(count, int(sample * budget / (scan(sample).rehearse() + 1)) + 1)
    found = scan(count).shortlists(tuning.most_per_row(rows.count))
    return lists.joined(rows, chosen[:count], found)


def _with_seeds(
    rows: Rows, lists: Shortlists, survey: Survey, seeds: NDArray, generator: np.random.Generator
) -> Shortlists:
    """Append a cluster for each seed. Its one pair has the share that gives it its first mass."""
    own_mass = _log_mass(rows)[seeds]
    boosted = own_mass + generator.uniform(0, tuning.SEED_BOOST, len(seeds))
    log_mass = np.maximum(survey.normalisers[seeds] + np.log(tuning.SEED_MASS), boosted)
    shares = np.exp(np.minimum(log_mass - own_mass, _LARGEST_EXPONENT))
    return Shortlists(
        np.concatenate([lists.starts, lists.pairs + 1 + np.arange(len(seeds))]),
        np.concatenate([lists.rows, seeds], dtype=np.intc),
        np.concatenate([lists.shares, shares], dtype=np.float32),
        np.concatenate([lists.logits, log_mass], dtype=np.float32),
    )


def without_surplus(lists: Shortlists, survey: Survey) -> Shortlists:
    """Return no more clusters than rows, by dropping the lightest that are no row's likeliest."""
    order_of_going = survey.mass.copy()
    order_of_going[survey.labels] = np.inf
    is_kept = np.ones(lists.clusters, bool)
    is_kept[order_of_going.argsort()[: lists.clusters - len(survey.labels)]] = False
    sizes = np.diff(lists.starts)
    pairs = is_kept.repeat(sizes)
    starts = np.append(0, sizes[is_kept].cumsum())
    return Shortlists(starts, lists.rows[pairs], lists.shares[pairs], lists.logits[pairs])


def _log_mass(rows: Rows) -> NDArray[np.float64]:
    return np.log(np.maximum(rows.px, 1e-300))
