import functools
import os
import signal
import threading
import time

import numpy as np
import pytest

from ibcore import agents, arena, mnk
from tests.minimax import minimax, positions_of

CONNECT_FOUR = mnk.Game.parse("connect-four")
LATE = [
    ("3,3,3", 0),
    ("4,3,3", 1),
    ("4,4,3", 2),
    ("4,4,4", 7),
    ("5,4,4", 11),
    ("9,4,4", 27),
    ("6,6,5", 27),
    ("9,9,6", 72),
    ("9,1,3", 0),
    ("3,3,2", 0),
    ("2,2,1", 0),
    ("2,2,3", 0),
    ("4,4,3,gravity", 1),
    ("5,4,4,gravity", 6),
    ("4,5,4,gravity", 6),
    ("7,6,4,gravity", 27),
    ("6,5,5,gravity", 18),
    ("9,7,4,gravity", 45),
]


@pytest.mark.parametrize("lost_turns", [False, True])
@pytest.mark.parametrize(("game", "ply"), LATE)
def test_positions_and_moves_have_the_values_of_brute_force(game, ply, lost_turns):
    game = mnk.Game.parse(game)
    positions = positions_of(game, ply, 25, lost_turns)
    found = mnk.solve(positions, moves=True)
    assert found.proved.all()
    np.testing.assert_array_equal(found.moves.proved, positions.legal)
    np.testing.assert_array_equal(mnk.solve(positions).value, found.value)
    for position, value, moves in zip(positions, found.value, found.moves.value, strict=True):
        truth = minimax(position)
        assert value == max(truth.values())
        assert {square: moves.flat[square] for square in truth} == truth


@pytest.mark.parametrize(
    ("game", "value"),
    [("3,3,3", 0), ("5,5,4", 0), ("4,3,3", 1), ("6,5,4", 1), ("9,4,4", 1)]
    + [(f"{columns},4,4", 0) for columns in range(4, 9)],
)
def test_empty_boards_have_uiterwijks_values(game, value):
    assert mnk.solve(mnk.Game.parse(game).position()).value.tolist() == [value]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("L3_R1", 700),
        ("L2_R1", 700),
        ("L2_R2", 700),
        ("L1_R1", 300),
        ("L1_R2", 60),
        ("L1_R3", 3),
    ],
)
def test_connect_four_positions_have_the_published_signs(data, name, count):
    positions, signs, _ = published(data, name)
    np.testing.assert_array_equal(mnk.solve(positions[:count]).value, signs[:count])


@functools.cache
def published(data, name):
    lines = [line.split() for line in (data / f"connect-four/{name}.txt").read_text().splitlines()]
    columns = [[int(digit) - 1 for digit in moves] for moves, _ in lines]
    positions = mnk.as_positions(
        [CONNECT_FOUR.position(["ABCDEFG"[at] for at in moves]) for moves in columns]
    )
    return positions, np.sign([int(score) for _, score in lines]), columns


@pytest.mark.parametrize(("game", "ply"), [("9,4,4", 7), ("connect-four", 14)])
def test_a_budget_never_guesses_and_no_thread_or_neighbour_matters(game, ply):
    positions = positions_of(mnk.Game.parse(game), ply, 60)
    truth = mnk.solve(positions).value
    found = mnk.solve(positions, nodes=100, threads=1)
    assert 0 < found.proved.sum() < len(positions)
    assert (found.low <= truth).all()
    assert (truth <= found.high).all()
    assert found.nodes <= 110 * len(positions)
    backwards = mnk.solve(positions[::-1], nodes=100, threads=3)
    np.testing.assert_array_equal(
        [found.low, found.high], [backwards.low[::-1], backwards.high[::-1]]
    )


@pytest.mark.parametrize(
    ("moves", "value"),
    [
        ("H8 A1 I8 O1 J8 A15", 1),  # an open three
        ("H8 A1 I8 O1 J9 A15 J10 O15", 1),  # two open threes at once
        ("H8 A1 I8 O1 J8 A15 K8", -1),
        ("H8 H7 I7 A1 G9 J6 I9 O1", 1),
    ],
)
def test_threats_win_on_a_large_board(moves, value):
    found = mnk.solve(mnk.Game(15, 15, 5).position(moves), nodes=50_000)
    assert (found.proved[0], found.value[0]) == (True, value)


def test_refusals(monkeypatch):
    with pytest.raises(ValueError, match="finished"):
        mnk.solve(mnk.Game(3, 3, 3).position("A1 A2 B1 B2 C1"))
    with pytest.raises(ValueError, match="nodes must be"):
        mnk.solve(CONNECT_FOUR.position(), nodes=0)
    monkeypatch.setattr("ibcore.mnk._prover._MILLISECONDS_WITHOUT_HOPE", 10)
    with pytest.raises(ValueError, match="give a budget"):
        mnk.solve(mnk.Game(15, 15, 5).position())
    assert mnk.solve([], game=CONNECT_FOUR, moves=True).moves.value.shape == (0, 6, 7)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("game", ["connect-four", "19,19,6"])
def test_ctrl_c_ends_a_solve(game, threads):
    start = mnk.Game.parse(game).position()
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    began = time.process_time()
    with pytest.raises(KeyboardInterrupt):
        mnk.solve([start, start], nodes=10**12, threads=threads)
    assert time.process_time() - began < 2.4


@pytest.mark.parametrize(("game", "ply"), [("4,4,3", 2), ("5,4,4", 11), ("5,4,4,gravity", 6)])
def test_the_solver_agent_only_makes_best_moves(game, ply):
    positions = positions_of(mnk.Game.parse(game), ply, 40)
    squares = agents.SolverAgent(None).choose(positions, np.arange(len(positions)))
    for position, square in zip(positions, squares, strict=True):
        truth = minimax(position)
        assert truth[square] == max(truth.values())


def test_the_solver_agent_beats_search_on_a_small_budget():
    pool = {"solver": agents.SolverAgent(5000), "search": agents.MCTSAgent(300)}
    result = arena.round_robin(mnk.Game(9, 4, 4), pool, games=80)
    assert result.wins[0, 1] > 1.5 * result.wins[1, 0]
