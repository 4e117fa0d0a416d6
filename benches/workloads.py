"""Short jobs on one thread, for `gate` and `compare`. They use only public names and no data.

Each function sets a job up and returns it. The job returns its counted `work` and its `loss`,
where it has them; lower is better for both.
"""

import functools

import numpy as np
import scipy.sparse

from ibcore import agents, arena, explain, ib, mnk
from tests import joints

GAME = mnk.Game(9, 4, 4)
BETAS = np.linspace(1.2, 7, 15)
WORKLOADS = {}


def workload(make):
    WORKLOADS[make.__name__] = make
    return make


def meanings(count=200):
    points = np.random.default_rng(0).uniform(0, 70, (count, 3))
    closeness = np.exp(-((points[:, None] - points) ** 2).sum(axis=2) / 128)
    return closeness / closeness.sum(axis=1, keepdims=True) / count


def _timed_only(function):
    def job():
        function()
        return {}

    return job


def _sweep(pxy, betas=BETAS, **options):
    def job():
        curve = ib.sweep(pxy, betas=betas, threads=1, **options)
        return {"work": curve.iterations.sum(), "loss": curve.cost.mean()}

    return job


@workload
def soft_sweep():
    return _sweep(meanings())


@workload
def hard_sweep():
    return _sweep(meanings(300), alpha=0)


@workload
def tiled_sweep():
    return _sweep(joints.policy(2100, 6, 0), np.geomspace(3, 60, 3))


@workload
def sparse_sweep():
    return _sweep(scipy.sparse.csr_array(joints.zipf(1000, 300, 0)), np.geomspace(1.5, 5, 3))


@workload
def probed_sweep():
    return _sweep(joints.sparse_counts(30, 12, 0), np.geomspace(1.1, 8, 60))


@workload
def capped_sweep():
    return _sweep(joints.policy(120, 8, 0), max_clusters=6)


@workload
def small_sweeps():
    tables = np.random.default_rng(0).random((400, 8, 8)) ** 3

    def job():
        curves = ib.sweep_many(tables, betas=BETAS, threads=1)
        work = sum(curve.iterations.sum() for curve in curves)
        return {"work": work, "loss": np.mean([curve.cost for curve in curves])}

    return job


@workload
def sparse_clusters():
    generator = np.random.default_rng(0)
    words = generator.integers(60, size=(2000, 20)) + 40 * generator.integers(10, size=(2000, 1))
    counts = scipy.sparse.csr_array((np.ones(words.size), words.ravel(), 20 * np.arange(2001)))
    return lambda: {"loss": -ib.cluster(counts, n_clusters=10, threads=1).informativeness}


@workload
def rate_distortion():
    places = np.linspace(-4, 4, 300)
    source = np.exp(-(places**2) / 2), (places[:, None] - places) ** 2
    return lambda: {"loss": ib.rate_distortion(*source, betas=BETAS, threads=1).gap.max()}


@workload
def learned_curve():
    x = np.random.default_rng(0).normal(size=(2000, 4))
    job = functools.partial(ib.learn, x[:, :3], x[:, 0] + x[:, 3], model="linear", betas=BETAS)
    return lambda: {"loss": -job(threads=1).informativeness.mean()}


@workload
def abstractions():
    rewards = np.random.default_rng(0).normal(size=100_000)
    return lambda: {"loss": np.log(explain.abstractions(rewards, threads=1)[-1].distortion)}


@workload
def rules():
    features = np.random.default_rng(0).random((20_000, 6))
    rewards = np.sin(3 * features[:, 0] * features[:, 1]) + features[:, 2] ** 2
    ladder = functools.partial(explain.rules, lambda _: rewards, states=features, batched=True)
    return lambda: {"loss": np.log(ladder(threads=1)[-1].distortion)}


@workload
def rollouts():
    return _timed_only(lambda: mnk.rollout_values(GAME.position(), rollouts=500_000, threads=1))


@workload
def falling_rollouts():
    start = mnk.Game.parse("connect-four").position()
    return _timed_only(lambda: mnk.rollout_values(start, rollouts=200_000, threads=1))


@workload
def falling_search():
    starts = mnk.Game.parse("connect-four").position()[np.zeros(30, int)]
    return _timed_only(lambda: agents.MCTSAgent(10_000).choose(starts, np.arange(30)))


def _solve(position):
    return lambda: {"work": mnk.solve(position, threads=1).nodes}


@workload
def proof_search():
    return _solve(mnk.Game(7, 4, 4).position())


@workload
def falling_proofs():
    return _solve(mnk.Game.parse("connect-four").position("D D D D D C C C"))


def _round_robin(pool, games, openings=None):
    def job():
        result = arena.round_robin(GAME, pool, games=games, openings=openings, threads=1)
        return {"work": result.evaluations} if result.evaluations else {}

    return job


@workload
def networks():
    base = agents.pretrained(GAME).with_policy(temperature=0.001)  # so that the cache matters
    mutants = {str(sd): agents.mutate(base, layer="stem", sd=sd, relative=True) for sd in (0.5, 1)}
    return _round_robin({"base": base} | mutants, 10_000)


@workload
def guided_search():
    agent = agents.SearchAgent(agents.pretrained(GAME), simulations=40)
    positions = GAME.position()[np.zeros(32, int)].play(np.arange(32))
    return _timed_only(lambda: agent.visits(positions, threads=1))


@workload
def tree_search():
    return _round_robin({"tree": agents.MCTSAgent(500), "random": agents.RandomAgent()}, 150)


@workload
def random_games():
    return _round_robin(dict.fromkeys("ab", agents.RandomAgent()), 4_000_000)


@workload
def random_openings():
    return _round_robin(dict.fromkeys("ab", agents.RandomAgent()), 200_000, "random")


@workload
def book():
    openings = np.random.default_rng(0).permuted(np.tile(np.arange(36), (200, 1)), axis=1)[:, :4]
    return _round_robin(dict.fromkeys("abcdef", agents.RandomAgent()), 10_000, openings)


@workload
def ratings():
    wins = np.random.default_rng(0).poisson(10, (1000, 1000))
    np.fill_diagonal(wins, 0)
    return _timed_only(lambda: arena.rating_model(wins).elo())
