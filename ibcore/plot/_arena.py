"""Figures of tournaments."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ibcore.arena import Result
from ibcore.plot import _style

_MOST_WRITTEN = 16  # agents whose cells have room for a number
_MOST_NAMED = 60


def matchups(result: Result, *, ax: Axes | None = None) -> Figure:
    """Draw each agent's score against each other as a heat map, with the best agent first.

    Args:
        result: A tournament, such as `arena.round_robin` returns.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        >>> from ibcore import agents, arena, mnk, plot
        >>> pool = {"random": agents.RandomAgent(), "rollouts": agents.RolloutAgent(10)}
        >>> result = arena.round_robin(mnk.Game(4, 4, 3), pool, games=100)
        >>> figure = plot.matchups(result)
        >>> [label.get_text() for label in figure.axes[0].get_yticklabels()]
        ['rollouts', 'random']
        >>> plot.save(figure, "matchups.png")
    """
    ranked = result.standings().index.tolist()
    order = [result.names.index(name) for name in ranked]
    points = result.points[np.ix_(order, order)]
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


def ratings(rated: Result | pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw Elo ratings with their 95% intervals, best first.

    Args:
        rated: A tournament's result, or a table of ratings with `elo`, `low` and `high`.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        >>> from ibcore import agents, arena, mnk, plot
        >>> pool = {"random": agents.RandomAgent(), "rollouts": agents.RolloutAgent(10)}
        >>> result = arena.round_robin(mnk.Game(4, 4, 3), pool, games=100)
        >>> figure = plot.ratings(result)
        >>> [label.get_text() for label in figure.axes[0].get_yticklabels()]
        ['rollouts', 'random']
        >>> plot.save(figure, "ratings.png")
    """
    table = rated.ratings() if isinstance(rated, Result) else rated
    table = table.sort_values("elo", ascending=False)
    places = np.arange(1, len(table) + 1)
    is_named = len(table) <= _MOST_NAMED
    figure, ax = _style.axes(ax, 6.5, 1.3 + 0.26 * len(table) if is_named else 6)
    ax.hlines(
        places, table["low"], table["high"], color=_style.BLUE, linewidth=1.5 if is_named else 0.5
    )
    ax.plot(table["elo"], places, "o", color=_style.BLUE, markersize=4 if is_named else 1.5)
    if is_named:
        ax.set_yticks(places, map(str, table.index), parse_math=False)
    else:
        ax.set_ylabel("Rank")
    label = "Elo, with its 95% interval"
    if table["low"].isna().any():
        label += " (none where a few games only repeat)"
    ax.set(xlabel=label, ylim=(len(table) + 0.6, 0.4), title="Ratings")
    ax.grid(color="#e6e6e6")
    ax.set_axisbelow(True)
    return figure
