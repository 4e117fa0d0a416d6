"""The agent that plays from proofs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ibcore._core import seeds
from ibcore.agents._contract.stock import StockAgent
from ibcore.mnk import Positions
from ibcore.mnk._prover import checked_nodes
from ibcore.mnk._solve import best_moves
from ibcore.mnk._turns import distinct
from ibcore_ext.mnk.games import Kind

_LOAD = 10_000  # in playouts: it gets small tasks, as a deep search does


@dataclass(frozen=True)
class SolverAgent(StockAgent):
    """Never gives up a win or a draw that it can prove. One position always gets the same move.

    Where nothing is proved, it takes the move with the best random play that it cannot refute.

    Args:
        nodes: Its budget for a position, as for `mnk.solve`. With None it plays perfectly.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> pool = {"solver": agents.SolverAgent(), "random": agents.RandomAgent()}
        >>> result = arena.round_robin(mnk.Game(3, 3, 3), pool, games=100, openings=None)
        >>> int(result.wins[1, 0])
        0
    """

    nodes: int | None = 1_000_000
    _kind = Kind.ASKED

    def __post_init__(self) -> None:
        checked_nodes(self.nodes)
        object.__setattr__(self, "playouts", _LOAD)

    @property
    def fingerprint(self) -> str:
        return seeds.digest("solver", checked_nodes(self.nodes))

    def _search(
        self, positions: Positions, streams: NDArray[np.uint64], device: str
    ) -> NDArray[np.int16]:
        firsts, copies = distinct(positions)
        return best_moves(positions[firsts], self.nodes)[copies]
