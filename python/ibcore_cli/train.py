"""`ibcore train` and `ibcore dataset`."""

from pathlib import Path
from typing import Annotated

import typer

from ibcore_cli import options, terminal

_TEST_GAMES = 4000


def train(
    out: Annotated[Path, typer.Argument(help="The agent file to write.")] = Path(
        "agent.safetensors"
    ),
    game: options.Board = options.PAPER_GAME,
    recipe: Annotated[
        str, typer.Option(help="default, or paper for the training of Dodge et al.")
    ] = "default",
    steps: Annotated[
        int | None,
        typer.Option(help="How many batches to learn from.", show_default="the recipe's"),
    ] = None,
    overwrite: options.Overwrite = False,
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    threads: options.Threads = None,
    figure: options.FigurePath = None,
    json: options.Json = False,
) -> None:
    """Train an agent on rollout values. If it is stopped, the same command goes on from there."""
    from ibcore import agents, arena

    checkpoint = out.with_name(f"{out.name}.checkpoint")
    board = options.parse_game(game)
    options.check_outputs([], figure, out, checkpoint)
    options.check_new([out], overwrite)
    if checkpoint.exists():
        terminal.remark(f"Going on from {checkpoint}")
    agent = agents.train(
        board,
        recipe=recipe,
        steps=steps,
        seed=seed,
        checkpoint=checkpoint,
        device=device,
        threads=threads,
        progress=terminal.show_progress(),
    )
    terminal.save(out, agent.save)
    checkpoint.unlink()
    pool = {"agent": agent, "random": agents.RandomAgent()}
    wins = arena.round_robin(
        board, pool, games=_TEST_GAMES, seed=seed, device=device, threads=threads
    ).wins[0, 1]
    if json:
        terminal.print_json(
            {"game": str(board), "win_rate": wins / _TEST_GAMES, "recipe": agent.recipe}
        )
    else:
        print(
            f"It wins {wins:,} of {_TEST_GAMES:,} games of {board} against random, "
            "from random openings and both seats."
        )
    terminal.save_figure(figure, "learning_curve", agent)


def dataset(
    out: Annotated[Path, typer.Argument(help="The .npz file to write.")],
    game: options.Board = options.PAPER_GAME,
    positions: Annotated[int, typer.Option(help="How many positions to export.")] = 100_000,
    rollouts: Annotated[
        int, typer.Option(help="How many random games to play after each move.")
    ] = 128,
    overwrite: options.Overwrite = False,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Export positions and their rollout targets, for a training loop of your own."""
    from ibcore import agents

    options.check_outputs([], None, out)
    options.check_new([out], overwrite)
    made = agents.dataset(
        options.parse_game(game),
        positions,
        rollouts=rollouts,
        seed=seed,
        threads=threads,
        progress=terminal.show_progress(),
    )
    terminal.save(out, made.save)
