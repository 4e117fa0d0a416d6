"""Players of m,n,k games (built in, trained, mutated or your own) and the game loop."""

from ibcore.agents._agent import Agent
from ibcore.agents._builtin import MCTSAgent, RandomAgent, RolloutAgent
from ibcore.agents._custom import FunctionAgent, ModuleAgent
from ibcore.agents._dataset import Dataset, dataset
from ibcore.agents._errors import AgentError
from ibcore.agents._files import game_of, load, pretrained
from ibcore.agents._identity import Identity
from ibcore.agents._loop import Records, play
from ibcore.agents._mutate import PAPER_SDS, hidden_layers, mutant_grid, mutate
from ibcore.agents._network import NetworkAgent, untrained
from ibcore.agents._scoring import ScoringAgent
from ibcore.agents._train import train
from ibcore.agents._weighted import WeightedAgent

__all__ = [
    "PAPER_SDS",
    "Agent",
    "AgentError",
    "Dataset",
    "FunctionAgent",
    "Identity",
    "MCTSAgent",
    "ModuleAgent",
    "NetworkAgent",
    "RandomAgent",
    "Records",
    "RolloutAgent",
    "ScoringAgent",
    "WeightedAgent",
    "dataset",
    "game_of",
    "hidden_layers",
    "load",
    "mutant_grid",
    "mutate",
    "play",
    "pretrained",
    "train",
    "untrained",
]
