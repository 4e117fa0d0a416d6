"""Threads, workers, Ctrl-C and a cap on memory."""

import multiprocessing
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.robustness.jobs import everything

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals and rlimits")
IMPORTS = """
import resource, sys, numpy as np, scipy.sparse
from ibcore import agents, arena, explain, ib, io, mnk
game, random, rng = mnk.Game(9, 4, 4), agents.RandomAgent(), np.random.default_rng(0)
"""


@pytest.mark.parametrize("kind", ["threads", "fork", "spawn"])
def test_concurrent_callers_get_the_single_threads_result(kind):
    expected = everything(1)
    if kind == "threads":
        executor = ThreadPoolExecutor(4)
    else:
        executor = ProcessPoolExecutor(2, multiprocessing.get_context(kind))
    with executor:
        assert list(executor.map(everything, [2, 3, 1, 2])) == [expected] * 4


ENDLESS = [
    "ib.sweep(rng.random((20_000, 300)) ** 8)",
    "ib.cluster(rng.random((50_000, 200)) ** 8, n_clusters=50, starts=1000)",
    "ib.linkage(rng.random((6000, 500)))",
    "explain.abstractions(rng.random(3_000_000), max_groups=1000)",
    "ib.rate_distortion(np.ones(2000), rng.random((2000, 2000)), betas=range(1, 9999))",
    "ib.learn(x := rng.random((10**6, 20)), x[:, 0] * x[:, 1])",
    "explain.rules(rng.random((1500, 1500)), max_rules=256)",
    "mnk.solve(mnk.Game(7, 7, 5).position(), nodes=10**12)",
    "arena.audit(game, dict(a=random), nodes=None, openings=None)",
    "mnk.rollout_values(game.position(), rollouts=10**9)",
    "arena.round_robin(game, dict(a=random, b=random), games=10**9)",
    "arena.rank(game, dict(a=agents.MCTSAgent(10**5), b=agents.MCTSAgent(10**5)))",
    "arena.round_robin(game, dict(a=agents.untrained(game), b=random), games=10**8)",
]


def test_ctrl_c_stops_every_long_call():
    """The promise is a second. It is counted in the job's own CPU time, which a busy machine does
    not stretch, and each of its two threads may use that."""
    code = (
        IMPORTS
        + """
import os
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
few = dict(a=random, b=random, c=agents.MCTSAgent(5), d=agents.untrained(game))
arena.round_robin(game, few, games=2)  # compiling cannot be interrupted
mnk.rollout_values(game.position())
for job in sys.argv[1:]:
    try:
        print(flush=True)
        eval(job)
        print("finished", flush=True)
    except KeyboardInterrupt:
        print("stopped", flush=True)
"""
    )
    with subprocess.Popen(
        [sys.executable, "-c", code, *ENDLESS], stdout=subprocess.PIPE
    ) as process:
        for job in ENDLESS:
            process.stdout.readline()
            time.sleep(1)
            start = cpu_seconds(process)
            process.send_signal(signal.SIGINT)
            assert process.stdout.readline() == b"stopped\n", job
            assert cpu_seconds(process) - start < 2, job


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


TOO_LARGE = [
    "ib.sweep(np.broadcast_to(1.0, (10**6, 10**4)))",
    "ib.sweep(np.broadcast_to(np.int8(1), (10**6, 10**4)))",
    "ib.sweep(scipy.sparse.coo_array(([1], ([0], [0])), (10**10, 10**10)))",
    "ib.sweep([[1, 2], [2, 1]], betas=np.broadcast_to(2.0, 10**10))",
    "ib.cluster(rng.random((20_000, 3)), n_clusters=10_000)",
    "ib.linkage(rng.random((50_000, 3)))",
    "ib.Joint.from_samples([0, 1] * 5000, [0, 1] * 5000, window_x=5000)",
    "explain.abstractions(np.broadcast_to(np.float32(1), 10**10))",
    "explain.abstractions([1, 2], max_groups=10**9)",
    "explain.domains.random_grid(10**6, 10**6)",
    "mnk.Game(10**5, 10**5, 5)",
    "mnk.rollout_values(game.position(), rollouts=10**12)",
    "agents.MCTSAgent(10**10)",
    "agents.dataset(game, 10**10)",
    "agents.untrained(game, widths=[10**6] * 5)",
    "arena.round_robin(game, dict.fromkeys(map(str, range(10**5)), random))",
    "arena.round_robin(game, dict.fromkeys(map(str, range(5000)), random), games=10**9)",
    "arena.ratings(np.broadcast_to(1, (10**5, 10**5)))",
    "arena.audit(game, dict(a=random), positions=10**9)",
    "explain.rules([[1, 2], [3, 4]], max_rules=10**6)",
    "ib.rate_distortion([1], np.broadcast_to(1.0, (1, 10**10)))",
    "io.read_matrix(sys.argv[1])",
]


def test_input_past_a_limit_is_refused_within_little_memory(tmp_path):
    code = (
        IMPORTS
        + """
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**29,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for job in sys.argv[2:]:
    try:
        eval(job)
        print("it was accepted")
    except (MemoryError, ValueError) as error:
        print(repr(error))
"""
    )
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**33)
    said = subprocess.check_output([sys.executable, "-c", code, path, *TOO_LARGE], text=True)
    for job, refusal in zip(TOO_LARGE, said.splitlines(), strict=True):
        assert re.match(r"ValueError.*(limits? (is|are|of)|from \d+ to|at most) \D*\d", refusal), (
            job
        )
