"""Solving at one beta, or along a curve."""

from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore._core import checks
from ibcore._core.progress import Progress
from ibcore._core.runner import Runner
from ibcore.ib import _default_betas, _frontier
from ibcore.ib._curve import Curve
from ibcore.ib._default_betas import MAX_BETA
from ibcore.ib._joint import as_joint
from ibcore.ib._points import Points, concatenate
from ibcore.ib._solution import Solution
from ibcore.ib._solver import Solver

MAX_BETAS = 20_000
_NO_INFORMATION = 1e-14  # nats: no more than rounding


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
    rises with the size of the job, to 3e-6.
    """
    joint = as_joint(pxy)
    asked = None if betas is None else checked_betas(betas)
    solver = Solver(
        joint._rows,
        alpha=alpha,
        max_clusters=max_clusters,
        tolerance=tolerance,
        max_iterations=max_iterations,
        seed=seed,
        device=device,
        threads=threads,
        betas=MAX_BETAS if asked is None else len(asked),
    )
    # A large problem spends its threads within each iteration, not on several chains at once.
    chain_threads = 1 if solver.is_large and solver.alpha and executor is None else threads
    with Runner(chain_threads, executor=executor, progress=progress, label="Betas") as runner:
        return Curve(joint, solver.alpha, *solve_betas(solver, runner, asked))


def solve(pxy: Any, *, beta: float, **options: Any) -> Solution:
    """Return the solution at one beta. The options are those of `sweep`."""
    return sweep(pxy, betas=[checks.real("beta", beta, 0, MAX_BETA)], **options)[0]


def checked_betas(betas: ArrayLike) -> NDArray[np.float64]:
    """Return a copy of `betas` as a vector."""
    array = np.array(checks.numbers("betas", betas), ndmin=1)
    if array.ndim != 1 or not 1 <= len(array) <= MAX_BETAS:
        raise ValueError(f"betas must list from 1 to {MAX_BETAS:,} numbers, not {array.shape}")
    if array.min() < 0 or array.max() > MAX_BETA:
        raise ValueError(f"betas must lie between 0 and {MAX_BETA:g}")
    return array


def solve_betas(
    solver: Solver, runner: Runner, asked: NDArray[np.float64] | None
) -> tuple[NDArray[np.float64], Points]:
    """Return the betas, as asked or else rising, with a point for each."""
    can_split = solver.limit > 1 and solver.rows.information > _NO_INFORMATION
    if asked is None and can_split:
        betas, points = _default_betas.cover(solver, runner)
        return betas[::-1], points.take(np.arange(len(betas))[::-1])
    asked = np.ones(1) if asked is None else asked
    # Up to beta 1 nothing beats the single cluster, since I(T;Y) is at most I(X;T).
    falling = np.array(
        sorted({beta for beta in asked.tolist() if beta > 1 and can_split}, reverse=True)
    )
    parts = [solver.extremes()]
    if len(falling):
        parts.insert(
            0, _frontier.envelope(solver, runner, falling, _frontier.trace(solver, runner, falling))
        )
    return asked, concatenate(parts).take(np.searchsorted(-falling, -asked))
