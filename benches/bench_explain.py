import itertools
import os
from pathlib import Path

import ckmeans
import numpy as np
import pandas as pd
from pystreed import STreeDRegressor
from sklearn.cluster import KMeans
from sklearn.datasets import make_friedman1
from sklearn.tree import DecisionTreeRegressor

from benches import memory
from ibcore import explain
from tests.explain.test_rules import task


def test_a_million_rewards(race):
    rewards = np.random.default_rng(0).normal(size=10**6)
    ladder = race.ours(
        "A million rewards, every size to 32", lambda: explain.abstractions(rewards), rounds=3
    )
    groups = race.against("ckmeans, 32 groups", lambda: ckmeans.ckmeans(rewards, 32), goal=2)
    assert ladder[31].distortion <= sum(len(g) * np.var(g) for g in groups) / 10**6 * (1 + 1e-9)
    peer = KMeans(8, n_init=10, random_state=0)
    race.against("KMeans(8, n_init=10)", lambda: peer.fit(rewards[:, None]), goal=2)
    assert ladder[7].distortion <= peer.inertia_ / 10**6

    more = np.random.default_rng(0).normal(size=10**7)
    seconds, _ = race.time(lambda: explain.abstractions(more), rounds=3)
    race.note(
        "ten million, time over a million's",
        f"{seconds / race.seconds:.1f}x",
        "15x",
        seconds <= 15 * race.seconds,
        seconds,
    )
    job = "explain.abstractions(np.random.default_rng(0).normal(size=10**7))[-1].labels"
    memory.note_peak(race, f"import numpy as np; from ibcore import explain; {job}", 2)


def test_binning_for_the_information_objective(race):
    rewards = np.random.default_rng(0).normal(size=10**6)
    ladder = race.ours(
        "A million rewards, information objective",
        lambda: explain.abstractions(rewards, objective="information"),
        rounds=1,
    )
    race.note(
        "distortion at 32 groups, over the least",
        f"{ladder[31].distortion / explain.abstractions(rewards)[31].distortion:.2f}x",
        "",
        True,
    )


def test_taxi_rules(race):
    q, states, model = task(Path(os.environ["IBCORE_DATA"]), "taxi")
    values = q.max(axis=1)
    ladder = race.ours("Taxi, 1 to 16 rules", lambda: explain.rules(states.assign(reward=values)))
    questions = [states[name] <= top for name in ("row", "col") for top in range(4)]
    for name in ("passenger", "dest"):
        kinds = states[name].cat.categories
        subsets = (some for size in (1, 2) for some in itertools.combinations(kinds, size))
        questions += [states[name].isin(some) for some in subsets]
    answers = np.transpose(questions).astype(int)
    rival = STreeDRegressor(max_depth=5, max_num_nodes=15, cost_complexity=0)
    race.against("pystreed, depth 5", lambda: rival.fit(answers, values), goal=5, rounds=1)
    assert ladder[-1].distortion <= np.mean((rival.predict(answers) - values) ** 2) + 1e-9
    seconds, policies = race.time(lambda: explain.policy(q, states=states, **model))
    found = policies.best(max_rules=36).true_return
    race.note("its policy's return, 36 rules", f"{found:.3f}", "1.730", found > 1.7299, seconds)


def test_friedman_rules(race):
    x, y = make_friedman1(100_000, random_state=0)
    table = pd.DataFrame(x).assign(reward=y)
    ladder = race.ours("Friedman #1, 100,000 rows, 1 to 16 rules", lambda: explain.rules(table))
    race.against("CART", lambda: DecisionTreeRegressor(max_leaf_nodes=16).fit(x, y), goal=2)
    for size, goal in ((4, 0.53), (8, 0.375), (16, 0.307)):
        share = ladder.best(max_rules=size).distortion / y.var()
        race.note(f"error of {size} rules", f"{share:.3f}", f"{goal}", share <= goal)
    x, y = make_friedman1(10_000_000, random_state=0)
    table = pd.DataFrame(x).assign(reward=y)
    seconds, _ = race.time(lambda: explain.rules(table))
    ratio = seconds / race.seconds
    race.note("time for 100 times the rows", f"{ratio:.0f}x", "150x", ratio <= 150, seconds)
