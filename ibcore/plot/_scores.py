"""Explanations of an agent's moves, from a `Replay`. The first three are those of Dodge et al."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ibcore import explain
from ibcore._core import checks
from ibcore.arena import Replay
from ibcore.plot import _groups, _style

_JERSEYS = _style.BLUE, _style.ORANGE
_SHAPES = "o", "s"  # a circle for the first agent's pieces, and a square for the second's
_MOST_TICKS = 20
# The small chart on a square, whose side is 1, leaves a margin around it.
_CHART_WIDTH = 0.8
_CHART_HEIGHT = 0.84


class _Decisions(NamedTuple):
    """One agent's decisions so far, a row for each."""

    name: str
    colour: str
    plies: NDArray[np.intp]
    scores: NDArray[np.float32]  # (decisions, squares), with those beyond the axis at its ends
    occupied: NDArray[np.bool_]
    chosen: NDArray[np.intp]
    axis: tuple[float, float]


def scores_through_time(
    replay: Replay, agent: str | None = None, *, moves: int | None = None, ax: Axes | None = None
) -> Figure:
    """Draw a column of all the squares' scores for each of an agent's decisions.

    `agent` is by default the first that has scores, and `moves` is how many have been played.

    This is the Scores Through-Time explanation of Dodge et al. (2022).

    Args:
        replay: A game, from `arena.replay`.
        agent: The name of the agent to explain. By default, the first that has scores.
        moves: How many moves have been played. By default, all of the game's.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        >>> from ibcore import agents, arena, mnk, plot
        >>> game = mnk.Game(9, 4, 4)
        >>> pool = {"network": agents.pretrained(game), "random": agents.RandomAgent()}
        >>> replay = arena.replay(game, pool, openings=None)
        >>> figure = plot.scores_through_time(replay, moves=6)
        >>> figure.axes[0].get_title()
        'Scores Through-Time: network'
        >>> plot.save(figure, "through_time.png")
    """
    seen = _decisions(replay, agent, moves)
    figure, ax = _style.axes(ax, 7.5, 4)
    times = np.broadcast_to(seen.plies[:, None] + 1, seen.scores.shape)
    taken = seen.occupied
    free = ~taken
    ax.scatter(
        times[free], seen.scores[free], s=220, c="#444444", marker="_", alpha=0.45, label="Empty"
    )
    ax.scatter(
        times[taken], seen.scores[taken], s=14, c="#999999", marker="x", lw=0.8, label="Occupied"
    )
    picked = seen.scores[np.arange(len(times)), seen.chosen]
    ax.scatter(times[:, 0], picked, s=320, c=seen.colour, marker="_", lw=4, label="Chosen")
    ax.set(xlabel="Move", xlim=(seen.plies[0], seen.plies[-1] + 2))
    step = _style.stride(len(times), _MOST_TICKS)
    ax.set_xticks(seen.plies[::step] + 1)
    _finish_scores(ax, seen, f"Scores Through-Time: {seen.name}")
    return figure


def scores_best_to_worst(
    replay: Replay, agent: str | None = None, *, moves: int | None = None, ax: Axes | None = None
) -> Figure:
    """Draw each decision's scores in falling order: the latest in colour, older ones ever paler.

    This is the Scores Best-to-Worst explanation of Dodge et al. (2022).

    Args:
        replay: A game, from `arena.replay`.
        agent: The name of the agent to explain. By default, the first that has scores.
        moves: How many moves have been played. By default, all of the game's.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        >>> from ibcore import agents, arena, mnk, plot
        >>> game = mnk.Game(9, 4, 4)
        >>> pool = {"network": agents.pretrained(game), "random": agents.RandomAgent()}
        >>> replay = arena.replay(game, pool, openings=None)
        >>> figure = plot.scores_best_to_worst(replay, moves=6)
        >>> figure.axes[0].get_xlabel()
        'Squares, from best to worst'
        >>> plot.save(figure, "best_to_worst.png")
    """
    seen = _decisions(replay, agent, moves)
    figure, ax = _style.axes(ax, 7.5, 4)
    order = np.argsort(-seen.scores)
    places = np.arange(1, replay.game.squares + 1)
    for row, squares in enumerate(order):
        age = len(order) - 1 - row
        scores = seen.scores[row, squares]
        taken = seen.occupied[row, squares]
        is_latest = age == 0
        colour = seen.colour if is_latest else _faded(age)
        label = {0: f"Move {seen.plies[row] + 1}", 1: "Earlier"}.get(age)
        ax.scatter(
            places[~taken],
            scores[~taken],
            s=70,
            c=colour,
            marker="_",
            lw=4 if is_latest else 2,
            label=label,
        )
        ax.scatter(
            places[taken],
            scores[taken],
            s=16,
            c=colour,
            marker="x",
            lw=1,
            label="Occupied" if is_latest else None,
        )
    ax.set_xlabel("Squares, from best to worst")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    _finish_scores(ax, seen, f"Scores Best-to-Worst: {seen.name}")
    return figure


