"""Our own networks in torch, for training and for GPUs."""

import contextlib
import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from ibcore._core.thread_limits import exact_cuda, serial_torch
from ibcore.agents._networks.architecture import Layer, inputs
from ibcore.mnk import Game, Positions


@contextlib.contextmanager
def plain_torch(device: str) -> Iterator[None]:
    """Compute in plain, repeatable float32, whatever modes the caller has set."""
    with (
        torch.inference_mode(False),
        torch.autocast(torch.device(device).type, enabled=False),
        serial_torch() if device == "cpu" else exact_cuda(),
    ):
        yield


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
    game = positions.game
    seen = inputs(architecture, positions)
    return seen.reshape(len(seen), game.rows, game.columns, seen.shape[2]).transpose(0, 3, 1, 2)


def packed(positions: Positions) -> NDArray[np.uint8]:
    """Return the bitboards as (positions, 2, octets), which is how they travel to a device."""
    octets = math.ceil(positions.game.squares / 8)
    return positions.stones.view(np.uint8)[:, :, :octets]


def unpacked(boards: torch.Tensor, game: Game) -> torch.Tensor:
    """Return the float32 planes of packed boards."""
    bits = boards[..., None] >> torch.arange(8, dtype=torch.uint8, device=boards.device) & 1
    return bits.flatten(2)[..., : game.squares].float().unflatten(2, (game.rows, game.columns))
