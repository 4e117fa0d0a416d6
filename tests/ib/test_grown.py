"""The solver of large joints: its encoders, its indexes, and what a limit does to it."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ibcore import ib
from ibcore.ib._solving.sources import LocalTable, generating
from ibcore_ext.ib import tuning
from tests import joints, truth


def planted(rows, columns, words, topics):
    """Sparse documents that draw 60% of their words from their topic's, and those topics."""
    rng, share = np.random.default_rng(0), columns // topics
    topic = rng.integers(topics, size=rows)
    drawn = rng.integers(columns, size=(rows, words))
    drawn = np.where(rng.random(drawn.shape) < 0.6, topic[:, None] * share + drawn % share, drawn)
    places = np.arange(rows).repeat(words), drawn.ravel()
    return scipy.sparse.csr_array((np.ones(drawn.size), places), (rows, columns)), topic


LARGE = {
    "dense": lambda: (joints.policy(2500, 6, 0), [1.2, 3, 40, 150, 1e9]),
    "topics": lambda: (joints.topics(1500, 20, 0), [3, 10, 70]),
    "sparse": lambda: (scipy.sparse.csr_array(joints.zipf(1500, 500, 0)), [1.1, 2, 5]),
    "planted": lambda: (planted(1200, 600, 30, 10)[0], [1.9, 2.2, 3]),
}


@pytest.mark.parametrize("kind", LARGE)
def test_figures_are_the_encoders_on_any_threads_and_after_saving(kind, tmp_path):
    table, betas = LARGE[kind]()
    curve = ib.sweep(table, betas=betas, threads=1)
    np.testing.assert_array_equal(ib.sweep(table, betas=betas, threads=3).cost, curve.cost)
    assert curve.converged.all()
    assert not curve.capped.any()
    curve.save(tmp_path / "curve.npz")
    pxy = curve.joint.to_array()
    for solution in pickle.loads(pickle.dumps(ib.Curve.load(tmp_path / "curve.npz"))):
        encoder = solution.encoder
        figures = solution.complexity, solution.informativeness, solution.entropy
        np.testing.assert_allclose(truth.figures(pxy, encoder), figures, atol=1e-10)
        np.testing.assert_allclose(encoder.sum(axis=1), 1)
        np.testing.assert_array_equal(solution.sparse_encoder.toarray(), encoder)
        np.testing.assert_array_equal(solution.labels, encoder.argmax(axis=1))
        joint = solution.marginal[:, None] * solution.decoder
        np.testing.assert_allclose(joint, encoder.T @ pxy, atol=1e-12)


@pytest.mark.parametrize("kind", ["dense", "planted"])
def test_workers_grow_the_same_curve(kind, cluster):
    table, betas = LARGE[kind]()
    elsewhere = ib.sweep(table, betas=betas, executor=cluster.get_executor())
    np.testing.assert_array_equal(elsewhere.cost, ib.sweep(table, betas=betas).cost)


def test_a_curve_of_format_two_still_opens():
    curve = ib.Curve.load(Path(__file__).with_name("curve-format-2.npz"))
    assert curve.joint.shape == (70, 5)
    for solution in curve:
        figures = solution.complexity, solution.informativeness, solution.entropy
        actual = truth.figures(curve.joint.to_array(), solution.encoder)
        np.testing.assert_allclose(actual, figures, atol=1e-10)
    kinds = {type(solution._source).__name__ for solution in curve}
    assert kinds == {"Labels", "Table", "LocalTable", "Shares"}


@pytest.mark.parametrize("columns", [3, 20, 70])
@pytest.mark.parametrize("beta", [2.0, 300.0])
def test_the_tree_finds_every_cluster_in_reach(columns, beta):
    rng = np.random.default_rng(0)
    pxy = joints.policy(1003, columns, 1) * (rng.random((1003, columns)) < 0.97)
    rows = ib.Joint(pxy)._rows
    conditional = rows.conditional()
    table = generating(conditional[:200] * rng.lognormal(0, 2, (200, 1)))
    mass = table.astype(float).sum(axis=1)
    logits = np.log(mass) + beta * conditional @ np.log(table / mass[:, None]).T
    weights = np.maximum(np.exp(logits - logits.max(axis=1, keepdims=True)) - np.exp(-8), 0)
    bad_hints = rng.integers(200, size=rows.count).astype(np.intc)
    for hints in (logits.argmax(axis=1).astype(np.intc), bad_hints):
        encoder = LocalTable(table, beta, 8, hints).encoder(rows)
        np.testing.assert_allclose(encoder, weights / weights.sum(axis=1)[:, None], atol=1e-9)


