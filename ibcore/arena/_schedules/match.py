"""Schedules that stop when a sequential test has decided."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore.arena._playing.blocks import MAX_GAMES
from ibcore.arena._playing.games import AnyGame, Pool, check_two
from ibcore.arena._results.result import Result
from ibcore.arena._schedules.engine import Engine, opened
from ibcore.arena._schedules.fixed import two_sides
from ibcore.arena._schedules.options import Options
from ibcore.arena._statistics.sprt import Test

if TYPE_CHECKING:
    import pandas as pd

MAX_ELO = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Match:
    """A sequential test of one agent against each of the others, as `match` and `gate` return it.

    The test chooses between two hypotheses about that agent's lead in Elo: the lower is called H0,
    and the higher H1. Read `decision` for the answer, or `verdict()` for a sentence.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> pool = {"solver": agents.SolverAgent(), "random": agents.RandomAgent()}
        >>> found = arena.match(mnk.Game(3, 3, 3), pool)
        >>> found.hypotheses, found.decision
        ((0.0, 20.0), 'H1')
        >>> bool(found.log_ratios[0] >= found.bounds[1])  # the evidence has passed the upper bound
        True
    """

    result: Result
    """The games that were played. The agent under test comes first."""
    hypotheses: tuple[float, float]
    """The first agent's lead in Elo under H0 and under H1."""
    log_ratios: NDArray[np.float64]
    """The evidence for H1 over H0, against each opponent."""
    bounds: tuple[float, float]
    """The log ratios at which H0, and H1, is accepted."""
    _is_spent: NDArray[np.bool_]

    @property
    def decisions(self) -> list[str]:
        """Against each opponent: "H0", "H1", or "undecided" if games or openings ran out first."""
        lower, upper = self.bounds
        decisions = []
        for ratio in self.log_ratios:
            if ratio <= lower:
                decisions.append("H0")
            elif ratio >= upper:
                decisions.append("H1")
            else:
                decisions.append("undecided")
        return decisions

    @property
    def decision(self) -> str:
        """Overall: "H0" if against any opponent, "H1" if against all, or else "undecided"."""
        decisions = self.decisions
        if "H0" in decisions:
            return "H0"
        return "undecided" if "undecided" in decisions else "H1"

    @property
    def needs_openings(self) -> bool:
        """Whether it is undecided, and more games from these openings would not change that."""
        is_open = np.array(self.decisions) == "undecided"
        return self.decision == "undecided" and bool((is_open & self._is_spent).any())

    def verdict(self) -> str:
        """Say what was decided, or else what a decision needs."""
        name = self.result.names[0]
        null, alternative = self.hypotheses
        meanings = {
            "H1": f"{name} leads by more than {null:g} Elo",
            "H0": f"{name} leads by less than {alternative:g} Elo, if at all",
            "undecided": "add openings" if self.needs_openings else "allow more games",
        }
        return f"{self.decision}: {meanings[self.decision]}."

    def to_frame(self) -> "pd.DataFrame":
        """Return, by opponent, the counts, the first agent's lead in Elo and the decision.

        The 95% interval of the lead is a description: it does not allow for the stopping.
        """
        import pandas as pd

        result = self.result
        name, *opponents = result.names
        leads = [
            result.subset([name, other]).ratings(anchor=other).loc[name] for other in opponents
        ]
        counts = {"wins": result.wins[0], "losses": result.wins[:, 0], "draws": result.draws[0]}
        table = pd.DataFrame(counts, pd.Index(result.names, name="opponent")).iloc[1:]
        table = table.join(pd.DataFrame(leads, table.index))
        return table.assign(log_ratio=self.log_ratios, decision=self.decisions)

    def __repr__(self) -> str:
        null, other = self.hypotheses
        title = (
            f"<{self.result.names[0]} leads by {null:g} Elo (H0) or {other:g} (H1); "
            f"{self.result.describe()}>"
        )
        table = str(self.to_frame().round(1))
        return "\n".join([title, table, *self.result.remarks(), self.verdict()])


