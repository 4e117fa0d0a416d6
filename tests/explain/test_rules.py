import functools
import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.tree import DecisionTreeRegressor

from ibcore import explain, plot

AWKWARD = '"a"\n$_{%}: x'


def mixed(count, seed=0):
    generator = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "level": generator.choice([1, 2.5, 3, 7, np.nan], count),
            AWKWARD: generator.choice(np.array(["a", "b'", "=c", None], object), count),
            "flag": generator.random(count) < 0.5,
        }
    )
    return table.assign(reward=generator.normal(size=count), visits=generator.random(count))


def brute_force(table):
    values, weights = table["reward"].to_numpy(), table["visits"].to_numpy()
    level = table["level"]
    cuts = [table["flag"]]
    cuts += [side for top in level.dropna() for side in (level <= top, ~(level > top))]
    names = table[AWKWARD].fillna("none")
    cuts += [
        names.isin(some) for size in (1, 2) for some in itertools.combinations(set(names), size)
    ]
    cuts = {frozenset(np.flatnonzero(cut)) for cut in cuts}

    @functools.cache
    def least(rows, leaves):
        at = list(rows)
        best = weights[at] @ (values[at] - np.average(values[at], weights=weights[at])) ** 2
        for cut, left in itertools.product(cuts, range(1, leaves)):
            if rows & cut and rows - cut:
                best = min(best, least(rows & cut, left) + least(rows - cut, leaves - left))
        return best

    return [least(frozenset(range(len(table))), size) / weights.sum() for size in range(1, 6)]


@pytest.mark.parametrize(("count", "seed"), [(9, 0), (14, 1), (30, 2), (200, 3)])
def test_small_tables_get_the_optimum_of_brute_force(count, seed):
    table = mixed(count, seed)
    ladder = explain.rules(table, weights="visits", max_rules=5)
    np.testing.assert_allclose([rung.distortion for rung in ladder], brute_force(table))
    assert all(rung.is_optimal for rung in ladder)
    errors = (ladder[-1].predict(table) - table["reward"]) ** 2
    assert np.average(errors, weights=table["visits"]) == pytest.approx(ladder[-1].distortion)
    figures = ladder.to_frame()
    assert (figures["least_distortion"] <= figures["distortion"] + 1e-12).all()


@pytest.mark.parametrize("kind", ["smooth", "noise", "step", "penalty", "offset", "ties", "gaps"])
@pytest.mark.parametrize("count", [300, 12_000])
def test_no_rung_is_worse_than_cart(kind, count):
    x, y = make_friedman1(count, 6, random_state=1)
    x = (np.round(7 * x) if kind == "ties" else x).astype(np.float32).astype(float)
    if kind == "gaps":
        x[::3, 3] = np.nan
    y = {
        "noise": np.random.default_rng(0).standard_cauchy(count),
        "step": 1.0 * (x[:, 2] > 0.31337) + (x[:, 0] > 0.99),
        "penalty": np.where(x[:, 5] > 0.99, -1e7, y),
        "offset": y + 1e6,
    }.get(kind, y)
    ladder = explain.rules(pd.DataFrame(x).assign(reward=y))
    for size in (2, 3, 5, 8, 16):
        cart = DecisionTreeRegressor(max_leaf_nodes=size, random_state=0).fit(x, y)
        theirs = np.mean((cart.predict(x) - y) ** 2)
        assert ladder.best(max_rules=size).distortion <= theirs * (1 + 1e-7) + 1e-20


def task(data, name):
    arrays = dict(np.load(data / f"mdp/{name}.npz"))
    states = pd.DataFrame(arrays["features"], columns=arrays["feature_names"])
    states = states.astype(dict.fromkeys(states.columns[arrays["categorical"]], "category"))
    model = {key: arrays[key] for key in ("transitions", "rewards", "start")}
    return arrays["q"], states, model | {"discount": float(arrays["discount"])}


