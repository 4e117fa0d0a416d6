"""Counts the pairs of words in paired sequences."""

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray

from ibcore._core import checks

FOLDS = 5
MAX_WINDOW = 1024
_DIRECT_RANGE = 2**11  # integers that span no more than this are their own codes
_DIRECT_CELLS = 2**16  # a table that is counted in cache
_CHUNK = 2**17


class Coded(NamedTuple):
    """A sequence as places in an alphabet, not all of which need occur."""

    codes: NDArray[np.integer]
    alphabet: pd.Index


class Counted(NamedTuple):
    """The pairs of past and future words."""

    counts: Any
    """A sparse table."""
    x_labels: pd.Index
    y_labels: pd.Index
    blocks: NDArray[np.int64] | None
    """If windows overlap, (blocks, entries of `counts`): those of each stretch of time."""


def count_words(
    x_trials: Sequence[Any], y_trials: Sequence[Any], window_x: int, window_y: int
) -> Counted:
    """Count the pairs of words that occur."""
    window_x = checks.integer("window_x", window_x, 1, MAX_WINDOW)
    window_y = checks.integer("window_y", window_y, 1, MAX_WINDOW)
    xs = [_sequence("x", x) for x in x_trials]
    ys = [_sequence("y", y) for y in y_trials]
    lengths = [len(x) for x in xs]
    if lengths != [len(y) for y in ys]:
        raise ValueError("x and y must be paired: give as many samples of each, in every trial")
    if max(lengths, default=0) < window_x + window_y - 1:
        raise ValueError(
            f"x and y are too short: these windows need {window_x + window_y - 1} samples in a row"
        )
    x = _coded("x", xs)
    y = _coded("y", ys)
    has_windows = window_x > 1 or window_y > 1
    if has_windows:
        ends = np.cumsum(lengths)
        spans = zip(ends - lengths + window_x - 1, ends - window_y + 1, strict=True)
        now = np.concatenate([np.arange(start, stop) for start, stop in spans])
        x = _words(x, now - window_x + 1, window_x)
        y = _words(y, now, window_y)
    counts = _counts(x, y)
    rows = np.flatnonzero(counts.sum(axis=1))
    columns = np.flatnonzero(counts.sum(axis=0))
    blocks = None
    if has_windows:
        entries = counts.nonzero()
        stretches = zip(np.array_split(x.codes, FOLDS), np.array_split(y.codes, FOLDS), strict=True)
        tables = (_counts(x._replace(codes=a), y._replace(codes=b)) for a, b in stretches)
        blocks = np.array([table[entries] for table in tables], np.int64)
    return Counted(counts[rows][:, columns], x.alphabet[rows], y.alphabet[columns], blocks)


def shuffled_counts(x_counts: NDArray, y_counts: NDArray, generator: np.random.Generator) -> Any:
    """Return the counts of the same words, paired at random."""
    x, y = (
        Coded(np.arange(len(counts), dtype=np.int32).repeat(counts), pd.RangeIndex(len(counts)))
        for counts in (x_counts, y_counts)
    )
    generator.shuffle(y.codes)
    return _counts(x, y)


def _sequence(name: str, samples: Any) -> pd.Series:
    if getattr(samples, "ndim", 1) != 1 or not hasattr(samples, "__len__"):
        raise ValueError(f"{name} must be a sequence of samples: make each row of a table a tuple")
    if isinstance(samples, np.ndarray) and samples.dtype.kind in "OU":
        return pd.Series(samples, dtype=object, copy=False)  # spares pandas a search for a type
    return pd.Series(list(samples) if isinstance(samples, str | bytes) else samples, copy=False)


def _coded(name: str, trials: list[pd.Series]) -> Coded:
    filled = [trial for trial in trials if len(trial)]
    samples = filled[0] if len(filled) == 1 else pd.concat(filled, ignore_index=True)
    if isinstance(samples.dtype, np.dtype) and samples.dtype.kind == "i":
        values = samples.to_numpy()
        low, high = int(values.min()), int(values.max())
        if high - low < _DIRECT_RANGE:
            codes = np.subtract(values, low, dtype=np.int64) if low else values
            return Coded(codes, pd.Index(np.arange(high - low + 1) + low))
    try:
        codes, alphabet = samples.factorize()
    except TypeError as error:
        raise TypeError(f"{name} must hold hashable samples, such as tuples: {error}") from None
    if codes.min() < 0:
        raise ValueError(
            f"{name} is missing sample {codes.argmin()}: remove that pair, or fill it in"
        )
    if alphabet.inferred_type in ("floating", "mixed-integer-float"):
        checks.discrete(name, alphabet.to_numpy(float), len(samples))
    if isinstance(alphabet, pd.CategoricalIndex):
        order = alphabet.argsort()
        return Coded(order.argsort()[codes], alphabet.categories[alphabet.codes[order]])
    with contextlib.suppress(TypeError):  # symbols that have no order keep the order they came in
        order = alphabet.argsort()
        codes = order.argsort()[codes]
        alphabet = alphabet[order]
    return Coded(codes, alphabet)


def _words(symbols: Coded, starts: NDArray[np.int64], window: int) -> Coded:
    if window == 1:
        return Coded(symbols.codes[starts], symbols.alphabet)
    # A word is read as a number, with a digit for each symbol. All words are less than `bound`.
    base = len(symbols.alphabet)
    words = np.zeros(len(starts), np.int64)
    bound = 1
    for offset in range(window):
        words *= base
        words += symbols.codes[offset:][starts]
        bound *= base
        if bound * base >= 2**63 or offset == window - 1:  # number only the words that occur
            words, distinct = pd.factorize(words, sort=True)
            bound = len(distinct)
    examples = np.empty(bound, np.int64)
    examples[words] = starts
    letters = [symbols.codes[examples + offset] for offset in range(window)]
    return Coded(words, pd.MultiIndex([symbols.alphabet.to_flat_index()] * window, letters))


def _counts(x: Coded, y: Coded) -> Any:
    shape = len(x.alphabet), len(y.alphabet)
    size = shape[0] * shape[1]

    def cells(part: slice) -> NDArray[np.int64]:
        return np.multiply(x.codes[part], shape[1], dtype=np.int64) + y.codes[part]

    if size > max(_DIRECT_CELLS, len(x.codes)):
        occupied, counts = np.unique(cells(slice(None)), return_counts=True)
        return scipy.sparse.csr_array((counts, np.divmod(occupied, shape[1])), shape)
    step = max(_CHUNK, 4 * size)
    parts = (slice(start, start + step) for start in range(0, len(x.codes), step))
    table = sum((np.bincount(cells(part), minlength=size) for part in parts), np.zeros(size, int))
    return scipy.sparse.csr_array(np.reshape(table, shape))
