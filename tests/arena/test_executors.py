import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from ibcore import agents, arena, ib, mnk
from tests import truth

GAME = mnk.Game(5, 4, 3)


@pytest.fixture
def pool(small_network):
    mutants = agents.mutant_grid(small_network, layers=["conv1", "conv4"], sds=[0.1, 0.5])
    return mutants | {"edge": agents.FunctionAgent(lambda planes: planes[:, 1, ::-1], GAME)}


class Counting(ProcessPoolExecutor):
    copies = tasks = 0

    def submit(self, function, order):
        self.tasks += 1
        self.copies += order.pickled is not None
        return super().submit(function, order)


def test_weights_travel_about_once_a_worker(pool):
    with Counting(2, multiprocessing.get_context("spawn")) as executor:
        elsewhere = arena.rank(GAME, pool, max_games=30_000, executor=executor)
        assert 1 <= executor.copies <= 4 < executor.tasks / 10
        broken = agents.FunctionAgent(lambda p: p[:, 0] / (not p.any()) if not p.any() else 0, GAME)
        with pytest.raises(agents.AgentError, match="'broken' failed"):
            arena.round_robin(GAME, pool | {"broken": broken}, executor=executor)
    here = arena.rank(GAME, pool, max_games=30_000)
    np.testing.assert_array_equal(elsewhere.result.by_seat, here.result.by_seat)


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_counts(pool, cluster, tmp_path):
    victims = list(cluster.run(os.getpid).values())[:1]

    def kill_one(done, total):
        if victims and total / 5 < done < total:
            os.kill(victims.pop(), signal.SIGKILL)

    options = {"games": 4000, "openings": "random"}
    elsewhere = arena.round_robin(
        GAME,
        pool,
        executor=cluster.get_executor(),
        progress=kill_one,
        store=tmp_path / "s",
        **options,
    )
    assert not victims
    np.testing.assert_array_equal(
        elsewhere.by_seat, arena.round_robin(GAME, pool, **options).by_seat
    )


def test_a_lost_scheduler_is_named():
    from distributed import Client

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    command = "from distributed import LocalCluster as C; import sys; "
    command += f"c = C(n_workers=1, processes=False, protocol='tcp://', **{options}); "
    command += "print(c.scheduler_address, flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, "-c", command], **pipes) as scheduler,
        Client(scheduler.stdout.readline().strip(), timeout=2, set_as_default=False) as client,
        pytest.raises(ConnectionError, match="scheduler is lost"),
    ):
        arena.round_robin(
            GAME,
            dict.fromkeys("abcd", agents.RandomAgent()),
            games=10**6,
            executor=client.get_executor(),
            progress=lambda done, total: done and scheduler.kill(),
        )


def test_sweeps_run_on_a_dask_cluster(cluster):
    pxy, betas = truth.random_joint(0, 300, 40), np.geomspace(1, 50, 200)
    elsewhere = ib.sweep(pxy, betas=betas, max_clusters=20, executor=cluster.get_executor())
    np.testing.assert_array_equal(elsewhere.cost, ib.sweep(pxy, betas=betas, max_clusters=20).cost)
