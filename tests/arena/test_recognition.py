"""A store reuses the games of a user's code only if that still plays them."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch

from ibcore import agents, arena
from tests.arena import whole_numbers
from tests.arena.whole_numbers import GAME, Bookish

RANDOM = agents.RandomAgent()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.sqlite"


def play(pool, store, games=40, openings=None):
    return arena.round_robin(GAME, pool, games=games, openings=openings, store=store)


@pytest.mark.parametrize("temperature", [0, 0.1])
@pytest.mark.parametrize(
    ("openings", "before", "then"),
    [
        (None, {(): 7}, {(): 12}),
        (None, {(): 7}, {}),
        ([[1, 2, 18]], {}, {(1, 2, 18): 10}),
        ([[1, 2, 18]], {(1, 2, 18): 10}, {}),
    ],
)
def test_a_changed_book_makes_a_new_entrant(path, openings, before, then, temperature):
    bookish = Bookish()
    pool = {"mine": agents.FunctionAgent(bookish, GAME, temperature=temperature), "random": RANDOM}
    bookish.book = before
    first = play(pool, path, openings=openings)
    bookish.book = then
    with pytest.warns(UserWarning, match="'mine' no longer plays"):
        second = play(pool, path, openings=openings)
    assert second.reused_games == 0
    np.testing.assert_array_equal(second.by_seat, play(pool, None, openings=openings).by_seat)
    assert play(pool, path, openings=openings).reused_games == 40
    bookish.book = before
    again = play(pool, path, openings=openings)
    assert again.reused_games == 40
    np.testing.assert_array_equal(again.by_seat, first.by_seat)
    assert len(arena.Store(path).names) == 3


class Rounding(torch.nn.Module):
    """Gives what another processor would, by `error`."""

    error = 0

    def __init__(self, outputs):
        super().__init__()
        torch.manual_seed(0)
        self.layer = torch.nn.Conv2d(2, outputs, 3, padding=1)

    def forward(self, planes):
        exact = self.layer(planes).sigmoid()
        return exact * (1 + self.error * torch.arange(20.0).sin().reshape(4, 5))


@pytest.mark.parametrize("errors", [(0, 1e-6), (1e-6, 0), (1e-7, -3e-6)])
@pytest.mark.parametrize("outputs", [1, 3])
def test_rounding_makes_no_stranger_but_a_real_change_does(path, monkeypatch, outputs, errors):
    def run(error):
        monkeypatch.setattr(Rounding, "error", error)
        pool = {"net": agents.ModuleAgent(Rounding(outputs), GAME), "random": RANDOM}
        return play(pool, path, 300, "random").reused_games

    assert [run(error) for error in errors] == [0, 300]
    with pytest.warns(UserWarning, match="new entrant"):
        assert run(0.01) == 0


def test_an_agent_that_answers_differently_twice_is_refused():
    class Stray(torch.nn.Module):
        def forward(self, planes):
            return torch.nn.functional.dropout(planes[:, 0] + planes[:, 1], 0.2)

    with pytest.raises(agents.AgentError, match=r"'stray' failed.*answers differently"):
        play({"stray": agents.ModuleAgent(Stray(), GAME), "random": RANDOM}, None)
    generator = np.random.default_rng(0)
    with pytest.raises(ValueError, match="answers differently"):
        agents.FunctionAgent(lambda planes: generator.random((len(planes), 20)), GAME)


def test_a_version_1_store_goes_on_with_users_agents(path):
    shutil.copy(Path(__file__).with_name("users-format-1.sqlite"), path)
    original, pool = path.read_bytes(), whole_numbers.pool(Bookish())
    renamed = {"mine": pool["module"].with_policy(illegal_moves="exclude"), "other": RANDOM}
    assert arena.Store(path).as_played(renamed)["module"].illegal_moves == "forfeit"
    assert arena.Store(path).result().games == 120
    assert path.read_bytes() == original
    for games, reused in ((60, 120), (60, 180)):
        with warnings.catch_warnings(action="error"):
            result = play(pool, path, games)
        assert result.reused_games == reused
        np.testing.assert_array_equal(result.by_seat, play(pool, None, games).by_seat)


def test_a_version_1_entrant_is_replayed_before_it_is_trusted(path):
    shutil.copy(Path(__file__).with_name("users-format-1.sqlite"), path)
    bookish, moves = Bookish(), arena.Store(path).fetch("bookish", "random", 0).moves
    bookish.book = {tuple(sorted(moves[:4])): moves[5]}
    with pytest.warns(UserWarning, match="'bookish' no longer plays"):
        assert play(whole_numbers.pool(bookish), path).reused_games == 40
