import itertools
from fractions import Fraction

import embo
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from ibcore import explain
from ibcore._core import intervals
from ibcore.explain import domains
from tests import truth

OBJECTIVES = ["distortion", "information"]


def exact_figures(rewards, weights, labels):
    """Distortion in exact arithmetic, and complexity."""
    total, error, shares = sum(map(Fraction, weights)), 0, []
    for group in set(labels):
        members = [
            (Fraction(r), Fraction(w))
            for r, w, label in zip(rewards, weights, labels, strict=True)
            if label == group
        ]
        if mass := sum(w for _, w in members):
            mean = sum(r * w for r, w in members) / mass
            error += sum(w * (r - mean) ** 2 for r, w in members)
            shares.append(float(mass / total))
    return float(error / total), truth.entropy(shares)


def partitions(count):
    if count == 0:
        return [[]]
    return [
        [*rest, label]
        for rest in partitions(count - 1)
        for label in range(max(rest, default=-1) + 2)
    ]


states = st.lists(
    st.tuples(
        st.builds(lambda a, b: a + b, st.sampled_from([0.0, 1e9, 2e9]), st.integers(-9, 9))
        | st.integers(0, 20).map(lambda n: n / 7),
        st.sampled_from([0, 1e-6, 1, 1, 2.5]),
    ),
    min_size=1,
    max_size=6,
).filter(lambda pairs: any(weight for _, weight in pairs))


@given(states)
def test_distortion_equals_brute_force(pairs):
    rewards, weights = zip(*pairs, strict=True)
    every = [
        (max(labels) + 1, exact_figures(rewards, weights, labels)[0])
        for labels in partitions(len(pairs))
    ]
    ladder = explain.abstractions(rewards, weights=weights)
    assert [rung.n_groups for rung in ladder] == list(range(1, len({r for r, w in pairs if w}) + 1))
    for rung in ladder:
        figures = exact_figures(rewards, weights, rung.labels.tolist())
        assert (rung.distortion, rung.complexity) == pytest.approx(figures, rel=1e-6, abs=1e-13)
        assert figures[0] == pytest.approx(
            min(error for size, error in every if size <= rung.n_groups), rel=1e-9
        )
        assert (np.diff(rung.values) > 0).all()


def test_tight_groups_far_apart_are_still_told_apart():
    generator = np.random.default_rng(0)
    group = generator.integers(6, size=30_000)
    rewards = group // 2 * 1e9 + group % 2 + generator.normal(0, 0.01, len(group))
    np.testing.assert_array_equal(explain.abstractions(rewards).best(max_groups=6).labels, group)


def test_cutting_the_search_into_tasks_changes_nothing(monkeypatch):
    rewards = np.random.default_rng(0).lognormal(size=3000)
    whole = explain.abstractions(rewards, threads=1)
    monkeypatch.setattr(intervals, "_POINTS_PER_TASK", 97)
    pd.testing.assert_frame_equal(
        explain.abstractions(rewards, threads=3).to_frame(), whole.to_frame()
    )
    for size in (3, 8, 32):
        peer = KMeans(size, n_init=10, random_state=0).fit(rewards[:, None])
        assert whole[size - 1].distortion <= peer.inertia_ / len(rewards) * (1 + 1e-12)


def test_the_papers_method_is_no_worse_than_embo_and_no_less_distorted_than_ours():
    rewards = domains.random_grid().ravel()
    pxy = np.exp(-((rewards[:, None] - rewards) ** 2) / 0.2)
    pxy /= pxy.sum(axis=1, keepdims=True)
    _, informativeness, entropy, betas = embo.InformationBottleneck(
        pxy=pxy.copy(), alpha=0
    ).get_bottleneck()
    ours = explain.abstractions(rewards, objective="information", smoothing=0.2)
    encoders = [np.eye(rung.n_groups)[rung.labels] for rung in ours.frontier()]
    for beta, theirs in zip(
        betas / np.log(2), entropy - betas / np.log(2) * informativeness, strict=True
    ):
        assert min(truth.cost(pxy, encoder, beta, 0) for encoder in encoders) <= theirs + 1e-9
    least = explain.abstractions(rewards).to_frame()["distortion"]
    assert (least <= ours.to_frame()["distortion"] + 1e-15).all()


