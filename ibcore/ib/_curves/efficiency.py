"""How far other encoders lie from a curve, as in Zaslavsky, Kemp, Regier and Tishby 2018."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray
from scipy.special import entr

from ibcore._core import checks
from ibcore.ib._curves.solution import Solution, solution_of
from ibcore.ib._curves.trace import Trace
from ibcore.ib._input.joint import BITS, Joint
from ibcore.ib._solving.frontier import Frontier
from ibcore.ib._solving.sources import Shares
from ibcore_ext.ib.points import Point

_ZOOMS = 4  # times that the betas around each encoder's best one are halved


def efficiency(trace: Trace, encoders: Any) -> pd.DataFrame:
    """See `Curve.efficiency`."""
    if not isinstance(encoders, Mapping):
        encoders = dict(enumerate(encoders if _are_several(encoders) else [encoders]))
    if not encoders:
        raise ValueError("encoders is empty: give at least one table")
    joint = trace.joint
    alpha = trace.settings.alpha
    tables = [_checked(f"encoders[{name!r}]", table, joint) for name, table in encoders.items()]
    grouped = [_grouped(joint, table) for table in tables]
    # Telling equal rows apart adds to the complexity, and to nothing else.
    theirs = [
        Point(_information(joint.px[:, None] * table) / BITS, p.informativeness, p.entropy, None)
        for table, p in zip(tables, grouped, strict=True)
    ]
    with trace.resumed() as frontier:
        most = trace.settings.max_clusters or np.inf
        frontier.offer([point for point in grouped if point.source.clusters <= most])
        for _ in range(_ZOOMS):
            betas, losses = _losses(frontier, theirs)
            best = losses.argmin(axis=1)
            neighbours = np.clip([best - 1, best + 1], 0, len(betas) - 1)
            frontier.add(np.sqrt(betas[best] * betas[neighbours]).ravel().tolist())
        betas, losses = _losses(frontier, theirs)
    best_betas = betas[losses.argmin(axis=1)].tolist()
    optima = {
        beta: solution_of(joint, alpha, beta, frontier.at(beta)).encoder for beta in set(best_betas)
    }
    return pd.DataFrame(
        {
            "complexity": [point.complexity * BITS for point in theirs],
            "informativeness": [point.informativeness * BITS for point in theirs],
            "loss": losses.min(axis=1) * BITS,
            "beta": best_betas,
            "gnid": [
                _gnid(joint.px, table, optima[beta])
                for table, beta in zip(tables, best_betas, strict=True)
            ],
        },
        index=list(encoders),
    )


def _are_several(encoders: Any) -> bool:
    if isinstance(encoders, Sequence):
        return all(isinstance(one, Solution) or np.ndim(one) == 2 for one in encoders)
    return not isinstance(encoders, Solution) and np.ndim(encoders) == 3


def _losses(frontier: Frontier, theirs: list[Point]) -> tuple[NDArray, NDArray]:
    """Return the betas from 1, below which no loss is smaller, and each point's loss at each."""
    alpha = frontier.solver.alpha
    betas = np.array([1.0, *sorted(frontier.points)])
    least = np.array([frontier.at(beta).cost(beta, alpha) for beta in betas])
    costs = np.array([point.price(alpha) - betas * point.informativeness for point in theirs])
    return betas, (costs - least) / betas


def _checked(name: str, table: Any, joint: Joint) -> NDArray[np.float64]:
    """Return q(w|x) from a table of counts or probabilities, or from a solution."""
    if isinstance(table, Solution):
        table = table.encoder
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


def _grouped(joint: Joint, encoder: NDArray[np.float64]) -> Point:
    """Return the point of the encoder averaged over equal rows, as the solvers' encoders are."""
    occurs = joint._groups >= 0
    weights = np.maximum(joint.px[occurs, None], 1e-300)
    grouped = np.zeros((joint._rows.count, encoder.shape[1]))
    np.add.at(grouped, joint._groups[occurs], weights * encoder[occurs])
    return Shares.of(grouped / grouped.sum(axis=1, keepdims=True)).measured(joint._rows)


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
