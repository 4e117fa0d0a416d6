"""Hard clusterings that keep the most information: flat, or as a tree."""

import math
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore._core.progress import Progress
from ibcore._core.runner import Runner, checkpoint
from ibcore.ib._curves.solution import Solution, solution_of
from ibcore.ib._input.joint import BITS, as_joint
from ibcore.ib._solving.hard import STARTS, best_clustering
from ibcore.ib._solving.settings import Settings
from ibcore.ib._solving.tabular import clusters_that_fit
from ibcore_ext.ib.merges import agglomerate


class _Merge(NamedTuple):
    """A row of a SciPy linkage matrix. The leaves are numbered first, and then the merges."""

    first: int
    second: int
    height: float
    size: int


def cluster(
    pxy: Any,
    *,
    n_clusters: int,
    starts: int = STARTS,
    seed: int = 0,
    max_iterations: int = 5000,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress = False,
) -> Solution:
    """Put the rows into hard clusters that keep as much information about Y as can be found.

    This is the sequential IB of Slonim, Friedman and Tishby (2002). Each random partition is
    improved roughly, by moving one row at a time, and the best of them is then improved until no
    move helps. If Y is binary the result is exact.

    Args:
        pxy: A `Joint`, or a table of probabilities or counts with a row for each x.
        n_clusters: How many clusters to make. Proportional rows always share a cluster, so there
            may be fewer.
        starts: How many random partitions to start from.
        seed: One seed gives one result.
        max_iterations: The most passes over the rows in one search.
        threads: By default one for each core. The result does not depend on it.
        executor: A `concurrent.futures.Executor` to do the work in place of the threads.
        progress: True for a bar, or a function of the starts done and their total.

    Returns:
        A `Solution` whose `labels` are the rows' clusters. Its `beta` is infinite and its `cost`
        is -I(T;Y).

    Example:
        >>> from ibcore import ib
        >>> solution = ib.cluster([[9, 1], [2, 8], [8, 2], [1, 9]], n_clusters=2)
        >>> print(solution.labels == solution.labels[0])  # which rows are with the first
        [ True False  True False]
        >>> round(solution.informativeness, 2)
        0.39
    """
    joint = as_joint(pxy)
    starts = checks.integer("starts", starts, 1, 10_000)
    n_clusters = checks.integer("n_clusters", n_clusters, 1)
    settings = Settings(
        alpha=0, max_clusters=n_clusters, seed=seed, max_iterations=max_iterations, threads=threads
    ).checked()
    with Runner(
        threads, executor=executor, progress=progress, label="Starts", total=starts + 1
    ) as runner:
        best = best_clustering(joint._rows, settings, starts, runner)
    return solution_of(joint, 0, math.inf, best)


def linkage(pxy: Any, *, progress: Progress = False) -> NDArray[np.float64]:
    """Build a tree of the rows, by merging the two clusters that lose the least I(T;Y) each time.

    This is the agglomerative IB of Slonim and Tishby (1999).

    Args:
        pxy: A `Joint`, or a table of probabilities or counts with a row for each x.
        progress: True for a bar, or a function of the merges done and their total.

    Returns:
        The tree as `scipy.cluster.hierarchy` takes it. Each merge has a row: its two nodes, its
        height, and the number of x below it. The height is all the information that has been lost
        so far, in bits, so the root stands at I(X;Y).

    Example:
        >>> from ibcore import ib
        >>> tree = ib.linkage([[9, 1], [8, 2], [3, 7], [1, 9]])
        >>> tree[:, :2].astype(int).tolist()  # rows 0 and 1 become node 4, and 2 and 3 node 5
        [[0, 1], [2, 3], [4, 5]]
        >>> print(tree[:, 2].round(2))
        [0.01 0.03 0.36]
    """
    joint = as_joint(pxy)
    rows = joint._rows
    leaves = joint.shape[0]
    if rows.count > (fitting := clusters_that_fit(rows)):
        raise ValueError(
            f"pxy has {rows.count:,} distinct rows, too many for a tree in memory: reduce them to "
            f"at most {fitting:,} with ib.cluster first"
        )
    with Runner(1, progress=progress, label="Merges", total=rows.count - 1):
        merges = agglomerate(rows, checkpoint)
    tree: list[_Merge] = []

    def size_of(node: int) -> int:
        return 1 if node < leaves else tree[node - leaves].size

    def join(first: int, second: int, loss: float) -> int:
        size = size_of(first) + size_of(second)
        lost_before = tree[-1].height if tree else 0
        height = lost_before + max(loss, 0) * BITS
        tree.append(_Merge(min(first, second), max(first, second), height, size))
        return leaves + len(tree) - 1

    nodes = [-1] * rows.count  # the tree's node for each cluster, numbered as the kernel does
    # Equal rows join at no loss. An x that never occurs goes with the first of them.
    for x, group in enumerate(np.maximum(joint._groups, 0).tolist()):
        nodes[group] = x if nodes[group] < 0 else join(nodes[group], x, 0)
    for merged, into, loss in merges:
        nodes[into] = join(nodes[into], nodes[merged], loss)
        nodes[merged] = nodes[-1]  # the last cluster takes the number that has come free
        nodes.pop()
    return np.array(tree, np.float64).reshape(-1, 4)
