"""Figures of IB curves."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ibcore.ib import Curve
from ibcore.plot import _style

if TYPE_CHECKING:
    import pandas as pd


def information_plane(
    curve: Curve, encoders: "pd.DataFrame | None" = None, *, ax: Axes | None = None
) -> Figure:
    """Draw informativeness against complexity, under the bounds that no encoder can pass.

    Jumps are dashed. A curve from samples is drawn with its shuffled baseline. `encoders` is a
    result of `Curve.efficiency`, to mark on the plane.
    """
    figure, ax = _style.axes(ax, 6.4, 4.4)
    order = np.argsort(curve.beta, kind="stable")
    across = curve.complexity[order]
    up = curve.informativeness[order]
    ceiling = curve.joint.information
    width = 1.04 * max(across.max(), ceiling, 1e-9)
    ax.plot([0, ceiling, width], [0, ceiling, ceiling], ":", color=_style.GREY, label="Upper bound")
    name = "IB" if curve.alpha == 1 else f"IB at alpha {curve.alpha:g}"
    marker = "o" if len(curve) <= 200 else ""
    tops = np.flatnonzero(curve.jump[order])
    line = np.insert([across, up], tops, np.nan, axis=1)
    ax.plot(*line, marker=marker, markersize=3.5, color=_style.BLUE, label=name, clip_on=False)
    if len(tops):
        ends = np.array([across, up])[:, np.column_stack([tops - 1, tops])]
        bridges = np.insert(ends, 2, np.nan, axis=2).reshape(2, -1)
        ax.plot(*bridges, "--", color=_style.SKY, label="Jump: mix its two ends", zorder=1)
    if (chance := curve.baseline) is not None:
        shuffled = chance.complexity, chance.informativeness
        ax.plot(*shuffled, "--", color=_style.ORANGE, label="Shuffled samples")
    if encoders is not None:
        places = encoders["complexity"], encoders["informativeness"]
        ax.scatter(*places, 18, _style.GREEN, marker="D", label="Your encoders", zorder=3)
        width = max(width, 1.04 * places[0].max())
    for flags, label, mark in (
        (~curve.converged, "Not converged", "x"),
        (curve.capped, "At the cluster limit", "+"),
    ):
        if flags.any():
            ax.plot(across[flags[order]], up[flags[order]], mark, color=_style.RED, label=label)
    for place in np.unique(
        np.abs(across[:, None] - width * np.array([0.2, 0.45, 0.7])).argmin(axis=0)
    ):
        text = f"β = {curve.beta[order][place]:.3g}"
        ax.annotate(text, (across[place], up[place]), (6, -13), textcoords="offset points", size=9)
    ax.set(xlim=(0, width), ylim=(0, 1.06 * ceiling or 1))
    ax.set(xlabel="Complexity I(X;T), bits", ylabel="Informativeness I(T;Y), bits")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower right" if chance is None else "best", frameon=False)
    return figure
