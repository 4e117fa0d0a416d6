"""Figures of positions."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ibcore.mnk import Positions, Solved
from ibcore.plot import _style


def move_values(position: Positions, values: ArrayLike, *, ax: Axes | None = None) -> Figure:
    """Draw one position, with the share of wins minus that of losses on each legal square.

    Args:
        position: A batch of one.
        values: Its win, loss and draw shares, from `mnk.rollout_values` or an agent's `outcomes`.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        >>> from ibcore import mnk, plot
        >>> position = mnk.Game(3, 3, 3).position("A1 A2 B1 B2")
        >>> figure = plot.move_values(position, mnk.rollout_values(position))
        >>> figure.axes[0].texts[2].get_text()  # C1 wins at once
        '+1.00'
        >>> plot.save(figure, "values.png")
    """
    game = position.game
    shares = np.asarray(values)
    if (
        len(position) != 1
        or shares.shape[-3:] != (3, game.rows, game.columns)
        or shares.size != 3 * game.squares
    ):
        raise ValueError(
            f"give one position and its values, of shape (3, {game.rows}, {game.columns})"
        )
    win, loss, _ = shares.reshape(3, game.rows, game.columns)
    scores = np.where(position.legal[0], win - loss, 0)
    reach = np.abs(scores).max() or 1
    figure, ax = _style.axes(ax, max(0.6 * game.columns + 2, 5), max(0.6 * game.rows + 1, 3))
    image = ax.imshow(scores, cmap=_style.DIVERGING, vmin=-reach, vmax=reach)
    _style.write_cells(image, np.where(position.legal[0], np.char.mod("%+.2f", scores), ""))
    _draw_stones(ax, position)
    ax.set_title(f"{game}: the value of each move, black to play")
    figure.colorbar(image, ax=ax, label="Win share minus loss share", shrink=0.8)
    return figure


def solved_moves(position: Positions, found: Solved, *, ax: Axes | None = None) -> Figure:
    """Draw one position, with what each legal move leads to under best play.

    Args:
        position: A batch of one.
        found: Its result from `mnk.solve(position, moves=True)`.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        >>> from ibcore import mnk, plot
        >>> position = mnk.Game(3, 3, 3).position("A1")
        >>> figure = plot.solved_moves(position, mnk.solve(position, moves=True))
        >>> [text.get_text() for text in figure.axes[0].texts[3:6]]  # the middle row
        ['loss', 'draw', 'loss']
        >>> plot.save(figure, "solved.png")
    """
    game = position.game
    if len(position) != 1 or found.moves is None or found.moves.low.shape != position.legal.shape:
        raise ValueError("give one position, and the result of solve(position, moves=True)")
    figure, ax = _style.axes(ax, max(0.6 * game.columns + 1, 5), max(0.6 * game.rows + 1, 3))
    colours = ListedColormap([_style.RED, "#cccccc", _style.BLUE]).with_extremes(bad="white")
    values = np.ma.masked_where(~found.moves.proved[0], found.moves.value[0])
    ax.imshow(values, cmap=colours, vmin=-1, vmax=1)
    words = np.where(position.legal[0], found.moves.words[0], "")
    for (row, column), word in np.ndenumerate(words):
        ink = "white" if word in ("win", "loss") else "black"
        ax.text(column, row, word, ha="center", va="center", color=ink, size=9)
    _draw_stones(ax, position)
    ax.set_title(f"{game}: each move under best play, black to move")
    return figure


def _draw_stones(ax: Axes, position: Positions) -> None:
    for stone, colour in ((1, "black"), (-1, "white")):
        rows, columns = np.nonzero(position.boards[0] == stone)
        ax.scatter(columns, rows, s=520, color=colour, edgecolors="black")
    _style.name_squares(ax, position.game)
