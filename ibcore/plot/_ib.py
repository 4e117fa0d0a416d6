"""Figures of IB curves."""

import itertools
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ibcore.ib import Curve
from ibcore.plot import _style

if TYPE_CHECKING:
    import pandas as pd


def information_plane(
    curve: Curve | Mapping[str, Curve],
    encoders: "pd.DataFrame | None" = None,
    *,
    ax: Axes | None = None,
) -> Figure:
    """Draw informativeness against complexity, under the bounds that no encoder can pass.

    Jumps are dashed. A curve from samples is drawn with its shuffled baseline. `encoders` is a
    result of `Curve.efficiency`, to mark on the plane. A dict of curves gives a line for each.
    """
    curves = list(curve.values()) if isinstance(curve, Mapping) else [curve]
    if not curves or not all(isinstance(one, Curve) for one in curves):
        raise TypeError("curve must be a result of ib.sweep, or a dict of them by name")
    figure, ax = _style.axes(ax, 6.4, 4.4)
    ceiling = max(one.joint.information for one in curves)
    width = 1.04 * max(*(one.complexity.max() for one in curves), ceiling, 1e-9)
    ax.plot([0, ceiling, width], [0, ceiling, ceiling], ":", color=_style.GREY, label="Upper bound")
    if isinstance(curve, Mapping):
        for (name, one), colour in zip(curve.items(), itertools.cycle(_style.SERIES)):
            _draw(ax, one, str(name), colour, colour)
    else:
        name = "IB" if curve.alpha == 1 else f"IB at alpha {curve.alpha:g}"
        _draw(ax, curve, name, _style.BLUE, _style.SKY)
        _annotate_betas(ax, curve, width)
        if (chance := curve.baseline) is not None:
            shuffled = chance.complexity, chance.informativeness
            ax.plot(*shuffled, "--", color=_style.ORANGE, label="Shuffled samples")
    if encoders is not None:
        places = encoders["complexity"], encoders["informativeness"]
        ax.scatter(*places, 18, _style.GREEN, marker="D", label="Your encoders", zorder=3)
        width = max(width, 1.04 * places[0].max())
    ax.set(xlim=(0, width), ylim=(0, 1.06 * ceiling or 1))
    ax.set(xlabel="Complexity I(X;T), bits", ylabel="Informativeness I(T;Y), bits")
    ax.spines[["top", "right"]].set_visible(False)
    handles = {label: handle for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    is_plain = len(curves) == 1 and curves[0].baseline is None
    legend = ax.legend(
        handles.values(), handles, loc="lower right" if is_plain else "best", frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def _draw(ax: Axes, curve: Curve, name: str, colour: str, jump_colour: str) -> None:
    order = np.argsort(curve.beta, kind="stable")
    across = curve.complexity[order]
    up = curve.informativeness[order]
    marker = "o" if len(curve) <= 200 else ""
    tops = np.flatnonzero(curve.jump[order])
    line = np.insert([across, up], tops, np.nan, axis=1)
    ax.plot(*line, marker=marker, markersize=3.5, color=colour, label=name, clip_on=False)
    if len(tops):
        ends = np.array([across, up])[:, np.column_stack([tops - 1, tops])]
        bridges = np.insert(ends, 2, np.nan, axis=2).reshape(2, -1)
        ax.plot(*bridges, "--", color=jump_colour, label="Jump: mix its two ends", zorder=1)
    for flags, label, mark in (
        (~curve.converged, "Not converged", "x"),
        (curve.capped, "At the cluster limit", "+"),
    ):
        if flags.any():
            ax.plot(across[flags[order]], up[flags[order]], mark, color=_style.RED, label=label)


def _annotate_betas(ax: Axes, curve: Curve, width: float) -> None:
    aims = width * np.array([0.2, 0.45, 0.7])
    for place in np.unique(np.abs(curve.complexity[:, None] - aims).argmin(axis=0)):
        point = curve.complexity[place], curve.informativeness[place]
        text = f"β = {curve.beta[place]:.3g}"
        ax.annotate(text, point, (6, -13), textcoords="offset points", size=9)