@pytest.mark.parametrize(
    ("name", "shares", "returns"),
    [
        ("taxi", [0.490, 0.296, 0.147], {36: 1.7299}),
        ("frozen-lake", [0.487, 0.227, 0.055], {4: 0.385, 8: 0.39, 16: 0.41}),
    ],
)
def test_the_tasks_reach_their_known_optima(data, name, shares, returns):
    q, states, model = task(data, name)
    ladder = explain.rules(states.assign(reward=q.max(axis=1)))
    found = [ladder.best(max_rules=size).distortion / ladder[0].distortion for size in (4, 8, 16)]
    assert found == pytest.approx(shares, abs=6e-4)
    policies = explain.policy(q, states=states, **model)
    for size, least in returns.items():
        chosen = policies.best(max_rules=size)
        picks = np.arange(len(q)), chosen.predict(states)
        steps = np.eye(len(q)) - model["discount"] * model["transitions"][picks]
        truth = model["start"] @ np.linalg.solve(steps, model["rewards"][picks])
        assert chosen.true_return == pytest.approx(truth)
        assert truth >= least


def corridor():
    """Five cells. Stepping into the middle from either side ends the episode."""
    transitions = np.zeros((5, 2, 5))
    for cell, step in itertools.product([0, 1, 3, 4], (-1, 1)):
        if (following := np.clip(cell + step, 0, 4)) != 2:
            transitions[cell, max(step, 0), following] = 1
    q = np.array([[-2.71, -1.9], [-2.71, -1], [-1, -1], [-1, -2.71], [-1.9, -2.71]])
    model = {"transitions": transitions, "rewards": -np.ones((5, 2)), "discount": 0.9}
    return q, pd.DataFrame({"cell": range(5)}), model | {"start": [1, 0, 0, 0, 1]}


def test_a_policy_that_loops_shows_it():
    q, states, model = corridor()
    ladder = explain.policy(q, states=states, **model)
    table = ladder.to_frame()
    np.testing.assert_allclose(table[["true_return", "ended"]], [[-5.95, 0.5], [-1.9, 1]])
    assert ladder.score([0, 0, 0, 1, 1])[1:] == pytest.approx((-10, 0))
    assert ladder.best(max_rules=9).regret == 0
    assert "return" not in repr(explain.policy(q, states=states))
    chosen = explain.policy(
        lambda state: "on" if state["cell"] > 2 else "off", states=states
    ).best()
    assert chosen.conditions == ["cell ≤ 2", "cell > 2"]
    assert chosen.predict([[0], [9]]).tolist() == ["off", "on"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"transitions": np.full((5, 2, 5), 0.3)}, r"transitions\[0, 0\] sums to 1.5"),
        ({"transitions": np.zeros((2, 5, 5))}, "transitions has the shape"),
        ({"rewards": np.zeros(5)}, "rewards has the shape"),
        ({"start": None}, "also give start"),
        ({"transitions": None}, "go with transitions"),
        ({"states": pd.DataFrame({"cell": [1]})}, "a row for each"),
    ],
)
def test_a_wrong_model_is_refused(change, message):
    q, states, model = corridor()
    with pytest.raises(ValueError, match=message):
        explain.policy(q, **{"states": states} | model | change)


def test_exports_and_files_agree_with_predictions(tmp_path):
    table = mixed(300)
    ladder = explain.rules(table, weights="visits")
    q = table[["reward", "visits"]]
    policy = explain.policy(q, states=table.drop(columns=list(q)), max_rules=9)[-1]
    for chosen in (ladder[-1], ladder.best(max_groups=3), policy):
        expected = chosen.predict(table).tolist()
        exec(chosen.to_python("f"), names := {})
        assert list(map(names["f"], table.to_dict("records"))) == expected
        chosen.save(tmp_path / "saved.json")
        loaded = explain.load(tmp_path / "saved.json")
        assert (loaded.predict(table).tolist(), str(loaded)) == (expected, str(chosen))
        assert r"\$\_\{\%\}" in chosen.to_latex()
        plot.tree(chosen).canvas.draw()
        plot.feature_map(loaded, AWKWARD, "level", states=table).canvas.draw()
    merged = ladder.best(max_groups=3)
    assert ladder.score(merged.assign(table)) == pytest.approx(
        (3, merged.complexity, merged.distortion)
    )
    with pytest.raises(ValueError, match="the category 'new'"):
        ladder[-1].predict(table.assign(**{AWKWARD: "new"}))


