"""Explains a reward function by grouping its states, at a complexity that a person can take in."""

from ibcore.explain import domains
from ibcore.explain._abstraction import Abstraction
from ibcore.explain._ladder import Ladder, abstractions

__all__ = ["Abstraction", "Ladder", "abstractions", "domains"]
