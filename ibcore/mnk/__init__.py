"""m,n,k games: positions, rules and the values of random play."""

from ibcore.mnk._game import (
    ILLEGAL_MOVES,
    Game,
    Positions,
    PositionsLike,
    as_positions,
    require_game,
)
from ibcore.mnk._rollouts import rollout_values

__all__ = [
    "ILLEGAL_MOVES",
    "Game",
    "Positions",
    "PositionsLike",
    "as_positions",
    "require_game",
    "rollout_values",
]
