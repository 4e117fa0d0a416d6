"""The errors of ratings from a book: a sandwich estimate, with the openings as clusters.

All pairings play the same book, so a cluster is one opening in all of them. A few openings can miss
the rare one that goes otherwise, and then seem to agree perfectly. So, as in Agresti and Coull's
interval, the errors are those of a fit with some virtual openings that go wholly to either side.
The amounts keep coverage above 90% for two greedy agents that differ in any share of the openings.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.special import ndtri, stdtrit

from ibcore.arena._statistics.bradley_terry import Fit, Pairs
from ibcore.arena._statistics.evidence import Book, Floats

_PAIR_OPENINGS = 0.5  # virtual, for each agent, shared out among its pairings
_AGENT_OPENINGS = 1.0  # virtual, in which one agent wins or loses against all


class BookErrors(NamedTuple):
    """In log odds, as the parameters of a `Fit`."""

    parameters: Floats
    """The cautious estimate, with the virtual openings."""
    covariance: Floats
    """Widened, so that its normal 95% intervals are Student's."""
    dispersions: Floats
    """(pairs,): the variance of each one's points, over that of independent games."""


def estimate(pairs: Pairs, book: Book) -> BookErrors:
    """Return the errors of the fit to `pairs`, which must be those of the book, in its order."""
    virtual_openings = _PAIR_OPENINGS / pairs.degrees()
    games_an_opening = pairs.games / book.openings
    virtual_games = virtual_openings * games_an_opening
    padded = pairs._replace(
        games=pairs.games + virtual_games, points=pairs.points + virtual_games / 2
    )
    fit = Fit(padded)
    expected = padded.expected(fit.parameters)
    independent = (padded.games * expected * (1 - expected)).sum(axis=0)

    sizes = book.sample_sizes(pairs.size)
    agent_widening = _widening(sizes)
    widening = np.maximum(agent_widening[pairs.first], agent_widening[pairs.second])
    residuals = (book.points - book.games * expected.T[book.pair]) * widening[book.pair, None]
    virtual_variance = virtual_openings * (widening * games_an_opening.sum(axis=0) / 2) ** 2

    inverse = fit.covariance()
    covariance = inverse @ _slope_covariance(book, residuals, pairs.size) @ inverse
    covariance += fit.covariance(np.tile(virtual_variance / independent, (2, 1)))
    # Near even, half a point in one of B openings is 2 / B in log odds. Two agents share that.
    own_share = 1 - 1 / pairs.size
    agents = np.arange(pairs.size)
    covariance[agents, agents] += _AGENT_OPENINGS * own_share * (2 * agent_widening / sizes) ** 2

    totals = residuals.sum(axis=1)
    deviations = totals - (book.by_pair(totals) / book.openings)[book.pair]
    variance = book.by_pair(deviations**2) + virtual_variance * pairs.degrees()
    return BookErrors(fit.parameters, covariance, variance / independent)


def _widening(sizes: Floats) -> Floats:
    """Return the factor on an error from so many clusters: Bessel's, times Student's t over z."""
    freedom = np.maximum(sizes - 1, 1)
    return np.sqrt((freedom + 1) / freedom) * stdtrit(freedom, 0.975) / ndtri(0.975)


def _slope_covariance(book: Book, residuals: Floats, size: int) -> Floats:
    """Sum, over the openings, the outer product of each one's part of the likelihood's slope."""
    leads = residuals.sum(axis=1)
    first_seat = np.bincount(book.opening, residuals[:, 0] - residuals[:, 1], book.lines)
    strengths = book.by_agent(leads, -leads, size)
    slopes = scipy.sparse.vstack([strengths, scipy.sparse.csr_array(first_seat[None])])
    return (slopes @ slopes.T).toarray()