def test_a_budget_in_bits_reaches_every_grouping_that_is_best_at_some_price():
    generator = np.random.default_rng(1)
    rewards, weights = np.sort(generator.lognormal(size=10)), generator.uniform(0.1, 1, 10)
    points = np.array(
        [
            exact_figures(rewards, weights, np.cumsum([0, *cuts]))
            for cuts in itertools.product([0, 1], repeat=9)
        ]
    )
    ladder = explain.abstractions(rewards, weights=weights)
    frontier = ladder.frontier().to_frame()
    for price in np.geomspace(1e-4, 10, 30):
        distortion, bits = points[(points @ [1, price]).argmin()]
        chosen = ladder.best(max_complexity=bits + 1e-9)
        assert chosen.distortion == pytest.approx(distortion, abs=1e-12)
        assert np.isclose(frontier["distortion"], distortion).any()


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_budgets_on_many_rewards(objective):
    rewards = np.random.default_rng(0).normal(size=(20, 30, 40))
    ladder = explain.abstractions(rewards, objective=objective)
    assert [rung.n_groups for rung in ladder] == list(range(1, 33))
    # Max 1960: the best four levels for a normal variable leave an error of 0.1175.
    assert (
        0.115 < ladder.best(max_groups=4).distortion < (0.12 if objective == "distortion" else 0.25)
    )
    assert ladder.best(max_groups=40).labels.shape == rewards.shape
    assert ladder.best(max_groups=40).n_groups == 40
    assert 1.3 < ladder.best(max_complexity=1.7).complexity <= 1.7
    assert 0.06 < ladder.best(max_distortion=0.1).distortion <= 0.1
    with pytest.raises(ValueError, match="no grouping meets"):
        ladder.best(max_groups=3, max_distortion=0.1)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("unit", [1e-100, 1e6])
def test_the_unit_does_not_change_the_groups(objective, unit):
    grid = domains.random_grid()
    ladders = (explain.abstractions(r, objective=objective) for r in (grid, unit * (grid + 3)))
    for rung, other in zip(*ladders, strict=True):
        np.testing.assert_array_equal(rung.labels, other.labels)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_constant_rewards_give_one_group(objective):
    ladder = explain.abstractions(np.full((3, 3), 0.1), objective=objective)
    assert len(ladder) == len(ladder.frontier()) == 1
    chosen = ladder.best(max_complexity=3)
    assert (chosen.values.tolist(), chosen.complexity, chosen.distortion) == ([0.1], 0, 0)


def test_grouping_by_one_reward_and_scoring_against_another():
    grid, (_, x) = domains.manhattan_grid(), domains.coordinates()
    strips = (
        explain.abstractions(x, objective="information").scored_against(grid).best(max_groups=5)
    )
    np.testing.assert_allclose(strips.believed, np.tile(grid.mean(axis=0), (5, 1)))
    assert strips.distortion == pytest.approx(grid.var(axis=0).mean())
    assert (np.diff(strips.values) >= 0).all()


def test_a_table_is_described_by_its_features():
    table = pd.DataFrame(
        {
            "name": list("abcdef"),
            "Reward": [0, 1, 2, 10, 12, 99],
            "size": [5, 6, 7, 1, 3, 0],
            "kind": list("uuvwww"),
            "n": [1, 1, 2, 3, 1, 0],
        }
    )
    groups = explain.abstractions(table, weights="n").best(max_groups=2).describe(typical=1)
    assert groups.to_dict("list") == {
        "value": [1.25, 10.5], "share": [0.5, 0.5], "states": [3, 2],
        "reward from": [0, 10], "reward to": [2, 12],
        "size from": [5, 1], "size to": [7, 3],
        "kind": ["u 50%, v 50%", "w 100%"], "typical": ["b", "d"],
        "told apart by": [f"size {sign} 4 (covers 100%, 100% right)" for sign in ">≤"],
    }  # fmt: skip


def test_a_function_is_evaluated_on_its_states():
    points = np.array(list(itertools.product(range(3), range(2))))
    for ladder in (
        explain.abstractions(lambda state: state[0] - state[1], states=points),
        explain.abstractions(lambda every: every[:, 0] - every[:, 1], states=points, batched=True),
        explain.abstractions(
            lambda state: state["a"] - state["b"], states=pd.DataFrame(points, columns=["a", "b"])
        ),
    ):
        assert ladder[-1].believed.tolist() == [0, -1, 1, 0, 2, 1]


@pytest.mark.parametrize(
    ("rewards", "options", "message"),
    [
        ([1, np.nan], {}, "NaN or infinity"),
        ([1, np.inf], {}, "NaN or infinity"),
        ([], {}, "at least one"),
        ([1, 2], {"weights": [1, -1]}, "negative"),
        ([1, 2], {"weights": [1]}, "shape"),
        ([1, 2], {"objective": "best"}, "objective"),
        (pd.DataFrame({"score": [1]}), {}, 'named "reward"'),
        (abs, {}, "needs states"),
        (np.broadcast_to(0.0, 10**10), {}, "states"),
    ],
)
def test_bad_input_is_named(rewards, options, message):
    with pytest.raises(ValueError, match=message):
        explain.abstractions(rewards, **options)
