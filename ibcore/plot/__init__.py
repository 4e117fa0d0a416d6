"""Matplotlib figures of results, in colours that colour-blind readers can tell apart.

Each function draws on `ax`, if it takes one and one is given, and returns the figure.
"""

from ibcore.plot._agents import learning_curve, mutant_ladder, mutation_costs
from ibcore.plot._arena import matchups, ratings
from ibcore.plot._explain import abstraction, colours, ladder, rewards, tradeoff
from ibcore.plot._games import move_values, solved_moves
from ibcore.plot._ib import information_plane, rate_distortion
from ibcore.plot._rules import feature_map, tree
from ibcore.plot._scores import (
    scores_best_to_worst,
    scores_in_groups,
    scores_on_board,
    scores_through_time,
)
from ibcore.plot._study import (
    MOST_PEOPLE,
    accuracy,
    explanation_time,
    matchup_paths,
    pace,
    resolution,
    timelines,
    understanding,
)
from ibcore.plot._style import save

__all__ = [
    "MOST_PEOPLE",
    "abstraction",
    "accuracy",
    "colours",
    "explanation_time",
    "feature_map",
    "information_plane",
    "ladder",
    "learning_curve",
    "matchup_paths",
    "matchups",
    "move_values",
    "mutant_ladder",
    "mutation_costs",
    "pace",
    "rate_distortion",
    "ratings",
    "resolution",
    "rewards",
    "save",
    "scores_best_to_worst",
    "scores_in_groups",
    "scores_on_board",
    "scores_through_time",
    "solved_moves",
    "timelines",
    "tradeoff",
    "tree",
    "understanding",
]
