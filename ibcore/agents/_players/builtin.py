"""Compiled agents that need no training, and play any game."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks, seeds
from ibcore._core.runner import checkpoint
from ibcore.agents._contract.stock import StockAgent
from ibcore.mnk import Positions
from ibcore.mnk._rollouts import count_outcomes
from ibcore_ext.common.streams import split
from ibcore_ext.mnk import rules, search
from ibcore_ext.mnk.games import Kind

MAX_ROLLOUTS = 100_000
MAX_PLAYOUTS = 1_000_000
_BURST = 2**22  # playouts x squares in one call of a kernel: some hundredths of a second
_OVERHEAD = 16  # what a move costs before any playout, in playouts


@dataclass(frozen=True)
class RandomAgent(StockAgent):
    """Chooses uniformly among the legal squares.

    Example:
        >>> from ibcore import agents, mnk
        >>> positions = mnk.Game(3, 3, 3).position("A1 B1 C1 A2")[[0] * 100]
        >>> squares = agents.RandomAgent().choose(positions, streams=range(100))
        >>> sorted(set(squares.tolist()))
        [4, 5, 6, 7, 8]
    """

    _kind = Kind.RANDOM

    @property
    def fingerprint(self) -> str:
        return seeds.digest("random")


@dataclass(frozen=True)
class RolloutAgent(StockAgent):
    """Plays random games after each legal move, and takes that with the most wins minus losses.

    Args:
        rollouts: How many games to play after each move. More make it stronger and slower.

    Example:
        >>> from ibcore import agents, mnk
        >>> game = mnk.Game(3, 3, 3)
        >>> squares = agents.RolloutAgent(1000).choose(game.position(), streams=[0])
        >>> game.square_name(squares[0])
        'B2'
    """

    rollouts: int = 100
    _kind = Kind.ASKED

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "playouts", checks.integer("rollouts", self.rollouts, 1, MAX_ROLLOUTS)
        )

    @property
    def fingerprint(self) -> str:
        return seeds.digest("rollouts", self.playouts)

    def _search(
        self, positions: Positions, streams: NDArray[np.uint64], device: str
    ) -> NDArray[np.int16]:
        squares = np.empty(len(positions), np.int16)
        for rows in _bursts(positions, self.playouts):
            batch = positions[rows]
            own = split(streams[rows], np.zeros(len(batch), np.uint64))
            counts = count_outcomes(batch, own, 0, self.playouts)
            legal = rules.legal(batch.game.geometry, batch.stones).view(np.int8)
            wins, losses = counts[:, 0], counts[:, 1]
            squares[rows] = search.best_leads(wins - losses, legal, streams[rows])
        return squares


@dataclass(frozen=True)
class MCTSAgent(StockAgent):
    """Monte Carlo tree search, which needs no network.

    It is UCT (Kocsis and Szepesvári, 2006) with random playouts, and proves what it can on the way.

    Args:
        playouts: How many simulations to run for each move. More make it stronger and slower.

    Example:
        >>> from ibcore import agents, mnk
        >>> game = mnk.Game(3, 3, 3)
        >>> squares = agents.MCTSAgent().choose(game.position("A1 B2 B1"), streams=[0])
        >>> game.square_name(squares[0])  # it blocks the top row
        'C1'
    """

    playouts: int = 1000
    _kind = Kind.ASKED

    def __post_init__(self) -> None:
        checks.integer("playouts", self.playouts, 1, MAX_PLAYOUTS)

    @property
    def fingerprint(self) -> str:
        return seeds.digest("tree", int(self.playouts))

    def _search(
        self, positions: Positions, streams: NDArray[np.uint64], device: str
    ) -> NDArray[np.int16]:
        tree = search.Search(positions.game.geometry, self.playouts)
        squares = np.empty(len(positions), np.int16)
        for rows in _bursts(positions, self.playouts):
            squares[rows] = tree.best(positions.stones[rows], positions.ply[rows], streams[rows])
        return squares


def _bursts(positions: Positions, playouts: int) -> Iterator[slice]:
    """Cut a batch into parts that are short enough for Ctrl-C to be heard."""
    size = max(_BURST // ((playouts + _OVERHEAD) * positions.game.squares), 1)
    for start in range(0, len(positions), size):
        checkpoint()
        yield slice(start, start + size)
