"""`ibcore watch`."""

from pathlib import Path
from typing import Annotated

import typer

from ibcore_cli import arena_options, options, pool, terminal


def watch(
    agents: Annotated[list[str], typer.Argument(help=pool.HELP, metavar="A B")],
    out: Annotated[
        Path | None, typer.Option(help="The HTML file.", show_default="A-v-B.html, here")
    ] = None,
    show: Annotated[
        str, typer.Option(help="Any of through-time, on-board, best-to-worst and groups, to start.")
    ] = "through-time",
    number: Annotated[
        int | None,
        typer.Option(help="Which game of the pairing, from 0.", show_default="A's first"),
    ] = None,
    store: Annotated[
        Path | None, typer.Option(help="Take the game from this store, instead of playing it.")
    ] = None,
    tournament: options.StoredTournament = None,
    game: options.AgentBoard = None,
    openings: arena_options.Openings = "none",
    temperature: options.Temperature = None,
    illegal_moves: options.IllegalMoves = None,
    seed: options.Seed = 0,
) -> None:
    """Write a page that steps through a game, and shows why each move was made."""
    from ibcore import arena
    from ibcore_web import Viewer

    options.check_outputs([*pool.files(agents), Path(openings), *filter(None, [store])], None, out)
    if store is None and tournament is not None:
        raise ValueError("--tournament needs --store")
    stored = store and arena.Store(store, tournament)
    board, players = pool.load(
        agents, str(stored.game) if stored else game, temperature, illegal_moves
    )
    if stored:
        replay = stored.replay(players, number)
    else:
        starts = arena_options.parse_openings(openings)
        replay = arena.replay(board, players, number=number, openings=starts, seed=seed)
    viewer = Viewer(replay, show.replace(",", " ").split())
    print(repr(replay)[1:-1])
    terminal.save(out or options.unused_name("-v-".join(players), ".html"), viewer.save)
