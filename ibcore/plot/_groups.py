"""Draws groups so that they can be told apart, with or without seeing colour."""

import math

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from numpy.typing import ArrayLike, NDArray

from ibcore.explain import Legend
from ibcore.plot import _style

MAP = colormaps["viridis"]
MOST_SWATCHES = 32
_SWATCHES_A_COLUMN = 16
_MOST_LETTERED = 450  # squares


def shades_of(legend: Legend, groups: NDArray) -> NDArray[np.float64]:
    """Return each square's place on the colour scale. One that is in no group, -1, gets NaN."""
    return np.append(legend.shades, np.nan)[groups]


def write_keys(ax: Axes, legend: Legend, groups: NDArray, xs: ArrayLike, ys: ArrayLike) -> bool:
    """Write its group's letter on each square of a grid, if there is room, and say if so."""
    if groups.size > _MOST_LETTERED or len(legend.keys) > MOST_SWATCHES:
        return False
    size = np.clip(130 / max(groups.shape), 5, 10)
    for row, column in np.argwhere(groups >= 0):
        group = groups[row, column]
        place = np.asarray(xs)[column], np.asarray(ys)[row]
        ink = _style.ink_on(MAP(legend.shades[group]))
        ax.text(*place, legend.keys[group], color=ink, size=size, ha="center", va="center")
    return True


def add_swatches(ax: Axes, legend: Legend, title: str, has_keys: bool) -> None:
    """Put the legend beside the axes, with the highest value first."""
    entries = dict.fromkeys(zip(legend.shades, legend.texts, legend.keys, strict=True))
    swatches = [
        Patch(color=MAP(shade), label=f"{key}: {text}" if has_keys else text)
        for shade, text, key in sorted(entries, reverse=True)
    ]
    box = ax.legend(
        handles=swatches,
        title=title,
        frameon=False,
        fontsize=9,
        ncols=math.ceil(len(swatches) / _SWATCHES_A_COLUMN),
        loc="center left",
        bbox_to_anchor=(1, 0.5),
    )
    for text in box.get_texts():
        text.set_parse_math(False)
