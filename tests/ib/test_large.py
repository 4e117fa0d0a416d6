import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import scipy.sparse
import torch

from ibcore import ib
from ibcore._core.runner import Runner
from ibcore.ib._solving import annealed, spread, torch_pass
from ibcore_ext.ib import tuning
from tests import truth

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def gaussian(rows, correlation=0.9):
    x, y = np.linspace(-5, 5, rows)[:, None], np.linspace(-5, 5, 80)
    return np.exp(-(x**2 - 2 * correlation * x * y + y**2) / (2 - 2 * correlation**2))


@pytest.mark.parametrize("rows", [100, 3000])
def test_the_gaussian_follows_its_closed_form_with_as_many_clusters_as_it_needs(rows):
    """Chechik et al. 2005, for one dimension."""
    betas, noise = np.array([1.1, 1.5, 3, 10]), 1 - 0.9**2
    complexity = np.maximum(np.log2((betas - 1) * (1 - noise) / noise) / 2, 0)
    informativeness = -np.log2(noise + (1 - noise) * 2 ** (-2 * complexity)) / 2
    curve = ib.sweep(gaussian(rows), betas=betas)
    np.testing.assert_allclose(curve.cost, complexity - betas * informativeness, atol=5e-4)
    assert curve.n_clusters[0] == 1
    assert curve.n_clusters[-1] < 100
    assert not curve.capped.any()


@pytest.fixture(params=["dense", "sparse"])
def table(request):
    if request.param == "dense":
        return truth.random_joint(0, 600, 4)
    return scipy.sparse.random_array((2000, 60), density=0.08, rng=0)


def test_spreading_an_iteration_over_threads_changes_nothing(table, monkeypatch):
    options = {"betas": [2, 6], "max_clusters": 6}
    whole = ib.sweep(table, **options)
    monkeypatch.setattr(tuning, "SPREAD_WORK", 1)
    monkeypatch.setattr(tuning, "CHUNK_WORK", 1000)
    one, three = (ib.sweep(table, threads=threads, **options) for threads in (1, 3))
    np.testing.assert_array_equal(one.cost, three.cost)
    np.testing.assert_allclose(one.cost, whole.cost, atol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("device", DEVICES)
def test_the_torch_pass_is_the_compiled_one(table, dtype, device, monkeypatch):
    monkeypatch.setattr(torch_pass, "_BLOCK_LOGITS", 1500)
    rows, generator = ib.Joint(table)._rows, np.random.default_rng(0)
    bias, weights = (generator.standard_normal(size, dtype) for size in (6, 6 * rows.width))
    image, entropy = torch_pass.TorchPass(rows, 6, device)(bias, weights, 3.0, 0.7)
    expected_image, expected_entropy = spread.spread_pass(rows, Runner(1), bias, weights, 3.0, 0.7)
    np.testing.assert_allclose(image, expected_image, atol=10 * np.finfo(dtype).eps)
    assert entropy == pytest.approx(expected_entropy, abs=1e-13)


@pytest.mark.parametrize("device", DEVICES)
def test_a_sweep_through_torch_reaches_the_same_curve(device, monkeypatch):
    compiled = ib.sweep(gaussian(100), betas=[2, 6])
    monkeypatch.setattr(tuning, "SPREAD_WORK", 1)
    monkeypatch.setattr(
        annealed.Annealed, "_pass", lambda s, _: torch_pass.TorchPass(s.rows, s.limit, device)
    )
    np.testing.assert_allclose(ib.sweep(gaussian(100), betas=[2, 6]).cost, compiled.cost, atol=1e-5)


def test_an_executor_and_a_batch_give_the_plain_results():
    pxy, betas = truth.random_joint(0, 110, 100, 0.05), np.linspace(1, 5, 20)
    joints = np.array([truth.random_joint(seed, 8, 8) for seed in range(150)])
    plain = [ib.sweep(joint, betas=betas).cost for joint in joints]
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        elsewhere = ib.sweep(pxy, betas=betas, executor=executor)
        for batch in (
            ib.sweep_many(joints, betas=betas),
            ib.sweep_many(iter(joints), betas=betas, executor=executor),
        ):
            np.testing.assert_array_equal([curve.cost for curve in batch], plain)
    np.testing.assert_array_equal(elsewhere.cost, ib.sweep(pxy, betas=betas).cost)
    with pytest.raises(ValueError, match=r"joints\[1\]: pxy holds a negative"):
        ib.sweep_many([pxy, -pxy], betas=[2])


def test_a_huge_identity_is_kept_as_labels():
    solution = ib.solve(scipy.sparse.eye_array(20_000), beta=5, alpha=0, max_iterations=1)
    assert solution.complexity == pytest.approx(np.log2(20_000))
    assert len(set(solution.labels)) == 20_000
    with pytest.raises(ValueError, match="use `labels`"):
        solution.encoder  # noqa: B018


def test_threads_are_given_arrays_that_outlive_an_interrupted_solver(monkeypatch):
    given = []

    def interrupted(rows, runner, bias, weights, beta, alpha):
        given.extend([bias, weights])
        raise KeyboardInterrupt

    monkeypatch.setattr(tuning, "SPREAD_WORK", 1)
    monkeypatch.setattr(annealed, "spread_pass", interrupted)
    with pytest.raises(KeyboardInterrupt):
        ib.solve([[9, 1], [1, 9]], beta=5)
    assert [array.flags.owndata for array in given] == [True, True]


def test_auto_leaves_a_small_table_on_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    table = [[45, 5], [5, 45]]
    np.testing.assert_array_equal(ib.sweep(table, device="auto").cost, ib.sweep(table).cost)
