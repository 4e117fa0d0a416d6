"""Compiled agents that need no training, and play any game."""

from dataclasses import dataclass

from ibcore._core import checks, seeds
from ibcore.agents._agent import Agent
from ibcore_ext.mnk import games

MAX_ROLLOUTS = 100_000
MAX_PLAYOUTS = 1_000_000


@dataclass(frozen=True)
class RandomAgent(Agent):
    """Chooses uniformly among the empty squares."""

    kind = games.RANDOM
    _runs_user_code = False

    @property
    def fingerprint(self) -> str:
        return seeds.digest("random")


@dataclass(frozen=True)
class RolloutAgent(Agent):
    """Chooses the square with the most wins minus losses in `rollouts` random games after each."""

    rollouts: int = 100
    kind = games.ROLLOUTS
    _runs_user_code = False

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "playouts", checks.integer("rollouts", self.rollouts, 1, MAX_ROLLOUTS)
        )

    @property
    def fingerprint(self) -> str:
        return seeds.digest("rollouts", self.playouts)


@dataclass(frozen=True)
class MCTSAgent(Agent):
    """Monte Carlo tree search with `playouts` simulations a move: UCT that proves what it can."""

    playouts: int = 1000
    kind = games.TREE
    _runs_user_code = False

    def __post_init__(self) -> None:
        checks.integer("playouts", self.playouts, 1, MAX_PLAYOUTS)

    @property
    def fingerprint(self) -> str:
        return seeds.digest("tree", int(self.playouts))
