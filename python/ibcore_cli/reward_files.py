"""Reads the files of `ibcore explain`."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from ibcore.io import Options, Table


def read(
    file: Path, reward: str | None, weight: str | None, group_by: str | None, reading: "Options"
) -> tuple[Any, str | None]:
    """Return a table and the name of its column of rewards, or else an array and None."""
    import numpy as np

    from ibcore import io

    names_a_column = reward or weight or group_by
    if not names_a_column and (
        reading.labels != "auto" or not io.has_named_columns(io.header_of(file, reading))
    ):
        grid = io.read_matrix(file, **dataclasses.asdict(reading))
        grid = grid.toarray() if hasattr(grid, "toarray") else np.asarray(grid)
        return grid[:, 0] if grid.shape[1:] == (1,) else grid, None
    with io.opened(file, reading) as table:
        frame = io.columns_of(table)
        named = [name for name in frame.columns if name]
        column = reward or (named[0] if len(named) == 1 else "reward")
        frame = _with_numbers(table, frame, weight, [column])
        if group_by:
            frame = frame.rename(columns={frame.columns[io.find_column(frame, group_by)]: group_by})
    frame = _without_row_numbers(frame)
    # Rows are known by their number in the file only if nothing else describes them.
    has_features = frame.shape[1] > len({column, weight, group_by} - {None})
    return frame.rename_axis(None if has_features else "row"), column


def read_q(
    file: Path, actions: Sequence[str], weight: str | None, reading: "Options"
) -> "pd.DataFrame":
    """Return a table with a column of values for each action."""
    from ibcore import io

    with io.opened(file, reading) as table:
        return _without_row_numbers(_with_numbers(table, io.columns_of(table), weight, actions))


def as_categories(frame: "pd.DataFrame", names: Sequence[str]) -> "pd.DataFrame":
    """Return a table in which the numbers of some columns are only labels."""
    from ibcore import io

    return frame.astype({frame.columns[io.find_column(frame, name)]: "category" for name in names})


def require_clean_features(frame: "pd.DataFrame") -> None:
    """A stray word would turn a column of numbers into categories, and so change its rules."""
    import pandas as pd

    for name, column in frame.select_dtypes(exclude=["number", "bool", "category"]).items():
        cells = column.dropna().astype(str)
        is_word = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").isna()
        if 0 < is_word.sum() < len(cells) / 4:
            raise ValueError(
                f'row {is_word.idxmax()}, column {name} has "{cells[is_word].iloc[0]}" among '
                f"numbers: mend it, or pass --categories {name} if they are labels"
            )


def _with_numbers(
    table: "Table", frame: "pd.DataFrame", weight: str | None, names: Sequence[str]
) -> "pd.DataFrame":
    """Make numbers of some columns, and spell their names as they were asked for."""
    import numpy as np

    from ibcore import io

    never_occurs = np.zeros(len(frame), bool)
    for name in filter(None, (weight, *names)):
        place = io.find_column(frame, name)
        values = table.marks.numbers(frame.iloc[:, [place]], may_lack=never_occurs)[:, 0]
        if name == weight:
            never_occurs = values == 0
        frame.isetitem(place, values)
        frame = frame.rename(columns={frame.columns[place]: name})
    return frame


def _without_row_numbers(frame: "pd.DataFrame") -> "pd.DataFrame":
    if "" in frame.select_dtypes("number"):  # as pandas and R save them
        frame = frame.drop(columns="")
    return frame.rename(columns={"": "name"})
