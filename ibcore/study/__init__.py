"""Measures of how well a person understood an explanation."""

from ibcore.study._demonstration import best_demonstration_score
from ibcore.study._feature_rank import feature_rank_score
from ibcore.study._ideal_reader import IdealScores, ideal_scores

__all__ = ["IdealScores", "best_demonstration_score", "feature_rank_score", "ideal_scores"]
