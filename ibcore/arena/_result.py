"""The counts of a tournament."""

import functools
import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore.arena import _ratings
from ibcore.arena._openings import Openings
from ibcore.mnk import Game

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Who beat whom, with agents in the order in which they were given."""

    game: Game
    names: list[str]
    by_seat: NDArray[np.int64]
    """`by_seat[i, j]`: i's wins, j's wins and the draws, when i had the first seat against j."""
    evaluations: int
    """How many positions the agents had to score; games from a store need none."""
    openings: Openings
    """Where the games started."""
    distinct_games: int | None
    """How many differ in their agents, seats or moves; above 262,144 it is within about 0.2%."""
    _shared: NDArray[np.float64] | None  # the covariance that openings give a pair's two seats

    @property
    def games(self) -> int:
        """The number of games."""
        return int(self.by_seat.sum())

    @functools.cached_property
    def wins(self) -> NDArray[np.int64]:
        """`wins[i, j]`: the games that i won against j, from either seat."""
        return checks.frozen(self.by_seat[:, :, 0] + self.by_seat[:, :, 1].T)

    @functools.cached_property
    def draws(self) -> NDArray[np.int64]:
        """`draws[i, j]`: the games that i and j drew; it is symmetric."""
        return checks.frozen(self.by_seat[:, :, 2] + self.by_seat[:, :, 2].T)

    @property
    def points(self) -> NDArray[np.float64]:
        """`points[i, j]`: what i scored against j, a draw being half."""
        return self.wins + self.draws / 2

    @property
    def scores(self) -> NDArray[np.float64]:
        """Each agent's share of the points, with every opponent that it met weighed alike."""
        points = self.points
        played = points + points.T
        with np.errstate(invalid="ignore"):
            means = np.nansum(points / played, axis=1) / np.count_nonzero(played, axis=1)
        return means.round(14)  # so that equal scores tie

    def subset(self, names: Sequence[str]) -> "Result":
        """Return the games among some of the agents. Its `distinct_games` is not known."""
        if unknown := [name for name in names if name not in self.names]:
            raise ValueError(f"{unknown[0]!r} is not among the agents of this result")
        cells = np.ix_(*[[self.names.index(name) for name in dict.fromkeys(names)]] * 2)
        shared = None if self._shared is None else self._shared[cells]
        by_seat = checks.frozen(self.by_seat[cells])
        return Result(
            self.game, list(dict.fromkeys(names)), by_seat, 0, self.openings, None, shared
        )

    def rating_model(self) -> _ratings.RatingModel:
        """Return the fitted model: the first move's worth, chances of order, lack of fit."""
        return self._model

    @functools.cached_property
    def _model(self) -> _ratings.RatingModel:
        return _ratings.from_seats(self.names, self.by_seat, self._shared)

    def ratings(self, *, anchor: str | None = None) -> "pd.DataFrame":
        """Return `elo` and its 95% interval, `low` to `high`, by name.

        The ratings' mean is 0, or else the `anchor`'s rating is.
        """
        return self._model.table(anchor)

    def standings(self, *, anchor: str | None = None) -> "pd.DataFrame":
        """Return each agent's `rank`, `score`, counts and rating, best first.

        The rank is by score if everyone met everyone, and otherwise by rating. If some groups never
        met there are no ratings.
        """
        import pandas as pd

        counts = {"wins": self.wins, "losses": self.wins.T, "draws": self.draws}
        table = pd.DataFrame(
            {"score": self.scores} | {name: each.sum(axis=1) for name, each in counts.items()},
            index=pd.Index(self.names, name="agent"),
        )
        strength = table["score"]
        try:
            table = table.join(self.ratings(anchor=anchor))
        except _ratings.DisconnectedError:
            table = table.assign(elo=np.nan, low=np.nan, high=np.nan)
        else:
            if np.count_nonzero(sum(counts.values())) < len(table) * (len(table) - 1):
                strength = table["elo"].round(4)
        ranks = strength.rank(method="min", ascending=False, na_option="bottom")
        table.insert(0, "rank", ranks.astype(int))
        return table.sort_values("rank", kind="stable")

    def matchups(self) -> "pd.DataFrame":
        """Return the counts and `score` of each `agent` against each `opponent` that it met."""
        import pandas as pd

        played, names = self.wins + self.wins.T + self.draws, np.array(self.names, object)
        cells = np.nonzero(played)
        return pd.DataFrame(
            {
                "agent": names[cells[0]],
                "opponent": names[cells[1]],
                "wins": self.wins[cells],
                "losses": self.wins.T[cells],
                "draws": self.draws[cells],
                "score": self.points[cells] / played[cells],
            }
        )

    def describe(self) -> str:
        """Say how many games there were, and of what."""
        distinct = "" if self.distinct_games is None else f" ({self.distinct_games:,} distinct)"
        return f"{self.games:,} games{distinct} of {self.game} from {self.openings}"

    def __repr__(self) -> str:
        return f"<{self.describe()}>\n{self._rounded()}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self.describe())}</p>{self._rounded().to_html(max_rows=60)}"

    def _rounded(self) -> "pd.DataFrame":
        return self.standings().round({"score": 4, "elo": 1, "low": 1, "high": 1})
