"""The counts of a tournament."""

import functools
import html
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore.arena._playing.games import AnyGame
from ibcore.arena._playing.openings import Openings
from ibcore.arena._statistics import ratings
from ibcore.arena._statistics.evidence import Dependence

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Who beat whom in a tournament, with the agents in the order in which they were given.

    `round_robin`, `gauntlet`, `read_games` and `Store.result` return one, and a `Match` or a
    `Ranking` holds one as its `result`. Printing it shows the standings.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> pool = {"solver": agents.SolverAgent(), "random": agents.RandomAgent()}
        >>> result = arena.round_robin(mnk.Game(3, 3, 3), pool, games=100, openings=None)
        >>> result.names, result.games
        (['solver', 'random'], 100)
        >>> print(result.wins)  # from the empty board the solver never loses
        [[ 0 96]
         [ 0  0]]
        >>> print(result.scores.round(2))
        [0.98 0.02]
    """

    game: AnyGame | None
    """None for games that were logged elsewhere, as is `openings`."""
    names: list[str]
    """The agents, in the order of the rows and columns of every array."""
    by_seat: NDArray[np.int64]
    """`by_seat[i, j]`: i's wins, j's wins and the draws, when i had the first seat against j."""
    evaluations: int
    """How many positions the agents had to score; games from a store need none."""
    openings: Openings | None
    """Where the games started."""
    distinct_games: int | None
    """How many differ in their agents, seats or moves; above 262,144 it is within about 0.2%."""
    reused_games: int
    """How many of the games this call took from a store, instead of playing them."""
    _dependence: Dependence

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

    @property
    def repetitive_pairs(self) -> list[tuple[str, str]]:
        """The pairings that only repeat a few games from one fixed start."""
        if self._dependence.is_repetitive is None:
            return []
        places = np.argwhere(np.triu(self._dependence.is_repetitive))
        return [(self.names[first], self.names[second]) for first, second in places]

    def subset(self, names: Sequence[str]) -> "Result":
        """Return the games among some of the agents. Its `distinct_games` is not known.

        Args:
            names: The agents to keep, in the order that they are to have.
        """
        if unknown := [name for name in names if name not in self.names]:
            raise ValueError(f"{unknown[0]!r} is not among the agents of this result")
        kept = list(dict.fromkeys(names))
        places = np.array([self.names.index(name) for name in kept], np.int64)
        return replace(
            self,
            names=kept,
            by_seat=checks.frozen(self.by_seat[np.ix_(places, places)]),
            evaluations=0,
            distinct_games=None,
            reused_games=0,
            _dependence=self._dependence.among(places, len(self.names)),
        )

    def rating_model(self) -> ratings.RatingModel:
        """Return the model behind `ratings`, which also has the first move's worth and the fit."""
        return self._model

    @functools.cached_property
    def _model(self) -> ratings.RatingModel:
        return ratings.from_seats(self.names, self.by_seat, self._dependence)

    def ratings(self, *, anchor: str | None = None) -> "pd.DataFrame":
        """Return `elo` and its 95% interval, `low` to `high`, by name.

        An agent in one of the `repetitive_pairs` has no interval: its ends are NaN.

        Args:
            anchor: The name of the agent whose rating is 0. By default the mean rating is 0.
        """
        return self._model.table(anchor)

    def standings(self, *, anchor: str | None = None) -> "pd.DataFrame":
        """Return each agent's `rank`, `score`, counts and rating, best first.

        The rank is by score if everyone met everyone, and otherwise by rating. If some groups never
        met there are no ratings.

        Args:
            anchor: The name of the agent whose rating is 0. By default the mean rating is 0.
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
        except ratings.DisconnectedError:
            table = table.assign(elo=np.nan, low=np.nan, high=np.nan)
        else:
            all_met = np.count_nonzero(sum(counts.values())) >= len(table) * (len(table) - 1)
            if not all_met:
                strength = table["elo"].round(4)
        ranks = strength.rank(method="min", ascending=False, na_option="bottom")
        table.insert(0, "rank", ranks.astype(int))
        return table.sort_values("rank", kind="stable")

    def matchups(self) -> "pd.DataFrame":
        """Return the counts and `score` of each `agent` against each `opponent` that it met."""
        import pandas as pd

        played = self.wins + self.wins.T + self.draws
        names = np.array(self.names, object)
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
        if self.game is None:
            return f"{self.games:,} games"
        distinct = "" if self.distinct_games is None else f" ({self.distinct_games:,} distinct)"
        return f"{self.games:,} games{distinct} of {self.game} from {self.openings}"

    def caveats(self) -> list[str]:
        """Say in sentences what games from one fixed start cannot show. Others have none."""
        if self._dependence.is_repetitive is None:
            return []
        sentences = ["All these games have one start, so the result holds for that start alone."]
        if self.openings and not self.openings.book:
            sentences = ["The game seems to make little use of its opening_seed."]
        if pairs := self.repetitive_pairs:
            named = ratings.some([" v ".join(pair) for pair in pairs])
            sentences.append(
                f"Only a few games are repeated in {named}, so those agents get no interval "
                "and no verdict: add openings."
            )
        return sentences

    def remarks(self) -> list[str]:
        """Return the `caveats`, after a sentence on the games that were reused, if any were."""
        reuse = f"Reused {self.reused_games:,} of the {self.games:,} games from the store."
        return [reuse, *self.caveats()] if self.reused_games else self.caveats()

    def __repr__(self) -> str:
        return "\n".join([f"<{self.describe()}>", str(self._rounded()), *self.remarks()])

    def _repr_html_(self) -> str:
        text = " ".join([f"{self.describe()}.", *self.remarks()])
        return f"<p>{html.escape(text)}</p>{self._rounded().to_html(max_rows=60)}"

    def _rounded(self) -> "pd.DataFrame":
        return self.standings().round({"score": 4, "elo": 1, "low": 1, "high": 1})
