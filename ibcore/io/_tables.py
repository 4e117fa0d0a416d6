"""Reads tables with named columns."""

import csv
import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import numpy as np
from numpy.typing import NDArray

from ibcore._core.files import FilePath
from ibcore.io._layout import Layout, find_layout, is_number

if TYPE_CHECKING:
    import pandas as pd

ARRAY_SUFFIXES = (".npy", ".npz")
MAX_FILE_BYTES = 2**32
_SAMPLE_BYTES = 2**18
_SAMPLE_LINES = 20


@contextmanager
def naming(path: FilePath) -> Iterator[Path]:
    """Refuse an oversized file, and put its name before whatever goes wrong in reading it."""
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"the file is over the limit of {MAX_FILE_BYTES >> 30} GiB")
        yield Path(path)
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not UTF-8 text: save it as "CSV UTF-8" or .xlsx') from None
    except (zipfile.BadZipFile, EOFError) as error:
        raise ValueError(f"{path} is damaged or of another type: {error}") from None
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {str(error).strip()}") from None


class TableFile:
    """A delimited file or the first sheet of a workbook, with its layout worked out."""

    def __init__(self, path: Path) -> None:
        self._path, self._sheet = path, None
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            import pandas as pd

            sheet = pd.read_excel(path, header=None, dtype=str, na_filter=False, engine="openpyxl")
            sheet = sheet.loc[:, (sheet != "").any()]
            self._sheet = sheet.to_csv(sep="\t", header=False, index=False)
        with self._open() as file:
            lines = file.readlines(_SAMPLE_BYTES)
            lines += [line for _ in range(_SAMPLE_LINES) if (line := file.readline())]
        self.layout: Layout = find_layout(lines)

    def _open(self) -> TextIO:
        if self._sheet is not None:
            return io.StringIO(self._sheet)
        return self._path.open(encoding="utf-8-sig")

    def plain_grid(self) -> NDArray[np.float64]:
        """Return a table of plain numbers without loading pandas, which outlasts a small job."""
        separator, decimal, thousands, skipped, _ = self.layout
        with self._open() as file:
            grid = np.loadtxt(
                file, float, None, separator.strip(" ") or None, skiprows=skipped, ndmin=2
            )
        if decimal != "." or thousands or not np.isfinite(grid).all():
            raise ValueError("it is not a grid of plain numbers")
        return grid

    def cells(self, *, header: bool) -> "pd.DataFrame":
        """Return the cells, indexed by their row in the file, without empty rows and columns."""
        import pandas as pd

        layout, start = self.layout, self.layout.skipped + header
        with self._open() as file:
            frame = pd.read_csv(
                file,
                sep=r"\s+" if layout.separator == " " else layout.separator,
                names=range(len(layout.first_row) + 1),  # the spare one shows too long a row
                skiprows=start,
                decimal=layout.decimal,
                thousands=layout.thousands,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
            )
        if not isinstance(frame.index, pd.RangeIndex) or frame.iloc[:, -1].notna().any():
            raise ValueError(f"some rows have more cells than row {layout.skipped + 1}, the first")
        frame.index += start + 1
        for column in frame.select_dtypes(exclude=["number", "bool"]):
            text = frame[column].astype("string").str.replace("\N{NO-BREAK SPACE}", " ")
            frame[column] = text.str.strip().replace("", None)
        names = [*layout.first_row, ""] if header else [""] * frame.shape[1]
        used = frame.notna().any().to_numpy() | np.array(names, bool)
        frame.columns = [name if header else place + 1 for place, name in enumerate(names)]
        frame = frame.loc[:, used].dropna(how="all")
        if frame.empty:
            raise ValueError("the table has no rows of data")
        return frame


def read_columns(path: FilePath, names: Sequence[str] | None = None) -> "pd.DataFrame":
    """Read a table whose first row names its columns; the index is each row's number in the file.

    With `names`, return `select_columns` of it.
    """
    with naming(path) as file:
        frame = TableFile(file).cells(header=True)
        return frame if names is None else select_columns(frame, names)


def select_columns(frame: "pd.DataFrame", names: Sequence[str]) -> "pd.DataFrame":
    """Return the columns with these names, in any letter case, and refuse empty cells."""
    chosen = frame.iloc[:, [find_column(frame, name) for name in names]]
    _refuse_gaps(chosen)
    return chosen.set_axis(list(names), axis=1)


def has_named_columns(path: FilePath) -> bool:
    """Say whether a file is a table with words for column names, not an array or a bare grid."""
    with naming(path) as file:
        if file.suffix.lower() in ARRAY_SUFFIXES:
            return False
        names = [cell for cell in TableFile(file).layout.first_row if cell]
        return not all(map(is_number, names[1:] or names))


def find_column(frame: "pd.DataFrame", name: str) -> int:
    """Return the place of the one column with this name, in any letter case."""
    exact = [place for place, column in enumerate(frame.columns) if column == name]
    places = exact or [
        place
        for place, column in enumerate(frame.columns)
        if str(column).casefold() == name.casefold()
    ]
    if len(places) != 1:
        raise ValueError(
            f'{len(places) or "no"} columns are named "{name}": the columns are '
            + ", ".join(f'"{column}"' for column in frame.columns[:20])
        )
    return places[0]


def to_numbers(cells: "pd.DataFrame") -> NDArray[np.float64]:
    """Return cells that were read from a file as numbers, or name the first that is not one."""
    import pandas as pd

    _refuse_gaps(cells)
    for name, column in cells.select_dtypes(exclude=["number", "bool"]).items():
        odd = pd.to_numeric(column.str.replace(",", "."), errors="coerce").isna()
        row = (odd if odd.any() else column.str.contains(",")).idxmax()
        raise ValueError(f'row {row}, column {name} holds "{column[row]}": it must be a number')
    return cells.to_numpy(np.float64)


def _refuse_gaps(cells: "pd.DataFrame") -> None:
    if (gaps := cells.isna().to_numpy()).any():
        row, column = np.argwhere(gaps)[0]
        raise ValueError(
            f"row {cells.index[row]}, column {cells.columns[column]} is empty: "
            "fill it in, or remove the row"
        )
