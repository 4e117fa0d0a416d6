import subprocess
import sys

import embo
import numpy as np
import pandas as pd
import pytest

from benches import inputs, memory, yardsticks
from ibcore import ib

BETAS = inputs.EMBO_BETAS


def embo_costs(pxy, alpha=1):
    solver = embo.InformationBottleneck(pxy=pxy, alpha=alpha, ensure_monotonic_bound=False)
    complexity, informativeness, entropy, _ = map(np.ravel, solver.get_bottleneck())
    return (1 - alpha) * entropy + alpha * complexity - BETAS * informativeness


def test_colour_sweep(race):
    pxy = inputs.colour_joint()
    curve = race.ours("Colour joint, 30 betas", lambda: ib.sweep(pxy, betas=BETAS))
    assert (curve.cost < inputs.colour_best_costs() + 1e-3).all()
    race.against("yardstick", lambda: yardsticks.plain_ib_sweep(pxy, BETAS), goal=8, rounds=3)
    race.against("embo", lambda: embo_costs(pxy), goal=400)


def test_deterministic_sweep(race):
    pxy = inputs.colour_joint()
    curve = race.ours("The same, deterministic", lambda: ib.sweep(pxy, betas=BETAS, alpha=0))
    assert (curve.cost <= race.against("embo", lambda: embo_costs(pxy, 0), goal=500) + 1e-9).all()


def test_small_sweep(race):
    joints = np.random.default_rng(0).dirichlet(np.full(175, 0.3), 10).reshape(10, 25, 7)
    ours = race.ours("Ten 25 x 7 joints", lambda: [ib.sweep(p, betas=BETAS).cost for p in joints])
    theirs = race.against("embo", lambda: [embo_costs(p) for p in joints], goal=50)
    assert (np.array(ours) < np.array(theirs) + 1e-4).all()


def test_many_betas(race, tmp_path):
    pxy, betas = inputs.colour_joint(), np.geomspace(1, 8192, 1600)
    ours = race.ours("Colour joint, 1,600 betas", lambda: ib.sweep(pxy, betas=betas).cost, rounds=2)
    theirs = race.against("yardstick", lambda: yardsticks.plain_ib_sweep(pxy, betas), goal=5)
    assert (ours < theirs + 1e-3).all()
    np.save(path := tmp_path / "pxy.npy", pxy)
    job = f"ib.sweep(np.load('{path}'), betas=np.geomspace(1, 8192, 1600))"
    memory.note_peak(race, f"import numpy as np; from ibcore import ib; {job}", 1)


@pytest.mark.parametrize("kind", ["uniform", "Dirichlet"])
def test_many_joints(race, kind):
    generator = np.random.default_rng(0)
    joints = (generator.random if kind == "uniform" else generator.standard_exponential)(
        (10_000, 8, 8)
    )
    curves = race.ours(
        f"10,000 {kind} 8 x 8 joints",
        lambda: ib.sweep_many(joints, betas=BETAS),
        rounds=3,
        work=10_000,
    )
    theirs = race.against(
        "embo", lambda: [embo_costs(p.copy()) for p in joints[:50]], goal=500, work=50
    )
    assert (np.array([curve.cost for curve in curves[:50]]) < np.array(theirs) + 1e-4).all()


def test_samples(race):
    x, y = np.random.default_rng(0).integers(8, size=(2, 10**7))
    race.ours("10 million integer pairs", lambda: ib.Joint.from_samples(x, y), work=10**7)
    race.against("embo", lambda: embo.utils.p_joint(x[: 10**6], y[: 10**6]), goal=300, work=10**6)


def test_string_samples(race):
    words = np.array([f"word {number}" for number in range(50)], object)
    x, y = words[np.random.default_rng(0).integers(50, size=(2, 10**7))]
    joint = race.ours("10 million string pairs", lambda: ib.Joint.from_samples(x, y), rounds=2)
    table = race.against("pandas.crosstab", lambda: pd.crosstab(x, y), goal=1)
    np.testing.assert_allclose(joint.to_array() * 10**7, table)


@pytest.mark.parametrize("is_labelled", [False, True])
def test_a_small_job_as_a_whole_process(race, tmp_path, monkeypatch, is_labelled):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # an install has its bytecode
    counts = pd.DataFrame(np.random.default_rng(0).poisson(9, (25, 7))).add_prefix("y")
    counts.add_prefix("x", axis=0).to_csv(
        path := tmp_path / "counts.csv", header=is_labelled, index=is_labelled
    )
    reader = (
        "pandas.read_csv(path, index_col=0).values"
        if is_labelled
        else "numpy.loadtxt(path, delimiter=',')"
    )
    script = (
        f"import embo, {reader.partition('.')[0]}; path = '{path}'; counts = {reader}; "
        "print(embo.InformationBottleneck(pxy=counts / counts.sum()).get_bottleneck())"
    )

    def process(*arguments):
        return lambda: subprocess.check_output([sys.executable, *arguments])

    title = f"ibcore ib, {'labelled' if is_labelled else 'bare'} 25 x 7 counts"
    race.ours(title, process("-m", "ibcore_cli", "ib", path), rounds=15)
    race.against("an embo script", process("-c", script), goal=1, rounds=15)
