"""`ibcore tournament`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ibcore_cli import options, terminal

if TYPE_CHECKING:
    from ibcore.agents import Agent
    from ibcore.arena import Result
    from ibcore.mnk import Game

_MOST_OPPONENTS = 12  # columns of wins that fit beside the standings


def tournament(
    agents: Annotated[
        list[str], typer.Argument(help='.pth files, or "random".', metavar="AGENT...")
    ],
    game: options.Board = options.PAPER_GAME,
    games: Annotated[int, typer.Option(help="Games for each pair.")] = 1000,
    illegal_moves: Annotated[
        str, typer.Option(help="exclude occupied squares, or forfeit the turn as in the paper.")
    ] = "exclude",
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    threads: options.Threads = None,
    figure: options.FigurePath = None,
    json: options.Json = False,
) -> None:
    """Rank agents by a round robin."""
    from ibcore import arena

    options.check_outputs(map(Path, agents), figure)
    board = options.parse_game(game)
    result = arena.round_robin(
        board,
        _load(agents, board, illegal_moves),
        games=games,
        seed=seed,
        device=device,
        threads=threads,
        progress=terminal.show_progress(),
    )
    if json:
        counts = {name: getattr(result, name) for name in ("names", "wins", "draws", "by_seat")}
        standings = result.standings().reset_index().to_dict("records")
        terminal.print_json({"game": str(board), "standings": standings} | counts)
    else:
        show(result)
    terminal.save_figure(figure, "matchups", result)


def _load(specifications: list[str], game: "Game", illegal_moves: str) -> dict[str, "Agent"]:
    """Name each agent by its file's stem or, where two have the same, by its whole path."""
    from ibcore import agents

    stems = [Path(specification).stem for specification in specifications]
    pool: dict[str, Agent] = {}
    for specification, stem in zip(specifications, stems, strict=True):
        name = stem if stems.count(stem) == 1 else specification
        if name in pool:
            raise ValueError(f"{specification} is given twice: name each agent once")
        if specification == "random":
            pool[name] = agents.RandomAgent()
        else:
            pool[name] = agents.load(specification, game, illegal_moves=illegal_moves)
    return pool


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
