"""Curves on disk: a NumPy .npz archive of plain arrays and one JSON header. No pickle."""

import zipfile
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibcore._core.files import FilePath
from ibcore.ib._curves.trace import Trace
from ibcore.ib._curves.tradeoff import read_archive, write_archive
from ibcore.ib._input.joint import MAX_COLUMNS, Joint
from ibcore.ib._solving.settings import MAX_BETA, Settings
from ibcore.ib._solving.sources import Labels, LocalTable, Shares, Source, Table
from ibcore_ext.ib.points import Point
from ibcore_ext.ib.rows import Rows

FORMAT = "ibcore curve"
VERSION = 2
_ROW_ARRAYS = {"mass": np.float64, "values": np.float64, "starts": np.int64, "columns": np.intc}
_LONGEST_REACH = 70  # nats: what the kernels' exponential covers

Arrays = Mapping[str, NDArray]


class _Figures(NamedTuple):
    """A row of the array `figures`."""

    complexity: float
    informativeness: float
    entropy: float
    made_at: float
    converged: float
    iterations: float
    capped: float


def save(path: FilePath, trace: Trace, baseline: Trace | None) -> None:
    """Write a curve with its joint, its settings and any baseline."""
    arrays = _arrays(trace)
    if baseline is not None:
        arrays |= {f"baseline/{name}": array for name, array in _arrays(baseline).items()}
    header = {
        "format": FORMAT,
        "version": VERSION,
        "settings": trace.settings._replace(device="cpu", threads=None)._asdict(),
        "labels": [_encoded(trace.joint.x_labels), _encoded(trace.joint.y_labels)],
    }
    write_archive(path, header, arrays)


