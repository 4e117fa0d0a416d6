"""The generalised sequential probability ratio test, on the scores of couples of games.

Under each hypothesis it takes the likeliest distribution of scores with that mean (empirical
likelihood), so it needs no model of draws or openings, and no variance: one-sided scores end it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ibcore.arena._blocks import Integers
from ibcore.arena._bradley_terry import ELO
from ibcore.arena._tally import COUPLE_SCORES

_FIRST_LOOK = 16  # couples
_GROWTH = 1.25
_BISECTIONS = 50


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

    def log_ratios(self, couples: Integers) -> NDArray[np.float64]:
        """Return the evidence for H1 over H0 in each row of counts of COUPLE_SCORES."""
        return _misfit(couples, expit(self.elo0 / ELO)) - _misfit(couples, expit(self.elo1 / ELO))

    def run(
        self, play: Callable[[Integers], Integers], pairs: int, most: int
    ) -> NDArray[np.float64]:
        """Test pairings until one accepts H0 or all accept H1, and return their log ratios.

        `play` brings the pairings up to some numbers of couples, `most` at most, and returns
        their counts.
        """
        (lower, upper), wanted = self.bounds, np.full(pairs, min(_FIRST_LOOK, most))
        while True:
            ratios = self.log_ratios(play(wanted))
            is_open = (lower < ratios) & (ratios < upper) & (wanted < most)
            if not is_open.any() or (ratios <= lower).any():
                return ratios
            more = np.minimum((wanted * _GROWTH).astype(np.int64) + _FIRST_LOOK, most)
            wanted = np.where(is_open, more, wanted)


def _misfit(counts: Integers, mean: float) -> NDArray[np.float64]:
    """Return the log likelihood lost to this mean: the most of sum n log(1 + t (x - mean))."""
    excess = COUPLE_SCORES - mean
    low, high = np.full(len(counts), -1 / (1 - mean)), np.full(len(counts), 1 / mean)
    for _ in range(_BISECTIONS):
        tilt = (low + high) / 2
        is_rising = (counts * excess / (1 + tilt[:, None] * excess)).sum(axis=1) > 0
        low, high = np.where(is_rising, tilt, low), np.where(is_rising, high, tilt)
    return (counts * np.log1p(tilt[:, None] * excess)).sum(axis=1)
