"""Tournaments between agents, and mutants whose strength they establish."""

from ibcore.arena._ladder import MutantLadder, mutant_ladder
from ibcore.arena._mutation_costs import mutation_costs
from ibcore.arena._result import Result
from ibcore.arena._round_robin import round_robin

__all__ = ["MutantLadder", "Result", "mutant_ladder", "mutation_costs", "round_robin"]
