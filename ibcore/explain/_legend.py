"""Shades and texts by which everyone can tell groups apart, in pictures and on pages."""

import string
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

_LEAST_STEP = 1 / 7  # of the colour scale, between two groups, while there is room for it
_SAME = 1e-12  # of the largest size: values that are nearer differ only by rounding
_FEWEST_DIGITS = 3
_KEYS = [
    first + second for first in ("", *string.ascii_lowercase) for second in string.ascii_lowercase
]


class Legend(NamedTuple):
    """A shade, a text and a letter for each group, as `legend` returns them.

    Groups of one value have the same entries.

    Example:
        >>> from ibcore import explain
        >>> entries = explain.legend([0, 0.5, 1], 0, 1)
        >>> dict(zip(entries.keys, entries.texts))
        {'c': '0', 'b': '+0.5', 'a': '+1'}
    """

    shades: list[float]
    """Places on a colour scale, from 0 to 1."""
    texts: list[str]
    """The values with their signs, in as many digits as it takes to make them differ."""
    keys: list[str]
    """Letters, from "a" for the highest value, for squares that have no room for a number."""


def legend(values: ArrayLike, low: float, high: float) -> Legend:
    """Choose shades, texts and letters by which groups can be told apart.

    A shade is the value's place on the scale, moved as little as keeps it apart from the others.

    Args:
        values: Each group's value.
        low: The value at the bottom of the colour scale.
        high: The value at its top.

    Returns:
        A shade, a text and a letter for each group, in the order of `values`.

    Example:
        >>> from ibcore import explain
        >>> entries = explain.legend([0, 0.5, 0.5001], 0, 1)  # the last two are almost equal
        >>> entries.texts, [round(shade, 2) for shade in entries.shades]
        (['0', '+0.5', '+0.5001'], [0.0, 0.43, 0.57])
    """
    given = np.asarray(values, np.float64)
    rounding = _SAME * max(np.abs(given).max(), abs(low), abs(high))
    distinct, places = np.unique(np.where(np.abs(given) > rounding, given, 0), return_inverse=True)
    is_new = np.diff(distinct, prepend=-np.inf) > rounding
    levels = distinct[is_new]
    level_of = (is_new.cumsum() - 1)[places].tolist()
    shades = _spread((levels - low) / (high - low) if high > low else np.full(len(levels), 0.5))
    texts = _texts(levels)
    return Legend(
        shades=[round(float(shades[level]), 4) for level in level_of],
        texts=[texts[level] for level in level_of],
        keys=[_KEYS[(len(levels) - 1 - level) % len(_KEYS)] for level in level_of],
    )


def _spread(places: NDArray[np.float64]) -> NDArray[np.float64]:
    from scipy.optimize import isotonic_regression

    step = min(_LEAST_STEP, 1 / max(len(places) - 1, 1))
    offsets = step * np.arange(len(places))
    return isotonic_regression(places - offsets).x.clip(0, 1 - offsets[-1]) + offsets


def _texts(levels: NDArray[np.float64]) -> list[str]:
    for digits in range(_FEWEST_DIGITS, 18):
        texts = [_signed(level, digits) for level in levels.tolist()]
        if len(set(texts)) == len(texts):
            break
    return texts


def _signed(value: float, digits: int) -> str:
    is_whole_part_longer = 10**digits <= abs(value) < 1e9
    text = f"{value:+.0f}" if is_whole_part_longer else f"{value:+.{digits}g}"
    return text.replace("-", "\N{MINUS SIGN}") if value else "0"
