"""The places on a curve where something happens: splits and kinks."""

import numpy as np
import pandas as pd

from ibcore.ib._curves.trace import Trace
from ibcore.ib._input.joint import BITS

_PRECISION = 1e-3  # of a split's beta, relative


def splits(trace: Trace, max_clusters: int) -> pd.DataFrame:
    """See `Curve.splits`."""
    with trace.resumed() as frontier:
        while True:
            betas = np.array([1.0, *sorted(frontier.points)])
            # A cluster that vanishes again at a higher beta is not a new split when it returns.
            counts = np.maximum.accumulate([frontier.at(beta).source.clusters for beta in betas])
            below = np.flatnonzero((counts[1:] > counts[:-1]) & (counts[:-1] < max_clusters))
            middles = np.sqrt(betas[below] * betas[below + 1])
            is_wide = betas[below + 1] > betas[below] * (1 + _PRECISION)
            if not is_wide.any():
                break
            frontier.add(middles[is_wide].tolist())
    return pd.DataFrame({"beta": middles, "before": counts[below], "after": counts[below + 1]})


def kinks(trace: Trace) -> pd.DataFrame:
    """See `Curve.kinks`."""
    if trace.settings.alpha != 0:
        raise ValueError("kinks are those of the deterministic curve: sweep with alpha=0")
    with trace.resumed() as frontier:
        betas = [1.0, *sorted(frontier.points)]
        points = [frontier.at(beta) for beta in betas]
    frame = pd.DataFrame(
        [(p.source.clusters, p.entropy * BITS, p.informativeness * BITS) for p in points],
        columns=["n_clusters", "entropy", "informativeness"],
    )
    frame = frame[frame["informativeness"].diff() > 1e-12]
    entropy = np.append(0, frame["entropy"])
    information = np.append(0, frame["informativeness"])
    is_whole = information[-1] > trace.joint.information - 1e-12
    # A clustering takes over at the beta where it costs the same as the one before it.
    ties = np.diff(entropy) / np.diff(information)
    turns = np.append(ties, np.inf if is_whole else betas[-1])
    frame = frame.assign(beta_from=turns[:-1], beta_to=turns[1:], angle=np.diff(np.arctan(turns)))
    return frame.sort_values("angle", ascending=False, ignore_index=True)
