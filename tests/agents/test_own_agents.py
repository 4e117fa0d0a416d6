"""Users' subclasses, in the loop, the schedules, replays and stores."""

import numpy as np
import pytest

from ibcore import agents, arena, mnk

GAME = mnk.Game(5, 4, 3)
RANDOM = agents.RandomAgent()


class FirstLegal(agents.Agent):
    fingerprint = "first legal square"
    order = slice(None)

    def __init__(self):
        self.batches = []

    def choose(self, positions, streams, *, device="cpu"):
        self.batches.append(len(positions))
        legal = positions.legal.reshape(len(positions), -1)
        return np.arange(legal.shape[1])[self.order][legal[:, self.order].argmax(axis=1)]


class OpensInTheCorner(agents.MCTSAgent):
    def choose(self, positions, streams, *, device="cpu"):
        return np.where(positions.ply == 0, 0, super().choose(positions, streams, device=device))


class Stubborn(agents.Agent):
    fingerprint = "stubborn"

    def __init__(self, answer=lambda count: np.zeros(count, int)):
        self.answer = answer

    def choose(self, positions, streams, *, device="cpu"):
        return self.answer(len(positions))


def test_a_subclass_makes_its_own_moves_in_batches(tmp_path):
    pool = {"mine": FirstLegal(), "tree": agents.MCTSAgent(20)}
    arena.round_robin(GAME, pool, games=200, store=tmp_path / "games.sqlite")
    assert max(pool["mine"].batches) > 20
    store = arena.Store(tmp_path / "games.sqlite")
    for stored in store.games():
        for ply in range(4 + stored.names.index("mine"), len(stored.moves), 2):
            assert stored.moves[ply] == min(set(range(20)) - set(stored.moves[:ply]))
    assert arena.replay(GAME, pool, number=7).moves == store.replay(pool, 7).moves


def test_a_subclass_of_a_stock_agent_is_asked_and_can_call_it(tmp_path):
    path = tmp_path / "games.sqlite"
    stock = {"a": agents.MCTSAgent(200), "b": RANDOM}
    own = stock | {"a": OpensInTheCorner(200)}
    arena.round_robin(GAME, stock, games=40, openings=None, store=path)
    with pytest.warns(UserWarning, match="no longer plays"):
        result = arena.round_robin(GAME, own, games=40, openings=None, store=path)
    assert (result.reused_games, result.wins[0, 1] > 30) == (0, True)
    assert {one.moves[0] for one in arena.Store(path).games() if one.names[0] == "a"} == {0}


def test_a_store_notices_a_change_that_the_fingerprint_hides(tmp_path):
    pool, options = {"mine": FirstLegal(), "b": RANDOM}, {"store": tmp_path / "games.sqlite"}
    arena.round_robin(GAME, pool, games=50, **options)
    assert arena.round_robin(GAME, pool, games=50, **options).reused_games == 50
    pool["mine"].order = slice(None, None, -1)
    with pytest.warns(UserWarning, match="no longer plays"):
        assert arena.round_robin(GAME, pool, games=50, **options).reused_games == 0


def test_it_plays_in_the_sequential_schedules():
    mine, tree = {"mine": FirstLegal()}, {"tree": agents.MCTSAgent(200)}
    assert arena.gate(GAME, mine, tree).decision == "H0"
    assert arena.rank(GAME, mine | tree).order == ["tree", "mine"]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda count: np.zeros(count, int), r"illegal: square 0 \(A1\) is occupied"),
        (lambda count: np.full(count, 20), "not a square of 5,4,3"),
        (lambda count: np.full(count, -1), "not a square of 5,4,3"),
        (lambda count: np.full(count, 1.5), "whole numbers"),
        (lambda count: None, "whole numbers"),
        (lambda count: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_bad_choice_is_an_agent_error(answer, message):
    with pytest.raises(agents.AgentError, match=f"'mine' failed: .*{message}"):
        arena.round_robin(GAME, {"mine": Stubborn(answer), "random": RANDOM}, games=10)


def test_under_the_forfeit_rule_an_illegal_choice_loses_the_turn():
    agent = Stubborn()
    agent.illegal_moves = "forfeit"
    game = arena.replay(GAME, {"mine": agent, "tree": agents.MCTSAgent(500)}, openings=None)
    assert (game.winner, game.lost_turns) == ("tree", list(range(2, len(game.moves), 2)))
