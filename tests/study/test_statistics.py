import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestIndPower

from ibcore import explain, plot, study


def trials_of(**columns):
    table = pd.DataFrame(columns)
    return table.assign(participant=table.index, distortion=table["complexity"])


@pytest.mark.parametrize("noise", [1e-15, 6e-8])
def test_values_that_differ_by_rounding_are_ties(noise):
    same = 41.7 * (1 - noise * np.arange(3))
    row = (
        study.AbstractionStudy(trials_of(complexity=[0, 1, 2], workload=same))
        .correlations()
        .iloc[0]
    )
    assert (np.isnan(row["rho"]), row["note"]) == (True, "no variation")
    generator = np.random.default_rng(0)
    exact, cause = generator.integers(4, size=20) / 3, generator.random(20)
    blurred = trials_of(complexity=cause, best_demonstration=exact * (1 + noise * cause))
    rho = study.AbstractionStudy(blurred).correlations()["rho"].iloc[0]
    assert rho == pytest.approx(scipy.stats.spearmanr(exact, cause).statistic)


@pytest.mark.parametrize(("count", "p"), [(3, 2 / 6), (6, 2 / 720)])
def test_small_samples_get_exact_p_values_and_no_model(count, p):
    found = study.AbstractionStudy(
        trials_of(complexity=range(count), workload=np.arange(count) ** 2)
    )
    assert found.correlations()["p"].iloc[0] == pytest.approx(p)
    model = found.mixed_models().iloc[0]
    assert (np.isnan(model["p"]), model["note"]) == (True, "too few")


def ranking_study(conditions, truth="abcde"):
    generator = np.random.default_rng(0)
    ranks = pd.DataFrame(
        [generator.permutation(len(truth)) for _ in conditions], columns=list(truth)
    )
    return study.RankingStudy(
        ranks.assign(participant=ranks.index, condition=conditions), list(truth)
    )


def test_conditions_are_compared_as_by_hand():
    found = ranking_study(list("xxxxxyyyyzzzw"))
    losses = found.participants().groupby("condition")["loss"]
    x, y = losses.get_group("x").to_numpy(), losses.get_group("y").to_numpy()
    table = found.comparison()
    row, gap = table.loc["x", "y"], x.mean() - y.mean()
    welch = scipy.stats.ttest_ind(x, y, equal_var=False).confidence_interval()
    assert row[["difference", "low", "high"]].tolist() == pytest.approx([gap, *welch])
    pooled = np.sqrt((4 * x.var(ddof=1) + 3 * y.var(ddof=1)) / 7)
    assert row["effect_size"] == pytest.approx(gap / pooled * (1 - 3 / 27))
    both = np.append(x, y)
    gaps = [np.mean(one) - (both.sum() - sum(one)) / 4 for one in itertools.combinations(both, 5)]
    assert row["p"] == pytest.approx(np.mean(np.abs(gaps) >= abs(gap) - 1e-9))
    tested = table.query("note == ''")
    assert len(tested) == 3
    np.testing.assert_allclose(tested["p_holm"], multipletests(tested["p"], method="holm")[1])
    assert found.resolution()["chance"].tolist() == [8] * 4


@pytest.mark.parametrize("difference", [0.3, 1, 4])
def test_the_participants_needed_are_statsmodels(difference):
    theirs = TTestIndPower().solve_power(difference / 2, alpha=0.05, power=0.9)
    assert study.participants_needed([difference], 2, power=0.9)["participants"].iloc[0] == np.ceil(
        theirs
    )


def test_simulated_readers_run_from_guessing_to_certainty():
    chances = 0.5 + 0.08 * (np.arange(5) - np.arange(5)[:, None])
    means = [study.simulated_losses(chances, games).mean() for games in (0, 30, 10**5)]
    assert means[0] == pytest.approx(study.chance_loss(5), abs=0.1)
    assert means[0] > means[1] > means[2] == 0


def test_figures_say_whom_they_show_and_long_names_do_not_overprint():
    names = [f"runs/a-long-experiment-name/checkpoint-{n}" for n in range(6)]
    figure = plot.accuracy(ranking_study(["x"] * 3, names))
    figure.canvas.draw()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    ranks = pd.DataFrame({"participant": range(30), "a": 1, "b": 2})
    many = study.RankingStudy(ranks, ["a", "b"], games=ranks.assign(agent="a", opponent="b"))
    assert plot.matchup_paths(many).get_suptitle() == "The first 24 of 30 participants"


def test_groups_are_told_apart_in_a_picture_beside_an_outlier():
    grid = np.array([[-100, -5, -3, -1], [0, 1, 2, -100]])
    ax = plot.abstraction(explain.abstractions(grid)[-1]).axes[0]
    assert np.diff(np.unique(ax.images[0].get_array())).min() > 0.14
    assert [text.get_text() for text in ax.texts] == list("gfedcbag")
    assert explain.legend([1000, 1001, 1004], 0, 2000).texts == ["+1000", "+1001", "+1004"]
