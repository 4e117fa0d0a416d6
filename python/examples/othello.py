"""Rates OpenSpiel's bots at Othello, a game that ibcore knows nothing about.

It needs `pip install open-spiel`. From this folder, the commands can use it too:

    ibcore tournament othello:RANDOM othello:SHALLOW othello:DEEP --game othello:GAME --games 20
"""

import functools
import random
from collections.abc import Callable

import pyspiel

from ibcore import arena

RULES = pyspiel.load_game("othello")
OPENING_PLIES = 4

Player = Callable[[int, int], pyspiel.Bot]
"""Makes a fresh bot from a seat and a seed, so that no game depends on an earlier one."""


def tree_bot(simulations: int, seat: int, seed: int) -> pyspiel.Bot:
    """Return OpenSpiel's tree search."""
    evaluator = pyspiel.RandomRolloutEvaluator(1, seed)
    return pyspiel.MCTSBot(RULES, evaluator, 2, simulations, 100, True, seed, False)


def random_bot(seat: int, seed: int) -> pyspiel.Bot:
    """Return a bot that makes any legal move."""
    return pyspiel.make_uniform_random_bot(seat, seed)


def play(first: Player, second: Player, seed: int, opening_seed: int | None) -> tuple[float, list]:
    """Play one game, and return the first player's score and the moves."""
    state = RULES.new_initial_state()
    if opening_seed is not None:
        opener = random.Random(opening_seed)
        for _ in range(OPENING_PLIES):
            state.apply_action(opener.choice(state.legal_actions()))
    bots = [first(0, seed), second(1, seed ^ 1)]
    while not state.is_terminal():
        state.apply_action(bots[state.current_player()].step(state))
    return (state.returns()[0] + 1) / 2, state.history()


GAME = arena.CustomGame("othello", play)
RANDOM = random_bot
SHALLOW = functools.partial(tree_bot, 4)
DEEP = functools.partial(tree_bot, 20)

if __name__ == "__main__":
    print(arena.round_robin(GAME, {"random": RANDOM, "shallow": SHALLOW, "deep": DEEP}, games=20))
