"""Figures of IB curves."""

import itertools
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ibcore.ib import Curve, DistortionCurve, GaussianCurve, LearnedCurve
from ibcore.plot import _style

if TYPE_CHECKING:
    import pandas as pd

AnyCurve = Curve | LearnedCurve | GaussianCurve

_MOST_MARKED = 200  # points of a curve; the markers of more would run together


def information_plane(
    curve: AnyCurve | Mapping[str, AnyCurve],
    encoders: "pd.DataFrame | None" = None,
    *,
    ax: Axes | None = None,
) -> Figure:
    """Draw informativeness against complexity, under the bounds that no encoder can pass.

    This is the information plane of Tishby, Pereira and Bialek (1999). Jumps are dashed. A curve
    from samples is drawn with its held-out band and its shuffled baseline.

    Args:
        curve: A result of `ib.sweep`, `ib.learn` or `ib.gaussian`. A dict of them by name gives a
            line for each.
        encoders: A result of `Curve.efficiency`, to mark on the plane.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        >>> from ibcore import ib, plot
        >>> figure = plot.information_plane(ib.sweep([[9, 1], [1, 9]]))
        >>> figure.axes[0].get_xlabel()
        'Complexity I(X;T), bits'
        >>> plot.save(figure, "plane.png")
    """
    curves = list(curve.values()) if isinstance(curve, Mapping) else [curve]
    if not curves or not all(isinstance(one, AnyCurve) for one in curves):
        raise TypeError(
            "curve must be a result of ib.sweep, learn or gaussian, or a dict of them by name"
        )
    figure, ax = _style.axes(ax, 6.4, 4.4)
    ceiling = max(map(_ceiling, curves))
    width = 1.04 * max(*(one.complexity.max() for one in curves), ceiling, 1e-9)
    if not any(isinstance(one, LearnedCurve) for one in curves):  # its I(X;Y) is not known
        corners = [0, ceiling, width], [0, ceiling, ceiling]
        ax.plot(*corners, ":", color=_style.GREY, label="Upper bound")
    if isinstance(curve, Mapping):
        for (name, one), colour in zip(curve.items(), itertools.cycle(_style.SERIES)):
            _draw(ax, one, str(name), colour, colour)
    elif not isinstance(curve, Curve):
        name = "Gaussian IB" if isinstance(curve, GaussianCurve) else "Lower bound, held out"
        _draw(ax, curve, name, _style.BLUE, _style.SKY)
        _annotate_betas(ax, curve, width)
    else:
        name = "IB" if curve.alpha == 1 else f"IB at alpha {curve.alpha:g}"
        _draw(ax, curve, name, _style.BLUE, _style.SKY)
        _annotate_betas(ax, curve, width)
        if (chance := curve.baseline) is not None:
            shuffled = chance.complexity, chance.informativeness
            ax.plot(*shuffled, "--", color=_style.ORANGE, label="Shuffled samples")
        if (held_out := curve.held_out) is not None:
            order = curve.beta.argsort()
            across = curve.complexity[order]
            estimate, low, high = np.array(held_out)[:, order]
            ax.plot(across, estimate, color=_style.GREEN, label="Lower bound, held out")
            ax.fill_between(across, low, high, color=_style.GREEN, alpha=0.2, linewidth=0)
    if encoders is not None:
        across = encoders["complexity"]
        up = encoders["informativeness"]
        ax.scatter(across, up, s=18, c=_style.GREEN, marker="D", label="Your encoders", zorder=3)
        width = max(width, 1.04 * across.max())
    ax.set(xlim=(0, width), ylim=(0, 1.06 * max(ceiling, 0) or 1))
    ax.set(xlabel="Complexity I(X;T), bits", ylabel="Informativeness I(T;Y), bits")
    ax.spines[["top", "right"]].set_visible(False)
    handles = {label: handle for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    is_plain = len(curves) == 1 and getattr(curves[0], "baseline", None) is None
    legend = ax.legend(
        handles.values(), handles, loc="lower right" if is_plain else "best", frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def rate_distortion(curve: DistortionCurve, *, ax: Axes | None = None) -> Figure:
    """Draw the least rate for each distortion.

    Args:
        curve: A result of `ib.rate_distortion`.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        >>> from ibcore import ib, plot
        >>> figure = plot.rate_distortion(ib.rate_distortion([0.5, 0.5], [[0, 1], [1, 0]]))
        >>> figure.axes[0].get_ylabel()
        'Rate, bits'
        >>> plot.save(figure, "rate.png")
    """
    figure, ax = _style.axes(ax, 6.4, 4.4)
    order = curve.beta.argsort()
    ax.plot(
        curve.distortion[order],
        curve.rate[order],
        "o-",
        markersize=3.5,
        color=_style.BLUE,
        clip_on=False,
    )
    if (is_open := ~curve.converged).any():
        ax.plot(
            curve.distortion[is_open],
            curve.rate[is_open],
            "x",
            color=_style.RED,
            label="Not converged",
        )
        ax.legend(frameon=False)
    ax.set(xlabel="Distortion", ylabel="Rate, bits", ylim=0)
    ax.spines[["top", "right"]].set_visible(False)
    return figure


def _ceiling(curve: AnyCurve) -> float:
    """Return I(X;Y) or, where that is not known, the top of the curve's band."""
    if isinstance(curve, LearnedCurve):
        return float(curve.high.max())
    return curve.joint.information if isinstance(curve, Curve) else curve.information


def _draw(ax: Axes, curve: AnyCurve, name: str, colour: str, jump_colour: str) -> None:
    order = np.argsort(curve.beta, kind="stable")
    across = curve.complexity[order]
    up = curve.informativeness[order]
    marker = "o" if len(curve) <= _MOST_MARKED else ""
    tops = np.flatnonzero(curve.jump[order] if isinstance(curve, Curve) else [])  # of the jumps
    line = np.insert([across, up], tops, np.nan, axis=1)  # a NaN breaks the line
    ax.plot(*line, marker=marker, markersize=3.5, color=colour, label=name, clip_on=False)
    if isinstance(curve, LearnedCurve):
        ax.fill_between(
            across, curve.low[order], curve.high[order], color=colour, alpha=0.2, linewidth=0
        )
    if not isinstance(curve, Curve):
        return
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


def _annotate_betas(ax: Axes, curve: AnyCurve, width: float) -> None:
    aims = width * np.array([0.2, 0.45, 0.7])
    for place in np.unique(np.abs(curve.complexity[:, None] - aims).argmin(axis=0)):
        point = curve.complexity[place], curve.informativeness[place]
        text = f"β = {curve.beta[place]:.3g}"
        ax.annotate(text, point, (6, -13), textcoords="offset points", size=9)
