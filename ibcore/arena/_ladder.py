"""Mutants of known strength."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ibcore import agents
from ibcore._core import checks, seeds
from ibcore._core.progress import Progress
from ibcore._core.runner import Runner
from ibcore.arena._engine import MAX_GAMES, play_pairs
from ibcore.arena._ladder_search import LadderSearch
from ibcore.arena._ratings import rating_model
from ibcore.arena._result import Result
from ibcore.arena._tally import all_pairs

if TYPE_CHECKING:
    import pandas as pd

MAX_RUNGS = 20
EVEN = 0.25
"""How far a gap may be from the mean gap, and that from the one asked for, as a share."""

_USUAL_GAP, _USUAL_SPAN = 110, 550
_ATTEMPTS, _ROUNDS = 4, 15
_AIM = 0.16  # the search's own tolerance, which leaves room for the noise of the confirmation


@dataclass(frozen=True, eq=False, repr=False)
class MutantLadder:
    """A base and its mutants, meant to fall in strength, and the fresh games that tested that."""

    agents: dict[str, agents.WeightedAgent]
    result: Result
    gap: float
    """The gap in Elo that was aimed for."""

    def _gaps(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return each step down and its standard error."""
        model = rating_model(self.result.wins, self.result.draws)
        ratings, covariance = model.elo(), model.covariance
        steps = -np.diff(np.eye(len(ratings)), axis=0)
        return steps @ ratings, np.sqrt(np.diag(steps @ covariance @ steps.T))

    @property
    def is_ordered(self) -> bool:
        """Whether each rung is above the next, with 95% confidence over all gaps and attempts."""
        gaps, errors = self._gaps()
        return bool((gaps > NormalDist().inv_cdf(1 - 0.05 / len(gaps) / _ATTEMPTS) * errors).all())

    @property
    def confirmed(self) -> bool:
        """Whether it is ordered, and its gaps are even and as large as was asked, within 25%."""
        gaps = self._gaps()[0]
        is_even = np.abs(gaps - gaps.mean()).max() <= EVEN * gaps.mean()
        return bool(self.is_ordered and is_even and abs(gaps.mean() - self.gap) <= EVEN * self.gap)

    def to_frame(self) -> "pd.DataFrame":
        """Return each agent's mutation, rating, and gap below the one above, with 95% intervals."""
        import pandas as pd

        gaps, errors = (np.append(np.nan, column) for column in self._gaps())
        mutations = [{}, *(agent.lineage[-1] for agent in list(self.agents.values())[1:])]
        table = pd.DataFrame(mutations, pd.Index(self.result.names, name="agent"), ["layer", "sd"])
        return table.rename(columns={"sd": "relative_sd"}).assign(
            elo=0 - np.nancumsum(gaps),
            gap=gaps,
            gap_low=gaps - 1.96 * errors,
            gap_high=gaps + 1.96 * errors,
        )

    def verdict(self) -> str:
        """Say in a sentence what the fresh games showed."""
        games = f"{self.result.games:,} fresh games"
        if self.confirmed:
            return f"The order and the spacing are confirmed by {games}."
        if self.is_ordered:
            return f"The order is confirmed by {games}, but not gaps of {self.gap:g} Elo."
        return f"The order is not confirmed by {games}: try fewer agents or another gap."

    def __repr__(self) -> str:
        return f"{self.to_frame().round(2)}\n{self.verdict()}"


def mutant_ladder(
    base: agents.WeightedAgent,
    n: int = 6,
    *,
    gap: float | None = None,
    layers: Iterable[str] | None = None,
    games: int = 2000,
    seed: int = 0,
    device: str = "cpu",
    threads: int | None = None,
    progress: Progress = False,
) -> MutantLadder:
    """Return `n` agents, the base and its noise mutants, each `gap` Elo below the one before.

    The default gap is 110, or less if the ladder would span more than 550. Strength is the
    Bradley-Terry rating in the ladder's own round robin from the empty board. Each mutant's
    direction of noise is fixed and its scale searched; then `games` fresh games a pair test the
    result. If four attempts fail, the last is returned with a warning and `confirmed` false.
    """
    if not isinstance(base, agents.WeightedAgent):
        raise TypeError(f"base must be an agent with weights to mutate, not {base!r}")
    n, games = checks.integer("n", n, 2, MAX_RUNGS), checks.integer("games", games, 2, MAX_GAMES)
    gap = (
        min(_USUAL_GAP, _USUAL_SPAN / (n - 1)) if gap is None else checks.real("gap", gap, 1, 1000)
    )
    if not (layers := list(agents.hidden_layers(base) if layers is None else layers)):
        raise ValueError("layers must name at least one layer to mutate")
    pairs, device = all_pairs(n), checks.device(device)
    with Runner(threads, progress=progress, label="Games") as runner:
        search = LadderSearch(base, n, gap, layers, seed, device, runner)
        for attempt in range(_ATTEMPTS):
            for _ in range(_ROUNDS):
                if not search.improve(_AIM):
                    break
            names = ["base", *(f"mutant-{place}" for place in range(1, n))]
            pool = dict(zip(names, map(search.agent, search.rungs), strict=True))
            fresh = int(seeds.stream(seed, "confirm", attempt))
            ladder = MutantLadder(
                pool, play_pairs(base.game, pool, pairs, games, fresh, device, runner), gap
            )
            if ladder.confirmed:
                return ladder
            search.record(search.rungs, ladder.result.points, pairs)
    warnings.warn(ladder.verdict(), stacklevel=2)
    return ladder
