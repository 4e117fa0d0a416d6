import dataclasses
from concurrent.futures import ThreadPoolExecutor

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
    watched = arena.round_robin(GAME, ladder.agents, openings=None, seed=5).standings()
    assert watched.index.tolist() == list(ladder.agents)
    assert (ladder.to_frame()["gap_low"].iloc[1:] > 100).all()


def test_the_default_ladder_of_the_papers_agent_holds_from_both_starts(paper_files):
    ladder = arena.mutant_ladder(agents.load(paper_files[0], GAME))
    assert ladder.confirmed
    for openings in ("random", None):
        table = arena.round_robin(GAME, ladder.agents, openings=openings, seed=9).ratings()
        assert table["elo"].is_monotonic_decreasing


def test_a_ladder_takes_a_store_and_an_executor_and_needs_its_order_from_the_empty_board(tmp_path):
    options = {"gap": 200, "games": 300, "openings": 2, "store": tmp_path / "s"}
    with ThreadPoolExecutor(2) as executor:
        ladder = arena.mutant_ladder(agents.pretrained(GAME), 2, executor=executor, **options)
    again = arena.mutant_ladder(agents.pretrained(GAME), 2, **options)
    assert (again.confirmed, again.result.reused_games, again.result.openings.plies) == (
        True,
        300,
        2,
    )
    np.testing.assert_array_equal(arena.Store(tmp_path / "s").result().wins, ladder.result.wins)
    upside_down = ladder.empty_board.subset(["mutant-1", "base"])
    reversed_there = dataclasses.replace(ladder, empty_board=upside_down)
    assert not reversed_there.confirmed
    assert "not confirmed from the empty board" in reversed_there.verdict()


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