def test_growing_is_as_good_as_annealing_the_whole_table(monkeypatch):
    pxy, betas = joints.policy(1000, 6, 0), np.array([2, 5, 15, 50, 150])
    annealed = ib.sweep(pxy, betas=betas).cost
    monkeypatch.setattr(tuning, "IDENTITY_ROWS", 0)
    monkeypatch.setattr(tuning, "ROUGH_GROWN_ROWS", 0)
    assert ((ib.sweep(pxy, betas=betas).cost - annealed) / betas < 5e-4).all()


def test_planted_topics_are_found_where_no_seed_leads_to_them():
    table, topic = planted(4000, 600, 30, 20)
    complexity, informativeness, _ = truth.figures(table.toarray(), np.eye(20)[topic])
    beta = 1.01 * complexity / informativeness
    assert ib.solve(table, beta=beta).cost <= complexity - beta * informativeness < 0
    added = ib.sweep(table, betas=[20]).with_betas([beta])[0]
    assert added.cost <= complexity - beta * informativeness


def test_a_large_default_curve_has_no_hole_and_no_cap():
    curve = ib.sweep(joints.policy(10_000, 6, 0))
    assert curve.informativeness[-1] >= 0.999 * curve.joint.information
    assert np.diff(curve.informativeness).max() <= curve.informativeness[-1] / 24
    assert np.diff(curve.complexity).max() <= curve.complexity[-1] / 12
    assert not curve.capped.any()
    # Annealing with 3,800 clusters reaches -284.38 there.
    assert (curve.complexity - 260.6 * curve.informativeness).min() < -284.38


@pytest.mark.parametrize(("most", "alpha"), [(300, 1), (100, 1), (100, 0.9)])
def test_every_point_that_a_limit_spoils_is_marked(most, alpha):
    pxy, betas = joints.policy(1500, 6, 0), np.geomspace(3, 200, 9)
    free = ib.sweep(pxy, betas=betas, alpha=alpha, max_clusters=1500 if alpha == 1 else 700)
    limited = ib.sweep(pxy, betas=betas, alpha=alpha, max_clusters=most)
    is_spoilt = limited.cost > free.cost + 0.02
    assert limited.n_clusters.max() <= most
    assert is_spoilt.any()
    assert limited.capped[is_spoilt].all()
    assert not limited.capped[0]
    assert "raise max_clusters" in repr(limited)


def test_a_limit_on_a_sparse_table_is_not_spent_on_single_rows():
    table, _ = planted(1500, 600, 30, 10)
    hard = ib.cluster(table, n_clusters=200, starts=1).informativeness
    assert ib.solve(table, beta=50, max_clusters=200).informativeness > 0.95 * hard
    assert ib.sweep(table).best(max_clusters=200).informativeness >= hard


def test_empty_columns_are_set_aside_and_come_back():
    places = [0, 0, 1, 1], [0, 9, 9, 262_143]
    curve = ib.sweep(scipy.sparse.coo_array(([1, 2, 3, 4], places), (2, 262_144)))
    compact = ib.sweep([[1, 2, 0], [0, 3, 4]])
    np.testing.assert_array_equal(curve.cost, compact.cost)
    np.testing.assert_array_equal(curve[-1].decoder[:, [0, 9, 262_143]], compact[-1].decoder)
    assert curve.joint.py.shape == (262_144,)


@given(
    arrays(
        float,
        st.tuples(st.integers(1, 40), st.integers(1, 9)),
        elements=st.sampled_from([0, 1e-300, 1e-12, 1, 2]) | st.floats(0.01, 100),
    ).filter(np.any),
    st.booleans(),
    st.booleans(),
)
def test_any_table_can_be_grown(table, is_sparse, is_coarse):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuning, "ANNEALED_WORK", 0)
        if is_sparse:
            patch.setattr("ibcore.ib._input.joint._SPARSE_SIZE", 0)
            patch.setattr("ibcore.ib._input.joint._SPARSE_SHARE", 1)
        if is_coarse:
            for name in ("FEWEST_GROUPS", "MOST_TABLE_CLUSTERS", "FEW_PAIRS", "ROUGH_GROWN_ROWS"):
                patch.setattr(tuning, name, 1)
        curve = ib.sweep(table).with_betas([1.5, 30, 1e12])
        best = curve.best(max_complexity=0.6)
    assert curve.n_clusters.max() <= len(table)
    for solution in (*curve[::5], curve[-1], best):
        figures = solution.complexity, solution.informativeness, solution.entropy
        np.testing.assert_allclose(truth.figures(table, solution.encoder), figures, atol=1e-9)
