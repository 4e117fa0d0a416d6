"""A replay is not evidence: coverage and error rates for books, and results from one start."""

import functools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ibcore import agents, arena, mnk, plot
from ibcore.arena._statistics import doubt, sprt
from tests.arena import simulated

GAME = mnk.Game(9, 4, 4)
RANDOM = agents.RandomAgent()
BOOKS = pytest.mark.parametrize("lines", [5, 20, 200])
KINDS = pytest.mark.parametrize("is_greedy", [True, False])


def book_of(lines, generator):
    return [generator.permutation(GAME.squares)[:4].tolist() for _ in range(lines)]


@functools.cache
def greedy_pool():
    base = agents.untrained(GAME, widths=[6] * 5, seed=1).with_policy(temperature=0)
    mutants = agents.mutant_grid(base, layers=["conv1", "conv2"], sds=[1], relative=True)
    return {"base": base} | mutants


@BOOKS
@KINDS
@pytest.mark.parametrize("elo", [[0, 0], [400, 0], [300, 200, 190, 0, -400]])
def test_intervals_from_a_book_cover_the_long_run_rating(lines, is_greedy, elo):
    generator = np.random.default_rng(0)
    truth = simulated.Openings(elo, 100_000, False, generator).rating_model(100_000).elo()
    covered = []
    for _ in range(120):
        table = simulated.Openings(elo, lines, is_greedy, generator).rating_model(500).table()
        covered.append((table["low"] < truth) & (truth < table["high"]))
    assert np.mean(covered, axis=0).min() >= 0.9
    if lines == 200:
        assert (table["high"] - table["low"]).max() < 130


@pytest.mark.parametrize("lines", [5, 20, 200])
@pytest.mark.parametrize("expected_blunders", [1, 2, 2.5, 3, 4])
def test_intervals_allow_for_the_rare_opening_that_a_book_missed(lines, expected_blunders):
    """Exact coverage, for twins of which one loses some openings from both seats."""
    share, coverage = expected_blunders / lines, 0
    truth = simulated.ELO * np.log((1 - share) / (1 + share)) / 2
    for blunders in range(min(lines, 15) + 1):
        openings = simulated.Openings([0, 0], lines, True, np.random.default_rng(0))
        openings.chances[0] = np.eye(2)[np.arange(lines) % 2]  # either seat wins half of them
        openings.chances[0, :blunders] = 0
        low, high = openings.rating_model(10 * lines).table().loc[0, ["low", "high"]]
        coverage += stats.binom.pmf(blunders, lines, share) * (low < truth < high)
    assert coverage >= 0.9


@BOOKS
@KINDS
@pytest.mark.parametrize(("elo0", "elo1"), [(0, 20), (-20, 0), (0, 150)])
def test_the_sprt_keeps_its_error_rates_on_a_book(lines, is_greedy, elo0, elo1):
    test, generator = sprt.Test(elo0, elo1, 0.05, 0.05), np.random.default_rng(0)
    books = (simulated.Openings([0, 0], lines, is_greedy, generator) for _ in range(100))
    ratios = np.array([test.run(book, 1, 50_000).log_ratios[0] for book in books])
    is_wrong = ratios >= test.bounds[1] if elo0 == 0 else ratios <= test.bounds[0]
    assert is_wrong.mean() <= 0.05


@BOOKS
@KINDS
@pytest.mark.parametrize("size", [2, 5])
def test_rank_keeps_its_confidence_on_a_book(lines, is_greedy, size):
    generator, wrong = np.random.default_rng(0), 0
    for _ in range(100):
        book = simulated.Openings([0] * size, lines, is_greedy, generator)
        wrong += doubt.settle(book, book.pairs, 0.95, 10_000 * size).above.any()
    assert wrong <= 5


@pytest.mark.parametrize("lines", [5, 20])
def test_real_greedy_agents_are_covered_however_often_a_book_is_replayed(lines):
    pool, generator, covered = greedy_pool(), np.random.default_rng(0), []
    truth = arena.round_robin(GAME, pool, games=10_000).ratings()["elo"]
    for _ in range(30):
        table = arena.round_robin(GAME, pool, openings=book_of(lines, generator)).ratings()
        covered += list((table["low"] < truth) & (truth < table["high"]))
    assert np.mean(covered) >= 0.9


