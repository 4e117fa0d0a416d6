"""Explains a reward function or a policy, at a complexity that a person can take in."""

from ibcore.explain import domains
from ibcore.explain._abstraction import Abstraction
from ibcore.explain._groupings import Score
from ibcore.explain._intervals import Intervals
from ibcore.explain._ladder import Ladder, abstractions
from ibcore.explain._legend import Legend, legend
from ibcore.explain._loading import load
from ibcore.explain._rules.book import RuleBook
from ibcore.explain._rules.policy import Policy
from ibcore.explain._rules.policy_ladder import PolicyLadder, PolicyScore, policy
from ibcore.explain._rules.value_ladder import RuleLadder, rules
from ibcore.explain._rules.values import Rules

__all__ = [
    "Abstraction",
    "Intervals",
    "Ladder",
    "Legend",
    "Policy",
    "PolicyLadder",
    "PolicyScore",
    "RuleBook",
    "RuleLadder",
    "Rules",
    "Score",
    "abstractions",
    "domains",
    "legend",
    "load",
    "policy",
    "rules",
]
