"""One point of a rate-distortion curve, by the iteration and the bound of Blahut (1972)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core.runner import checkpoint
from ibcore_ext.ib.blahut import compact, iterate

_ENTRIES_A_BURST = 3e7
_LEAST_STEPS_A_BURST = 30
_MOST_STEPS_A_BURST = 1000  # so that faded columns are soon set aside
_MOST_STEPS = 200_000
_MARGIN = 0.97  # of the tolerance, for the rounding of float32
_FADED = 1e-4  # of an even share: a column below it that is still shrinking is set aside
_NEWCOMER = 0.1  # of an even share, for a column that is brought in
_WORTH_COMPACTING = 0.7  # of the columns are kept, at most
_COLUMNS_IN_REACH = 12  # of a usual row, that a search starts with
_LEAST_EXPONENT = -900.0  # or powers of 2 would be denormal


class Figures(NamedTuple):
    """Those of an encoder. The cost is the rate in bits plus beta times the distortion."""

    rate: float
    distortion: float
    least_cost: float
    """Blahut's bound: no encoder costs less at this beta."""


class Source:
    """p(x) and a distortion, as each row's `least` plus an `excess` that is 0 where forbidden."""

    def __init__(self, px: NDArray[np.float64], distortion: NDArray[np.float64]) -> None:
        self.px = px
        self.distortion = distortion
        self.is_allowed = np.isfinite(distortion)
        self.least = distortion.min(axis=1)
        self.excess = np.where(self.is_allowed, distortion - self.least[:, None], 0).copy("C")
        # In order of distance from an outlying row, each row's near columns tend to be neighbours.
        self._order = self.excess[self.excess.mean(axis=1).argmax()].argsort(kind="stable")
        self._has_bans = not self.is_allowed.all()

    def kernel(self, beta: float) -> NDArray[np.float64]:
        """Return 2^(-beta excess), whose largest entry in each row is 1."""
        kernel = self.excess * -beta
        np.exp2(np.maximum(kernel, _LEAST_EXPONENT, out=kernel), out=kernel)
        return kernel * self.is_allowed if self._has_bans else kernel

    def encoder(self, beta: float, marginal: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the best encoder for a marginal."""
        encoder = self.kernel(beta) * marginal
        return encoder / encoder.sum(axis=1, keepdims=True)

    def measure(self, encoder: NDArray[np.float64]) -> tuple[float, float]:
        """Return any encoder's rate and distortion."""
        from scipy.special import rel_entr

        rate = self.px @ rel_entr(encoder, self.px @ encoder + 1e-300).sum(axis=1) / math.log(2)
        distortion = self.px @ (self.least + (encoder * self.excess).sum(axis=1))
        return max(float(rate), 0), float(distortion)

    def solve(self, beta: float, tolerance: float) -> tuple[NDArray[np.float64], Figures]:
        """Return a marginal whose encoder has a gap within the tolerance, and its figures."""
        kernel = self.kernel(beta)
        width = kernel.shape[1]
        logs = np.full(width, -math.log(width))
        before = logs.copy()
        kept = self._in_order(_first_columns(kernel, self._order))
        compacted = compact(kernel, kept)
        aim = _MARGIN * tolerance
        streak = 0
        taken = 0
        while True:
            checkpoint()
            steps = max(int(_ENTRIES_A_BURST / compacted[0].size), _LEAST_STEPS_A_BURST)
            steps = min(steps, _MOST_STEPS_A_BURST)
            now, earlier = logs[kept], before[kept]
            shares, factors, streak = iterate(
                *compacted, self.px, now, earlier, streak, steps, 2**aim
            )
            logs[kept] = now
            before[kept] = earlier
            taken += steps
            if factors.max() > 2**aim and taken < _MOST_STEPS:
                is_kept = (shares > _FADED / width) | (factors > 1 - 1e-3)
                if is_kept.mean() < _WORTH_COMPACTING:
                    kept = kept[is_kept]
                    compacted = compact(kernel, kept)
                continue
            marginal = np.full(width, 1e-30)
            marginal[kept] = shares
            figures, factors = self._certify(kernel, marginal, beta)
            if figures.rate + beta * figures.distortion - figures.least_cost <= tolerance:
                return marginal, figures
            if taken >= _MOST_STEPS:
                return marginal, figures
            missed = np.setdiff1d(np.flatnonzero(factors > 2 ** (aim / 2)), kept)
            if len(missed):
                logs[missed] = before[missed] = math.log(_NEWCOMER / width)
                kept = self._in_order(np.append(kept, missed))
                compacted = compact(kernel, kept)
            else:
                aim *= 0.8

    def _in_order(self, columns: NDArray[np.intp]) -> NDArray[np.intp]:
        return self._order[np.isin(self._order, columns)]

    def _certify(
        self, kernel: NDArray[np.float64], marginal: NDArray[np.float64], beta: float
    ) -> tuple[Figures, NDArray[np.float64]]:
        """Measure a marginal's encoder, and bound the cost from the encoder's own marginal."""
        totals = kernel @ marginal
        weights = self.px / totals
        growth = weights @ kernel
        own = marginal * growth
        excess = weights @ np.einsum("xy,xy,y->x", kernel, self.excess, marginal)
        drift = own @ np.log2(np.maximum(growth, 1e-300))
        rate = -beta * excess - self.px @ np.log2(totals) - drift
        totals = np.maximum(kernel @ own, 1e-300)
        factors = (self.px / totals) @ kernel
        unavoidable = self.px @ self.least
        least_cost = beta * unavoidable - self.px @ np.log2(totals) - math.log2(factors.max())
        return Figures(
            max(0.0, float(rate)), float(unavoidable + excess), float(least_cost)
        ), factors


def _first_columns(kernel: NDArray[np.float64], order: NDArray[np.intp]) -> NDArray[np.intp]:
    """Where many columns serve each row about as well, a few of them are likely to be enough."""
    reaches = kernel.sum(axis=1)
    stride = int(min(np.median(reaches) / _COLUMNS_IN_REACH, 8))
    if stride < 2:
        return order
    is_lonely = kernel[:, order[::stride]].sum(axis=1) < 2
    return np.append(order[::stride], kernel[is_lonely].argmax(axis=1))
