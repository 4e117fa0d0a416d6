"""Ratings on the Elo scale, from the points that agents took from each other."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

ELO = 400 / math.log(10)
"""Elo points in a unit of log odds."""

_PRIOR_GAMES = 0.5  # drawn, between every two that met, so that a clean sweep has a finite rating


def fit(points: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the Bradley-Terry ratings with the first agent at 0, and their covariance.

    `points[i, j]` is what i scored against j, a draw being half. All agents must be linked by
    games.
    """
    points = points + _PRIOR_GAMES / 2 * (points + points.T > 0)
    games, strength = points + points.T, np.zeros(len(points))
    for _ in range(100):
        expected = expit(strength[:, None] - strength)
        variances = games * expected * expected.T
        information = (np.diag(variances.sum(axis=1)) - variances)[1:, 1:]
        step = np.linalg.solve(information, (points - games * expected).sum(axis=1)[1:])
        strength[1:] += step / max(np.abs(step).max(), 1)  # Newton's, shortened while far off
        if np.abs(step).max() < 1e-9:
            break
    return ELO * strength, ELO**2 * np.pad(np.linalg.inv(information), (1, 0))
