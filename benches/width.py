"""Jobs that nothing was tuned to, each at a usual size and at ten times that.

`python -m benches.width [PATTERN]` runs each in a process of its own, and prints how time and peak
memory grow. A job is a function of the factor that returns what is to be timed.
"""

import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse

from ibcore import agents, arena, explain, ib, io, mnk, study
from ibcore_web import Viewer

RNG = np.random.default_rng(7)
RANDOM, GAME = agents.RandomAgent(), mnk.Game(9, 4, 4)
BOARDS = [mnk.Game(*sizes) for sizes in ((3, 3, 3), (7, 6, 4), (8, 8, 5), (19, 19, 5))]
LIMIT = 300  # seconds


def counts(rows, columns, concentration=0.5):
    return RNG.dirichlet(np.full(columns, concentration), rows) * RNG.gamma(2, size=(rows, 1))


def nearly_deterministic(rows, columns):
    return np.eye(columns)[RNG.integers(columns, size=rows)] + 1e-3 * RNG.random((rows, columns))


def sparse(rows, columns):
    return scipy.sparse.random_array((rows, columns), density=8 / columns, rng=RNG, format="csr")


JOINTS = {
    "tall": lambda x: counts(300 * x, 10),
    "binary": lambda x: counts(5000 * x, 2),
    "wide": lambda x: counts(30, 2000 * x),
    "sparse": lambda x: sparse(300 * x, 500),
    "nearly deterministic": lambda x: nearly_deterministic(200 * x, 20),
}


def random_agents(count):
    return dict.fromkeys(map(str, range(count)), RANDOM)


def dense_networks(game):
    return {str(seed): agents.untrained(game, seed=seed) for seed in range(2)}


def mutants(count):
    base = agents.pretrained(GAME)
    return {
        f"m{n}": agents.mutate(base, layer="conv1", sd=n / count, relative=True, seed=n)
        for n in range(count)
    }


def modules(count):
    from torch import nn

    layers = [nn.Conv2d(2, 32, 3, padding=1), nn.ReLU(), nn.Conv2d(32, 1, 3, padding=1)]
    base = agents.ModuleAgent(nn.Sequential(*layers), GAME)
    return {f"m{n}": agents.mutate(base, layer="0", sd=0.1, seed=n) for n in range(count)}


def scratch(name):
    return Path(tempfile.mkdtemp(dir=FOLDER.name)) / name


def table_file(table):
    pd.DataFrame(table).to_csv(path := scratch("table.csv"), header=False, index=False)
    return path


def rankings(people):
    table = pd.DataFrame(RNG.random((people, 6)).argsort(axis=1) + 1, columns=list("abcdef"))
    return table.assign(participant=range(people))


