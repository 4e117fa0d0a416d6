"""A user's game and players, in the schedules, the store, executors and the commands."""

import math
import random
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch

from ibcore import agents, arena

POOL = {"a": 200.0, "b": 100.0, "c": 0.0}
LUCK = {"of the first seat": 0}


def by_elo(first, second, seed, opening_seed):
    """Players are their own ratings."""
    lead = float(first) - float(second) + LUCK["of the first seat"]
    return float(random.Random(seed).random() < 1 / (1 + 10 ** (-lead / 400))), [seed]


GAME = arena.CustomGame("dice", by_elo)


def test_every_schedule_finds_the_true_ratings():
    ratings = arena.round_robin(GAME, POOL, games=4000).ratings(anchor="c").iloc[:2]
    assert ratings["low"].lt([200, 100]).all()
    assert ratings["high"].gt([200, 100]).all()
    assert (ratings["high"] - ratings["low"]).max() < 25
    best, others = {"a": 200.0}, {"b": 100.0, "c": 0.0}
    assert arena.gauntlet(GAME, best, others, games=10).games == 20
    assert arena.rank(GAME, POOL).order == ["a", "b", "c"]
    assert arena.match(GAME, others).decision == "H1"
    assert arena.gate(GAME, {"c": 0.0}, best).decision == "H0"


@pytest.mark.parametrize(("openings", "distinct"), [("random", 10), (None, 1), ([7, 8, 9], 3)])
def test_a_couple_shares_its_opening_and_swaps_seats(openings, distinct):
    calls = []

    def play(*arguments):
        calls.append(arguments)
        assert threading.current_thread() is threading.main_thread()
        return 0.5

    pool = {"a": "A", "b": "B"}
    result = arena.round_robin(arena.CustomGame("x", play), pool, games=20, openings=openings)
    firsts, seconds, seeds, opening_seeds = zip(*calls, strict=True)
    assert (firsts, seconds, result.draws[0, 1]) == (("A", "B") * 10, ("B", "A") * 10, 20)
    assert opening_seeds[::2] == opening_seeds[1::2]
    assert (len(set(seeds)), len(set(opening_seeds))) == (20, distinct)


def test_a_game_that_ignores_its_seeds_gets_no_interval():
    game = arena.CustomGame("x", lambda first, second, *seeds: (first > second, [first, second]))
    result = arena.round_robin(game, {"a": 2, "b": 1}, games=100)
    assert math.isnan(result.ratings()["low"].iloc[0])
    assert "opening_seed" in result.caveats()[0]


def test_the_store_keeps_games_and_notices_changes(tmp_path, monkeypatch):
    def reused(pool, game=GAME):
        return arena.round_robin(game, pool, games=40, store=path).reused_games

    path = tmp_path / "games.sqlite"
    assert [reused(POOL), reused(POOL), reused(POOL | {"c": 5.0})] == [0, 120, 40]
    assert [reused(POOL | {"c": torch.tensor(9.0)}) for _ in range(2)] == [40, 120]
    store = arena.Store(path)
    assert (store.game, store.result().games) == (GAME, 120)
    stored = store.fetch("a", "b", 3)
    score, _ = by_elo(100, 200, stored.moves[0], None)
    assert (stored.names, stored.winner) == (("b", "a"), "b" if score else "a")
    store.export(tmp_path / "games.csv")
    assert arena.read_games(tmp_path / "games.csv").games == 120
    assert reused(POOL, arena.CustomGame("dice", lambda *arguments: 1)) == 0
    monkeypatch.setitem(LUCK, "of the first seat", 1000)
    with pytest.warns(UserWarning, match="no longer plays"):
        assert reused(POOL) == 0
    with pytest.raises(ValueError, match="cannot tell what the player 'c' is"):
        reused(POOL | {"c": threading.Lock()})


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: None, "returned None, but must return the first player's score"),
        (lambda: -1, "returned -1"),
        (lambda: math.nan, "returned nan"),
        (lambda: (1, ["e4"]), "whole numbers"),
    ],
)
def test_a_fault_is_named_and_finished_games_are_kept(ending, message, tmp_path):
    results = iter([1] * 37)
    game = arena.CustomGame("x", lambda *arguments: next(results, None) or ending())
    with pytest.raises(
        agents.AgentError, match=rf"'x', called as play\(b, a, .*{message}"
    ) as caught:
        arena.round_robin(game, POOL, games=100, store=tmp_path / "games.sqlite")
    assert caught.value.result.games == arena.Store(tmp_path / "games.sqlite").result().games == 37


def test_workers_play_the_same_games(cluster):
    game = arena.CustomGame("x", lambda first, second, seed, opening: (seed + opening) % 3 / 2)
    here = arena.round_robin(game, POOL, games=500).by_seat
    for options in ({"threads": 2}, {"executor": cluster.get_executor()}):
        np.testing.assert_array_equal(
            arena.round_robin(game, POOL, games=500, **options).by_seat, here
        )


def test_the_commands_play_the_othello_example(run, monkeypatch):
    monkeypatch.setattr(
        sys, "path", [str(Path(__file__).parents[2] / "python/examples"), *sys.path]
    )
    players = "othello:DEEP", "othello:RANDOM"
    assert "of othello" in run("tournament", *players, "--game=othello:GAME", "--games=10").out
    gate = run("gate", players[1], "--against", players[0], "--game=othello:GAME", status=1)
    assert "Reused 10" in gate.err
    assert "othello:DEEP" in run("results").out
    assert (
        "package.module:name"
        in run("rank", "random", *players, "--game=othello:GAME", status=2).err
    )
    assert "only m,n,k games" in run("watch", *players, "--game=othello:GAME", status=2).err
