import numpy as np
import pytest
import scipy.sparse
from scipy.optimize import brentq

from ibcore import ib, plot
from tests import joints, truth

CHANNEL = np.array([[0.45, 0.05], [0.05, 0.45]])
SYMMETRIC = np.eye(8) * 6 + 1  # its curve starts with a jump


@pytest.mark.parametrize("bits", [0.05, 0.4, 0.9])
def test_a_budget_is_spent_as_the_closed_form_spends_it(bits):
    flip = brentq(lambda flip: 1 - truth.entropy([flip, 1 - flip]) - bits, 1e-9, 0.5)
    noisy = flip * 0.9 + (1 - flip) * 0.1
    best = ib.sweep(CHANNEL, betas=[1, 2]).best(max_complexity=bits)
    assert best.complexity <= bits + 1e-9
    assert best.informativeness == pytest.approx(1 - truth.entropy([noisy, 1 - noisy]), abs=2e-4)
    assert best.n_clusters == 2


def test_inside_a_jump_time_is_shared_between_its_ends():
    curve = ib.sweep(SYMMETRIC)
    (top,) = np.flatnonzero(curve.to_frame()["jump"])
    best = curve.best(max_complexity=curve.complexity[top] / 4)
    assert curve.complexity[top - 1] == 0
    assert best.informativeness == pytest.approx(curve.informativeness[top] / 4, abs=1e-4)
    figures = best.complexity, best.informativeness, best.entropy
    np.testing.assert_allclose(truth.figures(SYMMETRIC, best.encoder), figures, atol=1e-10)
    np.testing.assert_allclose(best.sparse_encoder.toarray(), best.encoder)
    np.testing.assert_allclose(best.marginal @ best.decoder, curve.joint.py)
    np.testing.assert_array_equal(best.labels, best.encoder.argmax(axis=1))


def test_only_true_jumps_are_marked(run, tmp_path):
    assert not ib.sweep(CHANNEL).jump.any()
    assert not ib.sweep(CHANNEL, betas=[1, 50]).jump.any()
    curve = ib.sweep(SYMMETRIC)
    assert "jump" in repr(curve)
    figure = plot.information_plane(curve)
    assert any("Jump" in line.get_label() for line in figure.axes[0].lines)
    plot.save(figure, tmp_path / "plane.png")
    np.save(tmp_path / "counts.npy", SYMMETRIC)
    assert run("ib", "counts.npy").out.count("jump") == 2  # the row, and what that means


@pytest.mark.parametrize("most", [2, 5, 8])
def test_sharing_time_stays_within_a_limit_on_clusters(most):
    for best in (
        ib.sweep(SYMMETRIC).best(max_complexity=0.5, max_clusters=most),
        ib.sweep(SYMMETRIC, max_clusters=most).best(max_complexity=0.5),
    ):
        assert best.n_clusters <= most
        assert best.complexity <= 0.5 + 1e-9
        assert best.informativeness > 0.05


@pytest.mark.parametrize("table", [joints.topics(200, 20, 0), joints.sparse_counts(40, 12, 0)])
def test_a_budget_never_buys_less_than_the_hard_clusters_that_fit(table):
    curve = ib.sweep(table)
    for bits in (1, 2.5, 3):
        hard = ib.cluster(table, n_clusters=int(2**bits))
        assert curve.best(max_complexity=bits).informativeness >= hard.informativeness
        best = curve.best(max_clusters=hard.n_clusters)
        assert best.informativeness >= hard.informativeness
    assert curve.best(max_complexity=1e9).informativeness == curve.joint.information


def test_four_bits_of_newsgroups(data):
    curve = ib.sweep(scipy.sparse.load_npz(data / "newsgroups/counts.npz"))
    best = curve.best(max_complexity=4)
    assert best.complexity <= 4 + 1e-9
    assert best.informativeness > 1.5
    assert best.sparse_encoder.nnz < 10 * curve.joint.shape[0]
