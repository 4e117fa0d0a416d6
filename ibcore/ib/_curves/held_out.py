"""How a table's solutions do on samples that they were not fitted to."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from ibcore._core import seeds
from ibcore.ib._curves.bands import Band, band
from ibcore.ib._curves.scoring import with_row
from ibcore.ib._curves.trace import Trace, traced
from ibcore.ib._input.joint import Joint
from ibcore.ib._input.samples import FOLDS
from ibcore.ib._solving.frontier import frontier_of
from ibcore_ext.ib.points import Point

_PRIOR_SAMPLES = 0.5  # for each y, that a cluster's decoder is drawn to p(y) by
_PRODUCTS_A_CHUNK = 2**22


def cross_validated(trace: Trace) -> Band:
    """Solve the betas again without each fold of the samples, and score on that fold."""
    joint = trace.joint
    assert joint.n_samples is not None
    counts = (joint._table() * joint.n_samples).rint()
    folds = _folds(counts, joint._blocks, trace.settings.seed)
    sums = np.zeros((len(folds), len(trace.betas)))
    sums_of_squares = np.zeros_like(sums)
    surplus = np.zeros(len(trace.betas))
    for fold, test in enumerate(folds):
        training = counts - test
        if test.sum() == 0 or training.sum() == 0:
            continue
        part = Joint(training)
        with frontier_of(part._rows, trace.settings) as frontier:
            points = traced(part, frontier, trace.betas).points
        for place, point in enumerate(points):
            encoder = point.source.matrix(part._rows)
            encoder = with_row(encoder, point.source.marginal(part._rows))[part._groups]
            total, total_of_squares = _log_ratios(encoder, training, test.tocoo(), joint.py)
            sums[fold, place] = total
            sums_of_squares[fold, place] = total_of_squares
            surplus[place] += total * _share_from_extra_bits(trace, place, point)
    means = sums.sum(axis=0) / joint.n_samples
    squares = sums_of_squares.sum(axis=0) / joint.n_samples
    variances = (squares - means**2) / joint.n_samples
    units = joint.n_samples
    if joint._blocks is not None:
        # Neighbouring samples are alike, so the variance between blocks is the safer guide.
        sizes = np.maximum([[test.sum()] for test in folds], 1)
        variances = np.maximum(variances, np.var(sums / sizes, axis=0, ddof=1) / len(folds))
        units = len(folds)
    means -= np.maximum(surplus, 0) / joint.n_samples
    return band(means, variances, units, int(np.count_nonzero(joint.py)), joint.n_samples)


def _share_from_extra_bits(trace: Trace, place: int, point: Point) -> float:
    """Return the share of a fold's informativeness that it owes to being more complex.

    At one beta, a fold's solution may spend more than that of all the samples, beside which its
    score is shown. The curve's slope there is 1 / beta.
    """
    if point.informativeness <= 0:
        return 0
    alpha = trace.settings.alpha
    extra = point.cost(0, alpha) - trace.points[place].cost(0, alpha)
    return float(np.clip(extra / max(trace.betas[place], 1) / point.informativeness, -1, 1))


def _folds(counts: Any, blocks: NDArray[np.int64] | None, seed: int) -> list[Any]:
    """Return tables that add up to the counts: the stretches of time, or else random parts."""
    if blocks is None:
        shares = np.full(FOLDS, 1 / FOLDS)
        blocks = seeds.generator(seed, "folds").multinomial(counts.data.astype(int), shares).T
    layout = counts.indices, counts.indptr
    return [scipy.sparse.csr_array((part, *layout), counts.shape) for part in blocks]


def _log_ratios(encoder: Any, training: Any, test: Any, py: NDArray) -> tuple[float, float]:
    """Return the sum over the test's samples of E log q(y|t) / p(y), and that of its square."""
    table = scipy.sparse.csr_array(encoder.T @ training)
    table.sum_duplicates()
    y_counts = training.sum(axis=0) + _PRIOR_SAMPLES
    prior = _PRIOR_SAMPLES * len(py) * y_counts / y_counts.sum()
    sizes = table.sum(axis=1) + prior.sum()
    occurs = test.data > 0
    xs, ys, counts = test.row[occurs], test.col[occurs], test.data[occurs]
    look_up = table.toarray() if np.prod(table.shape) <= _PRODUCTS_A_CHUNK else table
    ratios = -np.log2(py[ys])
    step = max(_PRODUCTS_A_CHUNK // encoder.shape[1], 1)
    for start in range(0, len(xs), step):
        chances = encoder[xs[start : start + step]].tocoo()
        labels = ys[start + chances.row]
        decoded = (look_up[chances.col, labels] + prior[labels]) / sizes[chances.col]
        ratios[start : start + step] += np.bincount(chances.row, chances.data * np.log2(decoded))
    return counts @ ratios, counts @ ratios**2
