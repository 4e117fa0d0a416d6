"""Explains a reward function by grouping its states, at a complexity that a person can take in."""

from ibcore.explain import domains
from ibcore.explain._abstraction import Abstraction
from ibcore.explain._ladder import Ladder, abstractions
from ibcore.explain._legend import Legend, legend

__all__ = ["Abstraction", "Ladder", "Legend", "abstractions", "domains", "legend"]
