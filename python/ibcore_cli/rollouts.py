"""`ibcore rollouts`."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from ibcore_cli import options, terminal

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ibcore.mnk import Positions

_BEST_SHOWN = 3


def rollouts(
    game: options.Board = options.PAPER_GAME,
    moves: options.Moves = "",
    rollouts: Annotated[
        int, typer.Option(help="How many random games to play after each move.")
    ] = 10_000,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    figure: options.FigurePath = None,
    json: options.Json = False,
) -> None:
    """Value every move of a position by random play."""
    from ibcore import mnk

    options.check_outputs([], figure)
    board = options.parse_game(game)
    played = board.squares_of(moves)
    position = board.position(played)
    values = mnk.rollout_values(
        position, rollouts=rollouts, seed=seed, threads=threads, progress=terminal.show_progress()
    )[0]
    if json:
        shares = dict(zip(("win", "loss", "draw"), values.astype(float).round(7), strict=True))
        terminal.print_json(
            {"game": str(position.game), "moves": played, "rollouts": rollouts} | shares
        )
    else:
        show(position, values, rollouts)
    terminal.save_figure(figure, "move_values", position, values)


def show(position: "Positions", values: "NDArray", rollouts: int) -> None:
    """Print the board with each move's value, then the best moves."""
    game = position.game
    board = position.boards[0].ravel()
    scores = (values[0] - values[1]).ravel()
    legal = position.legal.ravel()
    order = (-scores).argsort(kind="stable")
    best = order[legal[order]][:_BEST_SHOWN]
    cells = [
        Text(
            f"{score:+.2f}" if legal[square] else ".XO"[stone],
            "bold reverse" if square == best[0] else "",
        )
        for square, (stone, score) in enumerate(zip(board, scores, strict=True))
    ]
    print(f"{game}, X to move: win share minus loss share over {rollouts:,} random games a square.")
    terminal.print_board(game, cells)
    for square in best:
        row, column = divmod(square, game.columns)
        win, loss, draw = values[:, row, column]
        print(
            f"{game.square_name(square)} (square {square}) "
            f"wins {win:.1%}, loses {loss:.1%}, draws {draw:.1%}."
        )
