import functools

import numpy as np
import pytest
import scipy.sparse
from sib import SIB

from benches import inputs, memory
from ibcore import ib
from ibcore._core.runner import Runner
from ibcore.ib._solving.annealed import Annealed
from ibcore.ib._solving.settings import Settings
from ibcore.ib._solving.solver import Chain
from ibcore.ib._solving.sources import Labels
from tests import truth

SPARSE_BETAS = np.geomspace(1.5, 20, 10)


@pytest.mark.parametrize("count", [20, 100])
def test_newsgroups(race, count):
    counts = inputs.newsgroups()
    ours = race.ours(
        f"20 Newsgroups, {count} clusters", lambda: ib.cluster(counts, n_clusters=count), rounds=2
    )
    peer = SIB(count, uniform_prior=False, n_init=10, n_jobs=2, random_state=0)
    labels = race.against("sib-clustering", lambda: peer.fit(counts).labels_, goal=5)
    theirs = ib.Joint(np.eye(count)[labels].T @ counts).information
    race.note(
        "I(T;Y)", f"{ours.informativeness:.4f}", f"{theirs:.4f}", ours.informativeness >= theirs
    )
    assert ours.informativeness >= theirs


def seconds_an_iteration(race, joint, beta, clusters):
    """From the difference between a short and a long run, which start alike."""

    def run(iterations):
        start = Labels(np.arange(joint._rows.count, dtype=np.intc) % clusters, clusters)
        settings = Settings(
            max_clusters=clusters, tolerance=2e-13 * beta**2, max_iterations=iterations
        )
        with Runner():
            return Annealed(joint._rows, settings).follow(Chain([beta], (start,)))[0]

    (short, few), (long, many) = (race.time(functools.partial(run, n), 2) for n in (3, 23))
    assert many.source.clusters == clusters
    return (long - short) / (many.iterations - few.iterations)


def test_dense_iteration(race):
    generator = np.random.default_rng(0)
    pxy = generator.dirichlet(np.full(200, 0.02), 5000) @ generator.dirichlet(
        np.full(1000, 0.1), 200
    )
    joint = ib.Joint(pxy)
    race.ours(
        "Dense 5,000 x 1,000, 128 clusters",
        lambda: ib.solve(joint, beta=30, max_clusters=128),
        rounds=1,
    )
    ours = seconds_an_iteration(race, joint, 100.0, 128)
    left, right = pxy.astype(np.float32), generator.random((1000, 128), np.float32)
    share = 2 * race.time(lambda: left @ right, 30)[0] / ours
    race.note("an iteration, of float32 product rate", f"{share:.0%}", "60%", share >= 0.6)


def test_sparse_iteration(race, tmp_path):
    small, large = (inputs.topic_counts(rows, 10_000, 20) for rows in (10**5, 10**6))
    race.ours(
        "Sparse 1,000,000 x 10,000, 64 clusters, 10 betas",
        lambda: ib.sweep(large, betas=SPARSE_BETAS, max_clusters=64),
        rounds=1,
    )
    tenth, whole = (
        seconds_an_iteration(race, ib.Joint(table), 20.0, 64) for table in (small, large)
    )
    race.note("an iteration, over a tenth's", f"{whole / tenth:.1f}x", "12x", whole <= 12 * tenth)
    narrow, weights = large.astype(np.float32), np.ones((10_000, 64), np.float32)
    products, _ = race.time(lambda: narrow.T @ (narrow @ weights), 2)
    race.note(
        "an iteration, against two SciPy products",
        f"{products / whole:.2f}x",
        "1x",
        whole <= products,
    )
    scipy.sparse.save_npz(path := tmp_path / "counts.npz", large, compressed=False)
    job = (
        f"ib.sweep(scipy.sparse.load_npz('{path}'), betas={SPARSE_BETAS.tolist()}, max_clusters=64)"
    )
    memory.note_peak(race, f"import scipy.sparse; from ibcore import ib; {job}", 3)


def test_gap_to_brute_force(race):
    joints = [truth.random_joint(seed, 14, 3 + seed % 6) for seed in range(30)]
    betas = np.geomspace(1.1, 60, 20)
    ours = race.ours(
        "30 deterministic sweeps of 14 rows",
        lambda: [ib.sweep(p, betas=betas, alpha=0).cost for p in joints],
    )
    gap = np.max(np.array(ours) - [truth.best_partition_costs(p, betas) for p in joints])
    race.note("largest gap to brute force", f"{gap:.0e} bit", "", True)
