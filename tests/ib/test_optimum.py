"""The solvers against random restarts, hard clusterings and the spectrum, on rough tables."""

import numpy as np
import pytest
import scipy.sparse

from ibcore import ib
from tests import joints, truth

BETAS = np.array([1.1, 1.35, 1.6, 1.9, 2.6, 4, 8])
TABLES = {
    "tiny sparse": lambda: joints.sparse_counts(12, 8, 0),
    "small sparse": lambda: joints.sparse_counts(30, 10, 0),
    "sparse": lambda: joints.sparse_counts(100, 30, 1),
    "smoothed sparse": lambda: joints.sparse_counts(60, 20, 0) + 0.01,
    "topics": lambda: joints.topics(40, 10, 0, words=10),
    "policy": lambda: joints.policy(60, 6, 0),
    "zipf": lambda: joints.zipf(100, 50, 0),
    "geometric graph": lambda: joints.graph(34, "geometric", 0),
    "small world": lambda: joints.graph(80, "small world", 0),
    "windows": lambda: joints.windows(400, 3, 3, 2, 0),
}


@pytest.mark.parametrize("kind", TABLES)
def test_no_call_is_beaten_by_random_restarts_or_a_hard_solution(kind):
    table = TABLES[kind]()
    restarted = joints.restarted_ib(table, BETAS, sizes=(4, 16), starts=2)
    swept, whole = ib.sweep(table, betas=BETAS).cost, ib.sweep(table)
    alone = np.array([ib.solve(table, beta=beta).cost for beta in BETAS])
    envelope = (whole.complexity - np.outer(BETAS, whole.informativeness)).min(axis=1)
    assert (swept <= restarted + 0.005).all()
    assert (envelope <= restarted + 0.01).all()
    np.testing.assert_allclose(alone, swept, atol=0.005)
    assert (swept <= ib.sweep(table, betas=BETAS, alpha=0).cost + 1e-5).all()


def test_a_slice_of_newsgroups_is_not_beaten_by_random_restarts(data):
    table = joints.documents(scipy.sparse.load_npz(data / "newsgroups/counts.npz"), 80, 40, 0)
    restarted = joints.restarted_ib(table, BETAS, sizes=(4, 16), starts=2)
    assert (ib.sweep(table, betas=BETAS).cost <= restarted + 0.005).all()


def test_a_sparse_table_splits_before_its_second_singular_value_says_it_must():
    table = joints.sparse_counts(100, 30, 0)
    assert ib.solve(table, beta=1.593).cost < -0.127
    assert ib.sweep(table).splits(max_clusters=2)["beta"][0] <= 1.367


@pytest.mark.parametrize("rows", [6, 300, 3000])
@pytest.mark.parametrize("excess", [1e-4, 1e-2])
def test_the_cost_is_below_zero_wherever_one_cluster_is_unstable(rows, excess):
    pxy = joints.policy(rows, 6, 0)
    scaled = pxy / np.sqrt(np.outer(pxy.sum(axis=1), pxy.sum(axis=0)))
    beta = (1 + excess) / np.linalg.svd(scaled, compute_uv=False)[1] ** 2
    assert truth.cost(pxy, ib.solve(pxy, beta=beta).encoder, beta, 1) < -1e-12


@pytest.mark.parametrize("table", [joints.sparse_counts(60, 20, 0), joints.policy(50, 8, 0)])
def test_under_a_limit_on_clusters_solve_is_as_good_as_sweep(table):
    swept = ib.sweep(table, betas=BETAS, max_clusters=4).cost
    for place in (2, 4):
        alone = ib.solve(table, beta=BETAS[place], max_clusters=4)
        assert alone.cost == pytest.approx(swept[place], abs=1e-3)
    hard = ib.cluster(table, n_clusters=4)
    assert (swept <= hard.complexity - BETAS * hard.informativeness + 1e-9).all()


def test_efficiency_solves_again_from_an_encoder_below_the_curve():
    table = joints.sparse_counts(30, 10, 0)
    good = ib.solve(table, beta=1.7)
    poor = ib.sweep(table, betas=[1.7], max_iterations=1)
    assert poor.cost[0] > good.cost + 1e-3
    assert -1e-12 <= poor.efficiency(good.encoder)["loss"].item() < 1e-3


def test_precision_does_not_depend_on_the_number_of_betas():
    pxy = truth.random_joint(0, 25, 7)
    alone = ib.solve(pxy, beta=9)
    first_of_many = ib.sweep(pxy, betas=np.linspace(9, 2, 60))[0]
    assert first_of_many.cost == pytest.approx(alone.cost, abs=1e-12)


@pytest.mark.parametrize(
    "call",
    [
        lambda **options: ib.sweep_many([np.eye(2)], **options),
        lambda **options: ib.solve(np.eye(2), beta=2, **options),
    ],
)
def test_a_misspelt_option_is_named(call):
    with pytest.raises(TypeError, match=r"no option 'max_cluster'.*max_clusters"):
        call(max_cluster=2)