def test_a_file_of_version_1_opens():
    chosen = explain.load(Path(__file__).with_name("rules-format-1.json"))
    states = pd.DataFrame({"speed": [10, 50, None], "road": ["dry", "wet", "wet"]})
    assert chosen.predict(states).tolist() == [1, -3, 7]


def test_missing_values_get_a_branch_and_thresholds_are_round():
    table = pd.DataFrame({"x": [0.113, 0.187, 0.254, 0.41, np.nan], "reward": [0, 0, 1, 1, 9]})
    chosen = explain.rules(table)[-1]
    assert chosen.conditions == ["x ≤ 0.2", "x > 0.2", "x is missing"]
    with pytest.raises(ValueError, match="a missing value in 'x'"):
        explain.rules(table[:4])[-1].predict(table)


def test_cross_validation_sees_overfitting_and_threads_do_not_matter():
    x, y = load_diabetes(return_X_y=True, as_frame=True)
    ladder = explain.rules(x.assign(reward=y), threads=1)
    table = ladder.to_frame()
    assert table["distortion"].is_monotonic_decreasing
    assert table["cross_validated"].iloc[-1] > 1.5 * table["distortion"].iloc[-1]
    assert 2 <= ladder.suggested.n_rules <= 8
    assert str(explain.rules(x.assign(reward=y), threads=3)[-1]) == str(ladder[-1])


def test_intervals_are_told_apart_by_the_feature_that_matters():
    table = pd.DataFrame(itertools.product(range(6), range(4)), columns=["noise", "size"])
    chosen = explain.abstractions(table.assign(reward=table["size"] ** 3))[1]
    told = chosen.describe()["told apart by"].tolist()
    assert told == [f"size {sign} 2 (covers 100%, 100% right)" for sign in "≤>"]
    assert chosen.predict(pd.DataFrame({"reward": [-5, 100]})).tolist() == [3, 27]


def test_the_commands(run):
    Path("t.csv").write_text("kind,zone,reward,stay\na,1,1,2\nb,2,5,2\nc,3,1,2\na,3,1,2\n")
    record = json.loads(run("explain", "t.csv", "--rules", 2, "--out", "r.json", "--json").out)
    assert {rule["rule"] for rule in record["rules"]} == {"kind is a or c", "kind is b"}
    assert record["distortion"] == 0
    assert explain.load("r.json").predict(pd.read_csv("t.csv")).tolist() == [1, 5, 1, 1]
    printed = run("explain", "t.csv", "--actions", "Reward,stay", "--assignments", "a.csv").out
    assert "kind is b: Reward (25% of states)" in printed
    assert pd.read_csv("a.csv")["action"].tolist() == ["stay", "Reward", "stay", "stay"]
    assert Path("t-rules.png").exists()
    assert "a 67%, c 33%" in run("explain", "t.csv", "--group-by", "Kind").out
    assert "zone" in run("explain", "t.csv", "--group-by", "zone").out


def test_a_stray_word_among_a_features_numbers_is_refused(run):
    Path("t.csv").write_text("speed,reward\n1,1\nabout 2,1\n3,5\n4,5\n5,5\n")
    assert '"about 2" among numbers' in run("explain", "t.csv", "--rules", 2, status=2).err
    assert "speed is" in run("explain", "t.csv", "--rules", 2, "--categories", "speed").out
