"""Curves on disk: a NumPy .npz archive of plain arrays and one JSON header. No pickle."""

import json
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibcore._core.files import FilePath, atomic_write
from ibcore.ib._curve import Curve
from ibcore.ib._joint import MAX_COLUMNS, Joint
from ibcore.ib._points import FIGURES, Points
from ibcore.ib._settings import Settings
from ibcore_ext.ib.rows import Rows

FORMAT, VERSION = "ibcore curve", 1
_ROW_ARRAYS = {"mass": np.float64, "values": np.float64, "starts": np.int64, "columns": np.intc}


def save(curve: Curve, path: FilePath) -> None:
    """Write a curve with its joint, its settings and any baseline."""
    joint, arrays = curve.joint, _arrays(curve)
    if curve.baseline is not None:
        arrays |= {f"baseline/{name}": array for name, array in _arrays(curve.baseline).items()}
    header = {
        "format": FORMAT,
        "version": VERSION,
        "settings": curve._settings._replace(device="cpu", threads=None)._asdict(),
        "labels": [_encoded(joint.x_labels), _encoded(joint.y_labels)],
    }
    with atomic_write(path) as file:
        text = json.dumps(header)
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def load(path: FilePath) -> Curve:
    """Read a curve that `save` wrote."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(arrays["header"].tobytes())
        is_newer = header["format"] == FORMAT and header["version"] > VERSION
        if not is_newer:
            curve = _curve(arrays, "", Settings(**header["settings"]).checked())
            curve.joint.x_labels, curve.joint.y_labels = map(_decoded, header["labels"])
            if "baseline/beta" in arrays:
                curve.baseline = _curve(arrays, "baseline/", curve._settings)
            return curve
    except (ValueError, TypeError, LookupError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is not a whole curve file, as Curve.save writes") from error
    raise ValueError(f"{path} has format version {header['version']}: upgrade ibcore to read it")


def _arrays(curve: Curve) -> dict[str, Any]:
    joint = curve.joint
    arrays = dict(zip(_ROW_ARRAYS, joint._rows.arrays, strict=True))
    arrays |= {"shape": joint.shape, "px": joint.px, "groups": joint._groups}
    arrays |= {
        "samples": joint.n_samples or 0,
        "beta": curve.beta,
        "figures": curve._points.figures,
    }
    return arrays | {
        f"source {place}": source for place, source in enumerate(curve._points.sources)
    }


def _curve(arrays: Mapping[str, NDArray], prefix: str, settings: Settings) -> Curve:
    """Rebuild a curve, checking every size and index that a kernel will trust."""

    def vector(name: str, dtype: Any) -> NDArray:
        return arrays[prefix + name].astype(dtype).reshape(-1)

    mass, values, starts, columns = (vector(name, dtype) for name, dtype in _ROW_ARRAYS.items())
    (count, width), lengths = vector("shape", int).tolist(), np.diff(starts)
    px = vector("px", np.float64)
    groups = vector("groups", np.intc)
    beta = vector("beta", np.float64)
    sources = [arrays[f"{prefix}source {place}"] for place in range(len(beta))]
    is_sparse = len(values) < len(mass) * width
    if not (
        len(lengths) == len(mass) > 0
        and (starts[0], starts[-1]) == (0, len(values))
        and 0 < lengths.min() <= lengths.max() <= width <= MAX_COLUMNS
        and len(columns) == (len(values) if is_sparse else width)
        and 0 <= columns.min() <= columns.max() < width
        and len(px) == len(groups) == count
        and -1 <= groups.min() <= groups.max() < len(mass)
        and all(_fits(source, len(mass), width) for source in sources)
    ):
        raise ValueError("the arrays do not fit together")
    joint = Joint.__new__(Joint)
    joint._adopt(Rows(mass, values, starts, columns, width), px, groups)
    joint.n_samples = int(arrays[prefix + "samples"]) or None
    figures = vector("figures", np.float64).reshape(len(beta), FIGURES)
    return Curve(joint, settings, beta, Points(figures, sources))


def _fits(source: NDArray, count: int, width: int) -> bool:
    if source.ndim == 2:
        return source.dtype == np.float32 and len(source) > 0 and source.shape[1] == width
    return (
        source.dtype == np.intc
        and source.shape == (count,)
        and 0 <= source.min() <= source.max() < count
    )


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
    values, names = list(map(label, record["values"])), list(map(label, record["names"]))
    if len(names) > 1:
        return pd.MultiIndex.from_tuples(values, names=names)
    return pd.Index(values, name=names[0], dtype=record["dtype"], tupleize_cols=False)
