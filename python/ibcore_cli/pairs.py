"""Makes a joint from a table with a row for each sample, or for each pair and its count."""

from pathlib import Path

import pandas as pd
import scipy.sparse

from ibcore import ib, io

NO_COUNTS = "none"


def read(
    file: Path, x: str, y: str, count: str | None, trial: str | None, window_x: int, window_y: int
) -> ib.Joint:
    """Return the joint of the columns `x` and `y`."""
    is_series = (trial, window_x, window_y) != (None, 1, 1)
    has_counts = count not in (None, NO_COUNTS)
    if is_series and has_counts:
        raise ValueError("--count does not go with --trial or windows, which need samples in order")
    table = io.read_columns(file)
    with io.naming(file):
        frame = io.select_columns(table, list(dict.fromkeys([x, y, trial or x])))
        if count and has_counts:
            return _counted(frame[x], frame[y], io.select_columns(table, [count]))
        if count is None and not is_series:
            _refuse_counts(table, frame)
    trials = [part for _, part in frame.groupby(trial, sort=False)] if trial else [frame]
    xs, ys = ([part[name] for part in trials] for name in (x, y))
    return ib.Joint.from_trials(xs, ys, window_x=window_x, window_y=window_y)


def _counted(x: pd.Series, y: pd.Series, counts: pd.DataFrame) -> ib.Joint:
    (rows, x_labels), (columns, y_labels) = x.factorize(sort=True), y.factorize(sort=True)
    values = io.to_numbers(counts)[:, 0]
    if values.min() < 0:
        raise ValueError(f"row {counts.index[values.argmin()]} has a negative count")
    joint = ib.Joint(scipy.sparse.coo_array((values, (rows, columns))))
    joint.x_labels, joint.y_labels = x_labels, y_labels
    return joint


def _refuse_counts(table: pd.DataFrame, pairs: pd.DataFrame) -> None:
    """A table of counts that is taken for samples shows no information, and no error."""
    taken = {name.casefold() for name in pairs}
    others = [name for name in table.select_dtypes("number") if name.casefold() not in taken]
    named = [name for name in others if name.casefold() in ("count", "counts")]
    if named or (others and others[-1] and not pairs.duplicated().any()):
        name = (named or others)[-1]
        raise ValueError(
            f'the column "{name}" could say how often each pair occurs: pass --count "{name}" '
            f"if so, or --count {NO_COUNTS} if each row is one sample"
        )
