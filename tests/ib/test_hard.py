import itertools

import numpy as np
import pytest
import scipy.sparse
from scipy.cluster import hierarchy
from sklearn.utils.estimator_checks import parametrize_with_checks

from ibcore import ib
from tests import truth

BETAS = np.geomspace(1.1, 60, 12)


def topics(rows, seed=0):
    """Sparse counts from four planted topics, and each row's topic."""
    generator = np.random.default_rng(seed)
    topic = np.arange(rows) % 4
    rates = np.where(np.arange(400) % 4 == topic[:, None], 0.2, 0.005)
    return scipy.sparse.csr_array(generator.poisson(rates)), topic


@pytest.mark.parametrize("seed", range(40))
def test_the_deterministic_solver_matches_brute_force(seed):
    pxy = truth.random_joint(seed, 9, 2 + seed % 6, [0.1, 0.5, 3][seed % 3])
    best = truth.best_partition_costs(pxy, BETAS)
    np.testing.assert_allclose(ib.sweep(pxy, betas=BETAS, alpha=0).cost, best, atol=1e-9)
    for count in (2, 4):
        (most,) = -truth.best_partition_costs(pxy, [np.inf], count)
        assert ib.cluster(pxy, n_clusters=count).informativeness == pytest.approx(most, abs=1e-10)


@pytest.mark.parametrize("limit", [None, 2])
def test_a_binary_y_is_solved_exactly(limit):
    pxy = np.insert(truth.random_joint(0, 13, 2, 1), 0, 0, axis=1)
    curve = ib.sweep(pxy, betas=BETAS * 10, alpha=0, max_clusters=limit)
    np.testing.assert_allclose(
        curve.cost, truth.best_partition_costs(pxy, BETAS * 10, limit), atol=1e-9
    )


def test_many_binary_rows_are_cut_where_no_other_cut_is_better():
    posterior = np.sort(np.random.default_rng(0).beta(0.5, 2, 300_000))
    pxy = np.column_stack([posterior, 1 - posterior]) / len(posterior)
    below = pxy.cumsum(axis=0)[:-1]
    tables = np.stack([below, pxy.sum(axis=0) - below])
    noise = -(tables * np.log2(tables / tables.sum(axis=2, keepdims=True))).sum(axis=(0, 2))
    most = truth.entropy(pxy.sum(axis=0)) - noise.min()
    assert ib.cluster(pxy, n_clusters=2).informativeness == pytest.approx(most, abs=1e-10)


def test_the_manhattan_grid_is_no_worse_than_its_best_reward_intervals():
    distance = np.add.outer(np.abs(np.arange(5) - 1), np.abs(np.arange(5) - 3)).ravel()
    pxy = np.exp(-(((distance[:, None] - np.arange(7)) / 3) ** 2) / 0.2)
    pxy /= pxy.sum(axis=1, keepdims=True)
    cuts = itertools.product([0, 1], repeat=6)
    encoders = [np.eye(7)[np.cumsum([0, *cut])[distance]] for cut in cuts]
    for solution in ib.sweep(pxy, betas=np.linspace(0.01, 5, 30) / np.log(2), alpha=0):
        assert solution.cost <= min(truth.cost(pxy, e, solution.beta, 0) for e in encoders) + 1e-9


def test_no_single_move_improves_a_clustering():
    pxy = truth.random_joint(0, 70, 40)
    solution = ib.cluster(pxy, n_clusters=9)
    assert solution.n_clusters == 9
    for x, cluster in itertools.product(range(70), range(9)):
        labels = solution.labels
        labels[x] = cluster
        assert truth.figures(pxy, np.eye(9)[labels])[1] <= solution.informativeness + 1e-11


def test_the_estimator_finds_planted_topics_and_assigns_new_rows():
    (counts, topic), (fresh, _) = topics(2000), topics(2000, seed=1)
    model = ib.SequentialIB(4).fit(counts)
    assert (model.labels_ == model.labels_[topic]).mean() > 0.99
    np.testing.assert_array_equal(model.predict(counts), model.labels_)
    assert (model.predict(fresh) == model.labels_[topic]).mean() > 0.99
    np.testing.assert_array_equal(ib.cluster(counts, n_clusters=4, threads=1).labels, model.labels_)


@parametrize_with_checks(
    [ib.SequentialIB(3, n_init=2)],
    expected_failed_checks=lambda _: {"check_clustering": "its data are negative, not counts"},
)
def test_the_estimator_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_tree_is_the_greedy_one():
    pxy = truth.random_joint(3, 14, 5)
    pxy = np.vstack([pxy, np.zeros(5), pxy[2]])
    tree = ib.linkage(pxy)
    assert hierarchy.is_valid_linkage(tree)
    assert hierarchy.is_monotonic(tree)
    whole, encoder = ib.Joint(pxy).information, np.eye(len(pxy))
    for height in tree[:, 2]:
        options = [
            np.column_stack([np.delete(encoder, pair, 1), encoder[:, pair].sum(axis=1)])
            for pair in itertools.combinations(range(encoder.shape[1]), 2)
        ]
        encoder = max(options, key=lambda option: truth.figures(pxy, option)[1])
        assert height == pytest.approx(whole - truth.figures(pxy, encoder)[1], abs=1e-12)
    cut = np.eye(4)[hierarchy.fcluster(tree, 4, "maxclust") - 1]
    assert truth.figures(pxy, cut)[1] == pytest.approx(whole - tree[-4, 2])
