"""The generalised sequential probability ratio test, on the scores of openings.

Under each hypothesis it takes the likeliest distribution of scores with that mean (empirical
likelihood), so it needs no model of draws or openings, and no variance: one-sided scores end it.

While fresh openings come, each hypothesis is its boundary, as in Wald's test. That needs some fifty
openings even if one agent wins them all. So once a book has been played through, each hypothesis
is its whole range of leads, and a clear lead can decide on a short book.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ibcore.arena._statistics.bradley_terry import ELO
from ibcore.arena._statistics.evidence import COUPLE_SCORES, Evidence, Floats, Integers

_FIRST_LOOK = 16  # couples, each two games from one opening with the seats swapped
_GROWTH = 1.25  # from one look to the next: batches grow, and overshoot by about a quarter at most
_BISECTIONS = 50  # about all the bits of a float


class Outcome(NamedTuple):
    """Where the test of each pairing ended."""

    log_ratios: Floats
    is_spent: NDArray[np.bool_]


class _Sample(NamedTuple):
    """Scores of openings: `counts[i]` of pairing `pair[i]` had `scores[i]`."""

    pair: Integers
    scores: Floats
    counts: NDArray

    def sums(self, values: Floats | float) -> NDArray:
        return np.bincount(self.pair, self.counts * values)


class Test(NamedTuple):
    """H0 is a lead of `elo0`, and H1 of `elo1`. Each is wrongly rejected with its own chance."""

    elo0: float
    elo1: float
    alpha: float
    beta: float

    @property
    def bounds(self) -> tuple[float, float]:
        """The log likelihood ratios at which H0, and H1, is accepted."""
        return math.log(self.beta), -math.log(self.alpha)

    def log_ratios(self, evidence: Evidence) -> Floats:
        """Return each pairing's evidence for H1 over H0. Repeats of a few games are none."""
        sample = _sample(evidence)
        null = expit(self.elo0 / ELO)
        alternative = expit(self.elo1 / ELO)
        against_null = _misfit(sample, null)
        against_alternative = _misfit(sample, alternative)
        if evidence.book is not None:
            is_through = evidence.book.couples >= evidence.book.lines
            means = sample.sums(sample.scores) / sample.sums(1)
            against_null[is_through & (means <= null)] = 0
            against_alternative[is_through & (means >= alternative)] = 0
        return np.where(evidence.is_repetitive, 0, against_null - against_alternative)

    def run(self, play: Callable[[Integers], Evidence], pairs: int, most: int) -> Outcome:
        """Test pairings until one accepts H0, or none that is open can go on.

        `play` brings the pairings up to some numbers of couples, `most` at most.
        """
        lower, upper = self.bounds
        wanted = np.full(pairs, min(_FIRST_LOOK, most))
        while True:
            evidence = play(wanted)
            ratios = self.log_ratios(evidence)
            is_spent = evidence.is_spent
            goes_on = (lower < ratios) & (ratios < upper) & (wanted < most) & ~is_spent
            if not goes_on.any() or (ratios <= lower).any():
                return Outcome(ratios, is_spent | evidence.is_repetitive)
            more = np.minimum((wanted * _GROWTH).astype(np.int64) + _FIRST_LOOK, most)
            wanted = np.where(goes_on, more, wanted)


def _sample(evidence: Evidence) -> _Sample:
    if (book := evidence.book) is not None:
        return _Sample(book.pair, book.scores, np.ones(len(book.pair)))
    pair, score = np.nonzero(evidence.couples)
    return _Sample(pair, COUPLE_SCORES[score], evidence.couples[pair, score])


def _misfit(sample: _Sample, mean: float) -> Floats:
    """Return the log likelihood lost to this mean: the most of sum n log(1 + t (x - mean))."""
    excess = sample.scores - mean
    pairs = sample.pair.max() + 1
    low = np.full(pairs, -1 / (1 - mean))
    high = np.full(pairs, 1 / mean)
    for _ in range(_BISECTIONS):
        tilt = (low + high) / 2
        is_rising = sample.sums(excess / (1 + tilt[sample.pair] * excess)) > 0
        low = np.where(is_rising, tilt, low)
        high = np.where(is_rising, high, tilt)
    return sample.sums(np.log1p(tilt[sample.pair] * excess))
