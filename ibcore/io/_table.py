"""An open table, in whatever format, and the report of what was read from it."""

import functools
import io
import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore._core.files import FilePath
from ibcore.io import _layout, _sources
from ibcore.io._numbers import Marks

if TYPE_CHECKING:
    import pandas as pd

LABELS = "auto", "none", "rows", "columns", "both"
TOTALS = "auto", "drop", "keep"
LOG = logging.getLogger("ibcore.io")
"""Hears what was read from each file, at the level INFO. The commands print it."""

_SAMPLE_CELLS = 2**15
_MOST_QUOTED = 3
_LONGEST_QUOTE = 40


@dataclass(frozen=True)
class Options:
    """What settles a file that could be read in two ways."""

    labels: str = "auto"
    """Whether the first column labels the "rows", and the first row the "columns"."""
    totals: str = "auto"
    """Whether to "drop" or "keep" a first or last line that could be a total."""
    sheet: str | None = None
    """A workbook's sheet, by name or by number from 1."""

    def __post_init__(self) -> None:
        checks.one_of("labels", self.labels, LABELS)
        checks.one_of("totals", self.totals, TOTALS)


class Table:
    """A text file, a sheet or a Parquet file. Readers add sentences to its `report`."""

    def __init__(self, path: Path, options: Options, is_ragged: bool = False) -> None:
        self.options = options
        self.report: list[str] = []
        self.known_labels: str | None = None
        """The labels that the format shows to be there: "columns" or "both"."""
        self._frame: pd.DataFrame | None = None
        kind = _sources.format_of(path)
        if options.sheet is not None and kind not in _sources.WORKBOOKS:
            raise ValueError("it is not a workbook, so it has no sheets: leave out --sheet")
        if kind in _sources.ARRAYS:
            raise ValueError("it is an array, which has no named columns: save a table as CSV")
        if kind in _sources.PARQUET:
            self._frame, has_index = _sources.read_parquet(path)
            self.known_labels = "both" if has_index else "columns"
            sample = self._frame.head(_SAMPLE_CELLS // max(self._frame.shape[1], 1) + 20)
            self._text = sample.to_csv(sep="\t", index=False, lineterminator="\n").encode()
            rows = _layout.split(self._text.decode().splitlines(keepends=True), "\t")
            self.layout = _layout.Layout("\t", rows, len(self._text), [])
            return
        separator = None
        if kind in _sources.WORKBOOKS:
            self._text, sheet = _sources.read_sheet(path, options.sheet)
            self.report.append(sheet)
            separator = "\t"
        else:
            self._text = _sources.read_text(path)
        self.layout = _layout.find_layout(self._text, options.labels, separator, is_ragged)
        if self.layout.has_short_header:
            self.known_labels = "both"
        if self.layout.skipped:
            self.report.append(f"Skipped as titles or notes: {quoted(self.layout.skipped)}.")

    @functools.cached_property
    def sample(self) -> list[list[str]]:
        """The cells of the first rows, all of one length, without the columns that are empty."""
        rows = [row.cells for row in self.layout.rows]
        width = max(map(len, rows))
        padded = [row + [""] * (width - len(row)) for row in rows]
        columns = [column for column in zip(*padded, strict=True) if any(column)]
        return [list(row) for row in zip(*columns, strict=True)]

    @functools.cached_property
    def marks(self) -> Marks:
        """How it writes numbers."""
        return Marks.of((cell for row in self.sample for cell in row), self.layout.separator)

    def all_rows(self) -> list[_layout.Row]:
        """Return every row, as text. It is for short files."""
        text = self._text[: self.layout.end].decode()
        if self._frame is not None:
            text = self._frame.to_csv(sep="\t", index=False, lineterminator="\n")
        first = self.layout.rows[0]
        rows = _layout.split(io.StringIO(text).readlines(), self.layout.separator)
        return [first, *(row for row in rows if row.start > first.start)]

    def plain_grid(self) -> NDArray[np.float64] | None:
        """Return a table of plain numbers without loading pandas, which outlasts a small job."""
        if self.marks != Marks():
            return None
        separator = self.layout.separator.strip(" \n") or None
        try:
            grid = np.loadtxt(self._body(header=False), float, None, separator, ndmin=2)
        except ValueError:
            return None  # the full reading copes, or names the cause
        return grid if np.isfinite(grid).all() else None

    def cells(self, *, header: bool, text: Collection[int] = ()) -> "pd.DataFrame":
        """Return the cells, indexed by their row in the file, without empty rows and columns.

        The columns at the places `text` among `sample`'s stay as written. Others may be numbers.
        """
        import pandas as pd

        first = self.layout.rows[0]
        rows = [row.cells for row in self.layout.rows]
        filled = sorted({place for row in rows for place, cell in enumerate(row) if cell})
        as_text = [filled[place] for place in text]
        if self._frame is None:
            frame = self._parsed(header, as_text)
        else:
            frame = self._frame.set_axis(range(self._frame.shape[1]), axis=1)
            frame = frame.astype(dict.fromkeys(as_text, "string"))
        frame.index = pd.RangeIndex(len(frame)) + (first.stop if header else first.start) + 1
        for place in frame.select_dtypes(exclude=["number", "bool"]):
            frame[place] = _stripped(frame[place])
        names: list = [*first.cells, ""][: frame.shape[1]]
        is_used = frame.notna().any().to_numpy() | np.array(names, bool)
        frame.columns = names if header else range(1, frame.shape[1] + 1)
        frame = frame.loc[:, is_used].dropna(how="all")
        if frame.empty:
            raise ValueError("the table has no rows of data")
        return frame

    def _parsed(self, header: bool, as_text: Sequence[int]) -> "pd.DataFrame":
        import pandas as pd

        first = self.layout.rows[0]
        separator = {" ": r"\s+", "\n": "\t"}.get(self.layout.separator, self.layout.separator)
        too_long = ValueError(f"some rows have more cells than row {first.start + 1}, the first")
        try:
            frame = pd.read_csv(
                self._body(header),
                sep=separator,
                names=range(len(first.cells) + 1),  # the spare one shows too long a row
                dtype=str if self.marks.in_doubt else dict.fromkeys(as_text, str),
                decimal=self.marks.decimal,
                thousands=self.marks.thousands,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            raise too_long if "Expected" in str(error) else error from None
        if not isinstance(frame.index, pd.RangeIndex) or frame.iloc[:, -1].notna().any():
            raise too_long
        return frame

    def _body(self, header: bool) -> io.BytesIO:
        file = io.BytesIO(self._text[: self.layout.end])
        for _ in range(self.layout.rows[0].stop if header else self.layout.rows[0].start):
            file.readline()
        return file


@contextmanager
def opened(
    path: FilePath, options: Options | None = None, is_ragged: bool = False
) -> Iterator[Table]:
    """Open a table. An error in the block names the file. If there is none, log the report."""
    with _sources.naming(path) as file:
        table = Table(file, options or Options(), is_ragged)
        yield table
    if table.report:
        LOG.info("%s: %s", path, " ".join(table.report))


def quoted(texts: Sequence[Any]) -> str:
    """List the first few of some texts for a message, cut short and with no control characters."""
    shown = [repr(str(text)[:_LONGEST_QUOTE]) for text in texts[:_MOST_QUOTED]]
    more = len(texts) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def span(count: int, noun: str, labels: Any = None) -> str:
    """Say how many things there are, with the first and last label if they have any."""
    counted = f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
    if labels is None or not count:
        return counted
    if count == 1:
        return f"{counted} ({quoted([labels[0]])})"
    return f"{counted} ({quoted([labels[0]])} to {quoted([labels[-1]])})"


def _stripped(column: "pd.Series") -> "pd.Series":
    """Return a column as text with no spaces around it, or NaN where it is empty."""
    text = column.astype("str").str.strip()
    return text.mask(column.isna() | (text == ""))
