"""Hard clusterings that keep the most information: flat, or as a tree."""

import math
from concurrent.futures import Executor
from typing import Any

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
    """Return a hard solution with the largest I(T;Y) found in `n_clusters` (sequential IB).

    Each of `starts` random partitions is improved by single moves, roughly, and the best then
    until no move helps. If Y is binary the result is exact. Proportional rows always share a
    cluster, so there may be fewer than asked for. Its `beta` is infinite and its `cost` is -I(T;Y).
    """
    joint, starts = as_joint(pxy), checks.integer("starts", starts, 1, 10_000)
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
    """Return the agglomerative IB tree of the rows, as `scipy.cluster.hierarchy` takes it.

    Each step merges the two clusters that lose the least I(T;Y). A merge's height is all that has
    been lost so far, in bits, so the root stands at I(X;Y).
    """
    joint = as_joint(pxy)
    rows, count = joint._rows, joint.shape[0]
    if rows.count > (fitting := clusters_that_fit(rows)):
        raise ValueError(
            f"pxy has {rows.count:,} distinct rows, too many for a tree in memory: reduce them to "
            f"at most {fitting:,} with ib.cluster first"
        )
    with Runner(1, progress=progress, label="Merges", total=rows.count - 1):
        merges = agglomerate(rows, checkpoint)
    tree: list[tuple[int, int, float, int]] = []

    def join(first: int, second: int, loss: float) -> int:
        size = sum(tree[node - count][3] if node >= count else 1 for node in (first, second))
        height = (tree[-1][2] if tree else 0) + max(loss, 0) * BITS
        tree.append((min(first, second), max(first, second), height, size))
        return count + len(tree) - 1

    nodes = [-1] * rows.count  # the tree's node for each cluster, numbered as the kernel does
    for x, group in enumerate(np.maximum(joint._groups, 0).tolist()):
        nodes[group] = x if nodes[group] < 0 else join(nodes[group], x, 0)
    for merged, into, loss in merges:
        nodes[into] = join(nodes[into], nodes[merged], loss)
        nodes[merged] = nodes[-1]
        nodes.pop()
    return np.array(tree, np.float64).reshape(-1, 4)
