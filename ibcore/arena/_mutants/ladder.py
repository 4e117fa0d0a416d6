"""Mutants of known strength."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import NDArray

from ibcore import agents
from ibcore._core import checks, notices, seeds
from ibcore.arena._mutants.ladder_search import LadderSearch
from ibcore.arena._playing.blocks import MAX_GAMES
from ibcore.arena._results.result import Result
from ibcore.arena._results.tally import all_pairs
from ibcore.arena._schedules.engine import Venue, opened
from ibcore.arena._schedules.options import Options

if TYPE_CHECKING:
    import pandas as pd

MAX_RUNGS = 20
EVEN = 0.25
"""How far a gap may be from the mean gap, and that from the one asked for, as a share."""

_USUAL_GAP = 110  # in Elo: each agent scores about 65% against the next
_USUAL_SPAN = 550  # from the first agent to the last, which six agents fill at the usual gap
_LEAST_USUAL_GAP = 40  # the default games cannot confirm a smaller one
_SPAN_TO_RANDOM = 0.85  # noise seldom makes an agent worse than random play, so stay above that
_SPAN_GAMES = 600  # against random play, for a rough measure of that span
_ATTEMPTS = 4  # at confirming a ladder; they share the 5% chance of a false confirmation
_ROUNDS = 25  # the most rounds of the search before each attempt
_Z_95 = 1.96  # standard errors on each side of a 95% interval
_AIM = 0.16  # the search's own tolerance, which leaves room for the noise of the confirmation


@dataclass(frozen=True, eq=False, repr=False)
class MutantLadder:
    """An agent and its ever weaker mutants, as `mutant_ladder` returns them.

    Each agent is a rung of the ladder. Their order was tested on fresh games, which had no part in
    choosing them: see `confirmed` and `verdict()`.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> base = agents.pretrained(mnk.Game(9, 4, 4))
        >>> ladder = arena.mutant_ladder(base, n=2)
        >>> ladder.is_ordered, ladder.holds_from_empty_board
        (True, True)
        >>> list(ladder.to_frame())
        ['layer', 'relative_sd', 'elo', 'gap', 'gap_low', 'gap_high', 'empty_board_elo']
    """

    agents: dict[str, agents.WeightedAgent]
    """Strongest first: "base", "mutant-1", "mutant-2" and so on."""
    result: Result
    """Fresh games from the openings."""
    gap: float
    """The gap in Elo that was aimed for."""
    empty_board: Result
    """Fresh games from the empty board, where a study's participants watch it."""

    @property
    def is_ordered(self) -> bool:
        """Whether each rung is above the next, with 95% confidence over all gaps and attempts."""
        return not self.result.repetitive_pairs and _falls(self.result)

    @property
    def holds_from_empty_board(self) -> bool:
        """Whether the ratings from the empty board fall in the same order, and the scores too."""
        return _falls(self.empty_board) and bool((np.diff(self.empty_board.scores) < 0).all())

    @property
    def confirmed(self) -> bool:
        """Whether both orders hold, and its gaps are even and as large as was asked, within 25%."""
        gaps, _ = _gaps(self.result)
        is_even = np.abs(gaps - gaps.mean()).max() <= EVEN * gaps.mean()
        is_as_asked = abs(gaps.mean() - self.gap) <= EVEN * self.gap
        return bool(self.is_ordered and self.holds_from_empty_board and is_even and is_as_asked)

    def to_frame(self) -> "pd.DataFrame":
        """Return each agent's mutation, ratings, and gap below the one above with its interval."""
        import pandas as pd

        gaps, errors = (np.append(np.nan, column) for column in _gaps(self.result))
        if self.result.repetitive_pairs:
            errors[:] = np.nan
        mutations = [{}, *(agent.lineage[-1] for agent in list(self.agents.values())[1:])]
        table = pd.DataFrame(mutations, pd.Index(self.result.names, name="agent"), ["layer", "sd"])
        return table.rename(columns={"sd": "relative_sd"}).assign(
            elo=0 - np.nancumsum(gaps),
            gap=gaps,
            gap_low=gaps - _Z_95 * errors,
            gap_high=gaps + _Z_95 * errors,
            empty_board_elo=self.empty_board.rating_model().elo(anchor=self.result.names[0]),
        )

    def verdict(self) -> str:
        """Say in a sentence what the fresh games showed."""
        games = f"{self.result.games:,} fresh games from {self.result.openings}"
        if self.confirmed:
            also = ", and the order holds from the empty board" if self.result.openings else ""
            return f"The order and the spacing are confirmed by {games}{also}."
        if self.result.repetitive_pairs:
            return f"The order is not confirmed, since {games} only repeat a few: add openings."
        if not self.is_ordered:
            return f"The order is not confirmed by {games}: try fewer agents or another gap."
        if not self.holds_from_empty_board:
            return (
                f"The order holds in {games}, but is not confirmed from the empty board: "
                "try another seed, or fewer agents."
            )
        return f"The order is confirmed by {games}, but not gaps of {self.gap:g} Elo."

    def __repr__(self) -> str:
        table = self.to_frame().round(2).to_string()
        return "\n".join([table, *self.result.remarks(), self.verdict()])


