"""What noise in each layer costs an agent."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

import numpy as np

from ibcore import agents
from ibcore._core import checks, seeds
from ibcore.arena._playing.blocks import MAX_GAMES
from ibcore.arena._schedules.engine import opened
from ibcore.arena._schedules.options import Options

if TYPE_CHECKING:
    import pandas as pd


def mutation_costs(
    base: agents.WeightedAgent,
    *,
    layers: Iterable[str] | None = None,
    sds: Iterable[float] = agents.PAPER_SDS,
    relative: bool = False,
    repeats: int = 5,
    games: int = 200,
    **options: Unpack[Options],
) -> "pd.DataFrame":
    """Measure how much strength an agent loses to noise in each of its layers.

    A mutant is a copy of the agent with Gaussian noise added to one layer, as in Dodge et al.
    (2022). Each plays the unchanged agent. Every repeat has its own noise, so the spread of the
    repeats shows how far mutants with the same layer and standard deviation can differ in strength.

    Args:
        base: The agent to mutate.
        layers: The names of the layers to try. By default all the hidden layers.
        sds: The standard deviations of the noise. By default those of Dodge et al.
        relative: Whether each is a multiple of the standard deviation of the layer's own weights.
        repeats: How many mutants to make for each layer and standard deviation.
        games: How many games each mutant plays against the base.
        **options: The settings that all tournaments share, such as `openings`, `seed` and `store`.
            `Options` lists them.

    Returns:
        A DataFrame with a row for each mutant: its `layer`, `sd` and `repeat`, and its `score`
        against the base. A score of 0.5 means that the noise cost nothing.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> base = agents.pretrained(mnk.Game(9, 4, 4))
        >>> costs = arena.mutation_costs(base, layers=["stem"], sds=[0.001, 10], repeats=2)
        >>> costs.shape
        (4, 4)
        >>> (costs.groupby("sd")["score"].mean() < 0.25).to_dict()
        {0.001: False, 10.0: True}
    """
    import pandas as pd

    layers = list(agents.hidden_layers(base) if layers is None else layers)
    sds = list(sds)
    games = checks.integer("games", games, 1, MAX_GAMES)
    repeats = checks.integer("repeats", repeats, 1, 1000)
    if not (layers and sds):
        raise ValueError("layers and sds must each hold at least one value")
    rows = []
    with opened(base.game, options) as venue:
        for layer in layers:
            cells = [(sd, repeat) for sd in sds for repeat in range(repeats)]
            pool = {"base": base} | {
                f"{layer} {sd} {repeat} {place}": agents.mutate(
                    base,
                    layer=layer,
                    sd=sd,
                    relative=relative,
                    seed=int(seeds.stream(venue.tournament.seed, repeat)),
                )
                for place, (sd, repeat) in enumerate(cells)
            }
            pairs = np.array([(0, place) for place in range(1, len(pool))])
            scores = venue.play(pool, pairs, games).points[1:, 0] / games
            rows += [(layer, *cell, score) for cell, score in zip(cells, scores, strict=True)]
    return pd.DataFrame(rows, columns=["layer", "sd", "repeat", "score"])
