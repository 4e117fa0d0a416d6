"""Takes a study's tables from DataFrames, or from files collected elsewhere."""

import contextlib
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from ibcore import io
from ibcore._core.files import FilePath

Table: TypeAlias = pd.DataFrame | FilePath
Kinds = Mapping[str, type]

_SUMMARIES = ("total", "totals", "sum", "mean", "average")  # as the label of a last row
_TRUTH_VALUES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def frame_of(table: Table) -> pd.DataFrame:
    """Return a table, with column names in lower case and underscores for spaces."""
    if isinstance(table, pd.DataFrame):
        return table.rename(columns=key)
    frame = io.read_columns(table).rename(columns=key)
    return frame.iloc[:-1] if key(frame.iloc[-1, 0]) in _SUMMARIES else frame


def key(name: object) -> str:
    """Return a column's name as it is matched."""
    return "_".join(str(name).casefold().split())


def columns(table: Table, required: Kinds, optional: Kinds) -> pd.DataFrame:
    """Return these columns as `str`, `float` or `bool`. Only optional ones may have gaps."""
    frame, chosen = frame_of(table), {}
    with contextlib.nullcontext() if isinstance(table, pd.DataFrame) else io.naming(table):
        for name, kind in {**required, **optional}.items():
            if name in required or name in frame:
                cells = frame.iloc[:, io.find_column(frame, name)]
                if kind is not str:
                    cells = cells.mask(cells.isin(["NA", "NaN", "nan"]))  # R's and NumPy's gaps
                if name in required and cells.isna().any():
                    raise ValueError(f"row {cells.isna().idxmax()}, column {name} is empty")
                chosen[name] = _converted(cells.reset_index(drop=True), kind, cells.index)
    return pd.DataFrame(chosen)


def _converted(cells: pd.Series, kind: type, rows: pd.Index) -> pd.Series:
    if kind is float:
        values = (
            pd.to_numeric(cells, errors="coerce").astype(float).replace([np.inf, -np.inf], np.nan)
        )
    else:
        values = cells.map(_text, na_action="ignore").astype(object)
        if kind is bool:
            values = values.map(lambda text: _TRUTH_VALUES.get(text.casefold()), na_action="ignore")
    if (odd := values.isna() & cells.notna()).any():
        wanted = "a number" if kind is float else "true or false"
        at = odd.argmax()
        raise ValueError(
            f'row {rows[at]}, column {cells.name} holds "{cells[at]}": it must be {wanted}'
        )
    return values.eq(True) if kind is bool else values


def _text(cell: object) -> str:
    """A column of whole numbers is read as floats if it has a gap."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def without_excluded(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop every row of a participant who is `excluded` in any."""
    if "excluded" not in frame:
        return frame
    is_out = frame.groupby("participant")["excluded"].transform("any")
    return frame[~is_out].drop(columns="excluded")
