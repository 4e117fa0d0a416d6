"""From the betas that a user asks for to a point for each."""

from concurrent.futures import Executor

import numpy as np
from numpy.typing import NDArray

from ibcore._core.progress import Progress
from ibcore._core.runner import Runner
from ibcore.ib import _default_betas, _frontier
from ibcore.ib._points import CAPPED, Points, concatenate
from ibcore.ib._settings import MAX_BETAS, Settings
from ibcore.ib._solver import Solver
from ibcore_ext.ib.rows import Rows

Betas = NDArray[np.float64]
_NO_INFORMATION = 1e-14  # nats: no more than rounding


def solver_for(rows: Rows, settings: Settings, betas: Betas | None) -> Solver:
    """Return the solver for these betas, or for the default ones."""
    return Solver(rows, settings, MAX_BETAS if betas is None else len(betas))


def runner_for(
    solver: Solver, executor: Executor | None = None, progress: Progress = False
) -> Runner:
    """Return a runner for chains. A large soft problem uses its threads within iterations."""
    is_serial = solver.is_large and solver.alpha > 0 and executor is None
    threads = 1 if is_serial else solver.settings.threads
    return Runner(threads, executor=executor, progress=progress, label="Betas")


def solve_betas(solver: Solver, runner: Runner, asked: Betas | None) -> tuple[Betas, Points]:
    """Return the betas, as asked or else rising, with a point for each."""
    if asked is None and _can_split(solver):
        betas, points = _default_betas.cover(solver, runner)
        return betas[::-1], points.take(np.arange(len(betas))[::-1])
    asked = np.ones(1) if asked is None else asked
    falling = _falling(solver, asked)
    if not len(falling):
        points = solver.extremes.take(np.zeros(len(asked), np.intp))
        points.figures[:, CAPPED] = (asked > 1) & (solver.rows.information > _NO_INFORMATION)
        return asked, points
    points = _frontier.solve(solver, runner, falling)
    return asked, _in_order(solver, falling, points, asked)


def add_betas(
    solver: Solver, runner: Runner, known: Betas, points: Points, more: Betas
) -> tuple[Betas, Points]:
    """Return all the betas, rising, having solved each new one from the known one above it."""
    betas = np.union1d(known, more)
    falling, order = _falling(solver, betas), known.argsort()
    if not len(falling):
        return solve_betas(solver, runner, betas)
    above, new = np.searchsorted(known[order], falling), ~np.isin(falling, known)
    beyond = above == len(known)
    parts = [points.take(order[above[~new]])]
    if beyond.any():
        parts.append(_frontier.trace(solver, runner, falling[beyond]))
    if (between := new & ~beyond).any():
        starts = points.take(order[above[between]])
        parts.append(_frontier.restart(solver, runner, falling[between], starts))
    places = np.concatenate([np.flatnonzero(mask) for mask in (~new, beyond, between)])
    merged = _frontier.envelope(solver, runner, falling, concatenate(parts).take(places.argsort()))
    return betas, _in_order(solver, falling, merged, betas)


def _can_split(solver: Solver) -> bool:
    return solver.limit > 1 and solver.rows.information > _NO_INFORMATION


def _falling(solver: Solver, betas: Betas) -> Betas:
    """Return the betas that need solving. Up to 1, nothing beats one cluster: I(T;Y) <= I(X;T)."""
    distinct = {beta for beta in betas.tolist() if beta > 1} if _can_split(solver) else ()
    return np.array(sorted(distinct, reverse=True))


def _in_order(solver: Solver, falling: Betas, points: Points, asked: Betas) -> Points:
    return concatenate([points, solver.extremes]).take(np.searchsorted(-falling, -asked))
