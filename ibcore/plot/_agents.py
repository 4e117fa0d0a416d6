"""Figures of training and mutation."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ibcore.agents import WeightedAgent
from ibcore.arena import MutantLadder
from ibcore.plot import _style

if TYPE_CHECKING:
    import pandas as pd


def learning_curve(agent: WeightedAgent) -> Figure:
    """Draw a trained agent's loss, and its share of test games won against random play, by step.

    Args:
        agent: An agent that `agents.train` made, such as a pretrained one.

    Returns:
        The figure.

    Example:
        >>> from ibcore import agents, mnk, plot
        >>> figure = plot.learning_curve(agents.pretrained(mnk.Game(9, 4, 4)))
        >>> [ax.get_ylabel() for ax in figure.axes]
        ['Loss a square', 'Games won against random']
        >>> plot.save(figure, "learning.png")
    """
    if (recipe := agent.recipe) is None:
        raise ValueError("this agent has no learning curve: it does not come from agents.train")
    figure, axes = pyplot.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    labels = {"loss": "Loss a square", "win_rate": "Games won against random"}
    for ax, (name, label) in zip(axes, labels.items(), strict=True):
        steps = [point["step"] for point in recipe["curve"]]
        values = [point[name] for point in recipe["curve"]]
        ax.plot(steps, values, marker="o", markersize=3.5, color=_style.BLUE, clip_on=False)
        ax.set(xlabel="Step", ylabel=label, xlim=0)
        ax.spines[["top", "right"]].set_visible(False)
    loss_ax, wins_ax = axes
    loss_ax.set_ylim(0, None)
    bottom, _ = wins_ax.get_ylim()
    wins_ax.set_ylim(min(0.9, bottom), 1)
    wins_ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def mutation_costs(costs: "pd.DataFrame", *, ax: Axes | None = None) -> Figure:
    """Draw what noise in each layer costs: the mean score against the base agent, and its range.

    Args:
        costs: A result of `arena.mutation_costs`.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        >>> from ibcore import agents, arena, mnk, plot
        >>> base = agents.pretrained(mnk.Game(9, 4, 4))
        >>> costs = arena.mutation_costs(base, layers=["stem"], sds=[0.1, 1], repeats=2, games=10)
        >>> figure = plot.mutation_costs(costs)
        >>> [label.get_text() for label in figure.axes[0].get_xticklabels()]
        ['0.1', '1']
        >>> plot.save(figure, "costs.png")
    """
    cells = 100 * costs.groupby(["layer", "sd"], sort=False)["score"].agg(["mean", "min", "max"])
    layers = costs["layer"].unique()
    sds = costs["sd"].unique()
    figure, ax = _style.axes(ax, 1.1 * len(sds) + 2.8, 0.6 * len(layers) + 1.3)
    means = cells["mean"].to_numpy().reshape(len(layers), len(sds))
    image = ax.imshow(means, _style.DIVERGING, vmin=0, vmax=100, aspect="auto")
    texts = [f"{mean:.0f}\n{low:.0f} to {high:.0f}" for mean, low, high in cells.to_numpy()]
    _style.write_cells(image, np.reshape(texts, means.shape))
    ax.set_yticks(range(len(layers)), layers, parse_math=False)
    ax.set_xticks(range(len(sds)), [f"{sd:g}" for sd in sds])
    ax.set(xlabel="SD of the noise", title="Score against the base, %: mean, and range over seeds")
    figure.colorbar(image, ax=ax, format=PercentFormatter())
    return figure


def mutant_ladder(ladder: MutantLadder, *, ax: Axes | None = None) -> Figure:
    """Draw how many Elo each mutant lies below the one above it, with its 95% interval.

    Args:
        ladder: A result of `arena.mutant_ladder`.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        >>> from ibcore import agents, arena, mnk, plot
        >>> base = agents.pretrained(mnk.Game(9, 4, 4))
        >>> ladder = arena.mutant_ladder(base, 2, gap=200, games=100)
        >>> figure = plot.mutant_ladder(ladder)
        >>> figure.axes[0].get_xlabel()
        'Elo below the rung above; the dotted line is the aim'
        >>> plot.save(figure, "mutants.png")
    """
    table = ladder.to_frame().iloc[1:]
    figure, ax = _style.axes(ax, 6.4, 0.4 * len(table) + 1.6)
    names = [f"{name} ({layer})" for name, layer in table["layer"].items()]
    ax.axvline(ladder.gap, color=_style.GREY, linestyle=":")
    half_width = table["gap_high"] - table["gap"]
    ax.errorbar(table["gap"], range(len(table)), xerr=half_width, fmt="o", color=_style.BLUE)
    ax.set_yticks(range(len(table)), names, parse_math=False)
    ax.set(
        xlabel="Elo below the rung above; the dotted line is the aim", ylim=(len(table) - 0.5, -0.5)
    )
    ends = table[["gap", "gap_low", "gap_high"]].stack()
    ax.set_xlim(min(0, ends.min()), 1.15 * max(ladder.gap, ends.max()))
    ax.spines[["top", "right"]].set_visible(False)
    return figure
