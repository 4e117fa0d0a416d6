"""The joint distribution that every solver takes."""

import math
import sys
from typing import Any

import numpy as np
from ibcore_ext.ib.rows import distinct_rows
from numpy.typing import NDArray

from ibcore._core import checks

BITS = 1 / math.log(2)
"""Bits in a nat. Kernels work in nats, and everything public is in bits."""

MAX_ENTRIES = 2**28
MAX_COLUMNS = 2**24
_SPARSE_SHARE = 0.1  # of entries that are not zero, below which the sparse products are faster
_SPARSE_SIZE = 2**14  # a smaller table is always dense


class Joint:
    """A joint distribution P(X, Y), from a table of probabilities or counts whose rows are X.

    The table may be an array, a SciPy sparse array or matrix, or a DataFrame, whose labels reach
    the results. It is copied and checked once, which saves time when it is solved repeatedly.
    """

    def __init__(self, pxy: Any) -> None:
        self.x_labels: Any = None
        """What the rows stand for, as a pandas Index, or None if they only have numbers."""
        self.y_labels: Any = None
        """The same for the columns."""
        if _is_instance(pxy, "pandas", "DataFrame"):
            self.x_labels, self.y_labels = pxy.index, pxy.columns
        self.shape, *layout = _laid_out(pxy)
        rows, shares, groups = distinct_rows(*layout, self.shape[1])
        self.px: NDArray[np.float64] = checks.frozen(shares)
        """p(x)."""
        self._rows = rows
        self._groups = groups  # each x's place among the distinct rows, or -1 if p(x) is zero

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


def _is_instance(value: object, module: str, name: str) -> bool:
    """Test for a library's type without paying to import the library."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _laid_out(pxy: Any) -> tuple[tuple[int, int], NDArray, NDArray, NDArray]:
    """Return the shape, values, row starts and columns. Content alone decides dense or sparse."""
    is_sparse = any(_is_instance(pxy, "scipy.sparse", kind) for kind in ("sparray", "spmatrix"))
    if not is_sparse and not hasattr(pxy, "shape"):
        pxy = checks.numbers("pxy", pxy)
    if len(pxy.shape) != 2:
        raise ValueError(f"pxy must be a table with a row for each x, not of shape {pxy.shape}")
    count, width = map(int, pxy.shape)
    if max(count, pxy.nnz if is_sparse else count * width) > MAX_ENTRIES or width > MAX_COLUMNS:
        raise ValueError(
            f"pxy is too large for memory at {count:,} x {width:,}: the limits are {MAX_ENTRIES:,} "
            f"rows or stored entries and {MAX_COLUMNS:,} columns. Make it sparse, or coarser"
        )
    if not is_sparse:
        pxy = checks.weights("pxy", pxy)
    size = count * width
    if is_sparse or (size > _SPARSE_SIZE and np.count_nonzero(pxy) < _SPARSE_SHARE * size):
        pxy = _canonical(pxy)
        if size > _SPARSE_SIZE and pxy.nnz < _SPARSE_SHARE * size:
            starts, columns = pxy.indptr.astype(np.int64), pxy.indices.astype(np.intc, copy=False)
            return (count, width), _summable(pxy.data), starts, columns
        pxy = pxy.toarray()
    starts = np.arange(0, size + 1, width, dtype=np.int64)
    return (count, width), _summable(pxy.ravel()), starts, np.arange(width, dtype=np.intc)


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


def _summable(values: NDArray[np.float64]) -> NDArray[np.float64]:
    largest = values.max()
    return np.ascontiguousarray(values if largest < 1e290 else values / largest)
