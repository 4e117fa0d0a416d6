"""The schedule that plays until the order of the agents is known with a given confidence."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore.arena._playing.blocks import MAX_GAMES
from ibcore.arena._playing.games import AnyGame, Pool, check_pool
from ibcore.arena._results.result import Result
from ibcore.arena._results.tally import all_pairs
from ibcore.arena._schedules.engine import Engine, opened
from ibcore.arena._schedules.options import Options
from ibcore.arena._statistics import doubt

GAMES_AN_AGENT = 20_000
_MOST_NAMED = 4  # in a tie


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """An order of agents by their expected score against the whole pool, as `rank` returns it.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> pool = {"solver": agents.SolverAgent(), "random": agents.RandomAgent()}
        >>> ranking = arena.rank(mnk.Game(3, 3, 3), pool)
        >>> ranking.settled, ranking.tiers
        (True, [['solver'], ['random']])
        >>> ranking.rank_ranges
        {'solver': (1, 1), 'random': (2, 2)}
    """

    result: Result
    """The games that were played."""
    above: NDArray[np.bool_]
    """`above[i, j]`: i is shown to be above j. With the `confidence`, all of these are right."""
    confidence: float
    """The confidence that was asked for."""
    needs_openings: bool = False
    """Whether some ties are left that more games from these openings would not break."""

    @property
    def order(self) -> list[str]:
        """The names, best first."""
        return [self.result.names[place] for place in self._places]

    @property
    def tiers(self) -> list[list[str]]:
        """The order in groups: every agent of one is shown to be above all those of the next."""
        places = self._places
        order = self.order
        in_doubt = np.triu(~self.above[np.ix_(places, places)])
        # The last place that is in doubt with this one or an earlier one. A tier ends at its own.
        reach = np.maximum.accumulate((in_doubt * np.arange(len(order))).max(axis=1))
        stops = (np.flatnonzero(reach == np.arange(len(order))) + 1).tolist()
        return [order[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]

    @property
    def ties(self) -> list[list[str]]:
        """The tiers whose order was still in doubt when the games ran out; see `rank_ranges`."""
        return [tier for tier in self.tiers if len(tier) > 1]

    @property
    def rank_ranges(self) -> dict[str, tuple[int, int]]:
        """Each agent's best and worst possible rank. All hold together with the confidence."""
        best = 1 + self.above.sum(axis=0)
        worst = len(self.above) - self.above.sum(axis=1)
        return {self.result.names[at]: (int(best[at]), int(worst[at])) for at in self._places}

    @property
    def settled(self) -> bool:
        """Whether the whole order holds at the confidence."""
        return not self.ties

    @property
    def _places(self) -> NDArray[np.intp]:
        return np.argsort(-self.result.scores, kind="stable")

    def verdict(self) -> str:
        """Say in a sentence what holds."""
        claim = f"The order holds with {100 * self.confidence:g}% confidence"
        ties = "; ".join(_described(tie) for tie in self.ties)
        if not ties:
            return f"{claim}."
        advice = " They are undecided: add openings." if self.needs_openings else ""
        return f"{claim}, but for these ties: {ties}.{advice}"

    def __repr__(self) -> str:
        return f"{self.result!r}\n{self.verdict()}"


def _described(tie: list[str]) -> str:
    if len(tie) <= _MOST_NAMED:
        return " = ".join(tie)
    return f"near neighbours among the {len(tie):,} from {tie[0]} to {tie[-1]}"


def rank(
    game: AnyGame,
    agents: Pool,
    *,
    confidence: float = 0.95,
    max_games: int | None = None,
    **options: Unpack[Options],
) -> Ranking:
    """Put agents in order of strength, spending games only where the order is still in doubt.

    An agent's strength is its expected score against the whole pool. Play stops when the whole
    order holds with the `confidence`, when `max_games` are used up, or when more games from these
    openings would tell nothing new.

    Args:
        game: An `mnk.Game`, or a `CustomGame`.
        agents: Two or more agents, by name.
        confidence: The least chance that everything which the ranking claims is right.
        max_games: The most games in all. The default is 20,000 times the number of agents.
        **options: The settings that all tournaments share, such as `openings`, `seed` and `store`.
            `Options` lists them.

    Returns:
        A `Ranking`, with the `order` and any `ties` that the games could not break.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> pool = {"solver": agents.SolverAgent(), "random": agents.RandomAgent()}
        >>> ranking = arena.rank(mnk.Game(3, 3, 3), pool)
        >>> ranking.order
        ['solver', 'random']
        >>> ranking.verdict()
        'The order holds with 95% confidence.'
    """
    check_pool(game, agents)
    confidence = checks.real("confidence", confidence, 0.5, 1 - 1e-9)
    pairs = all_pairs(len(agents))
    budget = GAMES_AN_AGENT * len(agents) if max_games is None else max_games
    budget = checks.integer("max_games", budget, 2 * len(pairs), MAX_GAMES)
    with opened(game, options) as venue:
        engine = Engine(venue, agents, pairs)
        above, needs_openings = doubt.settle(engine.play_couples, pairs, confidence, budget // 2)
        return Ranking(engine.result(), checks.frozen(above), confidence, needs_openings)
