"""Takes a study's tables from DataFrames, or from files collected elsewhere."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from ibcore import io
from ibcore._core.files import FilePath

Table: TypeAlias = pd.DataFrame | FilePath
Kinds = Mapping[str, type]

_TRUTH_VALUES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def has_column(table: Table, name: str) -> bool:
    """Say whether a table has a column with this key."""
    header = table.columns if isinstance(table, pd.DataFrame) else io.header_of(table)
    return name in map(key, header)


def numeric_columns(table: Table) -> list[str]:
    """Return the keys of the named columns that hold numbers."""
    with _opened(table, (), is_quiet=True) as frame:
        numbers = frame.infer_objects().select_dtypes("number").dropna(axis=1, how="all")
        return [name for name in numbers.columns.drop_duplicates(keep=False) if name]


@contextlib.contextmanager
def _opened(table: Table, text: Collection[str], is_quiet: bool = False) -> Iterator[pd.DataFrame]:
    """Yield a table with keys for column names. In a file, the columns `text` stay as written."""
    if isinstance(table, pd.DataFrame):
        yield table.rename(columns=key)
        return
    with io.opened(table, io.Options(totals="drop")) as file:
        frame = io.columns_of(file, [name for name in file.sample[0] if key(name) in text])
        if is_quiet:
            file.report.clear()
        yield frame.rename(columns=key)


def key(name: object) -> str:
    """Return a column's name as it is matched."""
    return "_".join(str(name).casefold().split())


def columns(table: Table, required: Kinds, optional: Kinds) -> pd.DataFrame:
    """Return these columns as `str`, `float` or `bool`. Only optional ones may have gaps."""
    kinds = {**required, **optional}
    chosen = {}
    with _opened(table, [name for name, kind in kinds.items() if kind is str]) as frame:
        for name, kind in kinds.items():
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
    """Undo what saving does: pandas writes 1 as 1.0 beside a gap, and our CSV guards formulas."""
    return re.sub(r"^'(?=[=+\-@])", "", re.sub(r"^(\d+)\.0$", r"\1", str(cell)))


def matched(names: pd.Series, known: Collection[str]) -> pd.Series:
    """Respell names as the one `known` name that differs only in letter case or leading zeros."""

    def plain(name: str) -> str:
        return re.sub(r"(?<!\d)0+(?=\d)", "", key(name))

    spellings = defaultdict(list)
    for name in known:
        spellings[plain(name)].append(name)
    respelt = {}
    for name in set(names.dropna()).difference(known):
        if len(alike := spellings[plain(name)]) > 1:
            raise ValueError(f"the {names.name} {name!r} could be {alike[0]!r} or {alike[1]!r}")
        respelt[name] = alike[0] if alike else name
    return names.map(lambda name: respelt.get(name, name))


def without_excluded(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop every row of a participant who is `excluded` in any."""
    if "excluded" not in frame:
        return frame
    is_out = frame.groupby("participant")["excluded"].transform("any")
    return frame[~is_out].drop(columns="excluded")
