"""Cross-fits a model and the IB of its predictions."""

import functools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import entr

from ibcore._core import checks, seeds
from ibcore._core.progress import Progress
from ibcore._core.runner import Runner, checkpoint, uncounted
from ibcore.ib._cluster import cluster
from ibcore.ib._curves.bands import band
from ibcore.ib._input.joint import BITS
from ibcore.ib._input.samples import FOLDS
from ibcore.ib._learning import models, samples
from ibcore.ib._learning.curve import ROWS_A_CHUNK, Clusters, LearnedCurve, LearnedSolution
from ibcore.ib._solving.settings import checked_betas
from ibcore.ib._sweep import sweep

_CHECKED_SHARE = 0.15  # of a fold's training units
_SOLVED_ROWS = 1000  # predictions, on which the clusters are found
_SETTLING_ROWS = 2000  # and on which they are then settled
_SETTLING_STEPS = 3
_LEAST_CLUSTERS = 40
_TOLERANCE = 2e-5  # bits; the samples' noise is far larger
_FEWEST_BETAS = 12


class _Data(NamedTuple):
    inputs: NDArray[np.float32]
    target: samples.Target
    units: NDArray[np.intp]  # of each sample: its group, or its own number, in a random order
    folds: NDArray[np.intp]


class _Fold(NamedTuple):
    model: models.Model
    clusters: list[Clusters]
    complexity: NDArray[np.float64]
    expected: NDArray[np.float64]  # the informativeness that its model predicts
    ratios: NDArray[np.float32]  # (its units, betas): their sums of log2 q(y|t) / p(y)


def learn(
    x: Any,
    y: Any,
    *,
    groups: ArrayLike | None = None,
    model: Any = "auto",
    betas: ArrayLike | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = False,
) -> LearnedCurve:
    """Estimate the IB curve from samples whose features may be continuous.

    For each of five folds, a model of p(y|x) is fitted to the other four, and the IB is solved on
    its predictions. The fold's own labels, which neither has seen, then score the result.

    Args:
        x: (samples,) or (samples, features), or a DataFrame of numbers and categories.
        y: A label or a number for each sample. Numbers are put in up to 32 bins of equal counts.
        groups: Each sample's trial or subject. A group stays within one fold.
        model: "linear", "network", a scikit-learn classifier, or "auto" for whichever of the first
            two has the lower held-out loss.
        betas: By default they cover the curve.
        seed: One seed gives one result.
        threads: By default one for each core. The result does not depend on it.
        progress: True for a bar, or a function of the steps done and their total.

    Returns:
        A curve whose `informativeness` estimates a lower bound on I(T;Y), between `low` and `high`.

    Example:
        >>> import numpy as np
        >>> from ibcore import ib
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 3000))
        >>> curve = ib.learn(x, 0.8 * x + 0.6 * noise)  # I(X;Y) is 0.74 bit
        >>> round(curve.suggested.informativeness, 1)
        0.7
    """
    kind = models.checked_kind(model)
    asked = None if betas is None else checked_betas(betas)
    table = samples.table_of(x)
    if len(table) < samples.FEWEST_SAMPLES:
        raise ValueError(
            f"{len(table)} samples are too few: give at least {samples.FEWEST_SAMPLES}"
        )
    generator = seeds.generator(seed, "learn")
    target = samples.target_of(y, len(table), generator)
    units = _units(groups, len(table), generator)
    columns = samples.columns_of(table)
    data = _Data(samples.inputs_of(table, columns), target, units, units % FOLDS)
    with Runner(threads, progress=progress, label="Learning", total=2 * FOLDS) as runner:
        fitted = list(runner.map(functools.partial(_fit, data, kind, seed), range(FOLDS)))
        if asked is None:
            asked = _default_betas(data, fitted, seed)
        folds = list(runner.map(functools.partial(_score, data, asked, seed), enumerate(fitted)))

    weights = np.bincount(data.folds) / len(table)
    complexity = weights @ [fold.complexity for fold in folds]
    # Each solution gets the most typical fold's encoder, and the band allows for its offset.
    offsets = np.array([fold.expected for fold in folds])
    offsets -= weights @ offsets
    typical = np.abs(offsets).argmin(axis=0)
    means, variances = _mean_and_variance(folds, units)
    variances += np.square(offsets).min(axis=0)
    bounds = band(means, variances, units.max() + 1, len(target.names), len(table))
    solutions = [
        LearnedSolution(
            beta=float(asked[place]),
            complexity=float(complexity[place]),
            informativeness=float(means[place]),
            low=float(bounds.low[place]),
            high=float(bounds.high[place]),
            _columns=columns,
            _model=folds[chosen].model,
            _clusters=folds[chosen].clusters[place],
        )
        for place, chosen in enumerate(typical)
    ]
    return LearnedCurve(solutions, target.names)


def _units(groups: ArrayLike | None, count: int, generator: np.random.Generator) -> NDArray:
    if groups is None:
        return generator.permutation(count)
    if np.shape(groups) != (count,):
        raise ValueError(f"groups must have one entry for each of the {count:,} samples")
    codes, names = pd.Series(np.asarray(groups)).factorize()
    if codes.min() < 0:
        raise ValueError(f"groups is missing in row {codes.argmin():,}")
    checks.integer("the number of groups", len(names), FOLDS)
    return generator.permutation(len(names))[codes]


