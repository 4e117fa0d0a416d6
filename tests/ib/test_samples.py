import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import entr, expit
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

from ibcore import ib, plot


def gaussian_curve(bits, correlation=0.8):
    return -np.log2(1 - correlation**2 * (1 - 4.0**-bits)) / 2


def at_two_bits(curve):
    order = curve.complexity.argsort()
    return np.interp(2, curve.complexity[order], curve.informativeness[order])


@pytest.mark.parametrize(("features", "goal"), [(1, 0.96), (10, 0.9)])
def test_a_gaussian_pair_is_learned_among_useless_features(features, goal):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(5000, features))
    curve = ib.learn(
        x, 0.8 * x[:, :2].sum(axis=1) / min(features, 2) ** 0.5 + generator.normal(0, 0.6, 5000)
    )
    assert at_two_bits(curve) > goal * gaussian_curve(2)
    assert (curve.low <= gaussian_curve(curve.complexity)).all()
    chosen = curve.best(max_complexity=2)
    encoded = chosen.encode(generator.normal(size=(20_000, features)))
    bits = (entr(encoded.mean(axis=0)).sum() - entr(encoded).sum(axis=1).mean()) / np.log(2)
    assert bits == pytest.approx(chosen.complexity, abs=0.08)


def test_digits_and_their_shuffled_labels():
    x, y = load_digits(return_X_y=True)
    assert at_two_bits(ib.learn(x, y)) > 1.9
    assert ib.learn(x, np.random.default_rng(0).permutation(y)).informativeness.max() < 0.02


def test_the_network_finds_what_a_line_cannot():
    generator = np.random.default_rng(0)
    x = generator.normal(size=2000)
    y = generator.random(2000) < expit(4 * (x**2 - 1))
    assert ib.learn(x, y, model="linear").informativeness.max() < 0.02
    curve = ib.learn(x, y)
    assert (curve.models, curve.suggested.low > 0.45) == (["network"], True)


def test_the_band_covers_the_bound_of_the_encoder_that_is_returned():
    grid = np.linspace(-4, 4, 401)
    joint = np.exp(-(grid**2) / 2)[:, None] * expit(np.outer(grid, [-2, 2]))
    joint /= joint.sum()
    covered = []
    for seed in range(40):
        generator = np.random.default_rng(seed)
        x = generator.normal(size=400)
        for one in ib.learn(x, generator.random(400) < expit(2 * x), model="linear", betas=[4, 30]):
            bound = 1 + (one.encode(grid).T @ joint * np.log2(one.decoder)).sum()
            covered.append(one.low <= bound <= one.high)
    assert np.mean(covered) >= 0.9


def test_groups_stay_in_one_fold_with_any_classifier():
    generator = np.random.default_rng(0)
    subjects = np.arange(40).repeat(15)
    x = generator.normal(size=(40, 6))[subjects] + generator.normal(0, 0.05, (600, 6))
    y = generator.integers(2, size=40)[subjects]
    options = {"model": KNeighborsClassifier(), "betas": [20]}
    assert ib.learn(x, y, **options).low[0] > 0.8
    assert ib.learn(x, y, groups=subjects, **options).low[0] < 0


def test_tables_files_and_the_command(run):
    generator = np.random.default_rng(0)
    table = pd.DataFrame(
        {"a": generator.normal(size=500), "kind": generator.choice(["u", "v"], 500)}
    )
    table["fixed"] = 7
    y = np.where((table["a"] > 0) ^ (table["kind"] == "u"), "yes", "no")
    curve = ib.learn(table, y, betas=[9, 2], threads=1)
    assert curve.low.min() > 0.6
    curve.save("c.npz")
    for other in (ib.load("c.npz"), ib.learn(table, y, betas=[9, 2], threads=3)):
        np.testing.assert_array_equal(other[1].encode(table.iloc[:, ::-1]), curve[1].encode(table))
        pd.testing.assert_frame_equal(other.to_frame(), curve.to_frame())
    table.assign(y=y).to_csv("t.csv", index=False)
    columns = "--x", "a", "--x", "kind", "--x", "fixed", "--y", "y", "--betas", "9,2"
    record = json.loads(run("ib", "t.csv", *columns, "--json", "--figure", "c.png").out)
    assert record["informativeness"] == pytest.approx(curve.informativeness, abs=0.02)
    assert "lower bound" in run("ib", "t.csv", *columns).out


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (np.arange(9.0), np.arange(9) % 2, "too few"),
        (np.append(np.arange(49.0), np.nan), np.arange(50) % 2, "NaN or infinity in row 49"),
        (np.arange(50.0), np.append(np.arange(49.0), np.nan), "y is NaN"),
        (np.arange(50.0), np.ones(50), "constant"),
        (np.arange(50.0), np.ones(40), "each of the 50"),
    ],
)
def test_refusals(x, y, message):
    with pytest.raises(ValueError, match=message):
        ib.learn(x, y)


