"""Intervals for an informativeness that is measured on held-out samples."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_SHARED_TRAINING = 1.1  # the folds' errors are not quite independent


class Band(NamedTuple):
    """For each beta, an estimate of a lower bound on I(T;Y) and its 95% interval, in bits."""

    informativeness: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]

    def plateau(self, betas: NDArray[np.float64]) -> int:
        """Return the place of the least beta that comes within a standard error of the top."""
        top = self.informativeness.argmax()
        error = (self.informativeness[top] - self.low[top]) / 2
        near = np.flatnonzero(self.informativeness >= self.informativeness[top] - error)
        return int(near[betas[near].argmin()])


def band(means: NDArray, variances: NDArray, units: int, labels: int, samples: int) -> Band:
    """Return the band of means that have these variances, as estimated from so many units.

    H(Y) is counted from the samples' labels, which makes it a little too low (Miller 1955).
    """
    from scipy.special import stdtrit

    reach = _SHARED_TRAINING * stdtrit(max(units - 1, 1), 0.975) * np.sqrt(np.maximum(variances, 0))
    bias = (labels - 1) / (2 * samples * math.log(2))
    noise = 2 * math.sqrt(2 * (labels - 1)) / (2 * samples * math.log(2))
    return Band(means, means - reach - noise, means + reach + 2 * bias + noise)
