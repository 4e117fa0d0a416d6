"""Ratings on the Elo scale, how sure they are, and where they mislead."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from ibcore._core import checks
from ibcore.arena._statistics import book_errors, misfit
from ibcore.arena._statistics.bradley_terry import ELO, Fit, Pairs
from ibcore.arena._statistics.evidence import Dependence, Floats

if TYPE_CHECKING:
    import pandas as pd

MAX_AGENTS = 5000
_Z = float(ndtri(0.975))
_MOST_NAMED = 6
# A couple is two games from one opening with the seats swapped. Rare openings may not have come up
# yet, so each agent gets the variance of this many more couples, each won or lost whole.
_VIRTUAL_COUPLES = 1.5


class DisconnectedError(ValueError):
    """Some groups of agents never met, so their ratings have no common scale.

    Whatever fits ratings raises it. Play games between the groups, or rate each by itself.

    Example:
        >>> from ibcore import arena
        >>> wins = [[0, 3, 0, 0], [1, 0, 0, 0], [0, 0, 0, 2], [0, 0, 2, 0]]
        >>> try:
        ...     arena.ratings(wins, names=["a", "b", "c", "d"])
        ... except arena.DisconnectedError as error:
        ...     print(str(error).partition(". ")[0])
        these groups never met, so they have no common scale: (a, b), (c, d)
    """


class Estimate(NamedTuple):
    """A figure in Elo, with its 95% interval."""

    elo: float
    low: float
    high: float


class RatingModel:
    """Ratings fitted to games, as `Result.rating_model` and `rating_model` return them.

    It is the model of Bradley and Terry (1952) on the Elo scale: an agent that leads by d Elo
    expects to score 1 / (1 + 10^(-d / 400)). Where the seats are known, it also fits what moving
    first is worth.

    Attributes:
        names: The agents, in the order of every array.

    Example:
        >>> from ibcore import arena
        >>> wins = [[0, 60, 80], [40, 0, 70], [20, 30, 0]]
        >>> model = arena.rating_model(wins, names=["a", "b", "c"])
        >>> model.table().round().astype(int).reset_index()
          agent  elo  low  high
        0     a  103   67   139
        1     b   26   -8    60
        2     c -129 -166   -91
        >>> model.misfit().misleads
        False
    """

    def __init__(
        self, names: Sequence[str], pairs: Pairs, draws: Floats | None, dependence: Dependence
    ) -> None:
        self.names = list(names)
        self._pairs = pairs
        self._draws = draws
        self._dependence = dependence
        met = np.ones(len(pairs.first), bool)
        if (group := pairs.components(met, met)).any():
            members = (np.array(names, object)[group == label] for label in dict.fromkeys(group))
            raise DisconnectedError(
                f"these groups never met, so they have no common scale: "
                f"{some([f'({some(list(map(str, one)))})' for one in members])}. "
                "Play games between them, or rate each group by itself"
            )
        self._fit = Fit(pairs)

    def elo(self, anchor: str | None = None) -> Floats:
        """Return the ratings without their intervals, which is quicker than `table`.

        Args:
            anchor: The name of the agent whose rating is 0. By default the mean rating is 0.
        """
        strengths = ELO * self._fit.parameters[:-1]
        return strengths - self._origin(anchor) @ strengths

    def table(self, anchor: str | None = None) -> "pd.DataFrame":
        """Return `elo`, and the `low` and `high` ends of its 95% interval, by name.

        The ends are NaN for an agent with a pairing that only repeats a few games from one start.

        Args:
            anchor: The name of the agent whose rating is 0. By default the mean rating is 0.
        """
        import pandas as pd

        origin = self._origin(anchor)
        with_origin = self.covariance @ origin
        variances = self.covariance.diagonal() - 2 * with_origin + origin @ with_origin
        half_width = _Z * np.sqrt(np.abs(variances))
        half_width[self._is_repetitive] = np.nan
        if anchor is not None and self._is_repetitive[self.names.index(anchor)]:
            half_width[:] = np.nan
        elo = self.elo(anchor)
        cautious = self._cautious[:-1] - origin @ self._cautious[:-1]
        low = np.minimum(elo, cautious) - half_width
        high = np.maximum(elo, cautious) + half_width
        index = pd.Index(self.names, name="agent")
        return pd.DataFrame({"elo": elo, "low": low, "high": high}, index)

    @property
    def covariance(self) -> Floats:
        """The ratings' covariance in Elo, up to a constant that cancels in their differences."""
        return self._covariance[:-1, :-1]

    @property
    def first_move(self) -> Estimate | None:
        """What the first seat is worth, or None if the seats are not known."""
        if not self._pairs.signs.any():
            return None
        elo = float(ELO * self._fit.parameters[-1])
        cautious = float(self._cautious[-1])
        half_width = np.nan
        if not self._is_repetitive.any():
            half_width = _Z * float(self._covariance[-1, -1]) ** 0.5
        return Estimate(elo, min(elo, cautious) - half_width, max(elo, cautious) + half_width)

    def above(self) -> "pd.DataFrame":
        """Return the probability that each row's agent is stronger than each column's.

        It is NaN for an agent that has no interval.
        """
        import pandas as pd

        elo = np.where(self._is_repetitive, np.nan, self._cautious[:-1])
        own = self.covariance.diagonal()
        errors = np.sqrt(np.maximum(own[:, None] + own - 2 * self.covariance, 1e-30))
        return pd.DataFrame(ndtr((elo[:, None] - elo) / errors), self.names, self.names)

    def misfit(self) -> misfit.Misfit:
        """Return how badly one number for each agent predicts the games, and where."""
        pairs = self._pairs
        dispersion: Floats | float = 1
        if self._book_errors is not None:
            dispersion = self._book_errors.dispersions
        elif self._dispersions is not None:
            dispersion = self._dispersions[0]
        if (is_repetitive := self._dependence.is_repetitive) is not None:
            # However long such a pairing goes on, it counts as one couple.
            couples = pairs.games.sum(axis=0) / 2
            dispersion = np.where(is_repetitive[pairs.first, pairs.second], couples, dispersion)
        return misfit.measure(self.names, pairs, self._fit.parameters, dispersion)

    def __repr__(self) -> str:
        return f"{self.table().round(1)}\n{self.misfit()}"

    def _origin(self, anchor: str | None) -> Floats:
        if anchor is None:
            return np.full(len(self.names), 1 / len(self.names))
        if anchor not in self.names:
            raise ValueError(f"anchor must be one of the agents' names, not {anchor!r}")
        return np.eye(1, len(self.names), self.names.index(anchor))[0]

    @property
    def _is_repetitive(self) -> NDArray[np.bool_]:
        """(agents,): whether any of its pairings only repeats a few games."""
        if self._dependence.is_repetitive is None:
            return np.zeros(len(self.names), bool)
        return np.logical_or.reduce(self._dependence.is_repetitive)

    @functools.cached_property
    def _book_errors(self) -> book_errors.BookErrors | None:
        book = self._dependence.book
        return None if book is None else book_errors.estimate(self._pairs, book)

    @property
    def _cautious(self) -> Floats:
        """The parameters in Elo that go with the errors: the fit's own, except with a book."""
        return ELO * (self._book_errors or self._fit).parameters

    @functools.cached_property
    def _covariance(self) -> Floats:
        if self._book_errors is not None:
            return checks.frozen(ELO**2 * self._book_errors.covariance)
        covariance = self._fit.covariance(self._dispersions)
        covariance *= ELO**2
        return checks.frozen(covariance)

    @functools.cached_property
    def _dispersions(self) -> Floats | None:
        """Draws lower the variance of points, and a random opening ties its two games together.

        A pair's figure is shrunk towards that of all pairs, and that towards 1, by some four games.
        """
        pairs = self._pairs
        shared = self._dependence.shared
        if self._draws is None and shared is None:
            return None
        games = pairs.games
        points = pairs.points
        binomial = points * (games - points) / np.where(games > 0, games, 1)
        # A seat with one game shows nothing of the variance.
        drawn = 0 if self._draws is None else self._draws * (games > 1) / 4
        binomial = (binomial * (games > 1)).sum(axis=0)
        variances = np.tile(binomial - np.sum(drawn, axis=0), (2, 1))
        if shared is not None:
            between_seats = 2 * shared[pairs.first, pairs.second]
            variances = np.maximum(variances + np.stack([-between_seats, between_seats]), 0)
            variances += _VIRTUAL_COUPLES / pairs.degrees()
        overall = (variances.sum(axis=1, keepdims=True) + 1) / (binomial.sum() + 1)
        return (variances + overall) / (binomial + 1)


def from_seats(names: Sequence[str], by_seat: NDArray, dependence: Dependence) -> RatingModel:
    """Fit ratings and the first seat's advantage to counts like those of a `Result`."""
    played = by_seat[:, :, 0] + by_seat[:, :, 1] + by_seat[:, :, 2]
    first, second = np.array(np.nonzero(np.triu(played + played.T, 1)), np.int32)
    # Each has the rows: wins of `first`, its losses, and draws.
    moving_first = by_seat[first, second].T
    moving_second = by_seat[second, first].T[[1, 0, 2]]
    wins, losses, draws = np.stack([moving_first, moving_second], axis=1).astype(float, order="C")
    signs = np.array([1.0, -1.0])
    pairs = Pairs(len(names), first, second, wins + losses + draws, wins + draws / 2, signs)
    return RatingModel(names, pairs, draws if draws.any() else None, dependence)


def some(names: list[str]) -> str:
    """List the first few names for a message, and count the rest."""
    listed = ", ".join(names[:_MOST_NAMED])
    left_out = len(names) - _MOST_NAMED
    return f"{listed} and {left_out:,} more" if left_out > 0 else listed
