"""m,n,k games: positions, rules, and their values under random and best play."""

from ibcore.mnk._game import (
    ILLEGAL_MOVES,
    Game,
    Positions,
    PositionsLike,
    as_positions,
    require_game,
)
from ibcore.mnk._rollouts import rollout_values
from ibcore.mnk._solve import Solved, solve

__all__ = [
    "ILLEGAL_MOVES",
    "Game",
    "Positions",
    "PositionsLike",
    "Solved",
    "as_positions",
    "require_game",
    "rollout_values",
    "solve",
]
