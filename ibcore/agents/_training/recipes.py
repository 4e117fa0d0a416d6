"""The two ways to train: what differs between them, and nothing of the loop."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from ibcore._core import checks
from ibcore.agents._networks.network import NetworkAgent
from ibcore.agents._players.builtin import RandomAgent
from ibcore.agents._training import dataset
from ibcore.agents._training.dataset import Dataset
from ibcore.agents._training.self_play import self_play
from ibcore.mnk import Game

_PUBLISHED_ROLLOUTS = 10  # for each target of Dodge et al.


class Recipe(NamedTuple):
    """How to train. Functions of `done` take the share of the steps that are over."""

    architecture: str
    steps: int
    batch: int  # positions a step
    examples: Callable[[NetworkAgent, int, float, np.random.Generator, str], Dataset]
    loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]  # of logits and targets, summed
    learning_rate: Callable[[float], float]
    weight_decay: float
    largest_gradient: float
    initial_scales: dict[str, float]  # on He's weights, by layer; "" is for the rest


def _mixed_play(
    agent: NetworkAgent, size: int, done: float, generator: np.random.Generator, device: str
) -> Dataset:
    """Every position is fresh, so board symmetries would add nothing."""
    return dataset.dataset(agent.game, size, seed=int(generator.integers(2**63)), threads=1)


def _against_random(
    agent: NetworkAgent, size: int, done: float, generator: np.random.Generator, device: str
) -> Dataset:
    """Return the agent's own decisions, as its Gumbel temperature falls from 20 to 0.1.

    That policy adds two Gumbel noises to 100 x score; a softmax of the same spread stands in for
    it.
    """
    gumbel = 20 * (0.1 / 20) ** done
    players = [agent.with_policy(temperature=math.hypot(1, gumbel) / 100), RandomAgent()]
    game = agent.game
    games = math.ceil(size / game.k)  # in each, the agent has about k moves or more
    seats = np.resize([[0, 1], [1, 0]], (games, 2))
    records = dataset.games_between(game, players, seats, generator, device)
    is_agents_ply = seats[:, np.arange(game.squares) % 2] == 0
    which, plies = np.nonzero((records.moves >= 0) & is_agents_ply)
    chosen = generator.choice(len(which), size, replace=len(which) < size)
    positions = dataset.positions_in(game, records, which[chosen], plies[chosen])
    return dataset.with_targets(positions, _PUBLISHED_ROLLOUTS, generator)


def _excess_cross_entropy(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """The targets' own entropy is taken off: it has no gradient, and would hide the progress."""
    entropy = (torch.special.entr(targets) + torch.special.entr(1 - targets)).sum()
    return functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum") - entropy


RECIPES = {
    "default": Recipe(
        architecture="residual",
        steps=4000,
        batch=128,
        examples=_mixed_play,
        loss=_excess_cross_entropy,
        learning_rate=lambda done: 1.2e-2 * min(0.02 + done / 0.04, 1.002 - done),
        weight_decay=0,
        largest_gradient=math.inf,
        initial_scales={"": 0.6, "pool": 0.15, "outcomes": 0.1},
    ),
    "paper": Recipe(
        architecture="paper",
        steps=3000,
        batch=64,
        examples=_against_random,
        loss=lambda logits, targets: functional.l1_loss(logits.sigmoid(), targets, reduction="sum"),
        learning_rate=lambda done: 1e-3 * min(1, 3 * (1.001 - done)),
        weight_decay=1e-5,
        largest_gradient=1,
        initial_scales={"": 1, "outcomes": 0.1},
    ),
}


def recipe_for(name: str, game: Game) -> Recipe:
    """Return a recipe. Under gravity, random play says too little about a move for the default."""
    recipe = RECIPES[checks.one_of("recipe", name, RECIPES)]
    if name == "default" and game.gravity:
        return recipe._replace(
            examples=self_play,
            steps=2 * recipe.steps,
            learning_rate=lambda done: recipe.learning_rate(done) / 2,
        )
    return recipe
