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
    """A sequential test of the first agent in `result` against each of the others."""

    result: Result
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
        return [
            "H0" if r <= lower else "H1" if r >= upper else "undecided" for r in self.log_ratios
        ]

    @property
    def decision(self) -> str:
        """Overall: "H0" if against any opponent, "H1" if against all, or else "undecided"."""
        return min(self.decisions, key=["H0", "undecided", "H1"].index)

    @property
    def needs_openings(self) -> bool:
        """Whether it is undecided, and more games from these openings would not change that."""
        is_open = np.array(self.decisions) == "undecided"
        return self.decision == "undecided" and bool((is_open & self._is_spent).any())

    def verdict(self) -> str:
        """Say what was decided, or else what a decision needs."""
        name, (null, alternative) = self.result.names[0], self.hypotheses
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

        result, (name, *opponents) = self.result, self.result.names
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
    """Play two agents until a sequential test says by how much the first leads.

    H0 is a lead of at most `elo0`, and is wrongly rejected with chance at most `alpha`. H1 is a
    lead of at least `elo1`, with `beta`. `Options` lists the other arguments.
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
    """Test that one `new` agent is no weaker than any of those it is `against`.

    The decision "H1" passes it, and "H0" finds it weaker. An agent that is `margin` Elo below any
    opponent passes with chance at most `error_rate`; one that is as strong as all of them fails
    with chance at most `error_rate`. `max_games` is for each opponent.
    """
    pool, _ = two_sides(game, new, against)
    if len(new) != 1:
        raise ValueError(f"new must hold one agent, not {len(new)}")
    margin = checks.real("margin", margin, 0.1, MAX_ELO)
    rate = _error_rate("error_rate", error_rate)
    return _run(game, pool, Test(-margin, 0, rate, rate / len(against)), max_games, options)


def _error_rate(name: str, value: float) -> float:
    return checks.real(name, value, 1e-12, 0.5)


def _run(game: AnyGame, pool: Pool, test: Test, max_games: int, options: Options) -> Match:
    most = checks.integer("max_games", max_games, 2, MAX_GAMES) // 2
    pairs = np.array([(0, other) for other in range(1, len(pool))])
    with opened(game, options) as venue:
        engine = Engine(venue, pool, pairs)
        ratios, is_spent = test.run(engine.play_couples, len(pairs), most)
        hypotheses = test.elo0, test.elo1
        return Match(engine.result(), hypotheses, checks.frozen(ratios), test.bounds, is_spent)
