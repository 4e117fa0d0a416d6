"""Schedules with a fixed number of games."""

import itertools
import math
from typing import Unpack

import numpy as np

from ibcore._core import checks
from ibcore.arena._playing.blocks import MAX_GAMES
from ibcore.arena._playing.games import AnyGame, Pool, check_pool
from ibcore.arena._results.result import Result
from ibcore.arena._results.tally import all_pairs
from ibcore.arena._schedules.engine import opened
from ibcore.arena._schedules.options import Options
from ibcore.arena._statistics.evidence import Integers

MAX_TOTAL = 10**11


def round_robin(
    game: AnyGame,
    agents: Pool,
    *,
    games: int = 1000,
    **options: Unpack[Options],
) -> Result:
    """Play `games` games between every two agents.

    Each has the first seat in half of them; an odd game out goes to the name that sorts first.
    `Options` lists the other keyword arguments, such as `openings`, `seed` and `store`.
    """
    check_pool(game, agents)
    games, pairs = _checked_games(games, math.comb(len(agents), 2)), all_pairs(len(agents))
    with opened(game, options) as venue:
        return venue.play(agents, pairs, games)


def gauntlet(
    game: AnyGame,
    challengers: Pool,
    opponents: Pool,
    *,
    games: int = 1000,
    **options: Unpack[Options],
) -> Result:
    """Play `games` games between each challenger and each opponent, as in `round_robin`."""
    pool, pairs = two_sides(game, challengers, opponents)
    games = _checked_games(games, len(pairs))
    with opened(game, options) as venue:
        return venue.play(pool, pairs, games)


def _checked_games(games: int, pairs: int) -> int:
    return checks.integer("games", games, 1, min(MAX_GAMES, MAX_TOTAL // pairs))


def two_sides(game: AnyGame, challengers: Pool, opponents: Pool) -> tuple[Pool, Integers]:
    """Return the pool of both sides, and the pairs across them."""
    for side in (challengers, opponents):
        check_pool(game, side, fewest=1)
    if both := challengers.keys() & opponents.keys():
        raise ValueError(f"{min(both)!r} is on both sides: give each agent a name of its own")
    check_pool(game, pool := {**challengers, **opponents})
    sides = range(len(challengers)), range(len(challengers), len(pool))
    return pool, np.array(list(itertools.product(*sides)))
