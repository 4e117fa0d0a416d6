"""Figures of rewards and their abstractions. Rewards are coloured by viridis."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike, NDArray

from ibcore import explain
from ibcore.explain import Abstraction, Ladder, Legend, RuleLadder
from ibcore.explain.domains import Palette
from ibcore.plot import _groups, _style

_MAP = _groups.MAP
_SHADES = Normalize(0, 1)
_MOST_PIXELS = 1000  # along a side; more would not show
_MOST_POINTS = 4000
_MOST_WRITTEN = 64  # squares that have room for their number
_MARKERS = "osD^vP"


def rewards(grid: ArrayLike, *, ax: Axes | None = None) -> Figure:
    """Draw a grid of rewards as a heat map. A small grid also has its numbers written on it.

    Args:
        grid: Rewards in rows and columns. Squares that are masked or NaN are left as holes.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        >>> from ibcore import plot
        >>> figure = plot.rewards([[0, 0.5], [-1, float("nan")]])
        >>> [text.get_text() for text in figure.axes[0].texts]
        ['0', '0.5', '-1', '']
        >>> plot.save(figure, "rewards.png")
    """
    values = np.ma.filled(np.ma.asarray(grid, np.float64), np.nan)
    if values.ndim != 2:
        raise ValueError(f"grid must have rows and columns, not the shape {values.shape}")
    figure, ax = _style.axes(ax, 5, 4)
    image = _heat_map(ax, values, Normalize())
    if values.size <= _MOST_WRITTEN:
        texts = np.char.mod("%.2g", values.round(12) + 0)  # adding 0 turns -0 into 0
        _style.write_cells(image, np.where(np.isnan(values), "", texts), size=8)
    figure.colorbar(image, ax=ax, label="Reward", shrink=0.8)
    return figure


def colours(palette: Palette, *, ax: Axes | None = None) -> Figure:
    """Draw the chips of a palette that Sanneman et al. show, and say where they come from.

    Args:
        palette: A result of `explain.domains.palette`.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        >>> from ibcore import explain, plot
        >>> figure = plot.colours(explain.domains.palette())
        >>> figure.axes[0].get_xlabel()
        "Computed colours, not the World Color Survey's"
        >>> plot.save(figure, "colours.png")
    """
    figure, ax = _style.axes(ax, 6, 4.2)
    ax.imshow(np.nan_to_num(palette.chart(palette.chips[["red", "green", "blue"]]), nan=1))
    _bare(ax)
    ax.set_xlabel(palette.source[0].upper() + palette.source[1:], size=8)
    return figure


def abstraction(
    chosen: Abstraction, palette: Palette | None = None, *, ax: Axes | None = None
) -> Figure:
    """Draw the groups, each with a letter and a shade of its own, and their values beside.

    A grid, a table whose two features fill one, or rewards on the chips of `palette` become a heat
    map. Anything else is drawn as the sorted rewards, with the steps that stand in for them.

    Args:
        chosen: A rung of the ladder from `explain.abstractions`.
        palette: The palette, if the states are its chips.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        >>> from ibcore import explain, plot
        >>> figure = plot.abstraction(explain.abstractions([[0, 1], [9, 10]]).best(max_groups=2))
        >>> figure.axes[0].get_title()
        '2 groups, 1.00 bits, distortion 0.25'
        >>> plot.save(figure, "groups.png")
    """
    figure, ax = _style.axes(ax, 6.2, 4.2)
    low = float(np.nanmin(chosen.rewards))
    high = float(np.nanmax(chosen.rewards))
    legend = explain.legend(chosen.values, low, high)
    labels = chosen.labels
    if palette is not None:
        has_keys = _group_map(ax, legend, np.nan_to_num(palette.chart(labels), nan=-1).astype(int))
        _bare(ax)
    elif labels.ndim == 2:
        has_keys = _group_map(ax, legend, labels)
    elif (features := _grid_features(chosen)) is not None:
        has_keys = _feature_map(ax, legend, labels, features)
    else:
        has_keys = False
        _steps(ax, chosen, legend)
    groups = "1 group" if chosen.n_groups == 1 else f"{chosen.n_groups:,} groups"
    ax.set_title(
        f"{groups}, {chosen.complexity:.2f} bits, distortion {chosen.distortion:.3g}", size=10
    )
    if chosen.n_groups <= _groups.MOST_SWATCHES:
        _groups.add_swatches(ax, legend, "Value", has_keys)
    else:
        bar = figure.colorbar(pyplot.cm.ScalarMappable(_SHADES, _MAP), ax=ax, shrink=0.8)
        ticked = np.linspace(0, chosen.n_groups - 1, 7).astype(int)
        bar.set_ticks(
            np.take(legend.shades, ticked).tolist(), labels=np.take(legend.texts, ticked).tolist()
        )
        bar.set_label("Value")
    return figure


def ladder(
    rungs: Sequence[Abstraction] | Mapping[str, Sequence[Abstraction]],
    palette: Palette | None = None,
) -> Figure:
    """Draw abstractions side by side.

    Args:
        rungs: From 1 to 8 abstractions. A dict of such sequences gives a named row for each.
        palette: The palette, if the states are its chips.

    Returns:
        The figure.

    Example:
        >>> from ibcore import explain, plot
        >>> figure = plot.ladder(explain.abstractions([[0, 1], [9, 10]])[:2])
        >>> [ax.get_title() for ax in figure.axes]
        ['1 group, 0.00 bits, distortion 20.5', '2 groups, 1.00 bits, distortion 0.25']
        >>> plot.save(figure, "ladder.png")
    """
    rows = rungs if isinstance(rungs, Mapping) else {"": rungs}
    width = max(map(len, rows.values()), default=0)
    if not 0 < width <= 8:
        raise ValueError("give from 1 to 8 abstractions for each row, such as ladder[1:5]")
    figure = pyplot.figure(figsize=(4.2 * width, 3.3 * len(rows)), layout="constrained")
    for row, (name, chosen) in enumerate(rows.items()):
        for column, rung in enumerate(chosen):
            ax = figure.add_subplot(len(rows), width, row * width + column + 1)
            abstraction(rung, palette, ax=ax)
            if name and not column:
                ax.set_ylabel(name, parse_math=False, size=11)
    return figure


def tradeoff(
    ladders: Ladder | RuleLadder | Mapping[str, Ladder | RuleLadder], *, ax: Axes | None = None
) -> Figure:
    """Draw distortion against complexity, with a point for each rung of a ladder.

    Args:
        ladders: A result of `explain.abstractions` or `explain.rules`. A dict of them by name
            gives a line for each.
        ax: Where to draw. By default, in a new figure.

    Returns:
        The figure.

    Example:
        >>> from ibcore import explain, plot
        >>> grid = explain.domains.manhattan_grid()
        >>> ladders = {"reward": explain.abstractions(grid), "rules": explain.rules(grid)}
        >>> figure = plot.tradeoff(ladders)
        >>> len(figure.axes[0].lines)
        2
        >>> plot.save(figure, "tradeoff.png")
    """
    figure, ax = _style.axes(ax, 6, 4.2)
    named = ladders if isinstance(ladders, Mapping) else {"": ladders}
    lines = []
    for place, rungs in enumerate(named.values()):
        points = sorted((one.complexity, one.distortion) for one in rungs)
        bits, distortions = zip(*points, strict=True)
        style: dict = {
            "color": _style.SERIES[place % len(_style.SERIES)],
            "marker": _MARKERS[place % len(_MARKERS)],
        }
        lines += ax.plot(bits, distortions, markersize=4, clip_on=False, **style)
    if isinstance(ladders, Mapping):
        for text in ax.legend(lines, list(named), frameon=False, title="Grouped by").get_texts():
            text.set_parse_math(False)
    ax.set(xlabel="Complexity, bits", ylabel="Distortion (mean squared error)", xlim=0, ylim=0)
    ax.spines[["top", "right"]].set_visible(False)
    return figure


def _heat_map(ax: Axes, values: NDArray, scale: Normalize) -> AxesImage:
    rows, columns = values.shape
    down = _style.stride(rows, _MOST_PIXELS)
    across = _style.stride(columns, _MOST_PIXELS)
    image = ax.imshow(
        values[::down, ::across],
        _MAP,
        scale,
        aspect="equal" if max(rows, columns) <= 4 * min(rows, columns) else "auto",
        interpolation="nearest",
        extent=(-0.5, columns - 0.5, rows - 0.5, -0.5),
    )
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return image


def _bare(ax: Axes) -> None:
    ax.set(xticks=[], yticks=[], frame_on=False)


def _group_map(ax: Axes, legend: Legend, groups: NDArray) -> bool:
    """Draw a grid of groups, and say whether their letters are on it."""
    _heat_map(ax, _groups.shades_of(legend, groups), _SHADES)
    rows, columns = groups.shape
    return _groups.write_keys(ax, legend, groups, range(columns), range(rows))


def _grid_features(chosen: Abstraction) -> pd.DataFrame | None:
    """Return two numeric features, if the states are the points of their grid."""
    features = chosen.features.select_dtypes("number")
    if features.shape[1] != 2 or features.isna().any(axis=None):
        return None
    sides = features.nunique()
    is_grid = sides.min() > 1 and sides.prod() <= 2 * len(features)
    return features if is_grid and not features.duplicated().any() else None


def _feature_map(ax: Axes, legend: Legend, labels: NDArray, features: pd.DataFrame) -> bool:
    """Draw the groups over two features, and say whether their letters are on it."""
    is_matrix = str(features.columns[0]).casefold() == "row"
    features = features.iloc[:, ::-1] if is_matrix else features
    columns, xs = features.iloc[:, 0].factorize(sort=True)
    rows, ys = features.iloc[:, 1].factorize(sort=True)
    groups = np.full((len(ys), len(xs)), -1)
    groups[rows, columns] = labels
    down = _style.stride(len(ys), _MOST_PIXELS)
    across = _style.stride(len(xs), _MOST_PIXELS)
    shades = _groups.shades_of(legend, groups[::down, ::across])
    ax.pcolormesh(xs[::across], ys[::down], shades, cmap=_MAP, norm=_SHADES, rasterized=True)
    ax.yaxis.set_inverted(is_matrix)
    for axis, name, ticks in zip((ax.xaxis, ax.yaxis), features.columns, (xs, ys), strict=True):
        axis.set_label_text(str(name), parse_math=False)
        axis.set_major_locator(MaxNLocator(6, integer=bool((ticks % 1 == 0).all())))
    return _groups.write_keys(ax, legend, groups, xs, ys)


def _steps(ax: Axes, chosen: Abstraction, legend: Legend) -> None:
    """Draw the sorted rewards as a line, and each group's value as a bar as long as its share."""
    true = chosen.rewards.ravel()
    order = np.lexsort([true, chosen.believed.ravel()])
    order = order[: chosen.n_states]  # those that are left out are NaN, which sorts last
    ends = chosen.weights.ravel()[order].cumsum()
    shown = np.unique(np.searchsorted(ends, np.linspace(0, ends[-1], _MOST_POINTS)))
    borders = np.append(0, chosen.shares.cumsum())
    colours = _MAP(legend.shades).tolist()
    ax.hlines(chosen.values, borders[:-1], borders[1:], colours, linewidth=6)
    heights = true[order[shown]]
    xs = np.append(0, ends[shown])
    ys = np.append(heights[0], heights)
    ax.plot(xs, ys, drawstyle="steps-pre", color="black", linewidth=1)
    ax.set(xlabel="Share of states", ylabel="Reward (line) and group value (bars)", xlim=(0, 1))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
