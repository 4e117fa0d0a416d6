"""An encoder's figures on another joint."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy.special import entr

from ibcore._core import checks
from ibcore.ib._input.joint import BITS, Joint


class Score(NamedTuple):
    """An encoder's figures on another joint, in bits."""

    complexity: float
    informativeness: float
    """I(T;Y) on that joint. From few samples it is too high, as any count of information is."""
    unseen: float
    """The share of that joint whose x the encoder has never seen."""


def with_row(encoder: Any, unseen: NDArray[np.float64]) -> Any:
    """Add a last row to a sparse encoder, for an x that it has not seen."""
    return scipy.sparse.vstack([encoder, scipy.sparse.csr_array(unseen[None])], "csr")


def score(encoder: Any, own: Joint, marginal: NDArray, other: Joint, unseen: str) -> Score:
    """See `Solution.score`."""
    checks.one_of("unseen", unseen, ["marginal", "refuse"])
    if own.x_labels is not None and other.x_labels is not None:
        if not own.x_labels.is_unique:
            raise ValueError("the solution's joint has an x twice, so labels cannot align it")
        places = own.x_labels.to_flat_index().get_indexer(other.x_labels.to_flat_index())
    elif own.shape[0] == other.shape[0]:
        places = np.arange(own.shape[0])
    else:
        raise ValueError(
            f"the joint has {other.shape[0]:,} rows and the solution {own.shape[0]:,}: give both "
            "labels, as a DataFrame or Joint.from_samples does"
        )
    is_unseen = ((places < 0) | (own.px[places] == 0)) & (other.px > 0)
    if is_unseen.any() and (unseen == "refuse" or is_unseen[other.px > 0].all()):
        row = int(is_unseen.argmax())
        label = row if other.x_labels is None else other.x_labels[row]
        raise ValueError(
            f"the solution has never seen {is_unseen.sum():,} of the x, such as {label!r}"
        )
    rows = with_row(encoder, marginal)[np.where(is_unseen, -1, places)]
    table = rows.T @ other._table()
    entropy = entr(other.px @ rows).sum()
    rows.data = entr(rows.data)
    complexity = entropy - other.px @ rows.sum(axis=1)
    informativeness = entropy + entr(other.py).sum() - entr(table.data).sum()
    return Score(
        complexity=max(float(complexity), 0) * BITS,
        informativeness=max(float(informativeness), 0) * BITS,
        unseen=float(other.px[is_unseen].sum()),
    )
