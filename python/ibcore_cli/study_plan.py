"""`ibcore study plan`: the spread of ranking losses, and the participants that it calls for."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ibcore import agents, arena, mnk, study
from ibcore_cli import terminal

_FEWEST_IN_A_PILOT = 4


class Basis(NamedTuple):
    """Where the standard deviation of the ranking loss comes from."""

    source: str
    description: str
    sd: float
    mean_loss: float
    chance_loss: float


def from_pilot(pilot: Any) -> Basis:
    """Estimate the standard deviation from people's rankings."""
    if not isinstance(pilot, study.RankingStudy):
        raise ValueError("a pilot must be a table of rankings, with --truth")
    losses = pilot.participants()["loss"]
    if len(losses) < _FEWEST_IN_A_PILOT or not pilot.sd > 0:
        raise ValueError(
            f"the pilot's {len(losses)} rankings are too few, or too alike, to show how people "
            "vary: run more, or pass --simulate with the study file"
        )
    description = f"A pilot of {len(losses):,} participants (a small one gives only a rough SD)"
    return Basis("pilot", description, pilot.sd, float(losses.mean()), pilot.chance_loss)


def from_simulation(game: mnk.Game, pool: Mapping[str, agents.Agent], games: int) -> Basis:
    """Estimate the standard deviation from simulated readers of games like the study's."""
    result = arena.round_robin(game, pool, openings=None)
    if result.repetitive_pairs:
        result = arena.round_robin(game, pool)
    points = result.subset(result.standings().index.tolist()).points
    losses = study.simulated_losses(points / np.maximum(points + points.T, 1), games)
    if not losses.std():
        raise ValueError(f"after {games} games every simulated reader is right: give fewer --games")
    description = f"Simulated readers, who see only who won {games:,} random games"
    chance_loss = study.chance_loss(len(pool))
    return Basis("simulated", description, float(losses.std()), float(losses.mean()), chance_loss)


def give(
    basis: Basis, differences: Sequence[float], power: float, alpha: float, json: bool
) -> None:
    """Print the participants that each difference needs."""
    table = study.participants_needed(differences, basis.sd, power=power, alpha=alpha).reset_index()
    if json:
        settings = {"power": power, "alpha": alpha}
        terminal.print_json(basis._asdict() | settings | {"needed": terminal.records(table)})
        return
    print(
        f"{basis.description}: mean loss {basis.mean_loss:.2f}, SD {basis.sd:.2f}. "
        f"Guessing gives {basis.chance_loss:.2f}."
    )
    terminal.print_table(
        [
            ("difference", [f"{value:g}" for value in table["difference"]]),
            ("effect size", [f"{value:.2f}" for value in table["effect_size"]]),
            ("participants a condition", [f"{count:,}" for count in table["participants"]]),
        ]
    )
    print(
        f"That many find the difference {power:.0%} of the time, at a two-sided level of "
        f"{alpha:g}. Recruit more, for those who leave or fail a check."
    )
