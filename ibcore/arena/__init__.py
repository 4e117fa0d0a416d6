"""Tournaments between agents, their ratings and storage, and mutants of known strength."""

from ibcore.arena._fixed import gauntlet, round_robin
from ibcore.arena._ladder import MutantLadder, mutant_ladder
from ibcore.arena._match import Match, gate, match
from ibcore.arena._misfit import Misfit
from ibcore.arena._mutation_costs import mutation_costs
from ibcore.arena._openings import Openings
from ibcore.arena._outside import rating_model, ratings, read_games
from ibcore.arena._rank import Ranking, rank
from ibcore.arena._ratings import DisconnectedError, RatingModel
from ibcore.arena._replay import Replay, replay
from ibcore.arena._result import Result
from ibcore.arena._store import Store, StoredGame

__all__ = [
    "DisconnectedError",
    "Match",
    "Misfit",
    "MutantLadder",
    "Openings",
    "Ranking",
    "RatingModel",
    "Replay",
    "Result",
    "Store",
    "StoredGame",
    "gate",
    "gauntlet",
    "match",
    "mutant_ladder",
    "mutation_costs",
    "rank",
    "rating_model",
    "ratings",
    "read_games",
    "replay",
    "round_robin",
]
