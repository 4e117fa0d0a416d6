"""What games tell, given that some of them share an opening.

A couple is two games from one opening, with the seats swapped.

Random openings are fresh for each couple, so couples are independent. A book is a sample of the
openings that could be played, so there the opening is the unit, however often it is played and by
whom. From one fixed start the games are independent, but may be the same few again and again.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

COUPLE_SCORES = np.linspace(0, 1, 5)
"""What an agent can score on average in a couple of games: one opening, from both seats."""

FEW_GAMES = 5
"""A pairing is repetitive if this many of its games, repeated, make nearly all of them."""

_NEARLY_ALL = 0.9
_POINTS = np.array([1, 0, 0.5])  # of a win, a loss and a draw
_LEAST_REPLAYS = 16  # couples beyond the book's end, to see whether a replay ever differs
_SPENT_NOISE = 0.2  # of the openings' variance; without that noise an error would be a tenth less
_UNSEEN_SQUARES = 0.25  # the squared deviation of one opening that goes wholly to one side
_PATIENCE = 128  # couples from a fixed start, after which a repetitive pairing is given up


@dataclass(frozen=True)
class Book:
    """Games counted by pairing and opening. A cell is one opening of one pairing."""

    pairs: Integers
    """(pairs, 2): places among the agents."""
    pair: Integers
    """(cells,): a row of `pairs`."""
    opening: Integers
    """(cells,): equal for the lines of the book that lead to one position."""
    outcomes: Integers
    """(cells, 2, 3): the wins, losses and draws of the pair's first agent, from each seat."""
    lines: int
    """How many couples go through the book once."""

    @functools.cached_property
    def games(self) -> Integers:
        """(cells, 2): by the first agent's seat."""
        return self.outcomes.sum(axis=2)

    @functools.cached_property
    def points(self) -> Floats:
        """(cells, 2): the first agent's, by its seat."""
        return self.outcomes @ _POINTS

    @property
    def scores(self) -> Floats:
        """(cells,): the first agent's share of the points."""
        return self.points.sum(axis=1) / self.games.sum(axis=1)

    @property
    def openings(self) -> Floats:
        """(pairs,): how many openings each has played."""
        return self.by_pair(np.ones(len(self.pair)))

    @property
    def couples(self) -> Floats:
        """(pairs,): how many couples each has played."""
        return self.by_pair(self.games.sum(axis=1)) / 2

    @property
    def is_spent(self) -> NDArray[np.bool_]:
        """(pairs,): whether more replays would hardly change what the openings say."""
        squares = self.outcomes @ _POINTS**2 - self.points**2 / self.games.clip(1)
        replays = self.by_pair((self.games - 1).clip(0).sum(axis=1))
        game_variance = self.by_pair(squares.sum(axis=1)) / replays.clip(1)
        noise = game_variance * self.by_pair(1 / self.games.sum(axis=1))
        means = self.by_pair(self.scores) / self.openings
        variation = self.by_pair((self.scores - means[self.pair]) ** 2) + _UNSEEN_SQUARES
        is_replayed = self.couples >= self.lines + _LEAST_REPLAYS
        return is_replayed & (noise <= _SPENT_NOISE * variation)

    def by_pair(self, values: NDArray) -> Floats:
        """Sum a value of each cell over each pairing."""
        return np.bincount(self.pair, values, len(self.pairs)).astype(float)

    def by_agent(self, to_first: NDArray, to_second: NDArray, size: int) -> scipy.sparse.csr_array:
        """Return (size, openings): the sums of what each cell gives its two agents."""
        agents = self.pairs[self.pair].T.ravel()
        values = np.concatenate([to_first, to_second], dtype=float)
        cells = agents, np.tile(self.opening, 2)
        return scipy.sparse.csr_array((values, cells), (size, self.lines))

    def sample_sizes(self, size: int) -> Floats:
        """Return (size,): each agent's effective number of openings, by Kish's formula."""
        games = self.games.sum(axis=1)
        by_opening = self.by_agent(games, games, size)
        return by_opening.sum(axis=1) ** 2 / (by_opening**2).sum(axis=1).clip(1)

    def renumbered(self, places: Integers) -> "Book":
        """Give agent i the place `places[i]`, or drop it for -1. The pairs come out sorted."""
        ends = places[self.pairs[self.pair]]
        is_kept = (ends >= 0).all(axis=1)
        ends = ends[is_kept]
        outcomes = self.outcomes[is_kept]
        is_swapped = ends[:, 0] > ends[:, 1]
        outcomes[is_swapped] = other_side(outcomes[is_swapped])
        keys, pair = np.unique(np.sort(ends, axis=1) @ [len(places), 1], return_inverse=True)
        pairs = np.column_stack(np.divmod(keys, len(places)))
        return Book(pairs, pair, self.opening[is_kept], outcomes, self.lines)


class Evidence(NamedTuple):
    """What a sequential test knows of its pairings."""

    couples: Integers
    """(pairs, 5): how often the first agent of each scored each of COUPLE_SCORES."""
    is_repetitive: NDArray[np.bool_]
    """(pairs,): whether it only repeats a few games from one fixed start."""
    book: Book | None = None

    @property
    def is_spent(self) -> NDArray[np.bool_]:
        """(pairs,): whether only more openings could tell more."""
        if self.book is not None:
            return self.book.is_spent
        return self.is_repetitive & (self.couples.sum(axis=1) >= _PATIENCE)


class Dependence(NamedTuple):
    """How the games among some agents depend on each other. At most one field is set."""

    shared: Floats | None = None
    """(agents, agents), from random openings: the covariance that they give a pair's two seats."""
    book: Book | None = None
    is_repetitive: NDArray[np.bool_] | None = None
    """(agents, agents), from one fixed start."""

    def among(self, chosen: Integers, size: int) -> "Dependence":
        """Return that of the `chosen` places, out of `size`."""
        cells = np.ix_(chosen, chosen)
        if self.shared is not None:
            return Dependence(shared=self.shared[cells])
        if self.is_repetitive is not None:
            return Dependence(is_repetitive=self.is_repetitive[cells])
        if self.book is not None:
            places = np.full(size, -1)
            places[chosen] = np.arange(len(chosen))
            return Dependence(book=self.book.renumbered(places))
        return self


def other_side(outcomes: NDArray) -> NDArray:
    """Turn (cells, seat, outcome) counts into those of the opponent."""
    return outcomes[:, ::-1][:, :, [1, 0, 2]]


def repeats_a_few(frequencies: NDArray, games: Integers) -> NDArray[np.bool_]:
    """Say which pairings are repetitive, from (pairs, any) counts of their commonest games."""
    commonest = np.sort(frequencies, axis=1)[:, -FEW_GAMES:]
    has_repeats = games >= 2 * np.count_nonzero(commonest, axis=1).clip(1)
    return has_repeats & (commonest.sum(axis=1) >= _NEARLY_ALL * games)
