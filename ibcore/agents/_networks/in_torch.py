"""Runs networks through torch: ours, for training and for GPUs, and users' modules."""

import contextlib
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from ibcore._core.runner import Runner, checkpoint
from ibcore._core.thread_limits import serial_torch
from ibcore.agents._networks.architecture import Layer, inputs
from ibcore.mnk import Game, Positions

_GPU_SQUARES, _CPU_SQUARES = 2**15, 2**13  # in a batch
_CPU_MULTIPLE = 16


def forward(
    stack: list[Layer], planes: torch.Tensor, convolve: Callable = functional.conv2d
) -> torch.Tensor:
    """Return the logits of a network, a row for each position."""
    results = [planes]
    for layer in stack:
        value = results[-layer.spec.source]
        if layer.spec.pools:
            value = value.sum(dim=(2, 3), keepdim=True) / value[0, 0].numel() ** 0.5
        value = convolve(value, layer.weight, layer.bias, layer.spec.stride, layer.padding)
        if layer.spec.addend:
            value = value + results[-layer.spec.addend]
        results.append(value.relu() if layer.spec.relu else value)
    return results[-1].flatten(1)


def as_planes(architecture: str, positions: Positions) -> NDArray[np.float32]:
    """Return the inputs as (positions, channels, rows, columns), with channels last in memory."""
    game, seen = positions.game, inputs(architecture, positions)
    return seen.reshape(len(seen), game.rows, game.columns, seen.shape[2]).transpose(0, 3, 1, 2)


def packed(positions: Positions) -> NDArray[np.uint8]:
    """Return the bitboards as (positions, 2, octets), which is how they travel to a device."""
    return positions.stones.view(np.uint8)[:, :, : -(-positions.game.squares // 8)]


def unpacked(boards: torch.Tensor, game: Game) -> torch.Tensor:
    """Return the float32 planes of packed boards."""
    bits = boards[..., None] >> torch.arange(8, dtype=torch.uint8, device=boards.device) & 1
    return bits.flatten(2)[..., : game.squares].float().unflatten(2, (game.rows, game.columns))


class ModuleRunner:
    """Applies a user's module to padded batches: a row's rounding can depend on its batch's shape.

    On the CPU it is enough that none is small. On a GPU all have one shape, which is halved for as
    long as the card lacks the memory.
    """

    def __init__(self, module: torch.nn.Module, game: Game, device: str) -> None:
        self._module, self._device, self._on_cpu = module, device, device == "cpu"
        self._size = (_CPU_SQUARES if self._on_cpu else _GPU_SQUARES) // game.squares

    def __call__(self, positions: Positions, threads: int | None) -> NDArray[np.float32]:
        """Return the module's result, or the first of its results."""
        while True:
            size = self._size
            batches = (positions[at : at + size] for at in range(0, max(len(positions), 1), size))
            try:
                with Runner(threads if self._on_cpu else 1) as runner:
                    return np.concatenate(list(runner.map(self._apply, batches)))
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
                self._size = size // 2

    def _apply(self, batch: Positions) -> NDArray[np.float32]:
        count, boards = len(batch), packed(batch)
        length = count + -count % _CPU_MULTIPLE if self._on_cpu else self._size
        padded = np.zeros((max(length, count, 1), *boards.shape[1:]), np.uint8)
        padded[:count] = boards
        checkpoint()
        with torch.inference_mode(), serial_torch() if self._on_cpu else contextlib.nullcontext():
            result = self._module(unpacked(torch.from_numpy(padded).to(self._device), batch.game))
            result = result[0] if isinstance(result, tuple | list) else result  # policy, then value
            return result[:count].float().cpu().numpy()