def scores_on_board(
    replay: Replay, agent: str | None = None, *, moves: int | None = None, ax: Axes | None = None
) -> Figure:
    """Draw a small chart of scores through time on each square, tinted if that is occupied.

    This is the Scores On-the-Board explanation of Dodge et al. (2022).

    Args:
        replay: A game, from `arena.replay`.
        agent: The name of the agent to explain. By default, the first that has scores.
        moves: How many moves have been played. By default, all of the game's.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        >>> from ibcore import agents, arena, mnk, plot
        >>> game = mnk.Game(9, 4, 4)
        >>> pool = {"network": agents.pretrained(game), "random": agents.RandomAgent()}
        >>> replay = arena.replay(game, pool, openings=None)
        >>> figure = plot.scores_on_board(replay, moves=6)
        >>> len(figure.axes[0].lines)  # one for each square
        36
        >>> plot.save(figure, "on_board.png")
    """
    seen = _decisions(replay, agent, moves)
    game = replay.game
    low, high = seen.axis
    figure, ax = _board_axes(replay, ax, f"Scores On-the-Board: {seen.name}")
    count = len(seen.plies)
    across = _CHART_WIDTH * (np.arange(count) + 0.5) / count - _CHART_WIDTH / 2
    rows, columns = np.divmod(np.arange(game.squares), game.columns)
    xs = columns + across[:, None]
    ys = rows + _CHART_HEIGHT / 2 - _CHART_HEIGHT * (seen.scores - low) / (high - low)
    for (row, column), seat in np.ndenumerate(replay.boards[-1 if moves is None else moves]):
        if seat >= 0:
            ax.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, fc=_JERSEYS[seat], alpha=0.25))
    if low < 0 < high:
        zeros = np.arange(game.rows) + _CHART_HEIGHT / 2 + _CHART_HEIGHT * low / (high - low)
        ax.hlines(zeros, -0.5, game.columns - 0.5, "#cccccc", "dotted", lw=0.7)
    ax.plot(xs, ys, color="#444444", lw=0.7)
    ax.scatter(xs[~seen.occupied], ys[~seen.occupied], s=5, c="#222222", lw=0)
    ax.scatter(xs[seen.occupied], ys[seen.occupied], s=9, c="#777777", marker="x", lw=0.6)
    picked = np.arange(len(xs)), seen.chosen
    ax.scatter(xs[picked], ys[picked], s=30, c=seen.colour, edgecolors="white", zorder=3)
    ax.set_xlabel(f"In each square, time runs right and scores run from {low:.3g} up to {high:.3g}")
    return figure


