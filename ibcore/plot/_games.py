"""Figures of positions."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ibcore.mnk import Positions
from ibcore.plot import _style


def move_values(position: Positions, values: ArrayLike, *, ax: Axes | None = None) -> Figure:
    """Draw one position, with win minus loss on each legal square.

    `values` are its win, loss and draw shares, from `mnk.rollout_values` or an agent's `outcomes`.
    """
    game, shares = position.game, np.asarray(values)
    if (
        len(position) != 1
        or shares.shape[-3:] != (3, game.rows, game.columns)
        or shares.size != 3 * game.squares
    ):
        raise ValueError(
            f"give one position and its values, of shape (3, {game.rows}, {game.columns})"
        )
    board, (win, loss, _) = position.boards[0], shares.reshape(3, game.rows, game.columns)
    scores = np.where(position.legal[0], win - loss, 0)
    reach = np.abs(scores).max() or 1
    figure, ax = _style.axes(ax, max(0.6 * game.columns + 2, 5), max(0.6 * game.rows + 1, 3))
    image = ax.imshow(scores, cmap=_style.DIVERGING, vmin=-reach, vmax=reach)
    _style.write_cells(image, np.where(position.legal[0], np.char.mod("%+.2f", scores), ""))
    for stone, colour in ((1, "black"), (-1, "white")):
        rows, columns = np.nonzero(board == stone)
        ax.scatter(columns, rows, s=520, color=colour, edgecolors="black")
    _style.name_squares(ax, game)
    ax.set_title(f"{game}: the value of each move, black to play")
    figure.colorbar(image, ax=ax, label="Win share minus loss share", shrink=0.8)
    return figure
