import numpy as np
import pytest

from ibcore import agents, arena, mnk, plot

GAME = mnk.Game(9, 4, 4)


def test_a_ladder_holds_in_another_tournament():
    base = agents.pretrained(GAME)
    ladder = arena.mutant_ladder(base, 3, gap=200, games=1000)
    assert ladder.confirmed
    assert ladder.agents["base"] is base
    ratings = arena.round_robin(GAME, ladder.agents, games=1000, seed=5).ratings()["elo"].to_numpy()
    np.testing.assert_allclose(-np.diff(ratings), 200, atol=70)
    assert (ladder.to_frame()["gap_low"].iloc[1:] > 100).all()


def test_a_ladder_that_cannot_be_had_says_so():
    dead = agents.untrained(mnk.Game(3, 3, 3), widths=[2] * 5)
    dead = agents.mutate(dead, layer="outcomes", drop=1)
    with pytest.warns(UserWarning, match="not confirmed"):
        assert not arena.mutant_ladder(dead, 2, games=100).confirmed


def test_more_noise_costs_more():
    costs = arena.mutation_costs(
        agents.pretrained(GAME), layers=["stem", "conv3"], sds=[0, 10], repeats=3, games=100
    )
    means = costs.groupby("sd")["score"].mean()
    assert len(costs) == 12
    assert means[10] < 0.25 < 0.43 < means[0] < 0.57
    assert len(plot.mutation_costs(costs).axes[0].texts) == 4
