import choix
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import expit

from ibcore import agents, arena, mnk
from ibcore.arena._statistics import evidence, ratings
from tests.arena.simulated import ELO, chances_of, wins_of


def test_two_agents_have_the_closed_form():
    table = arena.ratings([[0, 75], [25, 0]], names=["a", "b"], anchor="b")
    reach = 1.959964 * ELO / np.sqrt(100 * 0.75 * 0.25)
    expected = ELO * np.log(3) + np.array([0, -reach, reach])
    np.testing.assert_allclose(table.loc["a"], expected, rtol=1e-5)
    np.testing.assert_allclose(table.loc["b"], 0, atol=1e-4)


@pytest.mark.parametrize("size", [7, 260])
def test_ratings_are_choixs(size):
    generator = np.random.default_rng(size)
    wins = wins_of(chances_of(generator.normal(0, 200, size)), 30, generator)
    theirs = choix.ilsr_pairwise_dense(wins.astype(float), tol=1e-12)
    np.testing.assert_allclose(arena.ratings(wins)["elo"], ELO * theirs, atol=1e-3)


@pytest.mark.parametrize(("size", "games", "repeats"), [(3, 50, 900), (8, 20, 400), (300, 20, 8)])
def test_intervals_cover_95_percent(size, games, repeats):
    generator, covered = np.random.default_rng(0), []
    for _ in range(repeats):
        elo = generator.normal(0, 200, size)
        table = arena.ratings(wins_of(chances_of(elo), games, generator))
        covered += list((table["low"] < elo - elo.mean()) & (elo - elo.mean() < table["high"]))
    assert 0.93 <= np.mean(covered) <= 0.97


def test_intervals_allow_for_draws_and_recover_the_first_move():
    generator, covered, first_covered = np.random.default_rng(1), [], []
    for _ in range(400):
        elo = generator.normal(0, 60, 5)
        score = expit((elo[:, None] - elo + 50) / ELO)
        draws = 1.5 * np.minimum(score, 1 - score)
        chances = np.stack([score - draws / 2, 1 - score - draws / 2, draws], axis=2)
        by_seat = generator.multinomial(40 * (1 - np.eye(5, dtype=int)), chances)
        model = ratings.from_seats(list("abcde"), by_seat, evidence.Dependence())
        table = model.table()
        covered += list((table["low"] < elo - elo.mean()) & (elo - elo.mean() < table["high"]))
        first_covered.append(model.first_move.low < 50 < model.first_move.high)
    assert 0.93 <= np.mean(covered) <= 0.97
    assert 0.92 <= np.mean(first_covered) <= 0.98


def test_intervals_take_the_opening_as_the_unit():
    """Two nearly greedy agents, from long openings that often decide the game."""
    game = mnk.Game(4, 4, 3)
    pool = {"a": agents.RolloutAgent(3), "b": agents.RolloutAgent(8)}
    tables = pd.DataFrame(
        arena.round_robin(game, pool, games=200, openings=4, seed=seed, threads=1)
        .ratings()
        .loc["a"]
        for seed in range(150)
    )
    stated = (tables["high"] - tables["elo"]).mean() / 1.96
    assert 0.85 < stated / tables["elo"].std() < 1.25


@pytest.mark.parametrize(
    "wins",
    [
        [[0, 10], [0, 0]],
        [[0, 5, 5], [0, 0, 3], [0, 2, 0]],
        np.triu(np.ones((40, 40)), 1),
        np.triu(np.full((300, 300), 10**9), 1),
        50 * np.eye(400, k=1),
        60 * np.eye(400, k=1) + 40 * np.eye(400, k=-1),
    ],
)
def test_one_sided_results_and_chains_give_finite_ratings_in_order(wins):
    table = arena.ratings(wins)
    assert np.isfinite(table).all(axis=None)
    assert (np.diff(table["elo"]) < 0).all()
    assert (table["low"] < table["high"]).all()
    assert table["elo"].mean() == pytest.approx(0, abs=1e-6)


def test_only_draws_make_everyone_equal():
    model = arena.rating_model(np.zeros((3, 3)), 10 - 10 * np.eye(3))
    np.testing.assert_allclose(model.elo(), 0, atol=1e-9)
    np.testing.assert_allclose(model.above(), 0.5, atol=1e-6)
    assert model.table()["high"].between(1, 100).all()


def test_a_first_seat_that_always_wins_leaves_the_agents_equal():
    pool = dict.fromkeys("abc", agents.RandomAgent())
    model = arena.round_robin(mnk.Game(2, 2, 1), pool, games=50).rating_model()
    np.testing.assert_allclose(model.elo(), 0, atol=1e-6)
    assert 400 < model.first_move.low < model.first_move.high < 2000


@given(arrays(int, (5, 5), elements=st.integers(0, 1) | st.integers(0, 10**6)), st.randoms())
def test_ratings_do_not_depend_on_the_order(wins, random):
    wins = wins * (1 - np.eye(5, dtype=int)) + np.eye(5, k=1, dtype=int)
    order = random.sample(range(5), 5)
    shuffled = arena.ratings(wins[np.ix_(order, order)], names=order).sort_index()
    np.testing.assert_allclose(shuffled, arena.ratings(wins), rtol=1e-3, atol=0.01)


