"""Finds which agents score more against the whole pool, with games where that is in doubt.

An agent's score is the mean of its scores against the others; no model links them. After each
round, one agent is put above another if a z-test says so. The chance of error is shared out over
the rounds, and in each over both directions of the pairs still in doubt (Holm's step-down).
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ibcore.arena._blocks import Integers
from ibcore.arena._tally import COUPLE_SCORES

Floats = NDArray[np.float64]

FIRST_ROUND = 8  # couples for each pair
GROWTH = 1.4  # of the precision of those in doubt, each round
_HALF_SPENT = 10  # the round by which half of the chance of error is used
_PRIOR = np.array([1, 0, 0, 0, 1])  # keeps the variance of one-sided scores above zero


class State(NamedTuple):
    """What is known after a round."""

    pairs: Integers
    couples: Integers  # (pairs,)
    spreads: Floats  # (pairs,): the standard deviation of a couple's score
    variances: Floats  # (agents,): of the sum of an agent's scores
    in_doubt: NDArray[np.bool_]  # (agents,)


def where_in_doubt(state: State) -> Floats:
    """Return the fewest couples that give all the agents in doubt a lower variance (Neyman)."""
    goal = state.variances[state.in_doubt].max() / GROWTH
    effort = _by_agent(state.pairs, state.spreads, state.spreads) / goal
    effort[~state.in_doubt | (state.variances <= goal)] = 0
    return state.spreads * effort[state.pairs].max(axis=1)


def settle(
    play: Callable[[Integers], Integers],
    pairs: Integers,
    confidence: float,
    budget: int,
    allocate: Callable[[State], Floats] = where_in_doubt,
) -> NDArray[np.bool_]:
    """Return `above[i, j]` after at most `budget` couples. `play` is as for the SPRT."""
    size, (first, second) = pairs.max() + 1, pairs.T
    above = np.zeros((size, size), bool)
    couples = np.full(len(pairs), min(FIRST_ROUND, budget // len(pairs)))
    for look in itertools.count(_HALF_SPENT):
        counts = play(couples)
        means, padded = counts @ COUPLE_SCORES / couples, counts + _PRIOR
        moments = [padded @ COUPLE_SCORES**power / padded.sum(axis=1) for power in (1, 2)]
        spreads = np.sqrt(moments[1] - moments[0] ** 2)
        noise = spreads**2 / couples
        totals, variances = _by_agent(pairs, means, 1 - means), _by_agent(pairs, noise, noise)
        leads = totals[first] - totals[second]
        z = np.abs(leads) / np.sqrt(variances[first] + variances[second] + 2 * noise)

        is_settled = np.where(leads > 0, above[first, second], above[second, first]) & (leads != 0)
        chance = (1 - confidence) * _HALF_SPENT / (look * (look + 1))
        while (open_pairs := np.count_nonzero(~is_settled)) and (
            found := ~is_settled & (z > -ndtri(chance / (2 * open_pairs)))
        ).any():
            is_settled |= found
        above[first, second] = is_settled & (leads > 0)
        above[second, first] = is_settled & (leads < 0)

        in_doubt = np.isin(np.arange(size), pairs[~is_settled])
        if not in_doubt.any() or (left := budget - couples.sum()) <= 0:
            break
        wanted = allocate(State(pairs, couples, spreads, variances, in_doubt))
        more = np.maximum(np.ceil(wanted).astype(np.int64) - couples, 0)
        if more.sum() > left:
            running = np.round(more.cumsum() * (left / more.sum())).astype(np.int64)
            more = np.diff(running, prepend=0)
        couples = couples + more
    return above


def _by_agent(pairs: Integers, to_first: Floats, to_second: Floats) -> NDArray:
    return np.bincount(pairs.T.ravel(), np.concatenate([to_first, to_second]))
