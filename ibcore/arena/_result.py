"""The counts of a tournament."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ibcore.mnk import Game

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Who beat whom, with agents in the order in which they were given."""

    game: Game
    names: list[str]
    by_seat: NDArray[np.int64]
    """`by_seat[i, j]`: i's wins, j's wins and the draws, when i moved first against j."""
    evaluations: int
    """How many positions the agents had to score."""

    @property
    def wins(self) -> NDArray[np.int64]:
        """`wins[i, j]`: the games that i won against j, from either seat."""
        return self.by_seat[:, :, 0] + self.by_seat[:, :, 1].T

    @property
    def draws(self) -> NDArray[np.int64]:
        """`draws[i, j]`: the games that i and j drew; it is symmetric."""
        return self.by_seat[:, :, 2] + self.by_seat[:, :, 2].T

    @property
    def points(self) -> NDArray[np.float64]:
        """`points[i, j]`: what i scored against j, a draw being half."""
        return self.wins + self.draws / 2

    def standings(self) -> "pd.DataFrame":
        """Return totals by name, best first. `score` is the share of points, a draw being half."""
        import pandas as pd

        wins, losses, draws = self.wins.sum(axis=1), self.wins.sum(axis=0), self.draws.sum(axis=1)
        score = (wins + draws / 2) / (wins + losses + draws)
        table = pd.DataFrame(
            {"score": score, "wins": wins, "losses": losses, "draws": draws},
            index=pd.Index(self.names, name="agent"),
        )
        table.insert(0, "rank", table["score"].rank(method="min", ascending=False).astype(int))
        return table.sort_values("rank", kind="stable")

    def __repr__(self) -> str:
        standings = self.standings().round(4)
        return f"<{self.by_seat.sum():,} games of {self.game}, from the empty board>\n{standings}"
