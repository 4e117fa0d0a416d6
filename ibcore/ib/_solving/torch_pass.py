"""The pass over the rows in torch, for GPUs: the twin of `ibcore_ext.ib.step`."""

from typing import Any

import numpy as np
import scipy.sparse
import torch
from numpy.typing import NDArray
from torch.nn import functional

from ibcore._core.runner import checkpoint
from ibcore._core.thread_limits import exact_cuda
from ibcore_ext.ib.rows import Rows

_BLOCK_LOGITS = 2**26


class TorchPass:
    """Keeps a joint's rows on a device, in blocks, and returns each image and H(T|X)."""

    def __init__(self, rows: Rows, most_clusters: int, device: str) -> None:
        self._rows = rows
        self._device = device
        self._step = max(1, _BLOCK_LOGITS // most_clusters)
        self._blocks: dict[torch.dtype, list[tuple[Any, ...]]] = {}

    def __call__(
        self, bias: NDArray, weights: NDArray, beta: float, alpha: float
    ) -> tuple[NDArray[np.float64], float]:
        no_autocast = torch.autocast(torch.device(self._device).type, enabled=False)
        with torch.inference_mode(), no_autocast, exact_cuda():
            return self._pass(bias, weights, beta, alpha)

    def _pass(
        self, bias: NDArray, weights: NDArray, beta: float, alpha: float
    ) -> tuple[NDArray[np.float64], float]:
        offsets, logs = (torch.tensor(array, device=self._device) for array in (bias, weights))
        logs = logs.view(-1, len(bias)) if self._rows.is_sparse else logs.view(len(bias), -1).T
        if logs.dtype not in self._blocks:
            starts = range(0, self._rows.count, self._step)
            self._blocks[logs.dtype] = [self._block(start, logs.dtype) for start in starts]
        image = torch.zeros(logs.shape, dtype=torch.float64, device=self._device)
        conditional_entropy = image.new_zeros(())
        for mass, conditional, transposed in self._blocks[logs.dtype]:
            logits = offsets + beta * (conditional @ logs)
            encoder = ((logits - logits.amax(1, keepdim=True)) / max(alpha, 1e-20)).softmax(1)
            image += transposed @ (mass[:, None] * encoder)
            if logs.dtype == torch.float64:
                conditional_entropy += mass @ torch.special.entr(encoder).sum(1)
        checkpoint()
        return image.T.cpu().numpy(), conditional_entropy.item()

    def _block(self, start: int, dtype: torch.dtype) -> tuple[Any, ...]:
        """Return p(x), p(y|x) and its transpose."""
        mass, values, starts, columns = self._rows.arrays
        mass = mass[start : start + self._step]
        starts = starts[start : start + self._step + 1]
        entries = slice(starts[0], starts[-1])
        shape = (len(mass), self._rows.width)
        shares = torch.tensor(mass, dtype=dtype, device=self._device)
        if not self._rows.is_sparse:
            data = torch.tensor(values[entries], dtype=dtype, device=self._device)
            return shares, data.view(shape), data.view(shape).T
        places = columns[entries], starts - starts[0]
        matrix = scipy.sparse.csr_array((values[entries], *places), shape)
        return shares, *(_Sparse(one, dtype, self._device) for one in (matrix, matrix.T.tocsr()))


class _Sparse:
    """A sparse matrix whose products add in one order. cuSPARSE's can differ between runs."""

    def __init__(self, matrix: scipy.sparse.csr_array, dtype: torch.dtype, device: str) -> None:
        self._values = torch.tensor(matrix.data, dtype=dtype, device=device)
        self._columns = torch.tensor(matrix.indices, dtype=torch.int64, device=device)
        self._starts = torch.tensor(matrix.indptr[:-1], dtype=torch.int64, device=device)

    def __matmul__(self, dense: torch.Tensor) -> torch.Tensor:
        return functional.embedding_bag(
            self._columns, dense, self._starts, mode="sum", per_sample_weights=self._values
        )
