"""The reward functions of Sanneman, Tucker and Shah 2024: grids and colours."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ibcore import io
from ibcore._core import checks
from ibcore._core.files import FilePath

MAX_SIDE = 10_000
BIN_REWARDS = (0.5, -0.5, 0.0, 0.75, 1.0, -1.0, 0.25, -0.75)
"""The reward that Sanneman et al. give to each eighth of the range of blue."""

_ROWS = "ABCDEFGHIJ"  # of the chart, from white to black
_HUES = 40
_CHROMA = 60  # of the computed chips that are not grey, before they are fitted into sRGB


def manhattan_grid(
    rows: int = 5, columns: int = 5, *, peak: tuple[int, int] | None = None
) -> NDArray[np.float64]:
    """Make rewards that fall evenly with each step, from 1 at the peak to -1 farthest from it.

    Args:
        rows: The grid's height.
        columns: Its width.
        peak: The (row, column) of the highest reward. By default it is a quarter of the way down
            and three quarters across.

    Returns:
        The rewards, as (rows, columns).

    Example:
        >>> from ibcore.explain import domains
        >>> domains.manhattan_grid(2, 4, peak=(0, 0))
        array([[ 1. ,  0.5,  0. , -0.5],
               [ 0.5,  0. , -0.5, -1. ]])
    """
    row, column = coordinates(rows, columns)
    peak_row, peak_column = peak or (rows // 4, 3 * columns // 4)
    peak_row = checks.integer("peak's row", peak_row, 0, rows - 1)
    peak_column = checks.integer("peak's column", peak_column, 0, columns - 1)
    steps = abs(row - peak_row) + abs(column - peak_column)
    return 1 - 2 * steps / max(steps.max(), 1)


def random_grid(rows: int = 5, columns: int = 5, *, seed: int = 0) -> NDArray[np.float64]:
    """Make rewards that are uniform from -1 to 1.

    They are the second such grid that NumPy's legacy generator draws. With the defaults this
    appears to be the grid of Sanneman et al.

    Args:
        rows: The grid's height.
        columns: Its width.
        seed: One seed gives one grid.

    Returns:
        The rewards, as (rows, columns).

    Example:
        >>> from ibcore.explain import domains
        >>> domains.random_grid()[0].round(2)
        array([ 0.28, -0.71,  0.89,  0.04, -0.17])
    """
    generator = np.random.RandomState(checks.integer("seed", seed, 0, 2**32 - 1))
    return 2 * generator.random_sample((2, *_shape(rows, columns)))[1] - 1


def coordinates(rows: int = 5, columns: int = 5) -> NDArray[np.float64]:
    """Give each square's row and column, which Sanneman et al. call y and x.

    Args:
        rows: The grid's height.
        columns: Its width.

    Returns:
        An array of the shape (2, rows, columns), with the rows first.

    Example:
        >>> from ibcore.explain import domains
        >>> y, x = domains.coordinates(2, 3)
        >>> x
        array([[0., 1., 2.],
               [0., 1., 2.]])
    """
    return np.indices(_shape(rows, columns), np.float64)


def _shape(rows: int, columns: int) -> tuple[int, int]:
    rows = checks.integer("rows", rows, 1, MAX_SIDE)
    columns = checks.integer("columns", columns, 1, MAX_SIDE)
    return rows, columns


@dataclass(frozen=True, eq=False)
class Palette:
    """Colour chips on the World Color Survey's chart, as `palette` returns them.

    The chart has 10 rows of lightness, and a column for the greys and for each of 40 hues.

    Example:
        >>> from ibcore.explain import domains
        >>> palette = domains.palette()
        >>> int(palette.shown.sum()), palette.chart(palette.blue).shape
        (122, (10, 15))
    """

    chips: pd.DataFrame
    """Each chip's `row` and `hue` on the chart (hue 0 is grey), and its sRGB from 0 to 1."""
    source: str
    """Where the colours come from, for captions."""

    @property
    def red(self) -> NDArray[np.float64]:
        """How red each chip is: the irrelevant reward of Sanneman et al."""
        return self.chips["red"].to_numpy()

    @property
    def blue(self) -> NDArray[np.float64]:
        """How blue each chip is: the continuous reward of Sanneman et al."""
        return self.chips["blue"].to_numpy()

    @property
    def binned_blue(self) -> NDArray[np.float64]:
        """The discontinuous reward of Sanneman et al.: BIN_REWARDS, by eighths of blue."""
        return np.take(BIN_REWARDS, (8 * self.blue).astype(int), mode="clip")

    @property
    def shown(self) -> NDArray[np.bool_]:
        """Which chips Sanneman et al. show: the greys and every third hue, 122 in all."""
        hue = self.chips["hue"].to_numpy()
        return (hue == 0) | (hue % 3 == 1)

    def chart(self, values: ArrayLike) -> NDArray[np.float64]:
        """Lay out values as the chart of the `shown` chips, with NaN where it has no chip.

        Args:
            values: A value for each chip, or a row of them, such as its red, green and blue.
        """
        array = np.asarray(values, np.float64)
        if array.shape[:1] != (len(self.chips),):
            raise ValueError(f"values must have one entry for each of the {len(self.chips)} chips")
        chips = self.chips[self.shown]
        chart = np.full((len(_ROWS), (_HUES + 2) // 3 + 1, *array.shape[1:]), np.nan)
        chart[chips["row"], (chips["hue"] + 2) // 3] = array[self.shown]
        return chart


def palette(chips: FilePath | None = None) -> Palette:
    """Make the colour chips that are the states of the colour task of Sanneman et al.

    Args:
        chips: The World Color Survey's table, cnum-vhcm-lab-new.txt. Without it, a palette with
            the same layout is computed, whose colours are not the survey's.

    Returns:
        The chips, and the rewards that are defined on them.

    Example:
        >>> from ibcore import explain
        >>> palette = explain.domains.palette()
        >>> len(palette.chips), palette.source
        (330, "computed colours, not the World Color Survey's")
        >>> len(explain.abstractions(palette.binned_blue))  # eight rewards need eight groups
        8
    """
    from coloraide import Color

    if chips is None:
        places = [
            (row, hue)
            for row in range(len(_ROWS))
            for hue in range(_HUES + 1)
            if hue == 0 or _ROWS[row] not in "AJ"  # white and black have no hues
        ]
        lightness = [96, *np.linspace(91, 21, 8), 16]
        colours = [
            Color("lch-d65", [lightness[row], _CHROMA if hue else 0, 3 + 9 * hue]).fit(
                "srgb", method="lch-chroma", jnd=0
            )
            for row, hue in places
        ]
        source = "computed colours, not the World Color Survey's"
    else:
        with io.opened(chips) as file:
            table = io.select_columns(io.columns_of(file), ["V", "H", "L*", "a*", "b*"])
            hues, *lab = file.marks.numbers(table.iloc[:, 1:]).T
            letters = table["V"].astype(str).str.upper()
            if not (letters.isin(list(_ROWS)).all() and np.isin(hues, range(_HUES + 1)).all()):
                raise ValueError(
                    f"column V must hold the letters A to J, and H the numbers 0 to {_HUES}"
                )
        places = list(zip(map(_ROWS.index, letters), hues.astype(int), strict=True))
        colours = [Color("lab-d65", point) for point in np.transpose(lab).tolist()]
        source = "World Color Survey chips (Kay, Berlin, Maffi, Merrifield and Cook)"
    frame = pd.DataFrame(places, columns=["row", "hue"])
    frame[["red", "green", "blue"]] = np.clip(
        [colour.convert("srgb").coords() for colour in colours], 0, 1
    )
    return Palette(frame, source)
