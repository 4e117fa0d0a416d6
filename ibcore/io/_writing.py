"""Writes tables, whole or not at all, so that text in them stays text."""

from typing import TYPE_CHECKING, Any

from ibcore._core.files import FilePath, atomic_write

if TYPE_CHECKING:
    import pandas as pd


def write_csv(frame: "pd.DataFrame", path: FilePath) -> None:
    """Write a table's columns. Text that a spreadsheet would run gets an apostrophe first."""
    safe = frame.rename(columns=_as_text)
    for place, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            safe.isetitem(place, frame.iloc[:, place].map(_as_text))
    with atomic_write(path) as file:
        safe.to_csv(file, index=False)


def _as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell


def write_latex(frame: "pd.DataFrame", path: FilePath) -> None:
    """Write a table's columns as a booktabs tabular, with LaTeX's special characters escaped."""
    with atomic_write(path) as file:
        file.write(frame.to_latex(index=False, escape=True).encode())
