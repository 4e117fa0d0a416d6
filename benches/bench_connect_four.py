import numpy as np
import pyspiel
import pytest

from benches import inputs, yardsticks
from ibcore import agents, arena, mnk

GAME = mnk.Game(7, 6, 4, gravity=True)


@pytest.mark.parametrize(
    ("plies", "count", "rollouts"), [(0, 100, 1000), (16, 200, 1000), (16, 10_000, 10)]
)
def test_rollouts(race, plies, count, rollouts):
    boards = inputs.after_random_moves(GAME, count, plies).boards
    ours = race.ours(
        f"Connect Four at ply {plies}, {rollouts:,} rollouts, one thread",
        lambda: mnk.rollout_values(boards, game=GAME, rollouts=rollouts, threads=1),
    )
    theirs = race.against(
        "yardstick", lambda: yardsticks.plain_connect_four_values(boards, rollouts, 0), goal=6
    )
    assert ours[:, 0].sum(axis=1).mean() == pytest.approx(theirs[:, 0].mean(), abs=0.005)


def test_tree_search(race):
    theirs = pyspiel.load_game("connect_four")

    def bot(simulations):
        evaluator = pyspiel.RandomRolloutEvaluator(1, 0)
        return pyspiel.MCTSBot(theirs, evaluator, 2, simulations, 1000, True, 0, False)

    starts = GAME.position()[np.zeros(20, int)]
    race.ours(
        "Connect Four MCTS, 10,000 simulations",
        lambda: agents.MCTSAgent(10_000).choose(starts, np.arange(20)),
        work=20,
    )
    race.against("OpenSpiel", lambda: bot(10_000).step(theirs.new_initial_state()), goal=150)

    points, rival, games = 0, bot(500), 400
    for number in range(games):
        state, position, seat = theirs.new_initial_state(), GAME.position(), number % 2
        while not state.is_terminal():
            if state.current_player() == seat:
                column = agents.MCTSAgent(500).choose(position, [number])[0] % 7
            else:
                column = rival.step(state)
            state.apply_action(column)
            position = position.play(7 * position.legal[0, :, column].argmax() + column)
        points += (state.returns()[seat] + 1) / 2
    score = points / games
    race.note("score against it, 500 simulations each", f"{score:.0%}", "50%", score >= 0.5)
    assert score >= 0.5


def test_default_training(race):
    agent = race.ours(
        "Default training, Connect Four", lambda: agents.train(GAME), rounds=1, warm_up=False
    )
    for name, opponent, games, goal in [
        ("random", agents.RandomAgent(), 20_000, 0.999),
        ("MCTSAgent(1000)", agents.MCTSAgent(1000), 2000, 0.5),
    ]:
        pool = {"ours": agent, "theirs": opponent}
        score = arena.round_robin(GAME, pool, games=games, openings=None).scores[0]
        race.note(f"score against {name}", f"{score:.2%}", f"{goal:.1%}", score >= goal)