def match(
    game: AnyGame,
    agents: Pool,
    *,
    elo0: float = 0,
    elo1: float = 20,
    alpha: float = 0.05,
    beta: float = 0.05,
    max_games: int = 100_000,
    **options: Unpack[Options],
) -> Match:
    """Play two agents until a sequential test decides whether the first is stronger.

    The test weighs the hypothesis H0, that the first agent leads by at most `elo0`, against H1,
    that it leads by at least `elo1`. It stops as soon as the evidence is enough, so a clear lead
    takes few games. It is a generalised form of the sequential probability ratio test (Wald, 1945).
    It counts couples, which are two games from one opening with the seats swapped.

    Args:
        game: An `mnk.Game`, or a `CustomGame`.
        agents: Two agents, by name. The first is the one under test.
        elo0: The first agent's lead in Elo under H0.
        elo1: Its lead under H1, which must be above `elo0`.
        alpha: The highest chance of accepting H1 when H0 is true.
        beta: The highest chance of accepting H0 when H1 is true.
        max_games: The number of games after which the test ends undecided.
        **options: The settings that all tournaments share, such as `openings`, `seed` and `store`.
            `Options` lists them.

    Returns:
        A `Match`, whose `decision` is "H0", "H1" or "undecided".

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> pool = {"solver": agents.SolverAgent(), "random": agents.RandomAgent()}
        >>> arena.match(mnk.Game(3, 3, 3), pool, elo0=50, elo1=100).verdict()
        'H1: solver leads by more than 50 Elo.'
    """
    check_two(game, agents)
    elo0 = checks.real("elo0", elo0, -MAX_ELO, MAX_ELO)
    if checks.real("elo1", elo1, -MAX_ELO, MAX_ELO) <= elo0:
        raise ValueError(f"elo1 must be above elo0, which is {elo0:g}")
    test = Test(elo0, float(elo1), _error_rate("alpha", alpha), _error_rate("beta", beta))
    return _run(game, agents, test, max_games, options)


def gate(
    game: AnyGame,
    new: Pool,
    against: Pool,
    *,
    margin: float = 20,
    error_rate: float = 0.05,
    max_games: int = 100_000,
    **options: Unpack[Options],
) -> Match:
    """Test that a new agent is no weaker than any of some others, as a check before release.

    It runs the sequential test of `match` against each opponent.

    Args:
        game: An `mnk.Game`, or a `CustomGame`.
        new: The one agent under test, by name.
        against: The agents that it must keep up with, by name.
        margin: How many Elo weaker an agent must be for the test to be sure to catch it.
        error_rate: The highest chance of each kind of error: passing an agent that is `margin`
            below any opponent, and failing one that is as strong as all of them.
        max_games: The most games against each opponent.
        **options: The settings that all tournaments share, such as `openings`, `seed` and `store`.
            `Options` lists them.

    Returns:
        A `Match`. Its `decision` is "H1" if the new agent passes, "H0" if it is weaker, and
        "undecided" if the games or the openings ran out first.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> game = mnk.Game(3, 3, 3)
        >>> best = {"best": agents.SolverAgent()}
        >>> arena.gate(game, {"new": agents.RandomAgent()}, against=best).decision
        'H0'
        >>> arena.gate(game, best, against={"old": agents.RandomAgent()}).decision
        'H1'
    """
    pool, _ = two_sides(game, new, against)
    if len(new) != 1:
        raise ValueError(f"new must hold one agent, not {len(new)}")
    margin = checks.real("margin", margin, 0.1, MAX_ELO)
    rate = _error_rate("error_rate", error_rate)
    # Any one opponent can fail it, so they share the chance of a wrong failure.
    test = Test(elo0=-margin, elo1=0, alpha=rate, beta=rate / len(against))
    return _run(game, pool, test, max_games, options)


def _error_rate(name: str, value: float) -> float:
    return checks.real(name, value, 1e-12, 0.5)


def _run(game: AnyGame, pool: Pool, test: Test, max_games: int, options: Options) -> Match:
    most_couples = checks.integer("max_games", max_games, 2, MAX_GAMES) // 2
    pairs = np.array([(0, other) for other in range(1, len(pool))])
    with opened(game, options) as venue:
        engine = Engine(venue, pool, pairs)
        ratios, is_spent = test.run(engine.play_couples, len(pairs), most_couples)
        hypotheses = test.elo0, test.elo1
        return Match(engine.result(), hypotheses, checks.frozen(ratios), test.bounds, is_spent)
