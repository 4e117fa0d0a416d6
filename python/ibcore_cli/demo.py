"""`ibcore demo`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from ibcore_cli import ib as ib_command
from ibcore_cli import rollouts as rollouts_command
from ibcore_cli import standings, terminal

_ROLLOUTS = 100_000


def demo(
    out: Annotated[Path, typer.Option(help="The folder for the figures.")] = Path("ibcore-demo"),
) -> None:
    """Compute an IB curve, rollout values and a tournament on built-in input."""
    import numpy as np

    from ibcore import agents, arena, ib, mnk

    progress = terminal.show_progress()
    game = mnk.Game(9, 4, 4)

    with _part("1. How finely is a noisy dial worth reading?"):
        dial = np.arange(200)
        noisy_readings = np.exp(-0.5 * ((dial[:, None] - dial) / 6) ** 2)
        curve = ib.sweep(noisy_readings, progress=progress)
    ib_command.show(curve, most_rows=10)
    terminal.save_figure(out / "ib-curve.png", "information_plane", curve)

    with _part("2. How good is each move?"):
        position = game.position([30, 11, 12, 14, 21, 16])
        values = mnk.rollout_values(position, rollouts=_ROLLOUTS, progress=progress)[0]
    rollouts_command.show(position, values, _ROLLOUTS)
    terminal.save_figure(out / "rollouts.png", "move_values", position, values)

    with _part("3. Which agent is best?"):
        trained = agents.pretrained(game)
        pool = {
            "trained": trained,
            "light noise": agents.mutate(trained, layer="conv1", sd=0.5, relative=True),
            "heavy noise": agents.mutate(trained, layer="stem", sd=2, relative=True),
            "10 rollouts": agents.RolloutAgent(10),
            "tree search": agents.MCTSAgent(200),
            "random": agents.RandomAgent(),
        }
        result = arena.round_robin(game, pool, progress=progress)
    standings.show(result, result.standings())
    terminal.save_figure(out / "tournament.png", "matchups", result)
    print(f"\nThe figures are in {out.resolve()}")


@contextmanager
def _part(title: str) -> Iterator[None]:
    print(f"\n{title}", flush=True)
    start = time.perf_counter()
    yield
    print(f"({time.perf_counter() - start:.2f} s, with any compiling that a first run needs)\n")
