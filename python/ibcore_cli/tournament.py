"""`ibcore tournament`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ibcore_cli import options, pool, terminal

if TYPE_CHECKING:
    from ibcore.arena import Result

_MOST_OPPONENTS = 12  # columns of wins that fit beside the standings


def tournament(
    agents: Annotated[list[str], typer.Argument(help=pool.HELP, metavar="AGENT...")],
    game: options.AgentBoard = None,
    games: Annotated[int, typer.Option(help="Games for each pair.")] = 1000,
    temperature: options.Temperature = None,
    illegal_moves: options.IllegalMoves = None,
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    threads: options.Threads = None,
    figure: options.FigurePath = None,
    json: options.Json = False,
) -> None:
    """Rank agents by a round robin."""
    from ibcore import arena

    board, entrants = pool.load(agents, game, temperature, illegal_moves)
    options.check_outputs(pool.files(agents), figure)
    result = arena.round_robin(
        board,
        entrants,
        games=games,
        seed=seed,
        device=device,
        threads=threads,
        progress=terminal.show_progress(),
    )
    if json:
        counts = {name: getattr(result, name) for name in ("names", "wins", "draws", "by_seat")}
        standings = terminal.records(result.standings().reset_index())
        terminal.print_json({"game": str(board), "standings": standings} | counts)
    else:
        show(result)
    terminal.save_figure(figure, "matchups", result)


def show(result: "Result") -> None:
    """Print the standings and, for a small pool, each agent's wins against each rank."""
    standings = result.standings()
    places = [result.names.index(name) for name in standings.index]
    columns = [
        ("rank", [str(rank) for rank in standings["rank"]]),
        ("agent", list(standings.index)),
        ("score", [f"{score:.1%}" for score in standings["score"]]),
        *(
            (name, [f"{count:,}" for count in standings[name]])
            for name in ("wins", "losses", "draws")
        ),
    ]
    if len(places) <= _MOST_OPPONENTS:
        columns += [
            (f"v {rank}", ["-" if i == j else f"{result.wins[i, j]:,}" for i in places])
            for rank, j in zip(standings["rank"], places, strict=True)
        ]
    print(
        f"{result.by_seat.sum():,} games of {result.game} from the empty board. A draw scores half."
    )
    terminal.print_table(columns, left=["agent"])
