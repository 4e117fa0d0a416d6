"""What the figures share."""

import math
from pathlib import Path
from typing import cast

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.typing import ArrayLike

from ibcore._core.files import FilePath, atomic_write
from ibcore.mnk import Game

# From Okabe and Ito's palette.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
SERIES = BLUE, RED, GREEN, ORANGE, PURPLE, SKY
GREY = "#777777"
DIVERGING = "RdBu"
_LUMA = 0.3, 0.59, 0.11  # how bright red, green and blue look


def axes(ax: Axes | None, width: float, height: float) -> tuple[Figure, Axes]:
    """Return the given axes with their figure, or new ones of this size in inches."""
    if ax is None:
        return pyplot.subplots(figsize=(width, height), layout="constrained")
    return cast(Figure, ax.figure), ax


def name_squares(ax: Axes, game: Game) -> None:
    """Label a board's axes so that its squares have their names."""
    letters = [game.square_name(column)[0] for column in range(game.columns)]
    ax.set_xticks(range(game.columns), letters)
    ax.set_yticks(range(game.rows), map(str, range(1, game.rows + 1)))


def ink_on(colour: ArrayLike) -> str:
    """Return whichever of black and white shows better on an RGB or RGBA colour."""
    brightness = np.asarray(colour)[:3] @ _LUMA
    return "white" if brightness < 0.5 else "black"


def stride(count: int, most: int) -> int:
    """Return the least step through `count` things that takes at most `most` of them."""
    return math.ceil(count / most)


def write_cells(image: AxesImage, texts: ArrayLike, size: float = 9) -> None:
    """Write a text on each cell of a heat map."""
    colours = image.to_rgba(np.asarray(image.get_array()))
    for (row, column), text in np.ndenumerate(np.asarray(texts, object)):
        style = {"ha": "center", "va": "center", "color": ink_on(colours[row, column])}
        image.axes.text(column, row, text, style, size=size)


def save(figure: Figure, path: FilePath) -> None:
    """Write a figure to a file, and close it. The file is written whole or not at all.

    Args:
        figure: What any function of `plot` returned.
        path: The file. Its suffix gives the format, such as .png, .svg or .pdf.

    Example:
        >>> from pathlib import Path
        >>> from ibcore import plot
        >>> plot.save(plot.rewards([[0, 1], [2, 3]]), "rewards.pdf")
        >>> Path("rewards.pdf").read_bytes()[:4]
        b'%PDF'
    """
    with atomic_write(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:] or "png", dpi=160)
    pyplot.close(figure)
