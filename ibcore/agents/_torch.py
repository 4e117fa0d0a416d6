"""Runs networks through torch: ours for training and on GPUs, and users' modules."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from ibcore._core.runner import Runner, checkpoint
from ibcore._core.thread_limits import serial_torch
from ibcore.agents._architecture import Layer, inputs
from ibcore.mnk import Positions

_GPU_SQUARES, _CPU_SQUARES = 2**14, 2**13  # in a batch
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


def in_batches(
    function: Callable[[torch.Tensor], torch.Tensor],
    planes_of: Callable[[Positions], NDArray],
    positions: Positions,
    device: str,
    threads: int | None,
) -> NDArray[np.float32]:
    """Apply a function to padded batches, since a row's rounding can depend on its batch's shape.

    On a GPU every batch has one shape. On the CPU it is enough that none is small.
    """
    on_cpu = device == "cpu"
    size = (_CPU_SQUARES if on_cpu else _GPU_SQUARES) // positions.game.squares

    def run(start: int) -> NDArray[np.float32]:
        planes = planes_of(positions[start : start + size])
        count = len(planes)
        length = max(count + -count % _CPU_MULTIPLE, _CPU_MULTIPLE) if on_cpu else size
        checkpoint()
        with torch.inference_mode(), serial_torch() if on_cpu else contextlib.nullcontext():
            padded = torch.zeros((length, *planes.shape[1:]), device=device)
            padded[:count] = torch.from_numpy(planes).to(device)
            return function(padded)[:count].float().cpu().numpy()

    with Runner(threads if on_cpu else 1) as runner:
        return np.concatenate(list(runner.map(run, range(0, max(len(positions), 1), size))))


class TorchNetwork:
    """One of our networks on a device."""

    def __init__(self, architecture: str, stack: list[Layer], device: str) -> None:
        self._architecture, self._device = architecture, device
        self._stack = [
            Layer(torch.tensor(weight, device=device), torch.tensor(bias, device=device), spec)
            for weight, bias, spec in stack
        ]

    def __call__(self, positions: Positions, threads: int | None) -> NDArray[np.float32]:
        """Return the results, a row for each position."""
        return in_batches(
            lambda planes: forward(self._stack, planes, _convolve_exactly).sigmoid(),
            lambda batch: as_planes(self._architecture, batch),
            positions,
            self._device,
            threads,
        )


def _convolve_exactly(
    planes: Any, weight: Any, bias: Any, stride: int, padding: int
) -> torch.Tensor:
    """Convolve by a matrix product, which stays in float32 where cuDNN would default to TF32."""
    padded, (height, width) = functional.pad(planes, [padding] * 4), weight.shape[2:]
    patches = padded.unfold(2, height, stride).unfold(3, width, stride).permute(0, 2, 3, 1, 4, 5)
    return functional.linear(patches.flatten(3), weight.flatten(1), bias).permute(0, 3, 1, 2)
