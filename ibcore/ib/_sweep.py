"""Solving at one beta, along a curve, or for many joints."""

import functools
import math
from collections.abc import Iterable, Iterator, Sized
from concurrent.futures import Executor
from typing import Any

from numpy.typing import ArrayLike

from ibcore._core import checks
from ibcore._core.progress import Progress
from ibcore._core.runner import Runner, checkpoint, uncounted
from ibcore.ib import _plan
from ibcore.ib._curve import Curve
from ibcore.ib._joint import as_joint
from ibcore.ib._settings import MAX_BETA, Settings, checked_betas
from ibcore.ib._solution import Solution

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
    rises with the size of the job, to 3e-6. `device` is where soft iterations run.
    """
    settings = Settings(
        alpha, max_clusters, seed, tolerance, max_iterations, device, threads
    ).checked()
    joint, asked = as_joint(pxy), None if betas is None else checked_betas(betas)
    solver = _plan.solver_for(joint._rows, settings, asked)
    with _plan.runner_for(solver, executor, progress) as runner:
        return Curve(joint, settings, *_plan.solve_betas(solver, runner, asked))


def solve(pxy: Any, *, beta: float, **options: Any) -> Solution:
    """Return the solution at one beta. The options are those of `sweep`."""
    return sweep(pxy, betas=[checks.real("beta", beta, 0, MAX_BETA)], **options)[0]


def sweep_many(
    joints: Iterable[Any],
    *,
    betas: ArrayLike | None = None,
    executor: Executor | None = None,
    progress: Progress = False,
    **options: Any,
) -> list[Curve]:
    """Return the curve that `sweep` gives for each joint, with the joints spread over the threads.

    `joints` is an (N, X, Y) array, or any tables or `Joint`s. The options are those of `sweep`.
    """
    settings = Settings(**options).checked()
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
    settings: Settings, asked: _plan.Betas | None, batch: list[tuple[int, Any]]
) -> list[Curve]:
    curves = []
    with uncounted() as runner:
        for place, pxy in batch:
            try:
                joint = as_joint(pxy)
            except (ValueError, TypeError) as error:
                raise type(error)(f"joints[{place}]: {error}") from None
            solver = _plan.solver_for(joint._rows, settings, asked)
            curves.append(Curve(joint, settings, *_plan.solve_betas(solver, runner, asked)))
    checkpoint(len(batch))
    return curves
