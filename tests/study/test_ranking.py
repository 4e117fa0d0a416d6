import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from ibcore import study

TRUTH = list("123456")
# The paper's Table 2: how many places too low each participant put each agent.
ARROWS = {
    "P01": [0, 0, 1, 2, -2, -1],
    "P02": [0, 0, 2, 0, -2, 0],
    "P03": [0, 1, -1, 1, -1, 0],
    "P04": [0, 0, 0, 0, 0, 0],
    "P05": [0, 2, -1, 1, -2, 0],
    "P06": [1, -1, 1, -1, 0, 0],
    "P07": [1, -1, 1, -1, 0, 0],
    "P08": [0, 0, 0, 2, -1, -1],
    "P09": [0, 0, 0, 0, 0, 0],
    "P10": [3, -1, -1, -1, 1, -1],
}
# The explanations that count for each participant in its Table 3.
DIETS = dict(zip(ARROWS, ["OB", "SB", "S", "S", "S", "B", "S", "SOB", "SOB", "SOB"], strict=True))
RANKS = pd.DataFrame(ARROWS, TRUTH).T.add(np.arange(1, 7)).rename_axis("participant").reset_index()


def test_table_2():
    orders = [row.sort_values().index.tolist() for _, row in RANKS[TRUTH].iterrows()]
    assert [study.ranking_loss(o, TRUTH) for o in orders] == [6, 4, 4, 0, 6, 4, 4, 4, 0, 8]
    assert [study.pigeonhole_score(o, TRUTH) for o in orders] == [2, 4, 2, 6, 2, 2, 2, 3, 6, 0]
    right = study.RankingStudy(RANKS, TRUTH).accuracy()["right"]
    assert right.iloc[[0, 2, 3, 5]].tolist() == [0.7, 0.3, 0.3, 0.7]


def test_table_3():
    rows = [
        (who, name, 100 if name == diet[0] else 50 if name in diet else 49)
        for (who, diet), name in itertools.product(DIETS.items(), "SOB")
    ]
    events = pd.DataFrame(rows, columns=["participant", "shown", "seconds"])
    table = study.RankingStudy(RANKS, TRUTH, events=events).resolution("treatment")
    assert table["loss"].to_dict() == {"S": 3.5, "B": 4, "B + S": 4, "B + O": 6, "B + O + S": 4}
    expected = scipy.stats.ttest_1samp([4, 0, 6, 4], 0).confidence_interval()
    assert table.loc["S", ["low", "high"]].tolist() == pytest.approx([0, expected.high])


def test_a_control_group_uses_no_explanation():
    events = pd.DataFrame({"participant": ["P01"], "shown": [""], "seconds": [5]})
    assert study.RankingStudy(RANKS, TRUTH, events=events).resolution("treatment").index == ["none"]


def test_the_worst_order_is_the_reverse():
    losses = [study.ranking_loss(order, TRUTH) for order in itertools.permutations(TRUTH)]
    assert (max(losses), np.mean(losses)) == (study.ranking_loss(TRUTH[::-1], TRUTH), 35 / 3)


@pytest.mark.parametrize(
    ("order", "message"), [(["a", "a"], "twice"), (["a"], "only one has 'b'"), ("ab", "a list")]
)
def test_a_bad_order_is_named(order, message):
    with pytest.raises((ValueError, TypeError), match=message):
        study.ranking_loss(order, ["a", "b"])


def test_games_give_upsets_paths_and_an_implied_ranking(tmp_path):
    (tmp_path / "r.csv").write_text(
        "My study\n\nParticipant;A;B;C;Excluded\n1;1;2;3;\n2;3;2;1;yes\n"
    )
    (tmp_path / "g.csv").write_text(
        "participant,agent,opponent,winner,seconds,Agent Rating,opponent_rating\n"
        "1,A,B,B,10,2,5\n1,A,C,A,20,4,1\n1,C,B,,60,1,3\n2,A,C,C,1,1,5\n"
    )
    found = study.RankingStudy(tmp_path / "r.csv", list("ABC"), games=tmp_path / "g.csv")
    assert found.participants().to_dict("index") == {
        "1": {"loss": 0, "pigeonhole": 3, "games": 3, "seconds_a_game": 30, "underdog_wins": 1}
    }
    assert list(found.implied_ranking()["rating"].items()) == [("B", 4), ("A", 3), ("C", 1)]
    assert found.paths()["changed"].tolist()[1:] == ["opponent", "both"]
    with pytest.raises(ValueError, match="participant P01: two agents have one rank"):
        study.RankingStudy(RANKS.assign(**{"1": 2}), TRUTH)


def test_mixed_models_recover_planted_effects():
    generator, people = np.random.default_rng(0), np.arange(300).repeat(2)
    trials = pd.DataFrame(generator.random((600, 2)), columns=["complexity", "distortion"])
    planted = {"feature_rank": ("distortion", -0.9, 0.2), "workload": ("complexity", 30, 10)}
    planted["best_demonstration"] = "distortion", -2, 0
    for outcome, (cause, slope, spread) in planted.items():
        noise = abs(slope) / 10 * generator.normal(size=600)
        trials[outcome] = (
            1 + slope * trials[cause] + generator.normal(0, spread, 300)[people] + noise
        )
    trials["participant"], trials["scenario"] = people, ["a", "b"] * 300
    trials.loc[0, ["workload", "excluded"]] = 1e6, 1
    found = study.AbstractionStudy(trials)
    models = found.mixed_models()
    for outcome, (_, slope, spread) in planted.items():
        assert models.loc[outcome, "slope"] == pytest.approx(slope, rel=0.06)
        assert models.loc[outcome, "participant_sd"] == pytest.approx(spread, rel=0.15, abs=0.06)
    ranks = trials[2::2][["workload", "complexity"]].rank()
    assert found.correlations().loc[("a", "workload"), "rho"] == pytest.approx(
        ranks.corr().iloc[0, 1]
    )
