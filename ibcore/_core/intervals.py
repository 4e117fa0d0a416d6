"""The best ways to cut a sorted sequence into intervals, for `ib` and `explain`.

A grouping of n points is its edges: the rising array [0, ..., n] of where its groups begin and end.
"""

import functools
import itertools

import numpy as np
from numpy.typing import NDArray

from ibcore._core.runner import Runner, checkpoint
from ibcore_ext.partition.intervals import Kind, PackedCuts, add_group, price_entropy

Edges = NDArray[np.int64]

EXACT_POINTS = 5000
"""`by_price` takes quadratic time, so past this many points it is given only `allowed_cuts`."""

_POINTS_PER_TASK = 2**17
_PRICES_PER_TASK = 16


def by_count(sums: NDArray[np.float64], kind: Kind, most: int, runner: Runner) -> list[Edges]:
    """Return the least costly grouping into 1, 2, ..., `most` intervals. It is exact."""
    size = sums.shape[1]
    before = np.zeros(size)  # for each end, the least cost with one group fewer
    after = np.zeros(size)
    cuts = np.zeros(size, np.intc)  # for each end, where its last group begins
    layers = []
    for groups in range(1, most + 1):
        fill = functools.partial(add_group, sums, kind, before, after, cuts)
        # A few ends, solved first, bound the cuts between them, so those can run in parallel.
        ends = [*range(groups, size - 1, _POINTS_PER_TASK), size - 1]
        _fill_ends(fill, cuts, ends, groups - 1, size - 2 if groups > 1 else 0)
        spans = [(a + 1, b, cuts[a], cuts[b]) for a, b in itertools.pairwise(ends)]
        for _ in runner.map(lambda span, fill=fill: fill(*span), spans):  # type: ignore[misc]
            checkpoint()
        cuts[:groups] = 0
        layers.append(PackedCuts(cuts))
        before, after = after, before
        checkpoint(1)
    edges = np.full((most, most + 1), size - 1, np.int64)  # row g - 1 is the grouping into g
    for groups in range(most, 0, -1):
        layer = groups - 1  # every grouping from this row on has a group with this index
        group_ends = edges[layer:, groups].copy()
        edges[layer:, layer] = layers[layer][group_ends]
    return [edges[index, : index + 2] for index in range(most)]


def _fill_ends(
    fill: functools.partial, cuts: NDArray, ends: list[int], low: int, high: int
) -> None:
    if ends:
        middle = len(ends) // 2
        end = ends[middle]
        fill(end, end + 1, low, high)
        _fill_ends(fill, cuts, ends[:middle], low, cuts[end])
        _fill_ends(fill, cuts, ends[middle + 1 :], cuts[end], high)


def allowed_cuts(
    values: NDArray[np.float64], running_weight: NDArray[np.float64], most: int = EXACT_POINTS
) -> Edges:
    """Return every place or, past `most` points, some by weight, by value and at wide gaps."""
    count = len(values)
    each = most // 3  # of the three kinds
    if count <= most:
        return np.arange(count + 1)
    by_weight = np.searchsorted(running_weight, np.linspace(0, running_weight[-1], each)[:-1])
    by_value = np.searchsorted(values, np.linspace(values[0], values[-1], each))
    at_gaps = np.argpartition(np.diff(values), -each)[-each:] + 1
    return np.unique(np.concatenate([[0, count], by_weight, by_value, at_gaps]))


def by_price(
    sums: NDArray[np.float64], kind: Kind, prices: NDArray[np.float64], runner: Runner
) -> list[Edges]:
    """Return, for each price, the grouping with the least cost + price x entropy (in nats)."""
    batches = [prices[at : at + _PRICES_PER_TASK] for at in range(0, len(prices), _PRICES_PER_TASK)]
    groupings = []
    for batch in runner.map(functools.partial(price_entropy, sums, kind), batches):
        checkpoint()
        for cuts in batch:
            edges = [len(cuts) - 1]
            while edges[-1]:
                edges.append(cuts[edges[-1]])
            groupings.append(np.array(edges[::-1], np.int64))
    return groupings