def test_groups_that_never_met_are_named():
    with pytest.raises(arena.DisconnectedError, match=r"\(a, c\), \(b, d\)"):
        arena.ratings(np.eye(4, k=2), names="abcd")


def test_a_labelled_table_is_read_by_its_labels():
    table = pd.DataFrame({"y": [9, 0], "x": [0, 1]}, index=["x", "y"])
    assert arena.ratings(table, anchor="y").loc["x", "elo"] == pytest.approx(ELO * np.log(9))


def test_a_crosstab_is_aligned_on_the_union_of_its_labels():
    games = pd.DataFrame([("a", "b"), ("b", "c"), ("c", "d")] * 9 + [("c", "b")])
    table = arena.ratings(pd.crosstab(games[0], games[1]))
    wins = [[0, 9, 0, 0], [0, 0, 9, 0], [0, 1, 0, 9], [0, 0, 0, 0]]
    pd.testing.assert_frame_equal(table, arena.ratings(wins, names=list("abcd")))
    assert table["elo"].is_monotonic_decreasing
    with pytest.raises(ValueError, match=r"diagonal.*'All'"):
        arena.ratings(pd.crosstab(games[0], games[1], margins=True))


@pytest.mark.parametrize(
    ("index", "columns", "names"),
    [(None, ["x", "y"], ["x", "y"]), (["x", "y"], None, ["x", "y"]), ([1, 2], ["1", "2"], [1, 2])],
)
def test_labels_on_one_side_or_as_text_name_both(index, columns, names):
    table = arena.ratings(pd.DataFrame([[0, 9], [1, 0]], index, columns), [[0, 2], [2, 0]])
    assert table.index.tolist() == names
    assert -table["elo"].diff().iloc[1] == pytest.approx(ELO * np.log(10 / 2))


def test_labelled_draws_are_aligned_too():
    wins = pd.DataFrame({"b": [6]}, ["a"])
    draws = pd.DataFrame([[0, 4], [4, 0]], ["c", "b"], ["c", "b"])
    expected = arena.ratings(6 * np.diag([1, 0], 1), [[0, 0, 0], [0, 0, 4], [0, 4, 0]], list("abc"))
    pd.testing.assert_frame_equal(arena.ratings(wins, draws), expected)


@pytest.mark.parametrize("draw", [None, np.nan, ""])
def test_a_table_of_games_has_the_closed_form_with_seats(draw):
    rows = [("a", "b", "a")] * 890 + [("a", "b", "b")] * 90 + [("a", "b", draw)] * 20
    rows += [("b", "a", "a")] * 500 + [("b", "a", "b")] * 500
    model = arena.rating_model(pd.DataFrame(rows, columns=["First", "second", "winner"]))
    assert model.elo("b")[0] == pytest.approx(ELO * np.log(9) / 2, abs=0.5)
    assert model.first_move.elo == pytest.approx(ELO * np.log(9) / 2, abs=0.5)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("a", "b", "c"), "did not play"),
        (("a", "a", "a"), "both seats"),
        (("a", None, "a"), "lacks"),
    ],
)
def test_a_bad_game_is_named(row, message):
    with pytest.raises(ValueError, match=f"row 1 .*{message}"):
        arena.ratings(pd.DataFrame([("a", "b", "a"), row], columns=["first", "second", "winner"]))


def test_the_papers_table_fits_badly(data):
    rows = pd.read_csv(data / "ranking-mutants/table1.csv")
    wins, draws, (i, j) = np.zeros((6, 6)), np.zeros((6, 6)), (rows.agent - 1, rows.opponent - 1)
    wins[i, j] = rows.wins
    wins[j, i] = rows.losses
    draws[i, j] = rows.draws
    draws[j, i] = rows.draws
    misfit = arena.rating_model(wins, draws, range(1, 7)).misfit()
    pair = misfit.pairs.set_index(["agent", "opponent"]).loc[3, 4]
    assert (pair["points"], round(pair["predicted"])) == (526, 664)
    assert (misfit.misleads, misfit.degrees_of_freedom, misfit.cycles) == (True, 10, [])


def test_a_cycle_is_found_and_chance_raises_few_alarms():
    wins = np.array([[0, 80, 20, 90], [20, 0, 80, 90], [80, 20, 0, 90], [10, 10, 10, 0]])
    (cycle,) = arena.rating_model(wins, names=["rock", "scissors", "paper", "x"]).misfit().cycles
    assert "rock scissors paper" in " ".join(2 * cycle)
    generator = np.random.default_rng(0)
    tables = (wins_of(chances_of(generator.normal(0, 300, 8)), 30, generator) for _ in range(300))
    assert sum(arena.rating_model(table).misfit().misleads for table in tables) <= 9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([[[0, 1, 2]]], "square"),
        ([[[0]]], "for 2 to"),
        ([[[1, 1], [1, 0]]], "diagonal"),
        ([[[0, -1], [1, 0]]], "counts"),
        ([[[0, np.nan], [1, 0]]], "NaN"),
        ([[[0, 1], [1, 0]], [[0, 1], [0, 0]]], "symmetric"),
        ([[[0, 1], [1, 0]], None, ["a", "a"]], "twice"),
        ([[[0, 1], [1, 0]], None, ["a"]], "2 names"),
    ],
)
def test_bad_counts_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        arena.ratings(*arguments)
