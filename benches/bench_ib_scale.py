"""Default sweeps of large tables, against the release that annealed whole tables."""

import json
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse

from benches import compare, inputs, memory
from ibcore import ib
from tests import joints

RELEASE = "08a3e95"
TABLES = {
    "policy, 10,000 x 6": (lambda: joints.policy(10_000, 6, 0), 20),
    "topics, 5,000 x 20": (lambda: joints.topics(5000, 20, 0), 15),
    "Zipf, 3,288 x 2,000": (lambda: scipy.sparse.csr_array(joints.zipf(5000, 2000, 0)), 10),
    "policy, 100,000 x 6": (lambda: joints.policy(100_000, 6, 0), 30),
    "20 Newsgroups": (inputs.newsgroups, 1),
}
# Runs in the release's folder. It is warmed up as we are, but timed once: it takes minutes.
RELEASED_SWEEP = """
import json, pathlib, sys, time, numpy, scipy.sparse
from ibcore import ib
assert pathlib.Path(ib.__file__).is_relative_to(pathlib.Path.cwd())
table = (scipy.sparse.load_npz if sys.argv[1].endswith("npz") else numpy.load)(sys.argv[1])
ib.sweep(table[:200])
start = time.perf_counter()
curve = ib.sweep(table)
print(json.dumps([time.perf_counter() - start, curve.beta.tolist(), curve.cost.tolist()]))
"""


def released_sweep(table, folder):
    if scipy.sparse.issparse(table):
        scipy.sparse.save_npz(path := folder / "table.npz", table)
    else:
        np.save(path := folder / "table.npy", table)
    command = [sys.executable, "-c", RELEASED_SWEEP, path]
    seconds, betas, costs = json.loads(subprocess.check_output(command, cwd=compare.built(RELEASE)))
    return seconds, np.array(betas), np.array(costs)


def note_largest_gap(race, curve):
    gaps = np.diff(curve.informativeness)[~curve.jump[1:]] / curve.informativeness[-1]
    race.note("largest gap, of the height", f"1/{1 / gaps.max():.1f}", "1/24", gaps.max() <= 1 / 24)


@pytest.mark.parametrize("title", TABLES)
def test_default_sweep(race, title, tmp_path):
    make, goal = TABLES[title]
    table = make()
    curve = race.ours(f"Default sweep: {title}", lambda: ib.sweep(table), rounds=3)
    seconds, betas, costs = released_sweep(table, tmp_path)
    ratio = seconds / race.seconds
    race.note("ibcore 0.2.0", f"{ratio:.1f}x", f"{goal}x", ratio >= goal, seconds)
    envelope = (curve.complexity - np.outer(betas, curve.informativeness)).min(axis=1)
    excess = ((np.array([envelope, ib.sweep(table, betas=betas).cost]) - costs) / betas).max()
    race.note("excess cost over beta, at its betas", f"{excess:.5f}", "0.0005", excess <= 5e-4)
    note_largest_gap(race, curve)
    assert excess <= 5e-4


def test_newsgroups_budget(race):
    counts = inputs.newsgroups()
    curve = ib.sweep(counts)
    best = race.ours("20 Newsgroups, best(4 bits)", lambda: curve.best(max_complexity=4), rounds=1)
    hard = ib.cluster(counts, n_clusters=16).informativeness
    is_met = best.informativeness >= hard
    race.note("I(T;Y), and 16 hard clusters'", f"{best.informativeness:.3f}", f"{hard:.3f}", is_met)
    assert is_met


def test_a_million_rows(race):
    tenth, whole = (joints.policy(rows, 6, 0) for rows in (10**5, 10**6))
    seconds, _ = race.time(lambda: ib.sweep(tenth), 3)
    title = "Default sweep: policy, 1,000,000 x 6"
    curve = race.ours(title, lambda: ib.sweep(whole), rounds=1, warm_up=False)
    ratio = race.seconds / seconds
    race.note("time, over 100,000 rows'", f"{ratio:.1f}x", "12x", ratio <= 12, seconds)
    note_largest_gap(race, curve)
    job = "from tests import joints; from ibcore import ib; ib.sweep(joints.policy(10**6, 6, 0))"
    memory.note_peak(race, job, 2)


def test_empty_columns(race):
    places = [0, 0, 1, 1], [0, 9, 9, 262_143]
    wide = scipy.sparse.coo_array(([1, 2, 3, 4], places), (2, 262_144))
    race.ours("4 entries in 262,144 columns", lambda: ib.sweep(wide))
    race.against("the same in 3", lambda: ib.sweep([[1, 2, 0], [0, 3, 4]]), goal=0.5, rounds=5)
