"""`ibcore solve`."""

from typing import Annotated

import typer
from rich.text import Text

from ibcore_cli import options, terminal

_STYLES = {"win": "bold reverse", "loss": "dim"}
_VERDICTS = {
    (1, 1): "X wins",
    (0, 0): "it is a draw",
    (-1, -1): "X loses",
    (0, 1): "X at least draws; more is not proved",
    (-1, 0): "X does not win; more is not proved",
    (-1, 1): "the value is not proved",
}


def solve(
    game: options.Board = options.PAPER_GAME,
    moves: options.Moves = "",
    nodes: Annotated[
        int | None,
        typer.Option(help="The most positions to look at for each answer.", show_default="none"),
    ] = None,
    each_move: Annotated[bool, typer.Option(help="Solve every legal move too.")] = True,
    figure: options.FigurePath = None,
    json: options.Json = False,
) -> None:
    """Prove what a position, and each move in it, leads to under best play."""
    from ibcore import mnk

    options.check_outputs([], figure)
    if figure and not each_move:
        raise ValueError("a figure shows each move: leave out --no-each-move")
    board = options.parse_game(game)
    played = board.squares_of(moves)
    position = board.position(played)
    found = mnk.solve(position, nodes=nodes, moves=each_move, progress=terminal.show_progress())
    cells = [".XO"[stone] for stone in position.boards.ravel()]
    by_square = {}
    if found.moves:
        words = found.moves.words.ravel().tolist()
        for square in position.legal.ravel().nonzero()[0].tolist():
            cells[square] = words[square]
            by_square[board.square_name(square)] = words[square]
    if json:
        value = found.value[0] if found.proved[0] else None
        record = {"game": str(board), "moves": played, "value": value, "nodes": found.nodes}
        terminal.print_json(record | {"squares": by_square})
    else:
        verdict = _VERDICTS[found.low[0], found.high[0]]
        print(f"{board}, X to move: under best play {verdict} ({found.nodes:,} nodes).")
        terminal.print_board(board, [Text(cell, _STYLES.get(cell, "")) for cell in cells])
        if "?" in cells:
            print("? is not proved: give more --nodes.")
    terminal.save_figure(figure, "solved_moves", position, found)
