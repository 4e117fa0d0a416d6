"""The joint distribution that every solver takes."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks, seeds
from ibcore_ext.ib.rows import Rows, distinct_rows

BITS = 1 / math.log(2)
"""Bits in a nat. Kernels work in nats, and everything public is in bits."""

MAX_ENTRIES = 2**28
MAX_COLUMNS = 2**24
_SPARSE_SHARE = 0.1  # of entries that are not zero, below which the sparse products are faster
_SPARSE_SIZE = 2**14  # a smaller table is always dense


class Joint:
    """A joint distribution P(X, Y), checked and ready to be solved.

    Every solver takes a plain table too. A `Joint` is copied and checked once, which saves time
    when it is solved repeatedly. `from_samples` and `from_trials` count one from observations.

    Args:
        pxy: Probabilities or counts, with a row for each x and a column for each y. It may be an
            array, a SciPy sparse array or matrix, or a DataFrame, whose labels reach the results.

    Example:
        >>> from ibcore import ib
        >>> joint = ib.Joint([[30, 10], [0, 40]])
        >>> joint
        <joint of 2 x 2, I(X;Y) = 0.5488 bits>
        >>> print(joint.px, joint.py)
        [0.5 0.5] [0.375 0.625]
    """

    shape: tuple[int, int]
    """The numbers of values of X and of Y."""
    px: NDArray[np.float64]
    """p(x)."""
    x_labels: Any = None
    """What the rows stand for, as a pandas Index, or None if they only have numbers."""
    y_labels: Any = None
    """The same for the columns."""
    n_samples: int | None = None
    """The number of pairs, if the joint was counted from samples."""
    _blocks: NDArray[np.int64] | None = None  # see `Counted`

    def __init__(self, pxy: Any) -> None:
        table, columns, width = _without_empty_columns(_checked(pxy))
        rows, px, groups = distinct_rows(*_laid_out(table), len(columns))
        self._adopt(rows, px, groups, columns, width)
        if "pandas" in sys.modules and isinstance(pxy, sys.modules["pandas"].DataFrame):
            self.x_labels, self.y_labels = pxy.index, pxy.columns

    def _adopt(
        self,
        rows: Rows,
        px: NDArray[np.float64],
        groups: NDArray[np.intc],
        columns: NDArray[np.intp],
        width: int,
    ) -> None:
        self._rows = rows
        self._groups = groups  # each x's place among the distinct rows, or -1 if p(x) is zero
        self._columns = columns  # the y that each of the rows' columns stands for
        self.px = checks.frozen(px)
        self.shape = len(px), width

    def _widened(self, table: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return a table over the rows' columns with the empty columns put back."""
        if len(self._columns) == self.shape[1]:
            return table
        wide = np.zeros((*table.shape[:-1], self.shape[1]))
        wide[..., self._columns] = table
        return wide

    @classmethod
    def from_samples(cls, x: Any, y: Any, *, window_x: int = 1, window_y: int = 1) -> "Joint":
        """Count a joint from paired samples of any hashable type.

        With windows, X is the past word x[t - window_x + 1 : t + 1] and Y the future word
        y[t : t + window_y], as in embo. Only the words that occur are stored, in sorted order.

        Args:
            x: A sequence of samples. Fractional numbers that mostly differ are refused: bin them,
                or make them a Categorical.
            y: The sample that goes with each of those, under the same rule.
            window_x: How many successive samples of x make one word.
            window_y: How many successive samples of y make one word.

        Returns:
            A joint that knows its labels and `n_samples`, so that its curves have a `baseline` and
            `held_out` figures.

        Example:
            >>> from ibcore import ib
            >>> sky = ["sun", "rain", "sun", "rain"]
            >>> joint = ib.Joint.from_samples(sky, ["walk", "bus", "bus", "bus"])
            >>> list(joint.x_labels), list(joint.y_labels)
            (['rain', 'sun'], ['bus', 'walk'])
            >>> joint.to_array().round(2).tolist()
            [[0.5, 0.0], [0.25, 0.25]]
        """
        return cls.from_trials([x], [y], window_x=window_x, window_y=window_y)

    @classmethod
    def from_trials(
        cls, xs: Sequence[Any], ys: Sequence[Any], *, window_x: int = 1, window_y: int = 1
    ) -> "Joint":
        """Count like `from_samples` over several trials. No window crosses from one to the next.

        Args:
            xs: A sequence of samples for each trial. Trials may differ in length.
            ys: For each trial, the samples that go with those.
            window_x: How many successive samples of x make one word.
            window_y: How many successive samples of y make one word.

        Returns:
            The joint of all the trials together.
        """
        from ibcore.ib._input.samples import count_words

        counted = count_words(xs, ys, window_x, window_y)
        joint = cls(counted.counts)
        joint.x_labels = counted.x_labels
        joint.y_labels = counted.y_labels
        joint.n_samples = int(counted.counts.sum())
        joint._blocks = counted.blocks
        return joint

    def shuffled(self, *, seed: int = 0) -> "Joint":
        """Pair the same samples at random, to see how much information chance alone gives.

        Args:
            seed: One seed gives one pairing.

        Returns:
            A joint with the same p(x) and p(y). Only a joint from samples can be shuffled.
        """
        from ibcore.ib._input.samples import shuffled_counts

        if self.n_samples is None:
            raise ValueError("only a joint from samples can be shuffled: use Joint.from_samples")
        x_counts = np.rint(self.px * self.n_samples).astype(int)
        y_counts = np.rint(self.py * self.n_samples).astype(int)
        joint = Joint(shuffled_counts(x_counts, y_counts, seeds.generator(seed, "shuffle")))
        joint.x_labels, joint.y_labels = self.x_labels, self.y_labels
        return joint

    def to_array(self) -> NDArray[np.float64]:
        """Return p(x, y) as a dense array."""
        if math.prod(self.shape) > MAX_ENTRIES:
            raise ValueError(f"the joint has more than {MAX_ENTRIES:,} entries: keep it sparse")
        rows = self._rows.conditional()[self._groups]
        return self._widened(self.px[:, None] * (rows.toarray() if self._rows.is_sparse else rows))

    def _table(self) -> Any:
        """Return p(x, y) as a canonical CSR array."""
        import scipy.sparse

        rows = scipy.sparse.csr_array(self._rows.conditional())[self._groups]
        values = rows.data * self.px.repeat(np.diff(rows.indptr))
        return _canonical(
            scipy.sparse.csr_array((values, self._columns[rows.indices], rows.indptr), self.shape)
        )

    @property
    def py(self) -> NDArray[np.float64]:
        """p(y)."""
        return self._widened(self._rows.py)

    @property
    def information(self) -> float:
        """I(X;Y) in bits: the most that any summary of X can say about Y."""
        return self._rows.information * BITS

    @property
    def entropy_x(self) -> float:
        """H(X) in bits."""
        shares = self.px[self.px > 0]
        return float(abs(shares @ np.log2(shares)))

    @property
    def entropy_y(self) -> float:
        """H(Y) in bits."""
        return self._rows.entropy_y * BITS

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"<joint of {rows:,} x {columns:,}, I(X;Y) = {self.information:.4f} bits>"


