"""Writes tables, whole or not at all, so that text in them stays text."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ibcore._core import checks
from ibcore._core.files import FilePath, atomic_write

if TYPE_CHECKING:
    import pandas as pd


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
    suffix = checks.one_of(f"the suffix of {path}", Path(path).suffix.lower(), (".csv", ".parquet"))
    if suffix == ".parquet":
        checks.extra("pyarrow", "Writing Parquet", "parquet")
    return suffix


def write_table(frames: "pd.DataFrame | Iterator[pd.DataFrame]", path: FilePath) -> None:
    """Write a table, or one that comes in parts, as .csv or .parquet by the suffix."""
    (write_csv if check_table_format(path) == ".csv" else _write_parquet)(frames, path)


def _write_parquet(frames: "pd.DataFrame | Iterator[pd.DataFrame]", path: FilePath) -> None:
    from pyarrow import Table, parquet

    tables = (Table.from_pandas(frame, preserve_index=False) for frame in _parts(frames))
    first = next(tables)
    with atomic_write(path) as file, parquet.ParquetWriter(file, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)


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


def write_latex(frame: "pd.DataFrame", path: FilePath) -> None:
    """Write a table's columns as a booktabs tabular, with LaTeX's special characters escaped."""
    with atomic_write(path) as file:
        file.write(frame.to_latex(index=False, escape=True).encode())
