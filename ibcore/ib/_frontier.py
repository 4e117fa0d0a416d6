"""Which chains to run, and which of their results to keep."""

import numpy as np
from numpy.typing import NDArray

from ibcore._core.runner import Runner
from ibcore.ib._binary import SortedRows
from ibcore.ib._points import CONVERGED, Points, cluster_count, concatenate
from ibcore.ib._solver import Chain, Solver
from ibcore_ext.ib.envelope import best_points

_CHAIN_WORK = 2**20  # multiplications in an iteration below which one chain is fastest
_WORTH_POLISHING = 2e-5  # nats


def solve(solver: Solver, runner: Runner, betas: NDArray[np.float64]) -> Points:
    """Return the best point found for each of the distinct, falling `betas`, from a cold start."""
    return envelope(solver, runner, betas, trace(solver, runner, betas))


def trace(
    solver: Solver, runner: Runner, betas: NDArray[np.float64], start: NDArray | None = None
) -> Points:
    """Return a point for each of the distinct, falling `betas`, the first from any `start`."""
    chains = _chains(solver, betas)
    runner.total += len(betas) * (3 if 0 < solver.alpha < 1 else 1)
    points = concatenate(runner.map(solver.solve, [chains[0]._replace(start=start), *chains[1:]]))
    if 0 < solver.alpha < 1:
        # Here the cost has many local optima, and good ones lie near the best hard clusterings.
        hard = concatenate(
            runner.map(solver.solve, [chain._replace(hard=True) for chain in chains])
        )
        softened = concatenate(runner.map(solver.solve, _restarts(betas, hard)))
        better = softened.costs(betas, solver.alpha) < points.costs(betas, solver.alpha)
        points = concatenate([points, softened]).take(np.arange(len(betas)) + better * len(betas))
    return points


def restart(solver: Solver, runner: Runner, betas: NDArray[np.float64], starts: Points) -> Points:
    """Solve each beta from its own start."""
    runner.total += len(betas)
    return concatenate(runner.map(solver.solve, _restarts(betas, starts, solver.limit)))


def envelope(solver: Solver, runner: Runner, betas: NDArray[np.float64], own: Points) -> Points:
    """Return points such that none, nor an extreme, beats another at that one's beta.

    Where a point is clearly beaten, the winner is first improved at that beta.
    """
    pool = concatenate([solver.extremes, own])
    best, beaten = best_points(pool.figures, betas, solver.alpha, _WORTH_POLISHING)
    if beaten := [at for at in beaten if cluster_count(pool.sources[best[at]]) <= solver.limit]:
        polished = restart(solver, runner, betas[beaten], pool.take(best[beaten]))
        pool = concatenate([solver.extremes, polished, own])
        best, _ = best_points(pool.figures, betas, solver.alpha, _WORTH_POLISHING)
    winners = pool.take(best)
    # What the search at a beta went through stays with that beta, whichever encoder won.
    winners.figures[:, CONVERGED:] = own.figures[:, CONVERGED:]
    return winners


def _restarts(betas: NDArray[np.float64], starts: Points, limit: float = np.inf) -> list[Chain]:
    return [
        Chain(betas[place : place + 1], source if cluster_count(source) <= limit else None)
        for place, source in enumerate(starts.sources)
    ]


def _chains(solver: Solver, betas: NDArray[np.float64]) -> list[Chain]:
    """Cut the betas into chains. Each pays for a cold start, and can have a thread of its own."""
    if solver.work < _CHAIN_WORK or (solver.alpha == 0 and SortedRows.applies(solver.rows)):
        return [Chain(betas)]
    count = 2 * int(len(betas) ** 0.5 / 4) if not solver.is_large else len(betas) // 16
    return [Chain(part) for part in np.array_split(betas, max(count, 1))]
