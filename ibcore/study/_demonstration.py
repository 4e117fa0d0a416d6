"""Best demonstration: equation 4 of Sanneman, Tucker and Shah 2024."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore._core import checks

Grid = NDArray[np.float64]


def best_demonstration_score(reward_grid: ArrayLike, path: ArrayLike) -> float:
    """Score the path that a person took for the best (Sanneman, Tucker and Shah 2024, equation 4).

    Args:
        reward_grid: The true reward of each square.
        path: The (row, column) of each square from start to goal, in steps to a neighbouring
            square. It must be one of the shortest paths between its ends.

    Returns:
        Where its reward lies from the worst shortest path's (0) to the best one's (1). If all the
        shortest paths collect the same reward, the score is 1.

    Example:
        >>> from ibcore import study
        >>> grid = [[0, 1, 3], [0, 0, 0]]  # the three shortest paths collect 4, 1 and 0
        >>> study.best_demonstration_score(grid, [(0, 0), (0, 1), (1, 1), (1, 2)])
        0.25
    """
    grid = checked_grid(reward_grid)
    squares = checked_squares("path", path, grid)
    if (broken := np.abs(np.diff(squares, axis=0)).sum(axis=1) != 1).any():
        before, after = squares[broken.argmax() :][:2].tolist()
        raise ValueError(f"path jumps from {before} to {after}: each step must go to a neighbour")
    shortest = np.abs(squares[-1] - squares[0]).sum()
    if len(squares) - 1 > shortest:
        raise ValueError(f"path takes {len(squares) - 1} steps, but the shortest take {shortest}")
    rewards = corridor(grid, squares[0], squares[-1])
    rows, columns = np.abs(squares - squares[0]).T  # the path's squares in the corridor
    return scaled(rewards, rewards[rows, columns].sum())


def checked_grid(reward_grid: Any) -> Grid:
    """Return rewards as rows and columns."""
    grid = checks.numbers("reward_grid", reward_grid)
    if grid.ndim != 2:
        raise ValueError(f"reward_grid must have rows and columns, not the shape {grid.shape}")
    return grid


def checked_squares(name: str, pairs: Any, grid: Grid) -> NDArray[np.intp]:
    """Return (n, 2) places on the grid."""
    squares = checks.numbers(name, pairs)
    if squares.ndim != 2 or squares.shape[1] != 2 or not len(squares) or (squares % 1).any():
        raise ValueError(f"{name} must be (row, column) pairs of whole numbers")
    if ((squares < 0) | (squares >= grid.shape)).any():
        raise ValueError(
            f"{name} leaves the grid of {grid.shape[0]} rows and {grid.shape[1]} columns"
        )
    return squares.astype(np.intp)


def corridor(grid: Grid, start: NDArray[np.intp], goal: NDArray[np.intp]) -> Grid:
    """Return the rectangle that shortest paths cross, turned so that they go down and right."""
    rows, columns = (
        np.linspace(a, b, abs(b - a) + 1).round().astype(int)
        for a, b in zip(start, goal, strict=True)
    )
    return grid[np.ix_(rows, columns)]


def scaled(rewards: Grid, total: float) -> float:
    """Return where `total` lies between the worst and the best path across a corridor."""
    worst = follow(believed=-rewards, true=rewards, tolerance=0)
    best = follow(believed=rewards, true=rewards, tolerance=0)
    if best - worst <= rounding(rewards):
        return 1.0
    return float(np.clip((total - worst) / (best - worst), 0, 1))


def rounding(rewards: Grid) -> float:
    """Return the difference between two paths' totals that rounding could explain."""
    return 4 * np.finfo(float).eps.item() * sum(rewards.shape) ** 1.5 * np.abs(rewards).max()


def follow(believed: Grid, true: Grid, tolerance: float) -> float:
    """Return the mean true reward of the paths that are best by the believed reward.

    It goes one anti-diagonal at a time. Entry r + 1 of each array is about the best paths to the
    square in row r: their believed total, the log of their number, and their mean true total.
    """
    height, width = believed.shape
    best = np.full(height + 1, -np.inf)
    log_count = np.zeros(height + 1)
    mean = np.zeros(height + 1)
    best[1] = believed[0, 0]
    mean[1] = true[0, 0]
    for diagonal in range(1, height + width - 1):
        rows = np.arange(max(0, diagonal - width + 1), min(diagonal + 1, height))
        sources = np.array([rows, rows + 1])  # above, and to the left
        highest = best[sources].max(axis=0)
        logs = np.where(best[sources] >= highest - tolerance, log_count[sources], -np.inf)
        total = np.logaddexp(*logs)
        from_above = np.exp(logs[0] - total)
        reached = from_above * mean[rows] + (1 - from_above) * mean[rows + 1]
        columns = diagonal - rows
        best[rows + 1] = highest + believed[rows, columns]
        log_count[rows + 1] = total
        mean[rows + 1] = reached + true[rows, columns]
    return float(mean[height])
