"""Finds which agents score more against the whole pool, with games where that is in doubt.

An agent's score is the mean of its scores against the others; no model links them. After each
round, one agent is put above another if a test of their difference says so. The chance of error is
shared out over the rounds, and in each over both directions of the pairs still in doubt (Holm's
step-down).

Games are counted in couples: two games from one opening, with the seats swapped.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtr

from ibcore.arena._statistics.evidence import COUPLE_SCORES, Book, Evidence, Floats, Integers

FIRST_ROUND = 8  # couples for each pair
GROWTH = 1.4  # of the precision of those in doubt, each round
_HALF_SPENT = 10  # the round by which half of the chance of error is used
_PRIOR = np.array([1, 0, 0, 0, 1])  # keeps the variance of one-sided scores above zero
_VIRTUAL_OPENINGS = 2  # the same for a book: an agent wins all its games of one, and loses another


class State(NamedTuple):
    """What more games could still tell after a round."""

    pairs: Integers
    couples: Integers  # (pairs,)
    spreads: Floats  # (pairs,): the standard deviation of a couple's score, or 0 if it is spent
    variances: Floats  # (agents,): what those give the sum of an agent's scores
    in_doubt: NDArray[np.bool_]  # (agents,)


class Order(NamedTuple):
    """What was shown."""

    above: NDArray[np.bool_]  # (agents, agents)
    needs_openings: bool  # whether some doubt is left that more games would not settle


def where_in_doubt(state: State) -> Floats:
    """Return the fewest couples that give all the agents in doubt a lower variance (Neyman)."""
    goal = state.variances[state.in_doubt].max() / GROWTH
    effort = _by_agent(state.pairs, state.spreads, state.spreads) / goal
    effort[~state.in_doubt | (state.variances <= goal)] = 0
    return state.spreads * effort[state.pairs].max(axis=1)


def settle(
    play: Callable[[Integers], Evidence],
    pairs: Integers,
    confidence: float,
    budget: int,
    allocate: Callable[[State], Floats] = where_in_doubt,
) -> Order:
    """Return the order after at most `budget` couples. `play` is as for the SPRT."""
    size = pairs.max() + 1
    first, second = pairs.T
    above = np.zeros((size, size), bool)
    couples = np.full(len(pairs), min(FIRST_ROUND, budget // len(pairs)))
    for look in itertools.count(_HALF_SPENT):
        evidence = play(couples)
        means = evidence.couples @ COUPLE_SCORES / couples
        totals = _by_agent(pairs, means, 1 - means)
        leads = totals[first] - totals[second]
        spreads = _spreads(evidence.couples)
        if evidence.book is None:
            p_values = _p_values(pairs, leads, spreads**2 / couples)
        else:
            p_values = _book_p_values(evidence.book, leads, means)

        is_settled = np.where(leads > 0, above[first, second], above[second, first]) & (leads != 0)
        is_repetitive = np.isin(np.arange(size), pairs[evidence.is_repetitive])
        has_no_verdict = is_repetitive[first] | is_repetitive[second]
        chance = (1 - confidence) * _HALF_SPENT / (look * (look + 1))
        is_settled = _step_down(is_settled, p_values, chance) & ~has_no_verdict
        above[first, second] = is_settled & (leads > 0)
        above[second, first] = is_settled & (leads < 0)

        is_spent = evidence.is_spent
        is_hopeless = np.isin(np.arange(size), pairs[is_spent & evidence.is_repetitive])
        can_be_settled = ~is_settled & ~is_hopeless[first] & ~is_hopeless[second]
        in_doubt = np.isin(np.arange(size), pairs[can_be_settled])
        spreads[is_spent] = 0
        noise = spreads**2 / couples
        variances = _by_agent(pairs, noise, noise)
        if not variances[in_doubt].any():
            return Order(above, needs_openings=not is_settled.all())
        if (left := budget - couples.sum()) <= 0:
            break
        wanted = allocate(State(pairs, couples, spreads, variances, in_doubt))
        more = np.maximum(np.ceil(wanted).astype(np.int64) - couples, 0)
        couples = couples + _within(more, left)
    return Order(above, needs_openings=bool(has_no_verdict.any()))


def _spreads(counts: Integers) -> Floats:
    padded = counts + _PRIOR
    shares = padded / padded.sum(axis=1, keepdims=True)
    return np.sqrt(shares @ COUPLE_SCORES**2 - (shares @ COUPLE_SCORES) ** 2)


def _p_values(pairs: Integers, leads: Floats, noise: Floats) -> Floats:
    """Test each pair's lead, if the pairings' scores are independent and have this variance."""
    variances = _by_agent(pairs, noise, noise)
    return 2 * ndtr(-np.abs(leads) / np.sqrt(variances[pairs].sum(axis=1) + 2 * noise))


def _book_p_values(book: Book, leads: Floats, means: Floats) -> Floats:
    """Test each pair's lead by Student's t, with each opening in all pairings as a cluster."""
    size = book.pairs.max() + 1
    first, second = book.pairs.T
    weights = np.sqrt(book.openings / (book.openings - 1).clip(1)) / (2 * book.couples)
    residuals = book.points.sum(axis=1) - book.games.sum(axis=1) * means[book.pair]
    residuals *= weights[book.pair]
    influences = book.by_agent(residuals, -residuals, size)
    covariance = (influences @ influences.T).toarray()
    sizes = book.sample_sizes(size)
    own = covariance.diagonal() + _VIRTUAL_OPENINGS * ((size - 1) / (2 * sizes)) ** 2
    errors = np.sqrt(own[first] + own[second] - 2 * covariance[first, second])
    freedom = np.maximum(np.minimum(sizes[first], sizes[second]) - 1, 1)
    return 2 * stdtr(freedom, -np.abs(leads) / errors)


def _step_down(is_settled: NDArray[np.bool_], p_values: Floats, chance: float) -> NDArray[np.bool_]:
    """Settle more pairs by Holm's method, which errs with at most this chance."""
    while not is_settled.all():
        is_found = ~is_settled & (p_values < chance / np.count_nonzero(~is_settled))
        if not is_found.any():
            break
        is_settled = is_settled | is_found
    return is_settled


def _within(more: Integers, left: int) -> Integers:
    """Scale numbers of couples down, if they must be, to add up to what is left."""
    if more.sum() <= left:
        return more
    running = np.round(more.cumsum() * (left / more.sum())).astype(np.int64)
    return np.diff(running, prepend=0)


def _by_agent(pairs: Integers, to_first: Floats, to_second: Floats) -> NDArray:
    return np.bincount(pairs.T.ravel(), np.concatenate([to_first, to_second]))
