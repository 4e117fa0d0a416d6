"""Ratings on the Elo scale, how sure they are, and where they mislead."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri

from ibcore._core import checks
from ibcore.arena import _misfit
from ibcore.arena._bradley_terry import ELO, Fit, Floats, Pairs, pairs_of

if TYPE_CHECKING:
    import pandas as pd

MAX_AGENTS = 5000
MAX_COUNT = 10**12
_Z = float(ndtri(0.975))
_MOST_NAMED = 6


class DisconnectedError(ValueError):
    """Some groups of agents never met, so they have no common scale."""


class Estimate(NamedTuple):
    """A figure in Elo, with its 95% interval."""

    elo: float
    low: float
    high: float


class RatingModel:
    """A fitted Bradley-Terry model. Make one with `result.rating_model()` or `rating_model`."""

    def __init__(
        self, names: Sequence[str], pairs: Pairs, draws: Floats | None, shared: Floats | None = None
    ) -> None:
        self.names, self._pairs, self._draws, self._shared = list(names), pairs, draws, shared
        met = np.ones(len(pairs.first), bool)
        if (group := pairs.components(met, met)).any():
            members = (np.array(names, object)[group == label] for label in dict.fromkeys(group))
            raise DisconnectedError(
                f"these groups never met, so they have no common scale: "
                f"{_some([f'({_some(list(map(str, one)))})' for one in members])}. "
                "Play games between them, or rate each group by itself"
            )
        self._fit = Fit(pairs)

    def elo(self, anchor: str | None = None) -> Floats:
        """Return the ratings alone, which is quicker. Their mean is 0, or else the `anchor`'s."""
        strengths = ELO * self._fit.parameters[:-1]
        return strengths - self._origin(anchor) @ strengths

    def table(self, anchor: str | None = None) -> "pd.DataFrame":
        """Return `elo`, and the `low` and `high` ends of its 95% interval, by name."""
        import pandas as pd

        elo, origin, covariance = self.elo(anchor), self._origin(anchor), self.covariance
        with_origin = covariance @ origin
        reach = _Z * np.sqrt(np.abs(covariance.diagonal() - 2 * with_origin + origin @ with_origin))
        columns = {"elo": elo, "low": elo - reach, "high": elo + reach}
        return pd.DataFrame(columns, pd.Index(self.names, name="agent"))

    @property
    def covariance(self) -> Floats:
        """That of the ratings in Elo, up to a constant that cancels in their differences."""
        return self._covariance[:-1, :-1]

    @property
    def first_move(self) -> Estimate | None:
        """What the first seat is worth, or None if the seats are not known."""
        if not self._pairs.signs.any():
            return None
        elo, reach = ELO * self._fit.parameters[-1], _Z * np.sqrt(self._covariance[-1, -1])
        return Estimate(float(elo), float(elo - reach), float(elo + reach))

    def above(self) -> "pd.DataFrame":
        """Return the probability that each row's agent is stronger than each column's."""
        import pandas as pd

        elo, own = self.elo(), self.covariance.diagonal()
        errors = np.sqrt(np.maximum(own[:, None] + own - 2 * self.covariance, 1e-30))
        return pd.DataFrame(ndtr((elo[:, None] - elo) / errors), self.names, self.names)

    def misfit(self) -> _misfit.Misfit:
        """Return how badly one number for each agent predicts the games, and where."""
        dispersion = 1 if self._dispersions is None else self._dispersions[0]
        return _misfit.measure(self.names, self._pairs, self._fit.parameters, dispersion)

    def __repr__(self) -> str:
        return f"{self.table().round(1)}\n{self.misfit()}"

    def _origin(self, anchor: str | None) -> Floats:
        if anchor is None:
            return np.full(len(self.names), 1 / len(self.names))
        if anchor not in self.names:
            raise ValueError(f"anchor must be one of the agents' names, not {anchor!r}")
        return np.eye(1, len(self.names), self.names.index(anchor))[0]

    @functools.cached_property
    def _covariance(self) -> Floats:
        covariance = self._fit.covariance(self._dispersions)
        covariance *= ELO**2
        return checks.frozen(covariance)

    @functools.cached_property
    def _dispersions(self) -> Floats | None:
        """Draws lower the variance of points, and an opening ties its two games together.

        A pair's figure is shrunk towards that of all pairs, and that towards 1, by some four games.
        """
        if self._draws is None and self._shared is None:
            return None
        games, points = self._pairs.games, self._pairs.points
        binomial = points * (games - points) / np.where(games > 0, games, 1)
        # A seat with one game shows nothing of the variance.
        drawn = 0 if self._draws is None else self._draws * (games > 1) / 4
        binomial = (binomial * (games > 1)).sum(axis=0)
        seen = binomial - np.sum(drawn, axis=0)
        shared = 0 if self._shared is None else 2 * self._shared
        variances = np.maximum([seen - shared, seen + shared], 0)
        overall = (variances.sum(axis=1, keepdims=True) + 1) / (binomial.sum() + 1)
        return (variances + overall) / (binomial + 1)


