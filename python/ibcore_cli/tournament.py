"""`ibcore tournament`, `ibcore rank` and `ibcore results`."""

from pathlib import Path
from typing import Annotated

import typer

from ibcore_cli import arena_options, options, pool, standings, terminal


def tournament(
    agents: arena_options.Agents,
    against: Annotated[
        list[str] | None,
        typer.Option(help="Play each agent only against these, as a gauntlet.", metavar="AGENT..."),
    ] = None,
    games: Annotated[int, typer.Option(help="Games for each pair.")] = 1000,
    *,
    players: arena_options.Players,
    playing: arena_options.PlayingAndKeeping,
    report: standings.Report,
) -> None:
    """Rate agents by a round robin, or a gauntlet."""
    from ibcore import arena

    everyone = [*agents, *(against or ())]
    board, entrants = players.load(everyone)
    pool.check_anchor(report.anchor, entrants)
    with playing.opened(board, everyone, report.files) as settings:
        if against:
            result = arena.gauntlet(board, *pool.split(entrants, agents), games=games, **settings)
        else:
            result = arena.round_robin(board, entrants, games=games, **settings)
    report.give(result)


def rank(
    agents: arena_options.Agents,
    confidence: Annotated[
        float, typer.Option(help="The least chance that the whole order is right.")
    ] = 0.95,
    max_games: Annotated[
        int | None,
        typer.Option(help="The most games to play in all.", show_default="20,000 an agent"),
    ] = None,
    *,
    players: arena_options.Players,
    playing: arena_options.PlayingAndKeeping,
    report: standings.Report,
) -> None:
    """Order agents, playing where the order is in doubt until it is sure."""
    from ibcore import arena

    board, entrants = players.load(agents)
    pool.check_anchor(report.anchor, entrants)
    with playing.opened(board, agents, report.files) as settings:
        ranking = arena.rank(
            board, entrants, confidence=confidence, max_games=max_games, **settings
        )
    found = {"order": ranking.order, "ties": ranking.ties, "confidence": confidence}
    found["needs_openings"] = ranking.needs_openings
    report.give(ranking.result, ranking.rank_ranges, **found)
    if not report.json:
        print(ranking.verdict())


def results(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            help="Entrants to rate. The first may be a log of games: CSV, Parquet or PGN.",
            show_default="all the latest",
        ),
    ] = None,
    store: Annotated[Path, typer.Option(help="The file of games.")] = arena_options.DEFAULT_STORE,
    tournament: options.StoredTournament = None,
    sheet: options.Sheet = None,
    contents: Annotated[
        bool, typer.Option("--list", help="List the tournaments, and this one's entrants.")
    ] = False,
    export: Annotated[
        Path | None, typer.Option(help="Write every game with its moves: .csv or .parquet.")
    ] = None,
    *,
    report: standings.Report,
) -> None:
    """Rate stored games, or those logged elsewhere, without playing any."""
    from ibcore import arena, io

    options.check_tables(export)
    if names and io.is_game_log(names[0]):
        store = Path(names[0])
        names = names[1:]
    options.check_outputs([store], None, export, *report.files)
    if io.is_game_log(store):
        if contents or export or tournament is not None:
            raise ValueError("--list, --export and --tournament need a store, not a log of games")
        result = arena.read_games(store, sheet=sheet)
        report.give(result.subset(names) if names else result)
        return
    stored = arena.Store(store, tournament)
    if contents:
        table = stored.tournaments().reset_index()
        if report.json:
            terminal.print_json({"tournaments": terminal.records(table), "names": stored.names})
        else:
            terminal.print_table((name, table[name].astype(str)) for name in table)
            print(f"Tournament {stored.tournament} has {', '.join(stored.names)}.")
        return
    report.give(stored.result(names or None))
    terminal.save(export, lambda path: stored.export(path, names or None))
