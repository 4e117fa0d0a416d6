"""Examples from a network's own games, valued by looking one move ahead with it."""

import math

import numpy as np
from numpy.typing import NDArray

from ibcore.agents._networks.network import NetworkAgent
from ibcore.agents._players.builtin import RandomAgent
from ibcore.agents._training.dataset import Dataset, games_between, positions_in
from ibcore.mnk import Positions, rollout_values

_WIN, _LOSS, _DRAW = np.eye(3, dtype=np.float32)
_TEMPERATURE = 0.06  # of its games: enough for them to differ, and to stray into mistakes
_SEAT_SHARES = 0.9, 0.1  # of the network, and of a random player
_POSITIONS_A_GAME = 24
_ROLLOUTS = 64
_LEAST_ROLLOUT_SHARE = 0.05  # makes a quick win worth more than a slow one
_FADE = 0.15  # the share of the run over which rollouts give way to the network


def self_play(
    agent: NetworkAgent, size: int, done: float, generator: np.random.Generator, device: str
) -> Dataset:
    """Return positions with targets for fitted value iteration."""
    game = agent.game
    players = [agent.with_policy(temperature=_TEMPERATURE), RandomAgent()]
    games = math.ceil(size / _POSITIONS_A_GAME)
    seats = generator.choice(len(players), (games, 2), p=_SEAT_SHARES)
    records = games_between(game, players, seats, generator, device)
    which, plies = np.nonzero(records.moves >= 0)
    chosen = generator.choice(len(which), size, replace=len(which) < size)
    positions = positions_in(game, records, which[chosen], plies[chosen])
    seed = int(generator.integers(2**63))
    at_random = rollout_values(positions, rollouts=_ROLLOUTS, seed=seed, threads=1)
    share = max(1 - done / _FADE, _LEAST_ROLLOUT_SHARE)
    targets = share * at_random + (1 - share) * _looking_ahead(agent, positions, device)
    return Dataset(positions, targets.clip(0, 1))


def _looking_ahead(agent: NetworkAgent, positions: Positions, device: str) -> NDArray[np.float32]:
    """Return (positions, 3, rows, columns): each move's outcome after the agent's best reply."""
    game = positions.game
    parents, squares = np.nonzero(positions.legal.reshape(len(positions), -1))
    children = positions[parents].play(squares)
    replies = agent.outcomes(children, device=device, threads=1).reshape(len(children), 3, -1)
    is_legal = children.legal.reshape(len(children), -1)
    best = np.where(is_legal, replies[:, 0] - replies[:, 1], -np.inf).argmax(axis=1)
    after_best = replies[np.arange(len(children)), :, best]
    outcomes = after_best[:, [1, 0, 2]]  # the replier's win is the mover's loss
    outcomes /= outcomes.sum(axis=1, keepdims=True)
    outcomes[children.finished] = _DRAW
    outcomes[children.winner != 0] = _WIN
    targets = np.tile(_LOSS[:, None], (len(positions), 1, game.squares))
    targets[parents, :, squares] = outcomes
    return targets.reshape(len(positions), 3, game.rows, game.columns)
