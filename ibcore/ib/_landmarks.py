"""The places on a curve where something happens: splits and kinks."""

import itertools
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from ibcore.ib._curve import Curve

_PRECISION = 1e-3  # of a split's beta, relative


def splits(curve: "Curve", max_clusters: int) -> pd.DataFrame:
    """See `Curve.splits`."""
    curve = curve.with_betas([1.0])
    while True:
        # A cluster that vanishes again at a higher beta is not a new split when it returns.
        betas, counts = curve.beta, np.maximum.accumulate(curve.n_clusters)
        below = np.flatnonzero((counts[1:] > counts[:-1]) & (counts[:-1] < max_clusters))
        low, high = betas[below], betas[below + 1]
        middles, is_wide = np.sqrt(low * high), high > low * (1 + _PRECISION)
        if not is_wide.any():
            return pd.DataFrame(
                {"beta": middles, "before": counts[below], "after": counts[below + 1]}
            )
        curve = curve.with_betas(middles[is_wide])


def kinks(curve: "Curve") -> pd.DataFrame:
    """See `Curve.kinks`."""
    if curve.alpha != 0:
        raise ValueError("kinks are those of the deterministic curve: sweep with alpha=0")
    curve = curve.with_betas([1.0])
    frame = pd.DataFrame(
        {name: getattr(curve, name) for name in ("n_clusters", "entropy", "informativeness")}
    )
    frame = frame[frame["informativeness"].diff() > 1e-12]
    entropy, information = (np.append(0, frame[name]) for name in ("entropy", "informativeness"))
    is_whole = information[-1] > curve.joint.information - 1e-12
    turns = [*(np.diff(entropy) / np.diff(information)), np.inf if is_whole else curve.beta[-1]]
    ranges = np.reshape(list(itertools.pairwise(turns)), (-1, 2))
    frame = frame.assign(
        beta_from=ranges[:, 0], beta_to=ranges[:, 1], angle=np.diff(np.arctan(ranges))[:, 0]
    )
    return frame.sort_values("angle", ascending=False, ignore_index=True)
