import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.optimize import minimize_scalar

from ibcore import ib
from tests import truth

CHANNEL = np.array([[0.45, 0.05], [0.05, 0.45]])


def test_splits_lie_at_the_critical_betas():
    """Two independent bits through channels of different noise split at 1 / correlation**2."""
    splits = ib.sweep(np.kron(CHANNEL, [[0.75, 0.25], [0.25, 0.75]]), betas=[10]).splits()
    assert splits["beta"].tolist() == pytest.approx([1 / 0.8**2, 1 / 0.5**2], rel=0.01)
    assert splits["after"].tolist() == [2, 4]


@pytest.mark.parametrize("noise", [0, 0.3])
def test_the_sharpest_kink_is_at_the_planted_number_of_clusters(noise):
    blocks = np.kron(np.eye(4) * 20 + 1, np.ones((8, 3)))
    pxy = blocks * np.random.default_rng(0).lognormal(0, noise, blocks.shape)
    assert ib.sweep(pxy, alpha=0).kinks()["n_clusters"][0] == 4


def test_the_best_solution_keeps_to_its_budget():
    curve = ib.sweep(truth.random_joint(0, 20, 8))
    best = curve.best(max_complexity=1.5)
    assert 1.495 < best.complexity <= 1.5 + 1e-12
    assert best.informativeness > curve.informativeness[curve.complexity <= 1.5].max()
    assert curve.best(max_clusters=3).n_clusters <= 3
    with pytest.raises(ValueError, match="nothing on the curve fits"):
        curve[5:].best(max_complexity=0)


def test_added_betas_match_a_fresh_sweep():
    pxy = truth.random_joint(0, 20, 8)
    curve = ib.sweep(pxy, betas=[5, 2]).with_betas([0.5, 3, 5, 9])
    np.testing.assert_allclose(curve.cost, ib.sweep(pxy, betas=[0.5, 2, 3, 5, 9]).cost, atol=1e-4)


def test_efficiency_matches_its_definition():
    lopsided = np.array([[0.99, 0.01], [0.5, 0.5]])
    optimum = ib.solve(CHANNEL, beta=2.2).encoder
    encoders = {"optimal": 70 * optimum, "lopsided": lopsided, "mute": np.ones((2, 1))}
    table = ib.sweep(CHANNEL).efficiency(encoders)
    assert table.loc["optimal", ["loss", "gnid"]].tolist() == pytest.approx([0, 0], abs=2e-3)
    assert table.loc["optimal", "beta"] == pytest.approx(2.2, rel=0.01)
    assert table.loc["mute", "loss"] == pytest.approx(0, abs=1e-12)

    def loss(beta):
        return (truth.cost(CHANNEL, lopsided, beta, 1) - ib.solve(CHANNEL, beta=beta).cost) / beta

    def shared(first, second):
        return truth.figures(first.T @ second, np.eye(2))[1]

    least, row = minimize_scalar(loss, bounds=(1, 5)), table.loc["lopsided"]
    assert (row["loss"], row["beta"]) == pytest.approx((least.fun, least.x), rel=2e-3)
    there = ib.solve(CHANNEL, beta=row["beta"]).encoder
    most = max(shared(lopsided, lopsided), shared(there, there))
    assert row["gnid"] == pytest.approx(1 - shared(lopsided, there) / most, abs=1e-3)


def test_encoders_are_matched_to_the_joint_by_label():
    curve = ib.sweep(pd.DataFrame([[8, 1], [4, 4], [1, 9]], list("abc")))
    words = pd.DataFrame([[5, 0], [5, 1], [0, 3]], list("abc"))
    pd.testing.assert_frame_equal(
        curve.efficiency(words[::-1]), curve.efficiency([words.to_numpy()])
    )
    with pytest.raises(ValueError, match="all zero in row 2"):
        curve.efficiency(words[:2])


def test_the_default_betas_resolve_the_colour_curves_steep_start(data):
    curve = ib.sweep(np.load(data / "colour/naming-joint.npy"))
    assert np.diff(curve.complexity).max() < 0.3
    assert ((curve.beta > 1) & (curve.beta < 1.1)).sum() > 15


def sampled_curve():
    x, y = np.random.default_rng(0).choice(["a", "=b", "c"], (2, 300))
    return ib.sweep(ib.Joint.from_samples(x, y, window_x=2))


@pytest.mark.parametrize(
    "make",
    [
        sampled_curve,
        lambda: ib.sweep(
            scipy.sparse.random_array((200, 100), density=0.02, rng=0), betas=[0, 2], alpha=0
        ),
        lambda: ib.sweep(
            pd.DataFrame(CHANNEL, pd.date_range("2020", periods=2, name="day"), [(1, 2), None])
        ),
    ],
)
def test_a_saved_curve_comes_back_whole(make, tmp_path):
    curve = make()
    curve.save(tmp_path / "curve")
    loaded = ib.Curve.load(tmp_path / "curve")
    pd.testing.assert_frame_equal(loaded.to_frame(), curve.to_frame(), check_exact=True)
    assert loaded.assignments().to_dict() == curve.assignments().to_dict()
    assert loaded[-1].decoder_frame().to_dict() == curve[-1].decoder_frame().to_dict()


def test_a_curve_of_format_one_still_opens():
    curve = ib.Curve.load(Path(__file__).with_name("curve-format-1.npz"))
    assert curve.complexity[1] == pytest.approx(0.696433, abs=1e-6)
    assert truth.figures(CHANNEL, curve[1].encoder)[0] == pytest.approx(0.696433, abs=1e-6)
    assert curve.joint.x_labels.tolist() == ["off", "on"]


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "curve.npz"
    ib.sweep(CHANNEL).save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    newer = json.dumps(json.loads(arrays["header"].tobytes()) | {"version": 99}).encode()
    np.savez(path, **arrays | {"header": np.frombuffer(newer, np.uint8)})
    with pytest.raises(ValueError, match="upgrade ibcore"):
        ib.Curve.load(path)
    np.savez(path, **arrays | {"columns": np.array([0, 10**6])})
    with pytest.raises(ValueError, match="not a whole curve"):
        ib.Curve.load(path)
    path.write_bytes(whole[:2000])
    with pytest.raises(ValueError, match="not a whole curve"):
        ib.Curve.load(path)
