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
    """Return the `score` against the base of a mutant for each `layer`, `sd` and `repeat`.

    Each repeat has its own noise, so their spread shows how little layer and SD fix strength.
    `Options` lists the other arguments.
    """
    import pandas as pd

    layers, sds = list(agents.hidden_layers(base) if layers is None else layers), list(sds)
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
