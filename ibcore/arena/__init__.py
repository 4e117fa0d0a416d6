"""Tournaments between agents, their ratings, storage and audits, and mutants of known strength.

Two agents that meet are a *pairing*, and their games come in couples. A *couple* is two games from
one opening with the seats swapped, so that neither agent gains from a lucky opening or from moving
first. A *book* is a list of openings that you supply, instead of random ones.

`round_robin` and `gauntlet` play a fixed number of games. `match`, `gate` and `rank` play until
they have an answer.
"""

from ibcore.arena._audits.audit import audit
from ibcore.arena._audits.differences import Difference
from ibcore.arena._audits.findings import Audit
from ibcore.arena._mutants.costs import mutation_costs
from ibcore.arena._mutants.ladder import MutantLadder, mutant_ladder
from ibcore.arena._playing.custom import CustomGame
from ibcore.arena._playing.openings import Openings
from ibcore.arena._replays.replay import Blunder, Replay, replay
from ibcore.arena._results.outside import rating_model, ratings, read_games
from ibcore.arena._results.result import Result
from ibcore.arena._schedules.fixed import gauntlet, round_robin
from ibcore.arena._schedules.match import Match, gate, match
from ibcore.arena._schedules.options import Options
from ibcore.arena._schedules.rank import Ranking, rank
from ibcore.arena._statistics.misfit import Misfit
from ibcore.arena._statistics.ratings import DisconnectedError, RatingModel
from ibcore.arena._store.reader import Store, StoredGame

__all__ = [
    "Audit",
    "Blunder",
    "CustomGame",
    "Difference",
    "DisconnectedError",
    "Match",
    "Misfit",
    "MutantLadder",
    "Openings",
    "Options",
    "Ranking",
    "RatingModel",
    "Replay",
    "Result",
    "Store",
    "StoredGame",
    "audit",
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
