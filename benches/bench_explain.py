import ckmeans
import numpy as np
from sklearn.cluster import KMeans

from benches import memory
from ibcore import explain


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
