"""Runs a network through torch, for GPUs."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from ibcore._core.runner import checkpoint
from ibcore.agents._architecture import Layer
from ibcore.mnk import Game, Positions

_SQUARES_PER_BATCH = 2**14


class TorchNetwork:
    """A stack of layers on a device.

    Every batch has one shape, since a row's rounding can depend on it. The layers are matrix
    products, which torch keeps in full float32; cuDNN's convolutions would default to TF32.
    """

    def __init__(self, game: Game, stack: list[Layer], device: str) -> None:
        self._device, self._stack = device, stack
        self._batch = _SQUARES_PER_BATCH // game.squares
        self._matrices = [
            (
                torch.tensor(layer.weight.reshape(len(layer.bias), -1), device=device),
                torch.tensor(layer.bias, device=device),
            )
            for layer in stack
        ]

    def __call__(self, positions: Positions, threads: int | None) -> NDArray[np.float32]:
        """Return the (positions, outputs) results."""
        result = np.empty((len(positions), len(self._stack[-1].bias)), np.float32)
        for start in range(0, len(positions), self._batch):
            planes = positions[start : start + self._batch].planes
            padded = torch.zeros((self._batch, *planes.shape[1:]), device=self._device)
            padded[: len(planes)] = torch.from_numpy(planes).to(self._device)
            result[start : start + self._batch] = self._forward(padded)[: len(planes)].cpu().numpy()
            checkpoint()
        return result

    @torch.inference_mode()
    def _forward(self, planes: torch.Tensor) -> torch.Tensor:
        for layer, (weight, bias) in zip(self._stack, self._matrices, strict=True):
            height, width = layer.weight.shape[2:]
            padded = functional.pad(planes.relu(), [layer.padding] * 4)
            patches = padded.unfold(2, height, layer.stride).unfold(3, width, layer.stride)
            rows = patches.permute(0, 2, 3, 1, 4, 5).flatten(3)
            planes = functional.linear(rows, weight, bias).permute(0, 3, 1, 2)
        return planes.flatten(1).sigmoid()
