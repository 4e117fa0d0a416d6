"""How far other encoders lie from a curve, as in Zaslavsky, Kemp, Regier and Tishby 2018."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray
from scipy.special import entr

from ibcore._core import checks
from ibcore.ib._joint import BITS, Joint

if TYPE_CHECKING:
    from ibcore.ib._curve import Curve

_ZOOMS = 4  # times that the betas around each encoder's best one are halved


def efficiency(curve: "Curve", encoders: Any) -> pd.DataFrame:
    """See `Curve.efficiency`."""
    if not isinstance(encoders, Mapping):
        is_list = isinstance(encoders, list | tuple) and all(np.ndim(e) == 2 for e in encoders)
        encoders = dict(enumerate(encoders if is_list or np.ndim(encoders) == 3 else [encoders]))
    if not encoders:
        raise ValueError("encoders is empty: give at least one table")
    joint = curve.joint
    tables = [_checked(f"encoders[{name!r}]", table, joint) for name, table in encoders.items()]
    complexity, informativeness, entropy = np.transpose(
        [_figures(joint, table) for table in tables]
    )
    price = (1 - curve.alpha) * entropy + curve.alpha * complexity

    curve = curve.with_betas([1.0])
    curve = curve[int(np.searchsorted(curve.beta, 1)) :]  # below 1, no loss is smaller
    for zoom in range(_ZOOMS + 1):
        losses = (price[:, None] - curve.cost) / curve.beta - informativeness[:, None]
        best = losses.argmin(axis=1)
        if zoom < _ZOOMS:
            neighbours = np.clip([best - 1, best + 1], 0, len(curve) - 1)
            curve = curve.with_betas(np.sqrt(curve.beta[best] * curve.beta[neighbours]).ravel())
    optima = {place: curve[place].encoder for place in set(best.tolist())}
    return pd.DataFrame(
        {
            "complexity": complexity,
            "informativeness": informativeness,
            "loss": losses.min(axis=1),
            "beta": curve.beta[best],
            "gnid": [
                _gnid(joint.px, table, optima[place])
                for table, place in zip(tables, best, strict=True)
            ],
        },
        index=list(encoders),
    )


def _checked(name: str, table: Any, joint: Joint) -> NDArray[np.float64]:
    """Return q(w|x) from a table of counts or probabilities."""
    if (
        isinstance(table, pd.DataFrame)
        and joint.x_labels is not None
        and not table.index.equals(joint.x_labels)
    ):
        if len(unknown := table.index.difference(joint.x_labels)):
            raise ValueError(f"{name} has a row {unknown[0]!r}, which is not a label of the joint")
        table = table.reindex(joint.x_labels, fill_value=0)
    counts = checks.weights(name, table.toarray() if scipy.sparse.issparse(table) else table)
    if counts.ndim != 2 or len(counts) != joint.shape[0]:
        raise ValueError(
            f"{name} has shape {counts.shape}: it needs {joint.shape[0]} rows, one for each x"
        )
    totals = counts.sum(axis=1, keepdims=True)
    if (silent := (totals[:, 0] == 0) & (joint.px > 0)).any():
        raise ValueError(f"{name} is all zero in row {silent.argmax()}: every x needs some word")
    return counts / np.where(totals > 0, totals, 1)


def _figures(joint: Joint, encoder: NDArray[np.float64]) -> tuple[float, float, float]:
    pxw = joint.px[:, None] * encoder
    occurs = joint._groups >= 0
    grouped = np.zeros((joint._rows.count, encoder.shape[1]))
    np.add.at(grouped, joint._groups[occurs], pxw[occurs])
    return (
        _information(pxw),
        _information(grouped.T @ joint._conditional()),
        entr(pxw.sum(axis=0)).sum() * BITS,
    )


def _information(table: NDArray[np.float64]) -> float:
    sides = entr(table.sum(axis=0)).sum() + entr(table.sum(axis=1)).sum()
    return max(sides - entr(table).sum(), 0) * BITS


def _gnid(
    px: NDArray[np.float64], first: NDArray[np.float64], second: NDArray[np.float64]
) -> float:
    """Return 1 - I(W;V) / max(I(W;W'), I(V;V')), for words drawn independently given x."""

    def shared(one: NDArray[np.float64], other: NDArray[np.float64]) -> float:
        return _information((one.T * px) @ other)

    most = max(shared(first, first), shared(second, second))
    return 1 - shared(first, second) / most if most > 1e-12 else 0.0