def scores_in_groups(
    replay: Replay,
    agent: str | None = None,
    *,
    moves: int | None = None,
    groups: int = 3,
    ax: Axes | None = None,
) -> Figure:
    """Draw the legal squares at an agent's latest decision, in a few groups by score.

    Args:
        replay: A game, from `arena.replay`.
        agent: The name of the agent to explain. By default, the first that has scores.
        moves: How many moves have been played. By default, all of the game's.
        groups: The most groups, from 1 to 12.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        >>> from ibcore import agents, arena, mnk, plot
        >>> game = mnk.Game(9, 4, 4)
        >>> pool = {"network": agents.pretrained(game), "random": agents.RandomAgent()}
        >>> replay = arena.replay(game, pool, openings=None)
        >>> figure = plot.scores_in_groups(replay, moves=6, groups=2)
        >>> len(figure.axes[0].get_legend().get_texts())
        2
        >>> plot.save(figure, "in_groups.png")
    """
    seen = _decisions(replay, agent, moves)
    game = replay.game
    ply = int(seen.plies[-1])
    squares, ladder = replay.groups(ply, checks.integer("groups", groups, 1, 12))
    chosen = ladder[-1]
    legend = explain.legend(chosen.values, chosen.rewards.min(), chosen.rewards.max())
    figure, ax = _board_axes(replay, ax, f"Scores in Groups: {seen.name}, move {ply + 1}")
    labels = np.full((game.rows, game.columns), -1)
    labels.flat[squares] = chosen.labels
    ax.imshow(_groups.shades_of(legend, labels), _groups.MAP, Normalize(0, 1))
    has_keys = _groups.write_keys(ax, legend, labels, range(game.columns), range(game.rows))
    for seat, (colour, shape) in enumerate(zip(_JERSEYS, _SHAPES, strict=True)):
        rows, columns = np.nonzero(replay.boards[ply] == seat)
        ax.scatter(columns, rows, s=300, c=colour, marker=shape)
    row, column = divmod(replay.moves[ply], game.columns)
    ax.scatter(column + 0.3, row - 0.3, s=160, c="white", marker="*", edgecolors="black", zorder=3)
    _groups.add_swatches(ax, legend, "Score", has_keys)
    figures = f"{chosen.complexity:.2f} bits, distortion {chosen.distortion:.2g}"
    ax.set_xlabel(f"{figures}; the star is its choice")
    return figure


def _faded(age: int) -> str:
    """Return the grey of a decision `age` ago: dark at 1, and then ever nearer to a pale one."""
    palest = 0.88
    darkening = 0.6 * 0.7 ** (age - 1)
    return str(palest - darkening)


def _decisions(replay: Replay, agent: str | None, moves: int | None) -> _Decisions:
    name = next(filter(replay.decisions, replay.names), replay.names[0]) if agent is None else agent
    last = len(replay.moves)
    last = last if moves is None else checks.integer("moves", moves, 0, last)
    plies = np.array([ply for ply in replay.decisions(name) if ply < last], np.intp)
    if not len(plies):
        raise ValueError(
            f"{name} scored no squares in the first {last} moves: only networks, functions and "
            "searching networks have scores"
        )
    axis = replay.score_range_of(name)
    scores = replay.scores[plies].reshape(len(plies), -1).clip(*axis)
    occupied = replay.boards[plies].reshape(len(plies), -1) >= 0
    colour = _JERSEYS[replay.names.index(name)]
    return _Decisions(name, colour, plies, scores, occupied, np.take(replay.moves, plies), axis)


def _finish_scores(ax: Axes, seen: _Decisions, title: str) -> None:
    low, high = seen.axis
    margin = (high - low) / 25
    ax.set(ylabel="Score", ylim=(low - margin, high + margin))
    ax.set_title(title, parse_math=False)
    ax.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))


def _board_axes(replay: Replay, ax: Axes | None, title: str) -> tuple[Figure, Axes]:
    columns, rows = replay.game.columns, replay.game.rows
    figure, ax = _style.axes(ax, max(0.8 * columns + 1.5, 6), max(0.8 * rows + 1.2, 3.5))
    ax.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5), aspect="equal")
    _style.name_squares(ax, replay.game)
    ax.set_xticks(np.arange(columns) + 0.5, minor=True)
    ax.set_yticks(np.arange(rows) + 0.5, minor=True)
    ax.grid(which="minor", color="#aaaaaa")
    ax.tick_params(which="both", length=0)
    ax.set_title(title, parse_math=False)
    return figure, ax