def _fit(data: _Data, kind: Any, seed: int, fold: int) -> models.Model:
    generator = seeds.generator(seed, "fit", fold)
    rows = generator.permutation(np.flatnonzero(data.folds != fold))
    units = np.unique(data.units[rows])
    count = max(int(_CHECKED_SHARE * len(units)), 1)
    is_checked_unit = np.zeros(data.units.max() + 1, bool)
    is_checked_unit[generator.choice(units, count, replace=False)] = True
    is_checked = is_checked_unit[data.units[rows]]
    with uncounted():
        model = models.fit(
            kind, data.inputs, data.target, rows[~is_checked], rows[is_checked], generator
        )
    checkpoint(1)
    return model


def _predictions(data: _Data, fold: int, model: models.Model, seed: int) -> NDArray[np.float64]:
    """Return p(y|x) for some of a fold's samples. A model is surer of those it was fitted to."""
    rows = seeds.generator(seed, "rows", fold).permutation(np.flatnonzero(data.folds == fold))
    return model.predict(data.inputs[rows[:_SETTLING_ROWS]])


def _solve(chances: NDArray[np.float64], betas: NDArray | None, seed: int) -> Any:
    """Return the IB curve of some predictions, after merging those that are alike."""
    with uncounted():
        rows = chances[: max(_SOLVED_ROWS, 8 * chances.shape[1])]
        count = min(max(_LEAST_CLUSTERS, 2 * chances.shape[1] - _LEAST_CLUSTERS), len(rows))
        merged = cluster(rows, n_clusters=count, starts=1, seed=seed, threads=1)
        table = merged.marginal[:, None] * merged.decoder
        return sweep(table, betas=betas, tolerance=_TOLERANCE, seed=seed, threads=1)


def _default_betas(data: _Data, fitted: list[models.Model], seed: int) -> NDArray[np.float64]:
    """Cover the curve of the first fold that has learned something, from no information up."""
    fold = next((place for place, model in enumerate(fitted) if model.power), 0)
    betas = _solve(_predictions(data, fold, fitted[fold], seed), None, seed).beta
    more = np.geomspace(1, 1000, _FEWEST_BETAS) if len(betas) < _FEWEST_BETAS else [1.0]
    return np.union1d(betas, more)


def _score(
    data: _Data, betas: NDArray[np.float64], seed: int, job: tuple[int, models.Model]
) -> _Fold:
    fold, model = job
    chances = _predictions(data, fold, model, seed)
    curve = _solve(chances, betas, seed)
    clusters = [_settled(Clusters(one.beta, one.marginal, one.decoder), chances) for one in curve]
    rows = np.flatnonzero(data.folds == fold)
    labels = data.target.labels
    surprises = -np.log2(np.bincount(labels) / len(labels))
    ratios = np.zeros((data.units[rows].max() // FOLDS + 1, len(betas)), np.float32)
    masses = [np.zeros(len(one.marginal)) for one in clusters]
    conditional_entropies = np.zeros(len(betas))  # H(T|X), times the number of rows
    for part in np.array_split(rows, len(rows) // ROWS_A_CHUNK + 1):
        checkpoint()
        predicted = model.predict(data.inputs[part])
        found = np.empty((len(part), len(betas)), np.float32)
        for place, one in enumerate(clusters):
            encoded = one.encode(predicted)
            masses[place] += encoded.sum(axis=0)
            conditional_entropies[place] -= np.vdot(encoded, np.log(encoded))
            decoded = np.log2(one.decoder.T)[labels[part]]
            found[:, place] = np.einsum("nt,nt->n", encoded, decoded) + surprises[labels[part]]
        np.add.at(ratios, data.units[part] // FOLDS, found)
    entropies = np.array([entr(mass / len(rows)).sum() for mass in masses])
    complexity = np.maximum(entropies - conditional_entropies / len(rows), 0) * BITS
    expected = np.array([_information(one) for one in clusters])
    checkpoint(1)
    return _Fold(model, clusters, complexity, expected, ratios)


def _settled(clusters: Clusters, chances: NDArray[np.float64]) -> Clusters:
    """Take steps of the IB iteration on more predictions."""
    for _ in range(_SETTLING_STEPS):
        is_used = clusters.marginal > 0
        encoded = Clusters(
            clusters.beta, clusters.marginal[is_used], clusters.decoder[is_used]
        ).encode(chances)
        masses = encoded.sum(axis=0)
        clusters = Clusters(
            clusters.beta, masses / len(chances), encoded.T @ chances / masses[:, None]
        )
    return clusters


def _information(clusters: Clusters) -> float:
    _, marginal, decoder = clusters
    return float(entr(marginal @ decoder).sum() - marginal @ entr(decoder).sum(axis=1)) * BITS


def _mean_and_variance(folds: list[_Fold], units: NDArray[np.intp]) -> tuple[NDArray, NDArray]:
    """Return the mean ratio over all samples, and its variance with the units as independent."""
    sizes = np.bincount(units)
    means = np.sum([fold.ratios.sum(axis=0, dtype=float) for fold in folds], axis=0) / len(units)
    squares = np.zeros(len(means))
    for place, fold in enumerate(folds):
        squares += np.square(fold.ratios - np.outer(sizes[place::FOLDS], means)).sum(axis=0)
    return means, squares / len(units) ** 2 * len(sizes) / (len(sizes) - 1)
