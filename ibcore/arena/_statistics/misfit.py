"""Where one number for each agent misleads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy.sparse import csgraph
from scipy.special import chdtrc, ndtri

from ibcore.arena._statistics.bradley_terry import Pairs
from ibcore.arena._statistics.evidence import Floats

if TYPE_CHECKING:
    import pandas as pd

SIGNIFICANCE = 0.01
_MOST_CYCLES = 10
_MOST_UPSETS = 100  # to trace cycles through, since each takes a search of the whole graph
_ENOUGH = 1  # points that each side expects, for a pair to count in the test


@dataclass(frozen=True, eq=False, repr=False)
class Misfit:
    """How well one rating for each agent explains the games, as `RatingModel.misfit` returns it.

    It is Pearson's chi-squared test of the points that each pair scored against those that the
    ratings predict. Ratings fail it when agents beat each other in a circle.

    Example:
        >>> from ibcore import arena
        >>> wins = [[0, 10, 90], [90, 0, 10], [10, 90, 0]]
        >>> misfit = arena.rating_model(wins, names=["rock", "paper", "scissors"]).misfit()
        >>> misfit.misleads, sorted(misfit.cycles[0])
        (True, ['paper', 'rock', 'scissors'])
    """

    chi_squared: float
    """The sum of the squares of the pairs' `z`."""
    degrees_of_freedom: int
    """About what `chi_squared` comes to if the ratings are right."""
    p_value: float
    """The chance of so large a `chi_squared` if the ratings are right."""
    pairs: "pd.DataFrame"
    """Worst first: `agent`, `opponent`, `games`, the agent's `points`, those `predicted`, `z`."""
    cycles: list[list[str]]
    """Up to ten circles in which each agent beats the next beyond chance."""

    @property
    def misleads(self) -> bool:
        """Whether the games contradict the ratings, at the 1% level."""
        return self.p_value < SIGNIFICANCE or bool(self.cycles)

    def __repr__(self) -> str:
        test = (
            f"chi-squared {self.chi_squared:,.0f} on {self.degrees_of_freedom:,} degrees of freedom"
        )
        if not self.misleads:
            return f"The games do not contradict the ratings ({test})."
        lines = [f"One rating for each agent does not explain these games ({test}):"]
        lines += [
            f"  {row.agent} scored {row.points:,.10g} of {row.games:,.10g} against {row.opponent}, "
            f"not the predicted {row.predicted:,.0f}."
            for row in self.pairs.head(3).itertuples()
        ]
        lines += [
            f"  A cycle: {' beats '.join(map(str, [*cycle, cycle[0]]))}."
            for cycle in self.cycles[:3]
        ]
        return "\n".join(lines)


def measure(
    names: Sequence[str], pairs: Pairs, parameters: Floats, dispersion: Floats | float
) -> Misfit:
    """Compare fitted parameters with the games."""
    import pandas as pd

    expected = pairs.expected(parameters)
    games = pairs.games.sum(axis=0)
    points = pairs.points.sum(axis=0)
    predicted = (pairs.games * expected).sum(axis=0)
    variance = (pairs.games * expected * (1 - expected)).sum(axis=0)
    # One upset in a lopsided pair is no evidence, though its Pearson residual would be huge.
    z = (points - predicted) / np.sqrt(dispersion * np.maximum(variance, _ENOUGH / 4))
    counted = (variance / np.maximum(variance, _ENOUGH / 4)).sum()
    freedom = round(counted * (1 - (pairs.size - 1) / len(z)))
    statistic = float(z @ z)
    labels = np.array(names, object)
    table = pd.DataFrame(
        {
            "agent": labels[pairs.first],
            "opponent": labels[pairs.second],
            "games": games,
            "points": points,
            "predicted": predicted,
            "z": z,
        }
    ).sort_values("z", key=abs, ascending=False, ignore_index=True)
    p_value = float(chdtrc(freedom, statistic)) if freedom else 1.0
    cycles = _cycles(pairs, parameters, (2 * points - games) / np.sqrt(dispersion * games))
    return Misfit(statistic, freedom, p_value, table, [labels[cycle].tolist() for cycle in cycles])


def _cycles(pairs: Pairs, strengths: Floats, leads: Floats) -> list[list[int]]:
    """Return the shortest cycle through each of the clearest wins that go against the ratings."""
    is_clear = np.abs(leads) > -ndtri(SIGNIFICANCE / (2 * len(leads)))
    group = pairs.components(is_clear & (leads > 0), is_clear & (leads < 0))
    is_clear &= group[pairs.first] == group[pairs.second]
    ends: NDArray = np.where(leads > 0, [pairs.first, pairs.second], [pairs.second, pairs.first])
    winners, losers = ends[:, is_clear][:, np.argsort(-np.abs(leads[is_clear]))]
    beats = scipy.sparse.csr_array(
        (np.ones(len(winners)), (winners, losers)), (pairs.size, pairs.size)
    )
    upsets = np.flatnonzero(strengths[winners] <= strengths[losers])[:_MOST_UPSETS]
    cycles: dict[frozenset, list[int]] = {}
    for winner, loser in zip(winners[upsets], losers[upsets], strict=True):
        _, predecessors = csgraph.breadth_first_order(beats, loser)
        cycle = [winner]
        while cycle[0] != loser:
            cycle.insert(0, predecessors[cycle[0]])
        cycles.setdefault(frozenset(cycle), cycle)
        if len(cycles) == _MOST_CYCLES:
            break
    return list(cycles.values())
