import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ibcore import agents, arena, mnk
from ibcore.arena._statistics.shares import clustered_share
from tests import minimax

GAME = mnk.Game(4, 3, 3)
POOL = {"solver": agents.SolverAgent(None), "random": agents.RandomAgent()}
MISTAKES = ["missed_wins", "missed_blocks", "blunders"]


def true_mistakes(game, moves, choice):
    position = game.position(moves)
    values = minimax.minimax(position)
    mover, opponent = minimax.bitboards(position)
    wins = [square for square in values if minimax.wins(game, mover, square)]
    threats = [square for square in values if minimax.wins(game, opponent, square)]
    must_block = not wins and len(threats) == 1 and len(values) > 1
    return [
        choice not in wins if 0 < len(wins) < len(values) else np.nan,
        choice not in threats if must_block else np.nan,
        values[choice] < max(values.values()) if len(set(values.values())) > 1 else np.nan,
    ]


@pytest.mark.parametrize("game", [GAME, mnk.Game(3, 3, 3), mnk.Game(4, 4, 3, gravity=True)])
def test_every_verdict_is_that_of_brute_force(game):
    found = arena.audit(game, POOL, positions=250, nodes=None)
    table = found.decisions()
    choices = [game.squares_of([name])[0] for name in table["choice"]]
    truth = [true_mistakes(game, *pair) for pair in zip(table["moves"], choices, strict=True)]
    np.testing.assert_array_equal(table[MISTAKES], np.array(truth, float))
    rates = found.to_frame()
    np.testing.assert_allclose(rates[MISTAKES], table.groupby("name")[MISTAKES].mean()[::-1])
    assert not rates.loc["solver", [*MISTAKES, "unproved"]].any()
    assert len(table) == 500
    assert found.to_frame("phase")["positions"].sum() == 500


class BlindToOneDiagonal(agents.Agent):
    fingerprint = "blind"

    def choose(self, positions, streams, *, device="cpu"):
        return list(map(self.choose_one, positions.boards, streams))

    def choose_one(self, board, stream):
        empty = np.argwhere(board == 0)
        for side in (1, -1):
            for row, column in empty:
                marked = np.pad(board == side, 3)
                marked[row + 3, column + 3] = True
                for down, right in ((0, 1), (1, 0), (1, 1)):
                    track = [
                        marked[row + 3 + i * down, column + 3 + i * right] for i in range(-3, 4)
                    ]
                    if any(all(track[start : start + 4]) for start in range(4)):
                        return row * 6 + column
        row, column = empty[int(stream) % len(empty)]
        return row * 6 + column


def test_a_planted_blind_spot_is_all_that_is_found():
    found = arena.audit(mnk.Game(6, 5, 4), {"blind": BlindToOneDiagonal()}, positions=1200, nodes=1)
    table = found.to_frame("direction").loc["blind"]
    assert (table.loc["rising diagonal", ["missed_wins_low", "missed_blocks_low"]] > 0.5).all()
    seen = table.loc[["row", "column", "falling diagonal"]]
    assert (seen[["missed_wins", "missed_blocks"]] == 0).all(axis=None)


def test_scores_agree_with_proofs_as_far_as_they_are_true():
    def truth(planes):
        boards = planes[:, 0].astype(int) - planes[:, 1]
        return mnk.solve(boards, game=GAME, moves=True).moves.value.astype(float)

    functions = {"true": truth, "false": lambda p: -truth(p), "flat": lambda p: 0.0 * p[:, 0]}
    pool = {name: agents.FunctionAgent(function, GAME) for name, function in functions.items()}
    table = arena.audit(GAME, pool | POOL, positions=150, nodes=None).to_frame()
    np.testing.assert_array_equal(table["agreement"], [1, 0, 0.5, np.nan, np.nan])
    assert table["blunders"].tolist()[:2] == [0, 1]


def test_threads_and_the_order_of_the_pool_do_not_matter():
    game = mnk.Game(9, 4, 4)
    pool = {"net": agents.pretrained(game), "few": agents.RolloutAgent(3)}
    one = arena.audit(game, pool, positions=300, nodes=100, threads=1).to_frame()
    other = arena.audit(game, dict(reversed(pool.items())), positions=300, nodes=100, threads=3)
    pd.testing.assert_frame_equal(one, other.to_frame()[::-1])
    assert one["unproved"].between(0.05, 0.95).all()


def test_a_stores_games_are_judged_without_their_openings(tmp_path):
    arena.round_robin(GAME, POOL, games=60, openings=3, store=tmp_path / "games.sqlite")
    store = arena.Store(tmp_path / "games.sqlite")
    own = arena.audit(store, nodes=None)
    assert own.positions.ply.min() == 3
    assert (own.to_frame()["blunders"] > 0).to_dict() == {"solver": False, "random": True}
    with pytest.raises(ValueError, match="common positions"):
        own.differences("solver", "random")
    assert arena.audit(store, {"other": agents.RandomAgent()}).names == ["other"]


def test_differences_and_blunders_are_proved():
    differences = arena.audit(GAME, POOL, positions=300).differences("solver", "random")
    assert {one.mistake for one in differences} == set(MISTAKES)
    for one in differences:
        values = minimax.minimax(one.lines[0].positions[one.ply])
        assert one.values == tuple(values[line.moves[one.ply]] for line in one.lines)
        assert one.values[0] == max(values.values()) > one.values[1]
        assert one.lines[0].blunders() == []
        assert one.lines[1].blunders() == [(one.ply, *one.values)]


def test_intervals_cover_when_a_games_positions_are_alike():
    generator = np.random.default_rng(0)
    games = np.arange(60).repeat(8)
    runs = (generator.random(480) < generator.beta(0.3, 0.7, 60)[games] for _ in range(400))
    shares = [clustered_share(run.astype(float), games) for run in runs]
    assert 0.92 < np.mean([share.low < 0.3 < share.high for share in shares]) < 0.99


def test_the_commands(run):
    printed = run("solve", "--game", "3,3,3", "--moves", "A1", "--figure", "moves.png").out
    assert (printed.count("draw"), printed.count("loss")) == (2, 7)
    assert json.loads(run("solve", "--nodes", 10, "--json").out)["value"] is None
    board = "--game", "4,3,3"
    table = run("audit", "random", "solver", *board, "--by", "phase", "--page", "a.html").out
    assert "early" in table
    assert "<title>solver and random" in Path("a.html").read_text()
    run("gate", "solver", "--against", "random", *board, "--page", "b.html")
    assert not Path("b.html").exists()
    run("gate", "random", "--against", "solver", *board, "--page", "b.html", status=1)
    assert "<title>solver and random" in Path("b.html").read_text()
    rows = json.loads(run("audit", "--store", "ibcore-games.sqlite", "--json").out)["agents"]
    assert {row["name"]: row["missed_wins"] > 0 for row in rows} == {
        "solver": False,
        "random": True,
    }
    assert "name some agents" in run("audit", status=2).err
