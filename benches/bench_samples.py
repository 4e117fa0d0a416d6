import functools

import numpy as np
import pytest
from scipy.special import ndtr
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits

from ibcore import ib
from tests.ib.test_samples import at_two_bits, gaussian_curve

GRID = np.linspace(-5, 5, 1000)
BETAS = np.geomspace(0.8, 200, 30)


def learning_task(name):
    """Return samples, and the true curve at 2 bits."""
    generator = np.random.default_rng(7)
    x, noise = generator.normal(size=(5000, 10)), generator.normal(size=5000)
    if name == "A Gaussian pair":
        return x[:, 0], 0.8 * x[:, 0] + 0.6 * noise, gaussian_curve(2)
    if name == "Two of ten features":
        return x, 0.8 * (x[:, 0] + x[:, 1]) / 2**0.5 + 0.6 * noise, gaussian_curve(2)
    if name == "A cosine":
        below = ndtr((GRID[::5] - np.cos(3 * GRID[:, None])) / 0.4)
        joint = np.exp(-(GRID[:, None] ** 2) / 2) * np.diff(below)
        truth = ib.sweep(joint).best(max_complexity=2).informativeness
        return x[:, 0], np.cos(3 * x[:, 0]) + 0.4 * noise, truth
    return *load_digits(return_X_y=True), 2


@pytest.mark.parametrize(
    ("name", "goal"),
    [("A Gaussian pair", 0.96), ("Two of ten features", 0.9), ("A cosine", 0.93), ("Digits", 0.95)],
)
def test_learning(race, name, goal):
    x, y, truth = learning_task(name)
    share = at_two_bits(race.ours(name, lambda: ib.learn(x, y), rounds=2)) / truth
    race.note("the true curve at 2 bits", f"{share:.3f}", f"{goal}", share >= goal)


def plain_blahut_arimoto(px, distortion, betas):
    rates = []
    for beta in betas:
        kernel = np.exp2(-np.minimum(beta * distortion, 500))
        marginal = np.full(len(px), 1 / len(px))
        while np.log2((factors := (px / (kernel @ marginal)) @ kernel).max()) > 1e-4:
            marginal = np.maximum(marginal * factors, 1e-100)
        rates.append(-px @ np.log2(kernel @ marginal))
    return rates


def test_rate_distortion(race):
    generator = np.random.default_rng(0)
    px = np.exp(-(GRID**2) / 2) / np.exp(-(GRID**2) / 2).sum()
    squared = (GRID[:, None] - GRID) ** 2
    curve = race.ours(
        "Rate-distortion of a Gaussian on a grid, one thread",
        lambda: ib.rate_distortion(px, squared, betas=BETAS, threads=1),
        rounds=2,
    )
    with threadpool_limits(1):
        plain, costs = race.time(lambda: plain_blahut_arimoto(px, squared, BETAS))
    np.testing.assert_allclose(curve.rate + BETAS * curve.distortion, costs, atol=1e-4)
    drawn = generator.normal(size=1000)
    others = {"samples": (drawn[:, None] - drawn) ** 2, "random": generator.random((1000, 1000))}
    times = {"grid": race.seconds}
    for name, matrix in others.items():
        job = functools.partial(ib.rate_distortion, np.ones(1000), matrix, betas=BETAS, threads=1)
        times[name], curve = race.time(job, 2)
        assert curve.converged.all()
    for name, seconds in times.items():
        ratio = plain / seconds
        race.note(
            f"plain on the grid, {name} {seconds:.2f} s", f"{ratio:.0f}x", "50x", ratio >= 50, plain
        )
