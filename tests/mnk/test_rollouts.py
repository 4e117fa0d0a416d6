import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ibcore import mnk
from tests import truth

GAME = mnk.Game(9, 4, 4)
ROLLOUTS = 100_003


def assert_matches_enumeration(position, turns=None):
    exact = truth.exact_rollout_values(position.boards[0], position.game.k, turns)
    values = mnk.rollout_values(position, rollouts=ROLLOUTS)[0]
    assert (np.abs(values - exact) <= 5 * np.sqrt(exact * (1 - exact) / ROLLOUTS) + 1e-7).all()


@pytest.mark.parametrize(
    ("sizes", "empty"),
    [((3, 3, 3), 9), ((4, 2, 2), 8), ((1, 7, 3), 7), ((2, 2, 1), 4), ((3, 2, 4), 6), ((4, 4, 3), 7),
     ((9, 4, 4), 7), ((9, 8, 5), 6), ((19, 19, 7), 5), ((3, 3, 3), 1)],
)  # fmt: skip
def test_shares_match_enumeration(sizes, empty):
    game = mnk.Game(*sizes)
    plies = game.squares - empty
    for position in truth.random_positions(game, 2, plies=plies) if plies else [game.position()]:
        assert_matches_enumeration(position)


@given(st.integers(1, 4), st.integers(1, 3), st.integers(2, 4), st.data())
def test_shares_match_enumeration_on_any_small_board(columns, rows, k, data):
    game = mnk.Game(columns, rows, k)
    cells = data.draw(st.lists(st.integers(-1, 1), min_size=game.squares, max_size=game.squares))
    position = game.positions(np.reshape(cells, (rows, columns)))
    if position.finished[0]:
        with pytest.raises(ValueError, match="finished"):
            mnk.rollout_values(position)
    elif cells.count(0) <= 7:
        assert_matches_enumeration(position)


def test_lost_turns_shorten_the_game():
    position = mnk.Game(3, 3, 3).position([4, 4, 0, 0], illegal_moves="forfeit")
    assert_matches_enumeration(position, turns=5)


def test_repeats_of_a_position_are_independent_samples():
    game = mnk.Game(3, 3, 3)
    wins = mnk.rollout_values(np.zeros((20_000, 3, 3)), game=game, rollouts=10)[:, 0, 1, 1]
    chance = truth.exact_rollout_values(np.zeros((3, 3), int), 3)[0, 1, 1]
    assert wins.mean() == pytest.approx(chance, abs=0.005)
    assert wins.var() == pytest.approx(chance * (1 - chance) / 10, rel=0.05)


@pytest.mark.parametrize("rollouts", [10, 70_000])
def test_a_positions_values_depend_only_on_it_and_the_seed(rollouts):
    positions = truth.random_positions(GAME, 6, plies=7)
    values = mnk.rollout_values(positions, rollouts=rollouts, threads=1)
    boards = np.concatenate([position.boards for position in positions[:0:-1]])
    again = mnk.rollout_values(boards, game=GAME, rollouts=rollouts, threads=3)
    np.testing.assert_array_equal(again, values[:0:-1])
    assert (mnk.rollout_values(positions, rollouts=rollouts, seed=1) != values).any()


def test_an_empty_batch_has_an_empty_result():
    assert mnk.rollout_values([], game=GAME).shape == (0, 3, 4, 9)


def test_boards_need_their_game():
    with pytest.raises(TypeError, match="game="):
        mnk.rollout_values(np.zeros((1, 4, 9)))
