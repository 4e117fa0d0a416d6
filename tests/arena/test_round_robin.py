import numpy as np
import pytest
from scipy import stats

from ibcore import agents, arena, mnk
from ibcore.arena._playing import boards

RANDOM = agents.RandomAgent()
TIC_TAC_TOE = mnk.Game(3, 3, 3)


def test_random_tic_tac_toe_has_its_known_odds_from_each_seat():
    result = arena.round_robin(
        TIC_TAC_TOE, {"b": RANDOM, "a": RANDOM}, games=100_001, openings=None
    )
    for counts, games in ((result.by_seat[0, 1], 50_000), (result.by_seat[1, 0], 50_001)):
        expected = games * np.array([737 / 1260, 121 / 420, 8 / 63])
        assert stats.chisquare(counts, expected).pvalue > 0.001
    assert result.wins.sum() + result.draws[0, 1] == 100_001


def test_a_pairing_is_the_same_in_any_pool_order_cut_or_thread_count(small_network, monkeypatch):
    mutant = agents.mutate(small_network, layer="conv3", sd=0.3)
    pool, game = {"base": small_network, "random": RANDOM, "mutant": mutant}, small_network.game
    whole = arena.round_robin(game, pool, games=301, threads=3)
    monkeypatch.setattr(boards, "_MOST_PLIES", 500)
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
    result = arena.round_robin(game, pool, openings=None)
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


@pytest.mark.parametrize("sizes", [(9, 4, 4), (11, 11, 5), (2, 3, 4), (1, 1, 1), (7, 1, 2)])
def test_the_vector_kernel_plays_the_random_games_of_the_loop(sizes, tmp_path):
    game, pool, tables = mnk.Game(*sizes), {"a": RANDOM, "b": RANDOM}, []
    for openings in (None, [[]]):
        arena.round_robin(game, pool, games=6001, openings=openings, store=tmp_path / "s")
        played = [record.moves for record in arena.Store(tmp_path / "s").games()]
        assert all(game.position(moves).finished[0] for moves in played[::20])
        ends = np.array([(len(moves), moves[0], moves[-1]) for moves in played])
        tables.append([np.bincount(column, minlength=game.squares + 1) + 1 for column in ends.T])
    for counts in zip(*tables, strict=True):
        assert stats.chi2_contingency(counts).pvalue > 0.001


def test_distinct_games_are_counted_and_then_estimated(monkeypatch):
    pool = {"a": RANDOM, "b": RANDOM}
    result = arena.round_robin(mnk.Game(3, 2, 3), pool, games=100_000, openings=None)
    assert result.distinct_games == 2 * 720  # a win at the fifth move leaves one square
    exact = arena.round_robin(TIC_TAC_TOE, pool, games=100_000).distinct_games
    monkeypatch.setattr("ibcore.arena._results.coverage.EXACT_UP_TO", 4096)
    estimate = arena.round_robin(TIC_TAC_TOE, pool, games=100_000).distinct_games
    assert 0 < abs(estimate - exact) < 0.06 * exact


def test_a_book_is_played_through_from_both_seats(tmp_path):
    book = [[square] for square in range(9)]
    arena.round_robin(
        TIC_TAC_TOE, {"a": RANDOM, "b": RANDOM}, games=18, openings=book, store=tmp_path / "s"
    )
    seen = {(record.names[0], record.moves[0]) for record in arena.Store(tmp_path / "s").games()}
    assert len(seen) == 18


def test_a_gauntlet_is_its_part_of_the_round_robin():
    pool = {"new": agents.RolloutAgent(5), "a": RANDOM, "b": agents.RolloutAgent(1)}
    sides = {"new": pool["new"]}, {"a": pool["a"], "b": pool["b"]}
    result, whole = arena.gauntlet(TIC_TAC_TOE, *sides), arena.round_robin(TIC_TAC_TOE, pool)
    np.testing.assert_array_equal(result.wins[0], whole.wins[0])
    assert result.games == 2000
    assert result.standings().index.tolist() == ["new", "b", "a"]
    assert result.subset(["a", "b"]).standings()["elo"].isna().all()
