import embo
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import minimize_scalar

from ibcore import ib
from tests import truth

CHANNEL = np.array([[0.45, 0.05], [0.05, 0.45]])
ALPHAS = [0, 1e-4, 0.5, 1]

tables = arrays(
    float,
    st.tuples(st.integers(1, 9), st.integers(1, 6)),
    elements=st.sampled_from([0, 1e-300, 1e-12, 1, 2]) | st.floats(0.01, 100),
).filter(np.any)


def embo_curve(pxy, **options):
    """embo's figures, with its betas on the textbook scale."""
    solver = embo.InformationBottleneck(pxy=pxy, ensure_monotonic_bound=False, **options)
    complexity, informativeness, entropy, betas = map(np.ravel, solver.get_bottleneck())
    return complexity, informativeness, entropy, betas / np.log(2)


def test_the_binary_symmetric_channel_at_beta_two():
    for beta, expected in ((2, (0.696433, 0.407234)), (2 / np.log(2), (0.938481, 0.513035))):
        solution = ib.solve(CHANNEL, beta=beta)
        assert (solution.complexity, solution.informativeness) == pytest.approx(expected, abs=1e-6)


def test_the_binary_symmetric_channel_follows_its_closed_form():
    def cost(flip, beta):
        noisy = flip * 0.9 + (1 - flip) * 0.1
        return 1 - truth.entropy([flip, 1 - flip]) - beta * (1 - truth.entropy([noisy, 1 - noisy]))

    curve = ib.sweep(CHANNEL)
    for solution in curve:
        best = minimize_scalar(cost, bounds=(0, 0.5), args=solution.beta, options={"xatol": 1e-12})
        assert solution.cost == pytest.approx(best.fun, abs=1e-6)
    assert curve.beta[1] == pytest.approx(1 / 0.8**2, rel=0.01)


def test_embo_agrees_where_there_is_one_optimum():
    pxy = np.array([[0.3, 0.05, 0.05], [0.1, 0.15, 0.35]])
    complexity, informativeness, _, betas = embo_curve(
        pxy, minbeta=3, maxbeta=9, numbeta=4, rtol=1e-13, iterations=5000
    )
    curve = ib.sweep(pxy, betas=betas)
    np.testing.assert_allclose(curve.complexity, complexity, atol=1e-5)
    np.testing.assert_allclose(curve.informativeness, informativeness, atol=1e-5)


@pytest.mark.parametrize("alpha", [0, 0.3, 0.8, 1])
@pytest.mark.parametrize("seed", range(3))
def test_our_cost_is_never_above_embos(alpha, seed):
    pxy = truth.random_joint(seed, 12, 5)
    complexity, informativeness, entropy, betas = embo_curve(pxy, alpha=alpha)
    theirs = (1 - alpha) * entropy + alpha * complexity - betas * informativeness
    assert (ib.sweep(pxy, betas=betas, alpha=alpha).cost <= theirs + 1e-7).all()


def test_a_jump_in_the_curve_is_bridged_by_a_cluster_that_says_nothing():
    """On a symmetric channel with many symbols, the optimum mixes sharp clusters with p(y)."""
    pxy = np.eye(8) * 6 + 1
    flips = np.linspace(0.01, 0.9, 90)
    encoders = [
        np.column_stack([(1 - silent) * (np.eye(8) * (1 - flip) + flip / 8), np.full(8, silent)])
        for flip in flips
        for silent in (0, 0.25, 0.5, 0.75)
    ]
    for solution in ib.sweep(pxy, betas=np.linspace(4, 6, 9)):
        assert solution.cost <= min(truth.cost(pxy, e, solution.beta, 1) for e in encoders) + 1e-6


