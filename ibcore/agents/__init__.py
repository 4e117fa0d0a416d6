"""Players of m,n,k games (built in, trained, mutated or your own) and the game loop."""

from ibcore.agents._contract.agent import Agent
from ibcore.agents._contract.errors import AgentError
from ibcore.agents._contract.loop import Records, play
from ibcore.agents._contract.scoring import Evaluation, ScoringAgent
from ibcore.agents._identity import Identity
from ibcore.agents._networks.files import game_of, load, pretrained
from ibcore.agents._networks.function import FunctionAgent
from ibcore.agents._networks.module import ModuleAgent
from ibcore.agents._networks.mutate import PAPER_SDS, hidden_layers, mutant_grid, mutate
from ibcore.agents._networks.network import NetworkAgent, untrained
from ibcore.agents._networks.weighted import WeightedAgent
from ibcore.agents._players.builtin import MCTSAgent, RandomAgent, RolloutAgent
from ibcore.agents._players.search import SearchAgent, Searched
from ibcore.agents._players.solver import SolverAgent
from ibcore.agents._training.dataset import Dataset, dataset
from ibcore.agents._training.train import train

__all__ = [
    "PAPER_SDS",
    "Agent",
    "AgentError",
    "Dataset",
    "Evaluation",
    "FunctionAgent",
    "Identity",
    "MCTSAgent",
    "ModuleAgent",
    "NetworkAgent",
    "RandomAgent",
    "Records",
    "RolloutAgent",
    "ScoringAgent",
    "SearchAgent",
    "Searched",
    "SolverAgent",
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