@pytest.mark.parametrize("y", [np.arange(30) % 2, np.arange(30) / 7])
def test_few_samples_of_a_constant_say_nothing(y):
    curve = ib.learn(np.ones(30), y)
    assert curve.complexity.max() < 1e-9
    assert (curve.low < 0).all()


def test_held_out_bands_of_symbols_cover_and_see_through_chance():
    truth = np.repeat([[0.8, 0.1, 0.1], [0.1, 0.5, 0.4]], 5, axis=0) / 10
    covered = []
    for seed in range(40):
        x, y = np.divmod(np.random.default_rng(seed).choice(30, 1000, p=truth.ravel()), 3)
        curve = ib.sweep(ib.Joint.from_samples(x, y), betas=[5])
        table = curve[0].encoder.T @ truth
        bound = (table * np.log2(curve[0].decoder / truth.sum(axis=0))).sum()
        covered.append(curve.held_out.low[0] <= bound <= curve.held_out.high[0])
    assert np.mean(covered) >= 0.9
    flips = np.random.default_rng(0).integers(2, size=(2, 1500))
    chance = ib.sweep(ib.Joint.from_samples(*flips, window_x=6, window_y=4))
    assert chance.informativeness.max() > 0.4
    assert chance.held_out.informativeness.max() < 0.02
    assert chance.suggested.complexity < 0.5
    assert len(plot.information_plane(chance).axes[0].collections) == 1


def test_a_solution_is_scored_by_label():
    table = pd.DataFrame([[9, 1], [5, 5], [0, 10]], index=list("abc"))
    solution = ib.solve(table, beta=8)
    own = solution.complexity, solution.informativeness, 0
    assert solution.score(table[::-1]) == pytest.approx(own)
    wider = pd.concat([table, pd.DataFrame([table.sum()], index=["new"])])
    assert solution.score(wider)[::2] == pytest.approx((own[0] / 2, 0.5))
    with pytest.raises(ValueError, match="such as 'new'"):
        solution.score(wider, unseen="refuse")


def test_the_gaussian_curve_is_that_of_its_projections(tmp_path):
    mixing = np.random.default_rng(0).normal(size=(7, 9))
    covariance = mixing @ mixing.T
    curve = ib.gaussian(covariance=covariance, x_size=4)
    of_x = covariance[:4, :4]
    given_y = of_x - covariance[:4, 4:] @ np.linalg.solve(covariance[4:, 4:], covariance[4:, :4])
    eigenvalues = np.linalg.eigvals(given_y @ np.linalg.inv(of_x)).real
    for one in curve:
        active = eigenvalues[one.beta * (1 - eigenvalues) > 1]
        assert one.complexity == pytest.approx(
            np.log2((one.beta - 1) * (1 - active) / active).sum() / 2, abs=1e-9
        )
        total, rest = (
            np.log2(
                np.linalg.det(
                    one.projection @ part @ one.projection.T + np.eye(len(one.projection))
                )
            )
            / 2
            for part in (of_x, given_y)
        )
        assert (total, total - rest) == pytest.approx(
            (one.complexity, one.informativeness), abs=1e-8
        )
    assert curve.best(max_complexity=3).complexity == pytest.approx(3)
    assert curve.informativeness[-1] > 0.998 * curve.information
    samples = np.random.default_rng(1).normal(size=(50_000, 9)) @ mixing.T + 5
    fitted = ib.gaussian(
        np.column_stack([samples[:, :4], samples[:, 0], 0 * samples[:, 0]]), samples[:, 4:]
    )
    assert fitted.information == pytest.approx(curve.information, abs=0.03)
    curve.save(tmp_path / "c.npz")
    np.testing.assert_array_equal(ib.load(tmp_path / "c.npz")[9].projection, curve[9].projection)
    assert plot.information_plane(curve).axes


@pytest.mark.parametrize("kind", ["learned", "gaussian", "distortion"])
def test_files_of_version_1_open(kind):
    curve = ib.load(Path(__file__).with_name(f"{kind}-format-1.npz"))
    assert curve.beta.tolist() == [2, 8]
    assert (curve.rate if kind == "distortion" else curve.complexity)[1] > 0.5
    assert kind != "learned" or curve[1].encode([-2, 2]).argmax(axis=1).std() > 0


@pytest.mark.parametrize("seed", range(4))
def test_held_out_information_is_never_more_than_the_complexity(seed):
    generator = np.random.default_rng(seed)
    x = generator.integers(40, size=600)
    curve = ib.sweep(ib.Joint.from_samples(x, (x // 10 + (generator.random(600) < 0.3)) % 4))
    assert (curve.held_out.informativeness <= curve.complexity + 0.01).all()
    assert curve.held_out.informativeness.max() > 1