def load(path: FilePath) -> tuple[Trace, Trace | None]:
    """Read a curve and its baseline, of any version up to this one."""
    try:
        header, arrays = read_archive(path)
        is_newer = header["format"] == FORMAT and header["version"] > VERSION
        if not is_newer:
            settings = Settings(**header["settings"]).checked()
            trace = _trace(arrays, settings)
            trace.joint.x_labels, trace.joint.y_labels = map(_decoded, header["labels"])
            baseline = _under("baseline/", arrays)
            return trace, _trace(baseline, settings) if baseline else None
    except (ValueError, TypeError, LookupError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is not a whole curve file, as Curve.save writes") from error
    raise ValueError(f"{path} has format version {header['version']}: upgrade ibcore to read it")


def _arrays(trace: Trace) -> dict[str, Any]:
    joint = trace.joint
    arrays = dict(zip(_ROW_ARRAYS, joint._rows.arrays, strict=True))
    arrays |= {"shape": joint.shape, "px": joint.px, "groups": joint._groups}
    arrays |= {"filled": joint._columns, "samples": joint.n_samples or 0, "beta": trace.betas}
    if joint._blocks is not None:
        arrays["blocks"] = joint._blocks
    arrays["figures"] = [_figures(point) for point in trace.points]
    for place, point in enumerate(trace.points):
        parts = _source_arrays(point.source)
        arrays |= {f"source {place}{suffix}": array for suffix, array in parts.items()}
    return arrays


def _figures(point: Point) -> _Figures:
    return _Figures(
        complexity=point.complexity,
        informativeness=point.informativeness,
        entropy=point.entropy,
        made_at=point.source.beta if isinstance(point.source, Table | LocalTable) else 0,
        converged=point.converged,
        iterations=point.iterations,
        capped=point.capped,
    )


def _source_arrays(source: Source) -> dict[str, Any]:
    match source:
        case Labels():
            return {"": source.of_rows}
        case Table():
            return {"": source.table}
        case LocalTable():
            return {"": source.table, "/reach": source.reach, "/likeliest": source.likeliest}
        case Shares():
            return {"": source.shares, "/starts": source.starts, "/owners": source.owners}
    raise TypeError(f"a curve cannot hold {source!r}")


def _under(prefix: str, arrays: Arrays) -> Arrays:
    return {name[len(prefix) :]: arrays[name] for name in arrays if name.startswith(prefix)}


def _vector(array: NDArray, dtype: Any) -> NDArray:
    return array.astype(dtype).reshape(-1)


def _require(is_true: Any) -> None:
    if not is_true:
        raise ValueError("the arrays do not fit together")


def _require_indices(indices: NDArray, count: int, stop: int, start: int = 0) -> None:
    _require(len(indices) == count and start <= indices.min() and indices.max() < stop)


def _trace(arrays: Arrays, settings: Settings) -> Trace:
    """Rebuild a curve, checking every size and index that a kernel will trust."""
    joint = _joint(arrays)
    betas = _vector(arrays["beta"], np.float64)
    table = _vector(arrays["figures"], np.float64).reshape(len(betas), len(_Figures._fields))
    points = []
    for place, figures in enumerate(map(_Figures._make, table.tolist())):
        source = _source(arrays, f"source {place}", joint._rows, settings.alpha, figures.made_at)
        information = figures.complexity, figures.informativeness, figures.entropy
        search = int(figures.iterations), figures.converged > 0, figures.capped > 0
        points.append(Point(*information, source, *search))
    return Trace(joint, settings, betas, points)


def _joint(arrays: Arrays) -> Joint:
    mass, values, starts, columns = (_vector(arrays[n], t) for n, t in _ROW_ARRAYS.items())
    count, full_width = _vector(arrays["shape"], int).tolist()
    _require(full_width <= MAX_COLUMNS)
    # Version 1 kept the empty columns.
    filled = _vector(arrays.get("filled", np.arange(full_width)), np.intp)
    width = len(filled)
    px = _vector(arrays["px"], np.float64)
    groups = _vector(arrays["groups"], np.intc)
    is_sparse = len(values) < len(mass) * width
    _require(len(px) == count and starts[0] == 0 and starts[-1] == len(values))
    _require_indices(filled, width, full_width)
    _require_indices(np.diff(starts), len(mass), width + 1, start=1)
    _require_indices(columns, len(values) if is_sparse else width, width)
    _require_indices(groups, count, len(mass), start=-1)
    joint = Joint.__new__(Joint)
    joint._adopt(Rows(mass, values, starts, columns, width), px, groups, filled, full_width)
    joint.n_samples = int(arrays["samples"]) or None
    joint._blocks = arrays.get("blocks")
    return joint


def _source(arrays: Arrays, name: str, rows: Rows, alpha: float, made_at: float) -> Source:
    main = arrays[name]
    if f"{name}/owners" in arrays:
        starts = _vector(arrays[f"{name}/starts"], np.int64)
        owners = _vector(arrays[f"{name}/owners"], np.intc)
        _require(starts[0] == 0 and starts[-1] == main.size and np.diff(starts).min() > 0)
        _require_indices(owners, main.size, rows.count)
        _require(np.bincount(owners, minlength=rows.count).all())
        return Shares(starts, owners, _vector(main, np.float64))
    if main.ndim == 1:
        _require_indices(main, rows.count, rows.count)
        return Labels(main.astype(np.intc), int(main.max()) + 1)
    _require(main.dtype == np.float32 and main.shape[1:] == (rows.width,) and len(main))
    _require(np.isfinite(main).all() and 0 <= made_at <= MAX_BETA)
    table = np.ascontiguousarray(main)
    if f"{name}/reach" not in arrays:
        return Table(alpha, table, made_at)
    reach = float(arrays[f"{name}/reach"])
    likeliest = _vector(arrays[f"{name}/likeliest"], np.intc)
    _require(not rows.is_sparse and 0 < reach < _LONGEST_REACH)
    _require_indices(likeliest, rows.count, len(table))
    return LocalTable(table, made_at, reach, likeliest)


def _encoded(labels: pd.Index | None) -> dict[str, Any] | None:
    """Return labels as JSON. One that JSON has no type for is kept as its text."""

    def plain(label: Any) -> Any:
        if isinstance(label, tuple):
            return [plain(part) for part in label]
        label = label.item() if isinstance(label, np.number | np.bool_) else label
        return label if label is None or isinstance(label, str | int | float) else str(label)

    if labels is None:
        return None
    is_time = labels.dtype.kind in "mM"
    return {
        "names": [plain(name) for name in labels.names],
        "values": [plain(label) for label in labels],
        "dtype": str(labels.dtype) if is_time else None,
    }


def _decoded(record: dict[str, Any] | None) -> pd.Index | None:
    def label(value: Any) -> Any:
        return tuple(map(label, value)) if isinstance(value, list) else value

    if record is None:
        return None
    values = list(map(label, record["values"]))
    names = list(map(label, record["names"]))
    if len(names) > 1:
        return pd.MultiIndex.from_tuples(values, names=names)
    return pd.Index(values, name=names[0], dtype=record["dtype"], tupleize_cols=False)