def rating_model(
    wins: Any, draws: ArrayLike | None = None, names: Sequence[str] | None = None
) -> RatingModel:
    """Fit ratings to counts: `wins[i, j]` is i's wins against j, and `draws` is symmetric.

    `names` default to a DataFrame's index, or to 0, 1, 2 and so on.
    """
    if names is None and hasattr(wins, "columns"):
        names = list(wins.index)
    points = _counts("wins", wins, names)
    labels: list = list(range(len(points)) if names is None else names)
    if len(labels) != len(points):
        raise ValueError(f"names must hold {len(points)} names, one a row, not {len(labels)}")
    if repeated := [name for name, count in Counter(labels).items() if count > 1]:
        raise ValueError(f"names holds {repeated[0]!r} twice: give each agent a name of its own")
    if draws is None or not (drawn := _counts("draws", draws, names)).any():
        return RatingModel(labels, pairs_of(points), None)
    if drawn.shape != points.shape or (drawn != drawn.T).any():
        raise ValueError("draws must be symmetric, with the shape of wins: use draws + draws.T")
    pairs = pairs_of(points + drawn / 2)
    return RatingModel(labels, pairs, drawn[pairs.first, pairs.second][None])


def ratings(
    wins: Any,
    draws: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    *,
    anchor: str | None = None,
) -> "pd.DataFrame":
    """Return `elo`, `low` and `high` by name, from anyone's counts; see `rating_model`.

    The ratings' mean is 0, or else the `anchor`'s rating is.
    """
    return rating_model(wins, draws, names).table(anchor)


def from_seats(names: Sequence[str], by_seat: NDArray, shared: Floats | None) -> RatingModel:
    """Fit ratings and the first seat's advantage to the counts of a `Result`."""
    played = by_seat[:, :, 0] + by_seat[:, :, 1] + by_seat[:, :, 2]
    first, second = np.array(np.nonzero(np.triu(played + played.T, 1)), np.int32)
    there, back = by_seat[first, second].T, by_seat[second, first].T
    wins, losses, draws = np.stack([there, back[[1, 0, 2]]], axis=1).astype(float, order="C")
    signs = np.array([1.0, -1.0])
    pairs = Pairs(len(names), first, second, wins + losses + draws, wins + draws / 2, signs)
    return RatingModel(
        names,
        pairs,
        draws if draws.any() else None,
        None if shared is None else shared[first, second],
    )


def _counts(name: str, values: Any, names: Sequence[str] | None) -> Floats:
    if hasattr(values, "columns") and set(values.columns) == set(values.index):
        order = list(
            names if names is not None and set(names) == set(values.index) else values.index
        )
        values = values.loc[order, order]
    counts = checks.numbers(name, values, MAX_AGENTS**2)
    if counts.ndim != 2 or not 2 <= len(counts) == counts.shape[1] <= MAX_AGENTS:
        raise ValueError(
            f"{name} must be square, for 2 to {MAX_AGENTS:,} agents, not {counts.shape}"
        )
    if counts.min() < 0 or counts.max() > MAX_COUNT:
        raise ValueError(f"{name} must hold counts from 0 to {MAX_COUNT:,}")
    return counts


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
    return ", ".join(names[:_MOST_NAMED]) + more
