"""Solving at one beta, along a curve, or for many joints."""

import functools
import math
from collections.abc import Iterable, Iterator, Sized
from concurrent.futures import Executor
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore._core import checks
from ibcore._core.progress import Progress
from ibcore._core.runner import Runner, checkpoint, uncounted
from ibcore.ib._curves.curve import Curve
from ibcore.ib._curves.solution import Solution
from ibcore.ib._curves.trace import traced
from ibcore.ib._input.joint import as_joint
from ibcore.ib._solving.frontier import Frontier, frontier_of, solver_for
from ibcore.ib._solving.settings import MAX_BETA, Options, Settings, checked_betas, settings_of

_ENTRIES_PER_TASK = 2**12  # small tables go in batches, since a task has a cost of its own
_LEAST_ENTRIES = 32  # that a table counts as, for the work that does not depend on its size
_GUESSED_ENTRIES = 2**8  # of a table that has no `shape`, such as a list


def sweep(
    pxy: Any,
    *,
    betas: ArrayLike | None = None,
    alpha: float = 1.0,
    max_clusters: int | None = None,
    seed: int = 0,
    tolerance: float | None = None,
    max_iterations: int = 5000,
    device: str = "cpu",
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress = False,
) -> Curve:
    """Find the best summary T of X at each beta, from the simplest to the most informative.

    Each solution minimises H(T) - alpha H(T|X) - beta I(T;Y). With alpha 1 that is
    I(X;T) - beta I(T;Y), the Information Bottleneck of Tishby, Pereira and Bialek (1999). With
    alpha 0 it is the deterministic IB of Strouse and Schwab (2017), whose clusters are hard.

    Args:
        pxy: A `Joint`, or a table of probabilities or counts with a row for each x and a column
            for each y.
        betas: How many bits of complexity one bit about Y is worth. Up to 1, the best summary is a
            single cluster. By default they cover the curve evenly, from the first split of that
            cluster until T keeps nearly all of I(X;Y).
        alpha: From 0, for the deterministic IB, to 1, for the IB.
        max_clusters: The most values that T may take. Where a limit may have raised the cost, the
            curve is marked as `capped`.
        seed: One seed gives one result.
        tolerance: A search has converged when an iteration lowers the cost by fewer bits than
            this. The default rises with the size of the table.
        max_iterations: The most iterations of one search. One that needs more is marked as not
            `converged`.
        device: Where the products of large tables run: "cpu", "cuda", or "auto" for a GPU if there
            is one and the table would gain from it.
        threads: By default one for each core. The result does not depend on it.
        executor: A `concurrent.futures.Executor` to do the work in place of the threads.
        progress: True for a bar, or a function of the betas done and their total.

    Returns:
        A `Curve`, which has a `Solution` for each beta and their figures as arrays.

    Example:
        The first two rows say much the same about Y, and so do the last two. A moderate beta
        tells only the two pairs apart, and a high one all four rows.

        >>> from ibcore import ib
        >>> counts = [[9, 1], [8, 2], [2, 8], [1, 9]]
        >>> curve = ib.sweep(counts, betas=[1, 5, 500])
        >>> print(curve.n_clusters)
        [1 2 4]
        >>> print(curve.informativeness.round(1))
        [0.  0.4 0.4]
    """
    settings = Settings(
        alpha, max_clusters, seed, tolerance, max_iterations, device, threads
    ).checked(executor)
    joint = as_joint(pxy)
    asked = None if betas is None else checked_betas(betas)
    with frontier_of(joint._rows, settings, executor, progress) as frontier:
        return Curve(traced(joint, frontier, asked))


def solve(
    pxy: Any,
    *,
    beta: float,
    executor: Executor | None = None,
    progress: Progress = False,
    **options: Unpack[Options],
) -> Solution:
    """Find the best summary T of X at one beta (Tishby, Pereira and Bialek 1999).

    Args:
        pxy: A `Joint`, or a table of probabilities or counts with a row for each x.
        beta: How many bits of complexity one bit about Y is worth.
        executor: A `concurrent.futures.Executor` to do the work in place of the threads.
        progress: True for a bar, or a function of the betas done and their total.
        **options: `alpha`, `max_clusters`, `seed`, `tolerance`, `max_iterations`, `device` and
            `threads`, as `sweep` takes them.

    Returns:
        The `Solution`, with its encoder and its figures.

    Example:
        Half of the two bits in X are enough to keep nearly all that it says about Y.

        >>> from ibcore import ib
        >>> solution = ib.solve([[9, 1], [8, 2], [2, 8], [1, 9]], beta=10)
        >>> solution.n_clusters, round(solution.complexity, 1)
        (2, 1.0)
        >>> round(solution.informativeness, 2), round(solution.joint.information, 2)
        (0.39, 0.4)
    """
    settings = settings_of("solve", options, executor)
    betas = [checks.real("beta", beta, 0, MAX_BETA)]
    return sweep(pxy, betas=betas, executor=executor, progress=progress, **settings._asdict())[0]


def sweep_many(
    joints: Iterable[Any],
    *,
    betas: ArrayLike | None = None,
    executor: Executor | None = None,
    progress: Progress = False,
    **options: Unpack[Options],
) -> list[Curve]:
    """Solve the curves of many joints, with the joints spread over the threads.

    Args:
        joints: An (N, X, Y) array, or any tables or `Joint`s, which may differ in shape.
        betas: The betas of every curve. By default each curve gets its own, as in `sweep`.
        executor: A `concurrent.futures.Executor` to do the work in place of the threads.
        progress: True for a bar, or a function of the joints done and their total.
        **options: `alpha`, `max_clusters`, `seed`, `tolerance`, `max_iterations`, `device` and
            `threads`, as `sweep` takes them.

    Returns:
        For each joint in turn, the curve that `sweep` gives.

    Example:
        At the same beta, a clear signal is worth two clusters and a noisy one is not.

        >>> from ibcore import ib
        >>> clear = [[9, 1], [1, 9]]
        >>> noisy = [[6, 4], [4, 6]]
        >>> [curve[0].n_clusters for curve in ib.sweep_many([clear, noisy], betas=[5])]
        [2, 1]
    """
    settings = settings_of("sweep_many", options, executor)
    task = functools.partial(
        _sweep_batch, settings, None if betas is None else checked_betas(betas)
    )
    total = len(joints) if isinstance(joints, Sized) else 1
    with Runner(
        settings.threads, executor=executor, progress=progress, label="Joints", total=total
    ) as runner:
        return [curve for curves in runner.map(task, _batches(joints)) for curve in curves]


def _batches(joints: Iterable[Any]) -> Iterator[list[tuple[int, Any]]]:
    """Yield the joints, each with its index, in lists that are about a task's worth of work."""
    batch = []
    entries = 0
    for place, pxy in enumerate(joints):
        batch.append((place, pxy))
        shape = getattr(pxy, "shape", ())
        entries += max(math.prod(shape), _LEAST_ENTRIES) if shape else _GUESSED_ENTRIES
        if entries >= _ENTRIES_PER_TASK:
            yield batch
            batch = []
            entries = 0
    yield batch


def _sweep_batch(
    settings: Settings, asked: NDArray[np.float64] | None, batch: list[tuple[int, Any]]
) -> list[Curve]:
    curves = []
    with uncounted() as runner:
        for place, pxy in batch:
            try:
                joint = as_joint(pxy)
            except (ValueError, TypeError) as error:
                raise type(error)(f"joints[{place}]: {error}") from None
            frontier = Frontier(solver_for(joint._rows, settings), runner)
            curves.append(Curve(traced(joint, frontier, asked)))
    checkpoint(len(batch))
    return curves
