"""Simulated agents, which are only their chances against each other."""

import numpy as np
from scipy.special import expit

from ibcore.arena import _doubt

ELO = 400 / np.log(10)


def chances_of(elo):
    return expit((np.asarray(elo)[:, None] - elo) / ELO)


def wins_of(chances, games, generator):
    upper = np.triu(generator.binomial(games, chances), 1)
    return upper + np.triu(games - upper, 1).T


def couples_of(scores, draws=0.0):
    """Return (pairs, 5) chances of a couple's scores, for two independent games."""
    scores = np.atleast_1d(scores)
    single = np.column_stack([1 - scores - draws / 2, 0 * scores + draws, scores - draws / 2])
    return np.array([np.convolve(row, row) for row in single])


class Couples:
    """Stands in for the engine's `play_couples`."""

    def __init__(self, chances, generator):
        self._chances, self._generator = np.atleast_2d(chances), generator
        self.counts = np.zeros(self._chances.shape, int)

    def __call__(self, wanted):
        self.counts += self._generator.multinomial(wanted - self.counts.sum(axis=1), self._chances)
        return self.counts


def everywhere(state):
    """Uniform play, for `_doubt.settle`."""
    return state.couples * _doubt.GROWTH


def uneven_elo(count, generator):
    """Ratings whose gaps are log-uniform from 3 to 100 Elo."""
    return -np.exp(generator.uniform(np.log(3), np.log(100), count)).cumsum()
