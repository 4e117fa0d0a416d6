"""The Bradley-Terry model, with an advantage for the first seat. A draw is half a point.

An agent's expected score is expit(its strength - its opponent's +- the advantage). The estimate is
the likeliest, by Newton's method. Where some agents never dropped a point to the others it would be
infinite, so there, and only there, each has at most one virtual game, a draw.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy import linalg
from scipy.sparse import csgraph
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from ibcore.arena._statistics.evidence import Floats
from ibcore_ext.ratings.likelihood import derivatives, listed

ELO = 400 / math.log(10)
"""Elo points in a unit of log odds."""

_LAST_STEP = 3e-4  # in log odds; it leaves an error of about its square
_MOST_STEPS = 200  # of Newton's method, as a guard against an endless loop
_FEW_AGENTS = 200  # up to this many, each step is solved directly
_GRADIENT_STEPS = 25  # if conjugate gradients need more, the step is solved directly after all


class Pairs(NamedTuple):
    """What `first` scored against `second`, the higher place. Rows are the seats that it had."""

    size: int
    first: NDArray[np.int32]
    second: NDArray[np.int32]
    games: Floats  # (seats, pairs)
    points: Floats
    signs: Floats  # (seats,): +1 for the first seat, -1 for the second, 0 if unknown

    def expected(self, parameters: Floats) -> Floats:
        """Return the (seats, pairs) expected scores, from the strengths and then the advantage."""
        leads = parameters[self.first] - parameters[self.second]
        return expit(leads + self.signs[:, None] * parameters[-1])

    def degrees(self, is_counted: NDArray[np.bool_] | slice = slice(None)) -> NDArray:
        """Return (pairs,): how many of the counted pairs its busier agent is in, and at least 1."""
        ends = np.concatenate([self.first[is_counted], self.second[is_counted]])
        counts = np.bincount(ends, minlength=self.size).clip(1)
        return np.maximum(counts[self.first], counts[self.second])

    def components(self, forward: Any, backward: Any) -> NDArray:
        """Label the strongly connected components, given which pairs link in each direction."""
        for few in (slice(8 * self.size), slice(None)):  # in a round robin, a few link everyone
            first, second, there, back = (
                column[few] for column in (self.first, self.second, forward, backward)
            )
            ends = np.append(first[there], second[back]), np.append(second[there], first[back])
            links = scipy.sparse.csr_array((np.ones(len(ends[0])), ends), (self.size, self.size))
            labels = csgraph.connected_components(links, connection="strong")[1]
            if not labels.any():
                break
        return labels


def pairs_of(points: Floats) -> Pairs:
    """Return the pairs that met, from `points[i, j]` with the seats unknown."""
    first, second, games, scored = listed(np.ascontiguousarray(points))
    return Pairs(len(points), first, second, games, scored, np.zeros(1))


class Fit:
    """The `parameters` in log odds: the strengths, the first of them 0, then the advantage."""

    def __init__(self, pairs: Pairs) -> None:
        self._pairs = _with_virtual_draws(pairs)
        self.parameters = np.zeros(pairs.size + 1)
        information = np.zeros((pairs.size + 1, pairs.size + 1))
        # The first guess is the log odds of each agent's share of its points.
        leads = self._derivatives(information)[:-1] / (2 * information.diagonal()[:-1] + 0.5)
        leads[0] *= 2  # `_derivatives` doubled its information, to hold it in place
        self.parameters[:-1] = 2 * np.arctanh(leads.clip(-0.99, 0.99))
        gradient = self._derivatives(information)
        for _ in range(_MOST_STEPS):
            step = _solve(information, gradient)
            self.parameters += step
            if _largest_change(step) < _LAST_STEP:
                break
            # A short step always gains. A long one does if the likelihood still rises at its end.
            gradient = self._derivatives(information)
            while gradient @ step < 0 and _largest_change(step) > 1:
                step /= 2
                self.parameters -= step
                gradient = self._derivatives(information)
        self.parameters[:-1] -= self.parameters[0]

    def covariance(self, dispersions: Floats | None = None) -> Floats:
        """Return the parameters' covariance, up to a constant that cancels between strengths.

        `dispersions` is (2, pairs): the variance of each pair's points, and of its first seat's
        points, over what independent games without draws would have.
        """
        information = np.zeros((len(self.parameters), len(self.parameters)))
        self._derivatives(information)
        factor = linalg.cholesky(information.T, lower=True, overwrite_a=True, check_finite=False)
        half = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        inverse = half + half.T
        np.fill_diagonal(inverse, half.diagonal())
        if dispersions is None:
            return inverse
        information = np.zeros_like(information)
        self._derivatives(information, dispersions)
        return inverse @ linalg.blas.dsymm(1, information.T, inverse.T, lower=True)

    def _derivatives(self, information: Floats, dispersions: Floats | None = None) -> Floats:
        """Return the log likelihood's gradient, and fill the upper triangle of `information`."""
        gradient = np.empty(len(information))
        derivatives(self._pairs, self.parameters, gradient, information, dispersions)
        information[0, 0] *= 2  # holds the first strength, since only differences are known
        return gradient


def _largest_change(step: Floats) -> float:
    """Return the most that a step changes any log odds."""
    return np.ptp(step[:-1]) + abs(step[-1])


def _solve(information: Floats, gradient: Floats) -> Floats:
    """Return Newton's step. If many agents are well linked, conjugate gradients are far quicker."""
    if len(information) > _FEW_AGENTS:
        product = LinearOperator(
            information.shape,
            lambda step: linalg.blas.dsymv(1, information.T, step, lower=True),
            dtype=float,
        )
        scales = scipy.sparse.diags_array(1 / information.diagonal())
        step, unfinished = cg(product, gradient, rtol=1e-6, maxiter=_GRADIENT_STEPS, M=scales)
        if not unfinished:
            return step
    factor = linalg.cho_factor(information.T, lower=True, check_finite=False)
    return linalg.cho_solve(factor, gradient, check_finite=False)


def _with_virtual_draws(pairs: Pairs) -> Pairs:
    group = pairs.components(
        (pairs.points > 0).any(axis=0), (pairs.points < pairs.games).any(axis=0)
    )
    if not group.any():
        return pairs
    is_across = group[pairs.first] != group[pairs.second]
    virtual = is_across / pairs.degrees(is_across) * pairs.games / pairs.games.sum(axis=0)
    return pairs._replace(games=pairs.games + virtual, points=pairs.points + virtual / 2)
