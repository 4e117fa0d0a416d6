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

_ENTRIES_PER_TASK = 2**12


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
    """Minimise H(T) - alpha H(T|X) - beta I(T;Y) at each beta, and return the curve.

    `pxy` is a `Joint`, or a table that makes one. Alpha 1 is the IB and 0 the deterministic IB.
    Without `betas`, they are chosen to cover the curve evenly from its first split to saturation.

    An iteration has converged when it lowers the cost by less than `tolerance` bits; the default
    rises with the size of the table. `device` is where the products of whole tables run.
    """
    settings = Settings(
        alpha, max_clusters, seed, tolerance, max_iterations, device, threads
    ).checked(executor)
    joint, asked = as_joint(pxy), None if betas is None else checked_betas(betas)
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
    """Return the solution at one beta. The options are those of `sweep`."""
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
    """Return the curve that `sweep` gives for each joint, with the joints spread over the threads.

    `joints` is an (N, X, Y) array, or any tables or `Joint`s. The options are those of `sweep`.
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
    batch, entries = [], 0
    for place, pxy in enumerate(joints):
        batch.append((place, pxy))
        shape = getattr(pxy, "shape", ())
        entries += max(math.prod(shape), 32) if shape else _ENTRIES_PER_TASK // 16
        if entries >= _ENTRIES_PER_TASK:
            yield batch
            batch, entries = [], 0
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
