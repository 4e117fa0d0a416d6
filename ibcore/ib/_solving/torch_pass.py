"""The pass over the rows in torch, for GPUs: the twin of `ibcore_ext.ib.step`."""

import warnings

import numpy as np
import torch
from numpy.typing import NDArray

from ibcore._core.runner import checkpoint
from ibcore_ext.ib.rows import Rows

_BLOCK_LOGITS = 2**26


class TorchPass:
    """Keeps a joint's rows on a device, in blocks, and returns each image and H(T|X)."""

    def __init__(self, rows: Rows, most_clusters: int, device: str) -> None:
        self._rows, self._device = rows, device
        self._step = max(1, _BLOCK_LOGITS // most_clusters)
        self._blocks: dict[torch.dtype, list[tuple[torch.Tensor, ...]]] = {}

    @torch.inference_mode()
    def __call__(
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

    def _block(self, start: int, dtype: torch.dtype) -> tuple[torch.Tensor, ...]:
        """Return p(x), p(y|x) and its transpose."""
        mass, values, starts, columns = self._rows.arrays
        mass, starts = mass[start : start + self._step], starts[start : start + self._step + 1]
        entries, shape = slice(starts[0], starts[-1]), (len(mass), self._rows.width)
        shares, data = (
            torch.tensor(a, dtype=dtype, device=self._device) for a in (mass, values[entries])
        )
        if not self._rows.is_sparse:
            return shares, data.view(shape), data.view(shape).T
        places = starts - starts[0], columns[entries].astype(np.int64)
        row_starts, row_columns = (torch.tensor(array, device=self._device) for array in places)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
            matrix = torch.sparse_csr_tensor(
                row_starts, row_columns, data, shape, check_invariants=False
            )
        return shares, matrix, matrix.t().to_sparse_csr()
