import pickle

import numpy as np
import pyspiel
import pytest

from ibcore import mnk

TIC_TAC_TOE = mnk.Game(3, 3, 3)


def test_tic_tac_toe_has_its_known_games_positions_and_odds():
    positions, chance = TIC_TAC_TOE.position(), 1.0
    games, odds, distinct = np.zeros(3, int), np.zeros(3), 1
    for ply in range(9):
        parent, square = np.nonzero(positions.boards.reshape(-1, 9) == 0)
        positions, chance = positions[parent].play(square), chance / (9 - ply)
        distinct += len(np.unique(positions.stones, axis=0))
        ended = np.zeros(3, int)
        ended[ply % 2] = (positions.winner == -1).sum()
        ended[2] = positions.finished.sum() - ended.sum()
        games = games + ended
        odds = odds + chance * ended
        positions = positions[~positions.finished]
    assert games.tolist() == [131_184, 77_904, 46_080]
    assert distinct == 5_478
    assert odds == pytest.approx([737 / 1260, 121 / 420, 8 / 63])


@pytest.mark.parametrize(
    "sizes", [(9, 4, 4), (8, 8, 5), (13, 5, 4), (3, 9, 5), (19, 19, 5), (4, 4, 6)]
)
def test_random_games_agree_with_open_spiel_move_by_move(sizes):
    game, generator = mnk.Game(*sizes), np.random.default_rng(0)
    theirs = pyspiel.load_game("mnk", dict(zip("mnk", sizes, strict=True)))
    for _ in range(10):
        state, position = theirs.new_initial_state(), game.position()
        while not state.is_terminal():
            assert not position.finished[0]
            assert np.flatnonzero(position.boards == 0).tolist() == state.legal_actions()
            square, mover = generator.choice(state.legal_actions()), state.current_player()
            state.apply_action(square)
            position = position.play(square)
        assert position.finished[0]
        assert -position.winner[0] == state.returns()[mover]


def test_a_longer_line_wins_too():
    assert mnk.Game(5, 2, 3).position([0, 5, 1, 6, 3, 8, 4, 9, 2]).winner[0] == -1


def test_boards_are_seen_by_the_mover_and_survive_a_round_trip():
    game = mnk.Game(19, 7, 5)
    position = game.position([0, 132, 64])
    assert position.boards[0].ravel()[[0, 132, 64]].tolist() == [-1, 1, -1]
    for copy in (game.positions(position.boards), pickle.loads(pickle.dumps(position))):
        np.testing.assert_array_equal(copy.stones, position.stones)
        assert copy.ply[0] == 3


def test_a_lost_turn_changes_the_mover_but_not_the_stones():
    position = TIC_TAC_TOE.position([4, 4], illegal_moves="forfeit")
    assert (position.ply[0], position.boards.sum()) == (2, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mnk.Game(20, 3, 3), "columns must be from 1 to 19"),
        (lambda: mnk.Game(3, 3, 2.5), "k must be a whole number"),
        (lambda: TIC_TAC_TOE.position([4, 4]), r"square 4 \(B2\) is occupied"),
        (lambda: TIC_TAC_TOE.position([9]), "0 to 8"),
        (lambda: TIC_TAC_TOE.position([0, 3, 1, 4, 2, 5]), "first 5 moves"),
        (lambda: TIC_TAC_TOE.position([4]).play(4), "occupied"),
        (lambda: TIC_TAC_TOE.positions(np.full((1, 3, 3), 2)), "only"),
        (lambda: mnk.Game(4, 3, 3).positions(np.zeros((1, 4, 3))), "rows come before columns"),
        (
            lambda: mnk.as_positions([TIC_TAC_TOE.position(), mnk.Game(3, 3, 2).position()]),
            "different",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
