"""Simulated agents, which are only their chances against each other."""

import numpy as np
from scipy.special import expit

from ibcore.arena._statistics import doubt, evidence, ratings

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
        return evidence.Evidence(self.counts, np.zeros(len(self.counts), bool))


class Openings:
    """Stands in for the engine, on a book that is drawn from a population of openings.

    In each opening an agent has a quirk, which it shows against all, and so has the first seat.
    Greedy agents play an opening in one way only, and noisy ones afresh each time.
    """

    def __init__(self, elo, lines, is_greedy, generator, quirk=200):
        self.pairs = np.column_stack(np.triu_indices(len(elo), 1))
        self._generator = generator
        strengths = elo + generator.normal(0, quirk, (lines, len(elo)))
        leads = strengths[:, self.pairs[:, 0]] - strengths[:, self.pairs[:, 1]]
        seat = generator.normal(50, 2 * quirk, (lines, 1))
        self.chances = expit((leads.T[:, :, None] + seat * [1, -1]) / ELO)  # pair, line, seat
        if is_greedy:
            self.chances = 1.0 * (generator.random(self.chances.shape) < self.chances)
        self._offsets = generator.integers(lines, size=(len(self.pairs), 1))
        self._played = np.zeros(self.chances.shape[:2], int)
        self._wins = np.zeros(self.chances.shape, int)

    def __call__(self, wanted):
        lines = self._played.shape[1]
        passes, rest = np.divmod(np.asarray(wanted)[:, None], lines)
        played = passes + ((np.arange(lines) - self._offsets) % lines < rest)
        self._wins += self._generator.binomial((played - self._played)[..., None], self.chances)
        self._played = played
        pair, opening = np.nonzero(played)
        wins = self._wins[pair, opening]
        outcomes = np.stack([wins, played[pair, opening, None] - wins, 0 * wins], axis=2)
        book = evidence.Book(self.pairs, pair, opening, outcomes, lines)
        # Any couples with the right total will do, since the book's tests go by openings.
        won, couples = self._wins.sum(axis=(1, 2)), np.zeros((len(self.pairs), 5), int)
        couples[:, 4], couples[:, 2] = np.divmod(won, 2)
        couples[:, 0] = wanted - couples.sum(axis=1)
        return evidence.Evidence(couples, np.zeros(len(couples), bool), book)

    def rating_model(self, couples):
        book = self(np.full(len(self.pairs), couples)).book
        size, (first, second) = self.pairs.max() + 1, self.pairs[book.pair].T
        by_seat = np.zeros((size, size, 3), int)
        np.add.at(by_seat, (first, second), book.outcomes[:, 0])
        np.add.at(by_seat, (second, first), book.outcomes[:, 1, [1, 0, 2]])
        return ratings.from_seats(range(size), by_seat, evidence.Dependence(book=book))


def everywhere(state):
    """Uniform play, for `doubt.settle`."""
    return state.couples * doubt.GROWTH


def uneven_elo(count, generator):
    """Ratings whose gaps are log-uniform from 3 to 100 Elo."""
    return -np.exp(generator.uniform(np.log(3), np.log(100), count)).cumsum()