def mutant_ladder(
    base: agents.WeightedAgent,
    n: int = 6,
    *,
    gap: float | None = None,
    layers: Iterable[str] | None = None,
    games: int = 2000,
    **options: Unpack[Options],
) -> MutantLadder:
    """Make agents of evenly falling strength, by adding noise to the weights of one.

    Dodge et al. (2022) made such mutants for their Ranking Task. Here each mutant's direction of
    noise is fixed, and its scale is searched until the gaps are even. Strength is the Bradley-Terry
    rating in the ladder's own round robin from the `openings`, and the order must also hold from
    the empty board. Fresh games then test the result.

    Args:
        base: The strongest agent, which must have weights and no search.
        n: How many agents to return, with the base. At most 20.
        gap: The Elo between one agent and the next. The default is 110, or less if the ladder would
            span more than 550 or come close to random play.
        layers: The names of the layers that may be mutated. By default all the hidden layers.
        games: How many fresh games each pair plays in the test, both from the openings and from the
            empty board.
        **options: The settings that all tournaments share, such as `openings`, `seed` and `store`.
            `Options` lists them.

    Returns:
        A `MutantLadder`. If four attempts fail the test, the last is returned with a warning, and
        its `confirmed` is false.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> base = agents.pretrained(mnk.Game(9, 4, 4))
        >>> ladder = arena.mutant_ladder(base, n=3, gap=150, games=1000)
        >>> ladder.result.standings().index.tolist()
        ['base', 'mutant-1', 'mutant-2']
    """
    if not isinstance(base, agents.WeightedAgent):
        raise TypeError(
            f"base must be an agent with weights to mutate, and no search, not {base!r}"
        )
    n = checks.integer("n", n, 2, MAX_RUNGS)
    games = checks.integer("games", games, 2, MAX_GAMES)
    if gap is not None:
        gap = checks.real("gap", gap, 1, 1000)
    layers = list(agents.hidden_layers(base) if layers is None else layers)
    if not layers:
        raise ValueError("layers must name at least one layer to mutate")
    names = ["base", *(f"mutant-{place}" for place in range(1, n))]
    pairs = all_pairs(n)
    with opened(base.game, options) as venue:
        gap = gap or _usual_gap(base, n, venue)
        search = LadderSearch(base, n, gap, layers, venue)
        for attempt in range(_ATTEMPTS):
            for _ in range(_ROUNDS):
                if not search.improve(_AIM):
                    break
            pool = dict(zip(names, map(search.agent, search.rungs), strict=True))
            fresh = venue.with_seed(int(seeds.stream(venue.tournament.seed, "confirm", attempt)))
            empty_board = fresh.from_empty_board().play(pool, pairs, games)
            result = fresh.play(pool, pairs, games) if fresh.tournament.openings else empty_board
            ladder = MutantLadder(pool, result, gap, empty_board)
            if ladder.confirmed:
                return ladder
            search.record(result, empty_board)
    notices.warn(ladder.verdict())
    return ladder


def _usual_gap(base: agents.WeightedAgent, count: int, venue: Venue) -> float:
    pool = {"base": base, "random": agents.RandomAgent()}
    lead = venue.play(pool, all_pairs(2), _SPAN_GAMES).rating_model().elo(anchor="random")[0]
    reachable = max(_SPAN_TO_RANDOM * lead / (count - 1), _LEAST_USUAL_GAP)
    return float(round(min(_USUAL_GAP, _USUAL_SPAN / (count - 1), reachable)))


def _gaps(result: Result) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each step down and its standard error."""
    model = result.rating_model()
    steps = -np.diff(np.eye(len(result.names)), axis=0)
    return steps @ model.elo(), np.sqrt(np.diag(steps @ model.covariance @ steps.T))


def _falls(result: Result) -> bool:
    """Return whether every gap is above zero, with Bonferroni's correction."""
    gaps, errors = _gaps(result)
    error_rate = 0.05 / len(gaps) / _ATTEMPTS
    return bool((gaps > NormalDist().inv_cdf(1 - error_rate) * errors).all())
