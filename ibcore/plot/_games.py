"""Figures of positions and tournaments."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from ibcore.arena import Result
from ibcore.mnk import Positions
from ibcore.plot import _style

_MOST_WRITTEN = 16  # agents whose cells have room for a number
_MOST_NAMED = 60


def move_values(position: Positions, values: ArrayLike, *, ax: Axes | None = None) -> Figure:
    """Draw one position, with win minus loss on each empty square.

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
    scores = np.where(board == 0, win - loss, 0)
    reach = np.abs(scores).max() or 1
    figure, ax = _style.axes(ax, max(0.6 * game.columns + 2, 5), max(0.6 * game.rows + 1, 3))
    image = ax.imshow(scores, cmap=_style.DIVERGING, vmin=-reach, vmax=reach)
    _style.write_cells(image, np.where(board == 0, np.char.mod("%+.2f", scores), ""))
    for stone, colour in ((1, "black"), (-1, "white")):
        rows, columns = np.nonzero(board == stone)
        ax.scatter(columns, rows, s=520, color=colour, edgecolors="black")
    ax.set(xticks=range(game.columns), yticks=range(game.rows), xlabel="Column", ylabel="Row")
    ax.set_title(f"{game}: the value of each move, black to play")
    figure.colorbar(image, ax=ax, label="Win share minus loss share", shrink=0.8)
    return figure


def matchups(result: Result, *, ax: Axes | None = None) -> Figure:
    """Draw each agent's score against each other, best first."""
    ranked = result.standings().index.tolist()
    order = np.ix_(*[[result.names.index(name) for name in ranked]] * 2)
    points = result.points[order]
    played = points + points.T
    scores = np.divide(points, played, out=np.full_like(points, np.nan), where=played > 0)
    side = min(2.5 + 0.45 * len(ranked), 12)
    figure, ax = _style.axes(ax, side + 1.3, side)
    image = ax.imshow(scores, cmap=_style.DIVERGING, vmin=0, vmax=1)
    if len(ranked) <= _MOST_WRITTEN:
        _style.write_cells(image, np.where(played > 0, np.char.mod("%.0f", 100 * scores), ""))
    if len(ranked) <= _MOST_NAMED:
        ax.set_yticks(range(len(ranked)), ranked, parse_math=False)
        ax.set_xticks(
            range(len(ranked)),
            ranked,
            parse_math=False,
            rotation=40,
            ha="right",
            rotation_mode="anchor",
        )
    ax.set(xlabel="Opponent", title="Score against each opponent, %")
    figure.colorbar(image, ax=ax, format=PercentFormatter(1), shrink=0.8)
    return figure
