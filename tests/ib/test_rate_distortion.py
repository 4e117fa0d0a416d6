import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import entr, rel_entr

from ibcore import ib, plot


def binary_entropy(p):
    return (entr(p) + entr(1 - p)) / np.log(2)


def test_a_binary_source_under_hamming_loss():
    curve = ib.rate_distortion([3, 7], 1 - np.eye(2))
    truth = np.maximum(binary_entropy(0.3) - binary_entropy(curve.distortion), 0)
    np.testing.assert_allclose(curve.rate, truth, atol=2e-4)
    assert curve.rate[[0, -1]] == pytest.approx([0, binary_entropy(0.3)], abs=0.02)
    assert np.diff(curve.rate).max() < 0.06
    chosen = curve.best(max_distortion=0.1)
    assert chosen.distortion <= 0.1
    assert chosen.rate == pytest.approx(binary_entropy(0.3) - binary_entropy(0.1), abs=2e-4)
    assert curve[:2].best(max_distortion=0).rate == pytest.approx(binary_entropy(0.3))
    assert curve.best(max_rate=0).distortion == pytest.approx(0.3, abs=0.01)


def test_a_gaussian_under_squared_error():
    grid = np.linspace(-6, 6, 301)
    curve = ib.rate_distortion(np.exp(-(grid**2) / 2), (grid[:, None] - grid) ** 2, betas=[9, 1, 3])
    np.testing.assert_allclose(curve.rate, -np.log2(curve.distortion) / 2, atol=2e-4)
    np.testing.assert_allclose(curve.distortion, 1 / (2 * np.log(2) * curve.beta), rtol=0.01)
    assert curve.best(max_rate=1).distortion == pytest.approx(0.25, abs=1e-3)


def test_a_straight_stretch_is_crossed_by_mixing():
    erasure = ib.rate_distortion([1, 1], [[0, np.inf, 1], [np.inf, 0, 1]])
    assert erasure.best(max_distortion=0.3).rate == pytest.approx(0.7, abs=1e-3)
    with pytest.raises(ValueError, match="the least rate is 1"):
        ib.rate_distortion([1, 1], [[0, np.inf], [np.inf, 0]]).best(max_rate=0.5)


@pytest.mark.parametrize("kind", ["plain", "bans", "skewed", "huge", "tiny", "penalty", "flat"])
@pytest.mark.parametrize("shape", [(40, 70), (300, 5), (3, 200), (1, 4), (6, 1)])
def test_figures_and_gaps_are_those_of_the_encoders(kind, shape):
    generator = np.random.default_rng(0)
    px = generator.random(shape[0]) ** (40 if kind == "skewed" else 1)
    px[1:2] = 0
    px /= px.sum()
    costs = generator.normal(size=shape) * {"huge": 1e6, "tiny": 1e-6, "flat": 0}.get(kind, 1)
    is_banned = (generator.random(shape) < 0.6) & (costs > costs.min(axis=1, keepdims=True))
    costs[is_banned] = {"bans": np.inf, "penalty": 1e9}.get(kind, costs[is_banned])
    curve = ib.rate_distortion(px, costs)
    assert curve.converged.all()
    least = costs.min(axis=1, keepdims=True)
    assert curve[-1].beta * (curve.distortion[-1] - px @ least[:, 0]) < 0.02
    for one in curve[::5]:
        marginal = px @ one.encoder
        rate = (px[:, None] * rel_entr(one.encoder, marginal + 1e-300)).sum() / np.log(2)
        excess = px @ (one.encoder * np.where(np.isinf(costs), 0, costs - least)).sum(axis=1)
        assert not one.encoder[np.isinf(costs)].any()
        assert one.rate == pytest.approx(rate, abs=1e-9)
        assert one.distortion == pytest.approx(excess + px @ least[:, 0])
        kernel = np.exp2(-max(one.beta, 1e-300) * (costs - least))[px > 0]
        totals = kernel @ marginal
        bound = -px[px > 0] @ np.log2(totals) - np.log2(((px[px > 0] / totals) @ kernel).max())
        assert rate + one.beta * excess - bound == pytest.approx(one.gap, abs=1e-8)


@pytest.mark.parametrize(
    ("px", "costs", "message"),
    [
        ([1, 1], [[0, 1]], "they must be"),
        ([1, 1], [[0, np.nan], [1, 0]], "NaN"),
        ([1, 1], [[np.inf] * 2, [1, 0]], r"distortion\[0\] is all infinite"),
        ([1, -1], np.eye(2), "negative"),
    ],
)
def test_refusals(px, costs, message):
    with pytest.raises(ValueError, match=message):
        ib.rate_distortion(px, costs)


def test_the_command_and_its_file(run):
    Path("p.csv").write_text("x,p\nb,3\na,1\n")
    Path("d.csv").write_text(",a,b,neither\na,0,inf,1\nb,2,0,1\n")
    options = "--distortion", "d.csv", "--betas", "0.5,2", "--save", "c.npz", "--figure", "c.png"
    record = json.loads(run("ib", "p.csv", *options, "--json").out)
    truth = ib.rate_distortion([1, 3], [[0, np.inf, 1], [2, 0, 1]], betas=[0.5, 2])
    assert record["rate"] == truth.rate.tolist()
    np.testing.assert_array_equal(ib.load("c.npz")[1].encoder, truth[1].encoder)
    assert plot.rate_distortion(truth).axes[0].get_ylabel() == "Rate, bits"
