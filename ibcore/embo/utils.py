"""The helpers of `embo.utils`. Information is in bits."""

from typing import Any

import numpy as np
import scipy.stats
from numpy.typing import ArrayLike, NDArray

from ibcore import ib

_MOST_WORD_PAIRS = 2**28


def entropy(p: ArrayLike, axis: int = 0) -> Any:
    """Return the entropy along an axis, after normalising."""
    return scipy.stats.entropy(p, base=2, axis=axis)


def kl_divergence(p: ArrayLike, q: ArrayLike, axis: int = 0) -> Any:
    """Return D(p || q) along an axis, after normalising both."""
    return scipy.stats.entropy(p, q, base=2, axis=axis)


def mi_x1x2_c(px1: ArrayLike, px2: ArrayLike, px1x2_c: ArrayLike) -> float:
    """Return I(X1;X2) from the marginals and p(x1|x2), which has a column for each x2."""
    used = np.asarray(px2) > 0
    return entropy(px1) - np.asarray(px2)[used] @ entropy(np.asarray(px1x2_c)[:, used])


def p_joint(x1: ArrayLike, x2: ArrayLike, windowx1: int = 1, windowx2: int = 1) -> NDArray:
    """Return the joint of past words of x1 and future words of x2, over all possible words."""
    (first, x), (second, y) = (np.unique(series, return_inverse=True) for series in (x1, x2))
    spaces = (len(first),) * windowx1, (len(second),) * windowx2
    if len(first) ** windowx1 * len(second) ** windowx2 > _MOST_WORD_PAIRS:
        raise ValueError(
            "there are too many possible words: ib.Joint.from_samples keeps only those that occur"
        )
    joint = ib.Joint.from_samples(x, y, window_x=windowx1, window_y=windowx2)
    places = [
        np.ravel_multi_index(tuple(words.to_frame().to_numpy().T), space)
        for words, space in zip((joint.x_labels, joint.y_labels), spaces, strict=True)
    ]
    table = np.zeros([np.prod(space) for space in spaces])
    table[np.ix_(*places)] = joint.to_array()
    return table


def compute_upper_bound(IX: ArrayLike, IY: ArrayLike) -> tuple[NDArray, list[int]]:  # noqa: N803
    """Return the points that go right, and not down, from the last one kept; and their places."""
    points, kept = np.column_stack([IX, IY]), [0]
    for place, (across, up) in enumerate(points):
        if across > points[kept[-1], 0] and up >= points[kept[-1], 1]:
            kept.append(place)
    return points[kept], kept
