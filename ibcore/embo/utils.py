"""The helpers of `embo.utils`. Information is in bits."""

from typing import Any

import numpy as np
import scipy.stats
from numpy.typing import ArrayLike, NDArray

from ibcore import ib

_MOST_WORD_PAIRS = 2**28


def entropy(p: ArrayLike, axis: int = 0) -> Any:
    """Measure the entropy of one distribution, or of several.

    Args:
        p: Probabilities or counts, which are normalised first.
        axis: The axis along which each distribution lies.

    Returns:
        The entropy in bits: a number, or an array without that axis.

    Example:
        >>> from ibcore import embo
        >>> print(embo.utils.entropy([2, 1, 1]).round(3))
        1.5
    """
    return scipy.stats.entropy(p, base=2, axis=axis)


def kl_divergence(p: ArrayLike, q: ArrayLike, axis: int = 0) -> Any:
    """Measure the Kullback-Leibler divergence D(p || q).

    Args:
        p: Probabilities or counts, which are normalised first.
        q: Those to compare them with, which are normalised too.
        axis: The axis along which each distribution lies.

    Returns:
        The divergence in bits: a number, or an array without that axis. It is infinite if q is
        zero where p is not.

    Example:
        >>> from ibcore import embo
        >>> print(embo.utils.kl_divergence([1, 0], [0.25, 0.75]).round(3))
        2.0
    """
    return scipy.stats.entropy(p, q, base=2, axis=axis)


def mi_x1x2_c(px1: ArrayLike, px2: ArrayLike, px1x2_c: ArrayLike) -> float:
    """Measure the mutual information of two variables, from their marginals and a conditional.

    Args:
        px1: p(x1).
        px2: p(x2).
        px1x2_c: p(x1|x2), with a column for each x2.

    Returns:
        I(X1;X2), in bits.

    Example:
        A fair coin that is copied with 11% of errors keeps half of its bit.

        >>> from ibcore import embo
        >>> copied = [[0.89, 0.11], [0.11, 0.89]]
        >>> print(round(embo.utils.mi_x1x2_c([0.5, 0.5], [0.5, 0.5], copied), 2))
        0.5
    """
    used = np.asarray(px2) > 0
    return entropy(px1) - np.asarray(px2)[used] @ entropy(np.asarray(px1x2_c)[:, used])


def p_joint(x1: ArrayLike, x2: ArrayLike, windowx1: int = 1, windowx2: int = 1) -> NDArray:
    """Count the joint of the past words of one sequence and the future words of another.

    Args:
        x1: A sequence of samples.
        x2: The sample that goes with each of those.
        windowx1: How many successive samples of x1, up to the present, make one word.
        windowx2: How many successive samples of x2, from the present on, make one word.

    Returns:
        Probabilities, with a row for every possible word of x1 and a column for every possible
        word of x2, in sorted order. `ib.Joint.from_samples` keeps only the words that occur.

    Example:
        The rows are the words 00, 01, 10 and 11, of which two never occur.

        >>> from ibcore import embo
        >>> series = [0, 1, 0, 1, 0]
        >>> embo.utils.p_joint(series, series, windowx1=2).round(2).tolist()
        [[0.0, 0.0], [0.0, 0.5], [0.5, 0.0], [0.0, 0.0]]
    """
    x_alphabet, x = np.unique(x1, return_inverse=True)
    y_alphabet, y = np.unique(x2, return_inverse=True)
    x_space = (len(x_alphabet),) * windowx1
    y_space = (len(y_alphabet),) * windowx2
    if len(x_alphabet) ** windowx1 * len(y_alphabet) ** windowx2 > _MOST_WORD_PAIRS:
        raise ValueError(
            "there are too many possible words: ib.Joint.from_samples keeps only those that occur"
        )
    joint = ib.Joint.from_samples(x, y, window_x=windowx1, window_y=windowx2)
    rows = _places_among_all(joint.x_labels, x_space)
    columns = _places_among_all(joint.y_labels, y_space)
    table = np.zeros((np.prod(x_space), np.prod(y_space)))
    table[np.ix_(rows, columns)] = joint.to_array()
    return table


def _places_among_all(words: Any, space: tuple[int, ...]) -> Any:
    """Return where words stand among all possible ones, given how many values each letter has."""
    letters = words.to_frame().to_numpy().T
    return np.ravel_multi_index(tuple(letters), space)


def compute_upper_bound(IX: ArrayLike, IY: ArrayLike) -> tuple[NDArray, list[int]]:  # noqa: N803
    """Thin a curve's points so that it never goes left or down.

    The first point is kept. So is each later one that lies to the right of the last one kept, and
    no lower.

    Args:
        IX: Each point's place across, such as I(M;X).
        IY: Each point's height, such as I(M;Y).

    Returns:
        The points that are kept, as (points, 2), and a list of their indices.

    Example:
        >>> from ibcore import embo
        >>> points, kept = embo.compute_upper_bound([0, 1, 2, 3], [0, 0.5, 0.4, 0.7])
        >>> kept
        [0, 1, 3]
    """
    points = np.column_stack([IX, IY])
    kept = [0]
    for place, (across, up) in enumerate(points):
        last_across, last_up = points[kept[-1]]
        if across > last_across and up >= last_up:
            kept.append(place)
    return points[kept], kept
