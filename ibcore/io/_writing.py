"""Writes tables, whole or not at all, so that text in them stays text."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ibcore._core import checks
from ibcore._core.files import FilePath, atomic_write

if TYPE_CHECKING:
    import pandas as pd

_MOST_SHEET_ROWS = 2**20 - 1
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def check_outputs(inputs: Iterable[FilePath], *outputs: FilePath | None) -> None:
    """Refuse outputs that are folders, or would replace an input or each other."""
    taken = list(map(Path, inputs))
    for output in map(Path, filter(None, outputs)):
        if output.is_dir():
            raise ValueError(f"{output} is a folder: give the name of a file")
        for path in taken:
            both_exist = path.exists() and output.exists()
            if output.samefile(path) if both_exist else output.resolve() == path.resolve():
                raise ValueError(f"{output} is an input or another output: choose another name")
        taken.append(output)


def check_table_format(path: FilePath) -> str:
    """Return a table's suffix, if that is a format which can be written here."""
    suffix = checks.one_of(f"the suffix of {path}", Path(path).suffix.lower(), _WRITERS)
    if suffix == ".parquet":
        checks.extra("pyarrow", "Writing Parquet", "parquet")
    return suffix


def write_table(frames: "pd.DataFrame | Iterator[pd.DataFrame]", path: FilePath) -> None:
    """Write a table, or one that comes in parts, as .csv, .parquet or .xlsx by the suffix."""
    _WRITERS[check_table_format(path)](frames, path)


def _write_parquet(frames: "pd.DataFrame | Iterator[pd.DataFrame]", path: FilePath) -> None:
    from pyarrow import Table, parquet

    tables = (Table.from_pandas(frame, preserve_index=False) for frame in _parts(frames))
    first = next(tables)
    with atomic_write(path) as file, parquet.ParquetWriter(file, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)


def _write_workbook(frames: "pd.DataFrame | Iterator[pd.DataFrame]", path: FilePath) -> None:
    """A workbook's cells have types, so text needs no apostrophe to stay text."""
    import pandas as pd
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    parts = []
    for part in _parts(frames):
        parts.append(part)
        if sum(map(len, parts)) > _MOST_SHEET_ROWS:
            raise ValueError(
                f"{path}: a sheet holds {_MOST_SHEET_ROWS:,} rows: write CSV or Parquet"
            )
    frame = pd.concat(parts)
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Table")

    def cell(value: Any) -> Any:
        if isinstance(value, pd.Timestamp):
            value = value.isoformat()
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", value))
        text.data_type = "s"
        return text

    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    for row in itertools.chain([frame.columns], rows):
        sheet.append(list(map(cell, row)))
    with atomic_write(path) as file:
        workbook.save(file)


def write_csv(frames: "pd.DataFrame | Iterator[pd.DataFrame]", path: FilePath) -> None:
    """Write a table's columns. Text that a spreadsheet would run gets an apostrophe first."""
    with atomic_write(path) as file:
        for part, frame in enumerate(_parts(frames)):
            safe = frame.rename(columns=_as_text)
            for place, dtype in enumerate(frame.dtypes):
                if dtype.kind not in "biufmM":
                    safe.isetitem(place, frame.iloc[:, place].map(_as_text))
            safe.to_csv(file, index=False, header=not part)


def _parts(frames: "pd.DataFrame | Iterator[pd.DataFrame]") -> Iterator["pd.DataFrame"]:
    return frames if isinstance(frames, Iterator) else iter([frames])


def _as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell


_WRITERS = {".csv": write_csv, ".parquet": _write_parquet, ".xlsx": _write_workbook}


def write_latex(frame: "pd.DataFrame", path: FilePath) -> None:
    """Write `latex_of` a table."""
    with atomic_write(path) as file:
        file.write(latex_of(frame).encode())


def latex_of(frame: "pd.DataFrame") -> str:
    """Return a table's columns as a booktabs tabular, with LaTeX's special characters escaped."""
    signs = {"<": "$<$", ">": "$>$", "≤": r"$\le$", "\N{MINUS SIGN}": "$-$", "|": r"\textbar{}"}
    text = frame.to_latex(index=False, escape=True).translate(str.maketrans(signs))
    return text.replace("\n[", "\n{}[").replace("\n*", "\n{}*")  # or they would join the line break
