"""A tree of splits."""

import math
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore_ext.trees.routing import Router


class Split(NamedTuple):
    """A question about one feature."""

    feature: int
    threshold: float
    """A number goes left if it is at most this."""
    is_missing_left: bool
    goes_left: tuple[bool, ...]
    """For each category, or nothing if the feature holds numbers."""


class Fork(NamedTuple):
    """A tree with more than one leaf. A leaf is None."""

    split: Split
    left: "Tree"
    right: "Tree"


Tree = Fork | None
Path = tuple[tuple[Split, bool], ...]
"""The splits above a leaf, each with whether the leaf is to its left."""


def as_tree(nested: Any) -> Tree:
    """Return a tree that is given as plain tuples or lists."""
    if nested is None:
        return None
    (feature, threshold, is_missing_left, goes_left), left, right = nested
    split = Split(
        int(feature), float(threshold), bool(is_missing_left), tuple(map(bool, goes_left))
    )
    return Fork(split, as_tree(left), as_tree(right))


def paths(tree: Tree, above: Path = ()) -> Iterator[Path]:
    """Yield the path to each leaf, from left to right."""
    if tree is None:
        yield above
    else:
        yield from paths(tree.left, (*above, (tree.split, True)))
        yield from paths(tree.right, (*above, (tree.split, False)))


def splits(tree: Tree) -> Iterator[Split]:
    """Yield its splits, each before those to its left and then those to its right."""
    if tree is not None:
        yield tree.split
        yield from splits(tree.left)
        yield from splits(tree.right)


def size(tree: Tree) -> int:
    """Return the number of leaves."""
    return 1 if tree is None else size(tree.left) + size(tree.right)


def mapped(tree: Tree, change: Callable[[Split], Split]) -> Tree:
    """Return a tree with its splits changed, in the order of `splits`."""
    if tree is None:
        return None
    return Fork(change(tree.split), mapped(tree.left, change), mapped(tree.right, change))


def with_thresholds(tree: Tree, thresholds: list[float]) -> Tree:
    """Return a tree with other thresholds, given in the order of `splits`."""
    remaining = iter(thresholds)
    return mapped(tree, lambda split: split._replace(threshold=next(remaining)))


def rounded(tree: Tree, states: NDArray[np.float64]) -> Tree:
    """Return a tree with the roundest thresholds that send each of the states the same way."""
    return with_thresholds(tree, [_roundest(*gap) for gap in Router(tree).gaps(states).tolist()])


def _roundest(low: float, high: float) -> float:
    """Return the number with the fewest digits from `low` up to, but without, `high`.

    Among several, it is the nearest to their middle.
    """
    if not math.isfinite(high - low):
        return low if math.isfinite(high) else sys.float_info.max
    if low <= 0 and high > 0:
        return 0.0
    middle = low / 2 + high / 2
    for digits in range(17):
        for near in (middle, low):
            candidate = float(f"{near:.{digits}e}")
            if low <= candidate < high:
                return candidate
    return low
