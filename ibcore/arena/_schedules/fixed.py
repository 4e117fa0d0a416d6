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
    """Play the same number of games between every two agents.

    The games come in couples: two games from one opening, with the seats swapped. So each agent
    moves first in half of them. If `games` is odd, the name that sorts first starts the extra game.

    Args:
        game: An `mnk.Game`, or a `CustomGame`.
        agents: Two or more agents, by name.
        games: How many games each pair of agents plays.
        **options: The settings that all tournaments share, such as `openings`, `seed` and `store`.
            `Options` lists them.

    Returns:
        A `Result`, whose `standings()` has each agent's score and rating.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> pool = {"solver": agents.SolverAgent(), "random": agents.RandomAgent()}
        >>> result = arena.round_robin(mnk.Game(3, 3, 3), pool, games=100, openings=None)
        >>> result.standings()[["rank", "wins", "losses", "draws"]].reset_index()
            agent  rank  wins  losses  draws
        0  solver     1    96       0      4
        1  random     2     0      96      4
    """
    check_pool(game, agents)
    games = _checked_games(games, math.comb(len(agents), 2))
    pairs = all_pairs(len(agents))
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
    """Play each challenger against each opponent, with no games within either side.

    Openings and seats are dealt as in `round_robin`.

    Args:
        game: An `mnk.Game`, or a `CustomGame`.
        challengers: One or more agents, by name.
        opponents: The agents that they all meet. No name may be on both sides.
        games: How many games each challenger plays against each opponent.
        **options: The settings that all tournaments share, such as `openings`, `seed` and `store`.
            `Options` lists them.

    Returns:
        A `Result` for the agents of both sides, with the challengers first.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> challengers = {"solver": agents.SolverAgent()}
        >>> opponents = {"a": agents.RandomAgent(), "b": agents.RandomAgent()}
        >>> result = arena.gauntlet(mnk.Game(3, 3, 3), challengers, opponents, games=50)
        >>> print(result.wins + result.wins.T + result.draws)  # a and b never meet
        [[ 0 50 50]
         [50  0  0]
         [50  0  0]]
    """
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
    pool = {**challengers, **opponents}
    check_pool(game, pool)
    sides = range(len(challengers)), range(len(challengers), len(pool))
    return pool, np.array(list(itertools.product(*sides)))
