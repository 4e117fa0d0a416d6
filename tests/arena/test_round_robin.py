import numpy as np
import pytest
from scipy import stats

from ibcore import agents, arena, mnk
from ibcore.arena import _schedule

RANDOM = agents.RandomAgent()
TIC_TAC_TOE = mnk.Game(3, 3, 3)


def test_random_tic_tac_toe_has_its_known_odds_from_each_seat():
    result = arena.round_robin(TIC_TAC_TOE, {"b": RANDOM, "a": RANDOM}, games=100_001)
    for counts, games in ((result.by_seat[0, 1], 50_000), (result.by_seat[1, 0], 50_001)):
        expected = games * np.array([737 / 1260, 121 / 420, 8 / 63])
        assert stats.chisquare(counts, expected).pvalue > 0.001
    assert result.wins.sum() + result.draws[0, 1] == 100_001


def test_a_pairing_is_the_same_in_any_pool_order_cut_or_thread_count(small_network, monkeypatch):
    mutant = agents.mutate(small_network, layer="conv3", sd=0.3)
    pool, game = {"base": small_network, "random": RANDOM, "mutant": mutant}, small_network.game
    whole = arena.round_robin(game, pool, games=301, threads=3)
    monkeypatch.setattr(_schedule, "_MOST_PLIES", 500)
    part = arena.round_robin(game, {"mutant": mutant, "base": small_network}, games=301, threads=1)
    np.testing.assert_array_equal(part.by_seat, whole.by_seat[np.ix_([2, 0], [2, 0])])
    assert (arena.round_robin(game, pool, games=301, seed=1).by_seat != whole.by_seat).any()


def test_one_game_a_pair_in_a_large_pool():
    pool, seen = {f"agent {i}": RANDOM for i in range(40)}, []
    result = arena.round_robin(TIC_TAC_TOE, pool, games=1, progress=lambda *p: seen.append(p))
    np.testing.assert_array_equal(result.wins + result.wins.T + result.draws, 1 - np.eye(40))
    assert seen[-1] == (780, 780)
    assert result.standings()["score"].is_monotonic_decreasing


def test_table_one_of_the_paper_is_reproduced(data, paper_files):
    game = mnk.Game(9, 4, 4)
    pool = {path.stem: agents.load(path, game, illegal_moves="forfeit") for path in paper_files}
    result = arena.round_robin(game, pool)
    table = np.loadtxt(data / "ranking-mutants/table1.csv", int, delimiter=",", skiprows=1)
    ours, theirs = result.wins[table[:, 0] - 1, table[:, 1] - 1], table[:, 2]
    pooled = (ours + theirs) / 2000
    assert ((ours - theirs) ** 2 / (2000 * pooled * (1 - pooled))).sum() < 37.7
    assert result.standings().index.tolist() == list(pool)


@pytest.mark.parametrize(
    ("pool", "options", "message"),
    [
        ({"a": RANDOM}, {}, "from 2"),
        ([RANDOM, RANDOM], {}, "map names"),
        ({"a": RANDOM, "b": "agent.pth"}, {}, "must be an agent"),
        ({"a": RANDOM, "b": agents.untrained(mnk.Game(3, 3, 2))}, {}, "plays 3,3,2"),
        ({"a": RANDOM, "b": RANDOM}, {"games": 0}, "games must be"),
        ({"a": RANDOM, "b": RANDOM}, {"device": "cuda:99"}, "no such GPU"),
    ],
)
def test_bad_input_is_named(pool, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        arena.round_robin(TIC_TAC_TOE, pool, **options)
