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
"""The paper's reward for each eighth of the range of blue."""

_ROWS, _HUES = "ABCDEFGHIJ", 40


def manhattan_grid(
    rows: int = 5, columns: int = 5, *, peak: tuple[int, int] | None = None
) -> NDArray[np.float64]:
    """Return rewards that fall evenly with each step, from 1 at the peak to -1 farthest from it.

    The peak is a quarter of the way down and three quarters across, unless given as (row, column).
    """
    row, column = coordinates(rows, columns)
    top, across = peak or (rows // 4, 3 * columns // 4)
    steps = abs(row - checks.integer("peak's row", top, 0, rows - 1)) + abs(
        column - checks.integer("peak's column", across, 0, columns - 1)
    )
    return 1 - 2 * steps / max(steps.max(), 1)


def random_grid(rows: int = 5, columns: int = 5, *, seed: int = 0) -> NDArray[np.float64]:
    """Return rewards uniform in [-1, 1]: the second such grid that NumPy's legacy generator draws.

    With the defaults this appears to be the paper's grid.
    """
    generator = np.random.RandomState(checks.integer("seed", seed, 0, 2**32 - 1))
    return 2 * generator.random_sample((2, *_shape(rows, columns)))[1] - 1


def coordinates(rows: int = 5, columns: int = 5) -> NDArray[np.float64]:
    """Return each square's row (the paper's y) and its column (x), as (2, rows, columns)."""
    return np.indices(_shape(rows, columns), np.float64)


def _shape(rows: int, columns: int) -> tuple[int, int]:
    return checks.integer("rows", rows, 1, MAX_SIDE), checks.integer(
        "columns", columns, 1, MAX_SIDE
    )


@dataclass(frozen=True, eq=False)
class Palette:
    """Chips on the World Color Survey's chart: 10 rows of lightness, by greys and 40 hues."""

    chips: pd.DataFrame
    """Each chip's `row` and `hue` on the chart (hue 0 is grey), and its sRGB from 0 to 1."""
    source: str
    """Where the colours come from, for captions."""

    @property
    def red(self) -> NDArray[np.float64]:
        """The paper's irrelevant reward."""
        return self.chips["red"].to_numpy()

    @property
    def blue(self) -> NDArray[np.float64]:
        """The paper's continuous reward."""
        return self.chips["blue"].to_numpy()

    @property
    def binned_blue(self) -> NDArray[np.float64]:
        """The paper's discontinuous reward: BIN_REWARDS, by eighths of blue."""
        return np.take(BIN_REWARDS, (8 * self.blue).astype(int), mode="clip")

    @property
    def shown(self) -> NDArray[np.bool_]:
        """Which chips the paper shows: the greys and every third hue, 122 in all."""
        hue = self.chips["hue"].to_numpy()
        return (hue == 0) | (hue % 3 == 1)

    def chart(self, values: ArrayLike) -> NDArray[np.float64]:
        """Lay out a value, or a row of them, for each chip as the shown chart, padded with NaN."""
        array = np.asarray(values, np.float64)
        if array.shape[:1] != (len(self.chips),):
            raise ValueError(f"values must have one entry for each of the {len(self.chips)} chips")
        chips = self.chips[self.shown]
        chart = np.full((len(_ROWS), (_HUES + 2) // 3 + 1, *array.shape[1:]), np.nan)
        chart[chips["row"], (chips["hue"] + 2) // 3] = array[self.shown]
        return chart


def palette(chips: FilePath | None = None) -> Palette:
    """Return the World Color Survey's chips from its table cnum-vhcm-lab-new.txt, if given.

    Otherwise return a computed palette with the same layout. Its colours are not the survey's.
    """
    from coloraide import Color

    if chips is None:
        places = [
            (row, hue)
            for row in range(len(_ROWS))
            for hue in range(_HUES + 1)
            if hue == 0 or 0 < row < 9
        ]
        lightness = [96, *np.linspace(91, 21, 8), 16]
        colours = [
            Color("lch-d65", [lightness[row], 60 * (hue > 0), 3 + 9 * hue]).fit(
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
