import functools
import timeit

import numpy as np
import pyspiel
import pytest

from benches import inputs, yardsticks
from ibcore import agents, arena, mnk

GAME, RANDOM = inputs.GAME, agents.RandomAgent()


@functools.cache
def yardstick_seconds():
    job = functools.partial(yardsticks.plain_round_robin, inputs.paper_weights(), 1000)
    return min(timeit.repeat(job, number=1, repeat=3))


def note_time(race, goal):
    ratio = race.seconds / yardstick_seconds()
    race.note(
        "time, over the yardstick's tournament",
        f"{ratio:.2f}x",
        f"{goal}x",
        ratio <= goal,
        yardstick_seconds(),
    )


def note_wins(race, name, pool, opponent, goal=None, games=10_000):
    results = [
        arena.round_robin(a.game, {"ours": a, "theirs": opponent}, games=games, openings=None)
        for a in pool
    ]
    share = np.mean([result.wins[0, 1] for result in results]) / games
    race.note(
        f"wins against {name}", f"{share:.2%}", f"{goal:.1%}" if goal else "", share >= (goal or 0)
    )


def base_agent():
    return (
        agents.NetworkAgent(GAME, inputs.paper_weights()[0])
        if inputs.DATA
        else agents.pretrained(GAME)
    )


def test_default_training(race):
    agents.train(GAME, steps=1)
    first = race.ours(
        "Default training, 9,4,4", lambda: agents.train(GAME), rounds=1, warm_up=False
    )
    note_time(race, 5)
    pool = [first, *(agents.train(GAME, seed=seed) for seed in (1, 2))]
    note_wins(race, "random, three seeds", pool, RANDOM, 0.999)
    if inputs.DATA:
        note_wins(race, "agent1, three seeds", pool, base_agent(), 0.92)


@pytest.mark.parametrize("sizes", [(7, 7, 4), (15, 15, 5)])
def test_other_boards(race, sizes):
    game = mnk.Game(*sizes)
    agent = race.ours(
        f"Default training, {game}", lambda: agents.train(game), rounds=1, warm_up=False
    )
    note_wins(race, "random", [agent], RANDOM, games=2000)
    note_wins(race, "100 rollouts a square", [agent], agents.RolloutAgent(100), games=1000)


def test_the_papers_recipe(race):
    agent = race.ours(
        "The paper's recipe", lambda: agents.train(GAME, recipe="paper"), rounds=1, warm_up=False
    )
    note_wins(race, "random", [agent], RANDOM, 0.982)


def test_tree_search(race):
    theirs = pyspiel.load_game("mnk", {"m": 9, "n": 4, "k": 4})

    def bot(simulations):
        return pyspiel.MCTSBot(
            theirs, pyspiel.RandomRolloutEvaluator(1, 0), 2, simulations, 1000, True, 0, False
        )

    starts = GAME.position()[np.zeros(20, int)]
    race.ours(
        "MCTS, 10,000 simulations",
        lambda: agents.MCTSAgent(10_000).choose(starts, np.arange(20)),
        work=20,
    )
    race.against(
        "OpenSpiel", lambda: bot(10_000).step(theirs.new_initial_state()), goal=150, rounds=3
    )

    points, rival = 0, bot(500)
    for number in range(100):
        state, seat = theirs.new_initial_state(), number % 2
        while not state.is_terminal():
            if state.current_player() == seat:
                state.apply_action(
                    agents.MCTSAgent(500).choose(GAME.position(state.history()), [number])[0]
                )
            else:
                state.apply_action(rival.step(state))
        points += (state.returns()[seat] + 1) / 2
    race.note("score against it, 500 simulations each", f"{points:.0f}%", "50%", points >= 50)
    assert points >= 50


def test_mutant_ladder(race):
    ladder = race.ours(
        "A ladder of six mutants", lambda: arena.mutant_ladder(base_agent()), rounds=1
    )
    assert ladder.confirmed
    note_time(race, 1)
    gaps = ladder.to_frame()["gap"].iloc[1:]
    race.note("least gap", f"{gaps.min():.0f} Elo", "80 Elo", ladder.confirmed and gaps.min() >= 80)
    spread = np.abs(gaps / gaps.mean() - 1).max()
    race.note("gaps from their mean", f"{spread:.0%}", "25%", spread <= 0.25)
