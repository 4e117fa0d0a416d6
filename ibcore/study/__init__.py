"""Measures of how well a person understood an explanation, and the analysis of studies."""

from ibcore.study._abstraction_study import AbstractionStudy
from ibcore.study._demonstration import best_demonstration_score
from ibcore.study._feature_rank import feature_rank_score
from ibcore.study._ideal_reader import IdealScores, ideal_scores
from ibcore.study._planning import participants_needed, simulated_losses
from ibcore.study._ranking import chance_loss, pigeonhole_score, ranking_loss, treatments
from ibcore.study._ranking_study import RankingStudy

__all__ = [
    "AbstractionStudy",
    "IdealScores",
    "RankingStudy",
    "best_demonstration_score",
    "chance_loss",
    "feature_rank_score",
    "ideal_scores",
    "participants_needed",
    "pigeonhole_score",
    "ranking_loss",
    "simulated_losses",
    "treatments",
]
