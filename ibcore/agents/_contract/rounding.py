"""How far two computations of the same scores may differ, as they do between processors."""

import numpy as np
from numpy.typing import NDArray

ROUNDING = 1e-4
"""As a share of a score's size. Deep float32 networks differ by up to about a tenth of this."""

_MASKED = 1e30  # a score of this size stands for an infinity


def usual_size(scores: NDArray) -> float:
    """Return the size that a small score's rounding goes by, since it is a sum of larger terms."""
    sizes = np.abs(scores[(scores != 0) & (np.abs(scores) < _MASKED)])
    return float(np.median(sizes)) if len(sizes) else 0.0


def are_close(scores: NDArray, others: NDArray, size: float) -> NDArray[np.bool_]:
    """Say which scores differ by no more than rounding, where the usual one has this size."""
    return np.isclose(scores, others, rtol=ROUNDING, atol=ROUNDING * size, equal_nan=True)
