"""Tournaments between agents."""

from ibcore.arena._result import Result
from ibcore.arena._round_robin import round_robin

__all__ = ["Result", "round_robin"]