def as_joint(pxy: Any) -> Joint:
    """Return `pxy` as a `Joint`."""
    return pxy if isinstance(pxy, Joint) else Joint(pxy)


def _checked(pxy: Any) -> Any:
    """Return a table of weights, as a float64 array or a canonical CSR array."""
    # A library that is not imported yet cannot have made `pxy`, and is slow to import.
    is_sparse = "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(pxy)
    if not is_sparse and not hasattr(pxy, "shape"):
        pxy = checks.numbers("pxy", pxy)
    if len(pxy.shape) != 2:
        raise ValueError(f"pxy must be a table with a row for each x, not of shape {pxy.shape}")
    count, width = map(int, pxy.shape)
    entries = pxy.nnz if is_sparse else count * width
    if max(count, entries) > MAX_ENTRIES or width > MAX_COLUMNS:
        raise ValueError(
            f"pxy is too large for memory at {count:,} x {width:,}: the limits are {MAX_ENTRIES:,} "
            f"rows or stored entries and {MAX_COLUMNS:,} columns. Make it sparse, or coarser"
        )
    return _canonical(pxy) if is_sparse else checks.weights("pxy", pxy)


def _without_empty_columns(table: Any) -> tuple[Any, NDArray[np.intp], int]:
    """Return the table of the columns that have an entry, those columns, and the former width."""
    width = table.shape[1]
    totals = table.sum(axis=0) if isinstance(table, np.ndarray) else np.bincount(table.indices)
    (columns,) = totals.nonzero()
    if len(columns) < width:
        table = table[:, columns]
    return table, columns, width


def _laid_out(table: Any) -> tuple[NDArray, NDArray, NDArray]:
    """Return the values, row starts and columns. Content alone decides dense or sparse."""
    is_dense = isinstance(table, np.ndarray)
    count, width = table.shape
    size = count * width
    if size > _SPARSE_SIZE:
        entries = np.count_nonzero(table) if is_dense else table.nnz
        if entries < _SPARSE_SHARE * size:
            matrix = _canonical(table) if is_dense else table
            starts = matrix.indptr.astype(np.int64)
            columns = matrix.indices.astype(np.intc, copy=False)
            return np.ascontiguousarray(matrix.data), starts, columns
    values = table.ravel() if is_dense else table.toarray().ravel()
    return values, np.arange(0, size + 1, width, dtype=np.int64), np.arange(width, dtype=np.intc)


def _canonical(table: Any) -> Any:
    """Return a checked float64 CSR array without duplicates or stored zeros."""
    import scipy.sparse

    matrix = scipy.sparse.csr_array(table)
    parts = checks.weights("pxy", matrix.data), matrix.indices, matrix.indptr
    matrix = scipy.sparse.csr_array(parts, matrix.shape)
    matrix.check_format()
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return matrix