def trials(people):
    names = ["complexity", "distortion", "feature_rank", "best_demonstration", "workload"]
    table = pd.DataFrame(RNG.random((2 * people, 5)), columns=names)
    return table.assign(participant=np.arange(2 * people) // 2)


def of_joint(kind, joint):
    return {
        f"sweep, {kind}": lambda x: partial(ib.sweep, joint(x)),
        f"deterministic sweep, {kind}": lambda x: partial(ib.sweep, joint(x), alpha=0),
        f"cluster, {kind}": lambda x: partial(ib.cluster, joint(x), n_clusters=8),
    }


def of_board(game):
    def playing(pool, games):
        usual = games / (1 + game.squares // 100) ** 3
        return lambda x: partial(arena.round_robin, game, pool(), games=int(usual * x))

    def rollouts(x):
        return partial(mnk.rollout_values, [game.position()] * 100 * x, rollouts=100)

    searching = {"a": agents.MCTSAgent(200), "b": agents.RolloutAgent(10)}
    return {
        f"rollouts, {game}": rollouts,
        f"round robin, random, {game}": playing(lambda: random_agents(2), 200_000),
        f"round robin, search, {game}": playing(lambda: searching, 200),
        f"round robin, dense, {game}": playing(lambda: dense_networks(game), 200),
    }


def many_agents(x):
    pool = random_agents(50 * x)
    return lambda: arena.round_robin(GAME, pool, games=10, store=scratch("games")).standings()


def export(x):
    arena.round_robin(GAME, random_agents(2), games=50_000 * x, store=(path := scratch("games")))
    return partial(arena.Store(path).export, scratch("games.csv"))


def viewer(x):
    side = int(6.1 * x**0.5)
    game = mnk.Game(side, side, 5)
    return Viewer(arena.replay(game, dense_networks(game))).html


JOBS = {
    **{name: job for item in JOINTS.items() for name, job in of_joint(*item).items()},
    "solve": lambda x: partial(ib.solve, counts(300 * x, 40), beta=5),
    "linkage": lambda x: partial(ib.linkage, counts(300 * x, 40)),
    "sweep_many": lambda x: partial(ib.sweep_many, RNG.random((50 * x, 12, 5))),
    "samples": lambda x: partial(ib.Joint.from_samples, *RNG.integers(50, size=(2, 10**6 * x))),
    "read_matrix": lambda x: partial(io.read_matrix, table_file(counts(2000 * x, 100))),
    "abstractions": lambda x: partial(explain.abstractions, RNG.pareto(2, 10**5 * x)),
    "abstractions by information": lambda x: partial(
        explain.abstractions, RNG.normal(size=1000 * x), objective="information"
    ),
    "a budget in bits": lambda x: partial(
        explain.abstractions(RNG.random(1000 * x)).best, max_complexity=2
    ),
    **{name: job for game in BOARDS for name, job in of_board(game).items()},
    "dataset": lambda x: partial(agents.dataset, GAME, 10_000 * x),
    "16 to 48 networks": lambda x: partial(
        arena.round_robin, GAME, mutants(16 * round(x**0.5)), games=20
    ),
    "50 to 500 random agents, stored": many_agents,
    "5 to 50 modules, ranked": lambda x: partial(
        arena.rank, GAME, modules(5 * x), max_games=2000 * x
    ),
    "a match of equals": lambda x: partial(
        arena.match, GAME, dict.fromkeys("ab", RANDOM), elo1=10 / x**0.5
    ),
    "export": export,
    "ratings, 300 to 3,000 agents": lambda x: partial(
        arena.ratings, RNG.poisson(3, (300 * x,) * 2) * (1 - np.eye(300 * x)), 1 - np.eye(300 * x)
    ),
    "viewer, 6 x 6 to 19 x 19": viewer,
    "ranking study": lambda x: partial(study.RankingStudy, rankings(200 * x), list("abcdef")),
    "mixed models": lambda x: study.AbstractionStudy(trials(50 * x)).mixed_models,
}


def measure(name):
    """Print the seconds and the peak megabytes at each size, after a warm-up."""
    job = JOBS[name]
    job(1)()
    for factor in (1, 10):
        run = job(factor)
        start = time.perf_counter()
        run()
        seconds = time.perf_counter() - start
        print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024]))


def main(pattern=""):
    print(f"{'':42}{'seconds':>9}{'x 10':>9}{'growth':>8}{'MB':>7}{'x 10':>7}")
    for name in JOBS:
        if re.search(pattern, name):
            command = [sys.executable, "-m", "benches.width", "--one", name]
            lines = subprocess.check_output(command, timeout=LIMIT).splitlines()
            (small, low), (large, high) = map(json.loads, lines)
            times = f"{small:9.3f}{large:9.3f}{large / small:8.1f}"
            print(f"{name:42}{times}{low:7.0f}{high:7.0f}", flush=True)


if __name__ == "__main__":
    with (FOLDER := tempfile.TemporaryDirectory()):
        measure(sys.argv[2]) if sys.argv[1:2] == ["--one"] else main(*sys.argv[1:])
