"""Schedules with a fixed number of games."""

import itertools
import math
from collections.abc import Mapping
from concurrent.futures import Executor

import numpy as np

from ibcore._core import checks
from ibcore._core.files import FilePath
from ibcore._core.progress import Progress
from ibcore.agents import Agent
from ibcore.arena._engine import MAX_GAMES, check_pool, opened
from ibcore.arena._evidence import Integers
from ibcore.arena._openings import OpeningsLike
from ibcore.arena._result import Result
from ibcore.arena._tally import all_pairs
from ibcore.mnk import Game

MAX_TOTAL = 10**11


def round_robin(
    game: Game,
    agents: Mapping[str, Agent],
    *,
    games: int = 1000,
    openings: OpeningsLike = "random",
    seed: int = 0,
    store: FilePath | None = None,
    device: str = "cpu",
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress = False,
) -> Result:
    """Play `games` games between every two agents.

    Each has the first seat in half of them; an odd game out goes to the name that sorts first.
    `openings` is "random", a number of random moves, lists of moves, or None for the empty board.
    `store` is a file that keeps the games, so that none is played twice.
    """
    check_pool(game, agents)
    games, pairs = _checked_games(games, math.comb(len(agents), 2)), all_pairs(len(agents))
    with opened(game, openings, seed, store, device, threads, executor, progress) as venue:
        return venue.play(agents, pairs, games)


def gauntlet(
    game: Game,
    challengers: Mapping[str, Agent],
    opponents: Mapping[str, Agent],
    *,
    games: int = 1000,
    openings: OpeningsLike = "random",
    seed: int = 0,
    store: FilePath | None = None,
    device: str = "cpu",
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress = False,
) -> Result:
    """Play `games` games between each challenger and each opponent, as in `round_robin`."""
    pool, pairs = two_sides(game, challengers, opponents)
    games = _checked_games(games, len(pairs))
    with opened(game, openings, seed, store, device, threads, executor, progress) as venue:
        return venue.play(pool, pairs, games)


def _checked_games(games: int, pairs: int) -> int:
    return checks.integer("games", games, 1, min(MAX_GAMES, MAX_TOTAL // pairs))


def two_sides(
    game: Game, challengers: Mapping[str, Agent], opponents: Mapping[str, Agent]
) -> tuple[dict[str, Agent], Integers]:
    """Return the pool of both sides, and the pairs across them."""
    for side in (challengers, opponents):
        check_pool(game, side, fewest=1)
    if both := challengers.keys() & opponents.keys():
        raise ValueError(f"{min(both)!r} is on both sides: give each agent a name of its own")
    check_pool(game, pool := {**challengers, **opponents})
    sides = range(len(challengers)), range(len(challengers), len(pool))
    return pool, np.array(list(itertools.product(*sides)))
