"""Players of m,n,k games, their mutants, and the loop in which they play."""

from ibcore.agents._agent import Agent, RandomAgent, ScoringAgent
from ibcore.agents._files import load
from ibcore.agents._loop import Records, play
from ibcore.agents._mutate import mutate
from ibcore.agents._network import NetworkAgent, untrained

__all__ = [
    "Agent",
    "NetworkAgent",
    "RandomAgent",
    "Records",
    "ScoringAgent",
    "load",
    "mutate",
    "play",
    "untrained",
]