@given(tables, st.sampled_from(ALPHAS))
def test_figures_are_the_encoders_and_no_other_encoder_is_better(pxy, alpha):
    betas = [5, 0, 1e6, 1.5, 30, 1, 5]
    curve = ib.sweep(pxy, betas=betas, alpha=alpha)
    rivals = [s.encoder for s in curve] + [np.ones((len(pxy), 1)), np.eye(len(pxy))]
    assert curve.beta.tolist() == betas
    for solution in curve:
        encoder, joint = solution.encoder, pxy / pxy.sum()
        np.testing.assert_allclose(encoder.sum(axis=1), 1)
        figures = solution.complexity, solution.informativeness, solution.entropy
        np.testing.assert_allclose(figures, truth.figures(pxy, encoder), atol=1e-10)
        table = solution.marginal[:, None] * solution.decoder
        np.testing.assert_allclose(table, encoder.T @ joint, atol=1e-11)
        np.testing.assert_array_equal(solution.labels, encoder.argmax(axis=1))
        least = min(truth.cost(pxy, rival, solution.beta, alpha) for rival in rivals)
        assert solution.cost <= least + 1e-9 + 1e-10 * solution.beta
        assert solution.converged


@pytest.mark.parametrize("alpha", ALPHAS)
@pytest.mark.parametrize("concentration", [0.1, 1, 1000])
def test_default_betas_run_from_the_origin_to_saturation(alpha, concentration):
    curve = ib.sweep(truth.random_joint(0, 20, 6, concentration), alpha=alpha)
    assert curve.complexity[0] == 0 < curve.complexity[1]
    assert curve.informativeness[-1] >= 0.998 * curve.joint.information
    assert (np.diff(curve.beta) > 0).all()
    assert (np.diff(curve.informativeness) >= 0).all()
    assert curve.converged.all()
    if alpha == 1:
        assert np.diff(curve.informativeness).max() < 0.06 * curve.joint.information


def test_a_table_without_information_has_one_point():
    assert ib.sweep(np.outer([1, 2, 3], [4, 5])).complexity.tolist() == [0]


@pytest.mark.parametrize("alpha", ALPHAS)
def test_max_clusters_holds_and_is_reported(alpha):
    curve = ib.sweep(truth.random_joint(1, 30, 8), betas=[0.5, 50], alpha=alpha, max_clusters=3)
    assert curve.n_clusters.tolist() == [1, 3]
    assert curve.capped.tolist() == [False, True]
    assert "capped" in repr(curve)


def test_not_converging_is_reported():
    curve = ib.sweep(truth.random_joint(1, 30, 8), betas=[3], max_iterations=2)
    assert not curve[0].converged
    assert "not converged" in repr(curve)


@pytest.mark.parametrize("alpha", [0, 0.5, 1])
def test_one_seed_gives_one_result_on_any_number_of_threads(alpha):
    pxy = truth.random_joint(2, 120, 90, 0.05)
    pxy.flags.writeable = False
    one, three = (
        ib.sweep(pxy, betas=np.linspace(1, 6, 20), alpha=alpha, threads=n) for n in (1, 3)
    )
    np.testing.assert_array_equal(one.cost, three.cost)


def test_the_colour_curve_reaches_the_best_known_costs(data):
    betas, best = np.loadtxt(data / "colour/naming-best-known.csv", delimiter=",", skiprows=1).T
    pxy = np.load(data / "colour/naming-joint.npy")
    curve = ib.sweep(pxy, betas=betas)
    assert curve.joint.information == pytest.approx(4.3712001328, abs=1e-9)
    assert (curve.cost < best + 1e-3).all()
    assert curve[9].cost == pytest.approx(truth.cost(pxy, curve[9].encoder, betas[9], 1), abs=1e-10)


@pytest.mark.parametrize(
    ("pxy", "options", "message"),
    [
        ([[1, -1]], {}, "negative"),
        ([[1, np.nan]], {}, "NaN"),
        ([[0, 0]], {}, "all zero"),
        (np.empty((0, 3)), {}, "empty"),
        ([1, 2], {}, "a row for each x"),
        ([[1, 2], [3]], {}, "regular array"),
        ([["a"]], {}, "real numbers"),
        (np.broadcast_to(1.0, (10**6, 10**6)), {}, "too large"),
        (CHANNEL, {"betas": [-1]}, "betas must lie"),
        (CHANNEL, {"betas": []}, "betas must list"),
        (CHANNEL, {"alpha": 2}, "alpha"),
        (CHANNEL, {"max_clusters": 0}, "max_clusters"),
        (CHANNEL, {"threads": 0}, "threads"),
        (CHANNEL, {"seed": None}, "seed"),
        (CHANNEL, {"device": "tpu"}, "device"),
    ],
)
def test_bad_input_is_named(pxy, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ib.sweep(pxy, **options)
