import os
from pathlib import Path

import numpy as np
import pytest
from bitbully import bitbully_core

from benches import inputs, yardsticks
from benches.bench_arena import fresh_pool
from ibcore import arena, mnk
from tests.mnk.test_solve import published


@pytest.mark.parametrize(("name", "count"), [("L2_R2", 700), ("L1_R1", 700), ("L1_R2", 200)])
def test_connect_four(race, name, count):
    positions, signs, columns = published(Path(os.environ["IBCORE_DATA"]), name)
    found = race.ours(
        f"Solve {count:,} positions of {name}, one thread",
        lambda: mnk.solve(positions[:count], threads=1),
        rounds=2,
    )

    def bitbully():
        solver, values = bitbully_core.BitBullyCore(), []
        for moves in columns[:count]:
            board = bitbully_core.BoardCore()
            for column in moves:
                board.play(column)
            values.append(1 if board.canWin() else solver.negamax(board, -1, 1, 0))
        return np.sign(values)

    np.testing.assert_array_equal(race.against("bitbully", bitbully, goal=2, rounds=1), found.value)
    np.testing.assert_array_equal(found.value, signs[:count])


def yardstick():
    return yardsticks.plain_round_robin(inputs.paper_weights(), 1000, opening=0)


def test_early_positions(race):
    pool = fresh_pool(inputs.paper_weights())
    suite = arena.audit(inputs.GAME, pool, positions=1500, nodes=1, seed=7).positions
    early = suite[suite.ply <= 7]
    found = race.ours(
        f"{len(early)} positions of 9,4,4, a million nodes",
        lambda: mnk.solve(early, nodes=10**6),
        rounds=1,
        warm_up=False,
    )
    for plies, goal in (((4, 5), 0.9), ((6, 7), 0.99)):
        share = found.proved[np.isin(early.ply, plies)].mean()
        race.note(f"proved at plies {plies}", f"{share:.1%}", f"{goal:.0%}", share >= goal)


@pytest.mark.parametrize("columns", [8, 9])
def test_empty_board(race, columns):
    start = mnk.Game(columns, 4, 4).position()
    race.ours(f"Solve the empty {columns},4,4", lambda: mnk.solve(start), rounds=1, warm_up=False)
    race.against("yardstick's tournament", yardstick, goal=1, rounds=1)


def test_audit(race):
    found = race.ours(
        "Audit of the six, 3,000 positions",
        lambda pool: arena.audit(inputs.GAME, pool),
        setup=lambda: [fresh_pool(inputs.paper_weights())],
        rounds=2,
    )
    race.against("yardstick's tournament", yardstick, goal=4, rounds=1)
    race.note("not proved", f"{found.to_frame()['unproved'].mean():.0%}", "", True)