def test_replays_and_repeated_lines_do_not_narrow_an_interval():
    book = book_of(20, np.random.default_rng(1))
    transposed = [[c, b, a, d] for a, b, c, d in book]
    once = arena.round_robin(GAME, greedy_pool(), games=40, openings=book).ratings()
    often = arena.round_robin(GAME, greedy_pool(), games=4000, openings=book + transposed)
    np.testing.assert_allclose(often.ratings(), once, atol=3)
    two = ["conv2 sd 1", "base"]
    alone = arena.round_robin(GAME, {n: greedy_pool()[n] for n in two}, games=40, openings=book)
    np.testing.assert_allclose(often.subset(two).ratings(), alone.ratings(), atol=3)


def test_a_book_with_no_more_to_tell_asks_for_openings():
    twins = dict.fromkeys("ab", greedy_pool()["base"])
    book = book_of(20, np.random.default_rng(0))
    for found in (arena.match(GAME, twins, openings=book), arena.rank(GAME, twins, openings=book)):
        assert found.needs_openings
        assert "undecided: add openings" in repr(found)
        assert found.result.games < 200
    assert "allow more games" in arena.match(GAME, twins, openings=book, max_games=10).verdict()
    noisy = arena.match(GAME, dict.fromkeys("ab", RANDOM), openings=book)
    assert noisy.needs_openings
    assert 200 < noisy.result.games < 10_000


def test_a_clear_lead_decides_on_a_short_book():
    pool = {"strong": agents.RolloutAgent(30), "random": RANDOM}
    book = book_of(20, np.random.default_rng(0))
    match = arena.match(GAME, pool, openings=book)
    assert match.decision == "H1"
    assert match.to_frame().loc["random", "low"] > 100
    assert arena.rank(GAME, pool, openings=book).settled


@pytest.mark.parametrize("start", [None, [[3, 4]], [[1, 2, 3], [3, 2, 1]]])
def test_a_few_repeated_games_get_ratings_but_no_interval_or_verdict(start):
    greedy = {"base": agents.pretrained(GAME).with_policy(temperature=0)}
    greedy["mutant"] = agents.mutate(greedy["base"], layer="conv1", sd=5, relative=True)
    result = arena.round_robin(GAME, greedy | {"random": RANDOM}, openings=start)
    assert result.repetitive_pairs == [("base", "mutant")]
    assert result.ratings()["elo"].notna().all()
    assert result.ratings()["low"].isna().tolist() == [True, True, False]
    assert result.subset(["base", "random"]).ratings().notna().all(axis=None)
    assert "holds for that start alone" in repr(result)
    assert "none where" in plot.ratings(result).axes[0].get_xlabel()
    match = arena.match(GAME, greedy, openings=start)
    assert (match.verdict(), match.result.games < 500) == ("undecided: add openings.", True)
    ranking = arena.rank(GAME, greedy, openings=start)
    assert (ranking.settled, ranking.needs_openings) == (False, True)


def test_varied_games_from_one_start_have_a_verdict_for_that_start():
    match = arena.match(GAME, {"a": agents.RolloutAgent(5), "b": RANDOM}, openings=None)
    assert match.decision == "H1"
    assert "that start alone" in repr(match)


def test_every_schedule_starts_from_random_openings():
    new, *others = ({name: agent} for name, agent in greedy_pool().items())
    results = [
        arena.round_robin(GAME, greedy_pool(), games=100),
        arena.gauntlet(GAME, new, others[0] | others[1], games=100),
    ]
    assert [result.distinct_games for result in results] == [300, 200]
    assert not results[0].caveats()
    assert arena.replay(GAME, new | others[0]).opening == 4


@pytest.mark.parametrize("lines", [0, 7])
def test_an_export_is_rated_as_its_store_is(lines, tmp_path):
    openings = book_of(lines, np.random.default_rng(0)) or None
    pool = greedy_pool() | {"random": RANDOM}
    result = arena.round_robin(GAME, pool, games=101, openings=openings, store=tmp_path / "s")
    arena.Store(tmp_path / "s").export(tmp_path / "games.csv")
    table = arena.ratings(pd.read_csv(tmp_path / "games.csv"))
    np.testing.assert_allclose(table.loc[list(pool)], result.ratings(), atol=0.01)
