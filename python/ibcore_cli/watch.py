"""`ibcore watch`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ibcore_cli import arena_options, options, pool, terminal

if TYPE_CHECKING:
    from ibcore.agents import Agent
    from ibcore.arena import Store


def watch(
    agents: Annotated[list[str], typer.Argument(help=pool.HELP, metavar="A B")],
    out: Annotated[
        Path | None, typer.Option(help="The HTML file to write.", show_default="A-v-B.html, here")
    ] = None,
    show: Annotated[
        str | None,
        typer.Option(
            help="Any of through-time, on-board, best-to-worst, groups, visits and occlusion.",
            show_default="through-time, and visits under search",
        ),
    ] = None,
    number: Annotated[
        int | None,
        typer.Option(help="Which game of the pairing, from 0.", show_default="A's first"),
    ] = None,
    store: Annotated[
        Path | None, typer.Option(help="Take the game from this store, instead of playing it.")
    ] = None,
    tournament: options.StoredTournament = None,
    openings: Annotated[
        str | None,
        typer.Option(
            help="Where the game starts, as for `ibcore tournament`.",
            show_default="random, or the stored tournament's",
        ),
    ] = None,
    labels: options.Labels = "auto",
    sheet: options.Sheet = None,
    seed: Annotated[
        int | None,
        typer.Option(
            help="The tournament's random seed.", show_default="0, or the stored tournament's"
        ),
    ] = None,
    *,
    players: arena_options.Players,
) -> None:
    """Write a page that steps through a game, and shows why each move was made."""
    from ibcore import arena
    from ibcore_web import Viewer, occlusion

    inputs = [*pool.files(agents), *(Path(path) for path in (openings, store) if path)]
    options.check_outputs(inputs, None, out)
    if store is None and tournament is not None:
        raise ValueError("--tournament needs --store")
    starts = arena_options.parse_openings(openings or "random", labels, sheet)
    if store is None:
        board, named = players.load(agents)
        replay = arena.replay(board, named, number=number, openings=starts, seed=seed or 0)
    else:
        candidates = arena.Store(store, tournament).matching(
            game=None if players.game is None else options.parse_game(players.game),
            openings=... if openings is None else starts,
            seed=seed,
        )
        if not (candidates := [one for one in candidates if tournament in (None, one)]):
            raise _no_tournament(
                store, tournament=tournament, game=players.game, openings=openings, seed=seed
            )
        stored, named = _first_with(agents, players, store, candidates)
        replay = stored.replay(named, number)
    shown = None if show is None else show.replace(",", " ").split()
    own = {"occlusion": occlusion} if "occlusion" in (shown or ()) else {}
    viewer = Viewer(replay, shown, explanations=own)
    print(f"{replay.source}.\n{repr(replay)[1:-1]}")
    terminal.save(out or options.unused_name("-v-".join(named), ".html"), viewer.save)


def _no_tournament(path: Path, **given: object) -> ValueError:
    asked = " ".join(f"--{name} {value}" for name, value in given.items() if value is not None)
    return ValueError(
        f"no tournament in {path} has {asked}: see ibcore results --list --store {path}"
    )


def _first_with(
    specifications: list[str], players: arena_options.Players, path: Path, tournaments: list[int]
) -> tuple["Store", dict[str, "Agent"]]:
    """Return the first of the tournaments in which the agents met, and them as they played it."""
    from ibcore import arena

    faults = []
    for number in tournaments:
        store = arena.Store(path, number)
        try:
            if isinstance(store.game, arena.CustomGame):
                raise ValueError(f"{store.describe()} is of your own game, which has no viewer")
            named = players.make(specifications, store.game, known_as=store.names)
            return store, store.as_played(named, **players.policy)
        except ValueError as fault:
            faults.append(fault)
    others = f", nor do they fit its {len(faults) - 1} other tournaments" if faults[1:] else ""
    raise ValueError(f"{faults[0]}{others}")
