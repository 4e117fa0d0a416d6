"""Runs our networks on a GPU, all the agents of one shape in one call.

Positions travel as bitboards, in tiles that each belong to one agent, and a layer is one batched
matrix product over the tiles. Every call has the same shape, so a position's result does not depend
on its company, and the call can be replayed as a CUDA graph. Threads share a program and wait for
their results outside its lock: while some step their games, the card works for the others.
"""

import contextlib
import functools
import math
import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from ibcore._core.runner import checkpoint
from ibcore.agents._networks.architecture import Layer, Spec
from ibcore.agents._networks.in_torch import forward, packed, plain_torch, unpacked
from ibcore.mnk import Game, Positions

Shapes = tuple[tuple[tuple[int, ...], Spec], ...]  # each layer's (height, width, inputs, outputs)

_TILES = 32  # in a call
_TILE_SQUARES = 2304  # positions x squares in a tile
_CALL_FLOATS = 2**28  # the most in a layer's patches
_ROUNDING = 32  # of the widths, so that pruned relatives have one shape
_CALLS_IN_FLIGHT = 32
_building = threading.Lock()


class _Kind(NamedTuple):
    """What networks must have in common to share a program."""

    architecture: str
    game: Game
    shapes: Shapes
    device: str


class GpuNetwork:
    """One network's weights on a device, end to end, with its channels padded by zeros."""

    def __init__(self, architecture: str, game: Game, stack: list[Layer], device: str) -> None:
        parts = []
        shapes = []
        for layer in stack:
            outputs, inputs = layer.weight.shape[:2]
            more_outputs = 0 if layer is stack[-1] else -outputs % _ROUNDING
            more_inputs = 0 if layer is stack[0] else -inputs % _ROUNDING
            weight = np.zeros(
                (*layer.weight.shape[2:], inputs + more_inputs, outputs + more_outputs), np.float32
            )
            weight[:, :, :inputs, :outputs] = layer.weight.transpose(2, 3, 1, 0)
            parts += [weight, layer.bias, np.zeros(more_outputs, np.float32)]
            shapes.append((weight.shape, layer.spec))
        parts.append(np.zeros(-sum(part.size for part in parts) % 4, np.float32))  # for alignment
        self.kind = _Kind(architecture, game, tuple(shapes), device)
        with plain_torch(device):
            self.weights = torch.from_numpy(np.concatenate(parts, axis=None)).to(device)

    def __call__(self, positions: Positions, threads: int | None) -> NDArray[np.float32]:
        """Return the results, a row for each position."""
        return evaluate([self], np.array([len(positions)]), positions, as_scores=False)

    @staticmethod
    def scores_of(
        networks: Sequence["GpuNetwork"], counts: NDArray[np.intp], positions: Positions
    ) -> NDArray[np.float32]:
        """Score for several networks in one call. Each has the next `counts[i]` positions."""
        return evaluate(networks, counts, positions, as_scores=True)


def evaluate(
    networks: Sequence[GpuNetwork], counts: NDArray[np.intp], positions: Positions, as_scores: bool
) -> NDArray[np.float32]:
    """Return outcomes or scores. Each network has the next `counts[i]` of the positions."""
    width = positions.game.squares * (1 if as_scores else 3)
    result = np.empty((len(positions), width), np.float32)
    boards = packed(positions)
    starts = (counts.cumsum() - counts).tolist()
    kinds = defaultdict(list)
    for network, start, count in zip(networks, starts, counts.tolist(), strict=True):
        kinds[network.kind].append((network.weights, start, start + count))
    waiting = []
    for kind, runs in kinds.items():
        with _building, plain_torch(kind.device):
            program = _program(*kind)
        tiles = [
            (weights, first, min(first + program.rows, stop))
            for weights, start, stop in runs
            for first in range(start, stop, program.rows)
        ]
        for at in range(0, len(tiles), program.tiles):
            weights, firsts, stops = zip(*tiles[at : at + program.tiles], strict=True)
            rows = np.add.outer(firsts, np.arange(program.rows))
            is_real = rows < np.array(stops)[:, None]
            with plain_torch(kind.device):
                launched = program.launch(weights, boards[rows * is_real], as_scores)
            waiting.append((rows[is_real], is_real.ravel(), *launched))
            if len(waiting) > _CALLS_IN_FLIGHT:
                _collect(result, *waiting.pop(0))
    for call in waiting:
        _collect(result, *call)
    return result


def _collect(result: NDArray, rows: NDArray, is_real: NDArray, values: Any, done: Any) -> None:
    if done is not None:
        done.synchronize()
    result[rows] = values.numpy()[is_real]
    checkpoint()


class _Program:
    """The buffers and the graph for one shape of network."""

    def __init__(self, kind: _Kind, tiles: int, rows: int) -> None:
        architecture, self._game, shapes, device = kind
        self.tiles = tiles
        self.rows = rows
        self._lock = threading.Lock()
        self._on_gpu = device != "cpu"
        sizes = [size for shape, _ in shapes for size in (math.prod(shape), shape[-1])]
        sizes.append(-sum(sizes) % 4)
        self._weights = torch.zeros((tiles, sum(sizes)), dtype=torch.float32, device=device)
        parts = iter(self._weights.split(sizes, dim=1))
        self._stack = [
            Layer(next(parts).unflatten(1, shape), next(parts)[:, None], spec)
            for shape, spec in shapes
        ]
        octets = packed(self._game.position()).shape[1:]
        self._boards = torch.zeros((tiles, rows, *octets), dtype=torch.uint8, device=device)
        self._lines = None
        if architecture == "residual":
            lines = torch.from_numpy(self._game.geometry.lines.astype(np.int64)).to(device)
            self._lines = functional.one_hot(lines, self._game.squares).sum(dim=1).float()
        if self._on_gpu:
            self._replay = self._capture()
        else:
            self._replay = self._compute
            self._replay()  # so that any lack of memory shows here, as it does on a card

    def launch(
        self, weights: Sequence[torch.Tensor], boards: NDArray[np.uint8], as_scores: bool
    ) -> tuple[torch.Tensor, torch.cuda.Event | None]:
        """Queue some tiles. Return where their results will be, and the event that says when."""
        used = len(weights)
        sent = torch.from_numpy(boards)
        sent = sent.pin_memory() if self._on_gpu else sent
        width = self._game.squares * (1 if as_scores else 3)
        values = torch.empty(
            (used * self.rows, width), dtype=torch.float32, pin_memory=self._on_gpu
        )
        with self._lock:
            torch.stack(list(weights), out=self._weights[:used])
            self._boards[:used].copy_(sent, non_blocking=True)
            self._replay()
            results = self._scores if as_scores else self._outcomes
            values.copy_(results[: len(values)], non_blocking=True)
        stream = torch.cuda.current_stream(self._boards.device) if self._on_gpu else None
        return values, None if stream is None else stream.record_event()

    def _capture(self) -> Any:
        """Record `_compute` as a CUDA graph, which then holds the only copy of the activations."""
        device = self._boards.device
        graph = torch.cuda.CUDAGraph()
        stream = _capture_stream(device)
        stream.wait_stream(torch.cuda.current_stream(device))
        with torch.cuda.stream(stream):
            self._compute()  # cuBLAS makes its workspace for this stream, outside the graph
            stream.synchronize()
            del self._outcomes, self._scores
            torch.cuda.empty_cache()
            graph.capture_begin(capture_error_mode="thread_local")
            with contextlib.ExitStack() as stack:
                stack.callback(graph.capture_end)
                self._compute()
        return graph.replay

    def _compute(self) -> None:
        game = self._game
        planes = unpacked(self._boards.flatten(0, 1), game)
        if self._lines is not None:
            planes = torch.cat([planes, _open_lines(planes, self._lines, game.k)], dim=1)
            if game.gravity:
                planes = torch.cat([planes, _landings(planes[:, 0] + planes[:, 1])], dim=1)
        self._outcomes = forward(self._stack, planes, _convolve).sigmoid()
        wins, losses, _ = self._outcomes.split(game.squares, dim=1)
        self._scores = wins - losses


@functools.cache
def _capture_stream(device: torch.device) -> torch.cuda.Stream:
    """Return the one stream for a card's captures.

    A graph keeps using the cuBLAS workspace of its stream. Torch hands its few streams out again in
    turn, so this takes one of high priority, which other code seldom asks for.
    """
    return torch.cuda.Stream(device, priority=-1)


@functools.lru_cache(maxsize=16)
def _program(architecture: str, game: Game, shapes: Shapes, device: str) -> _Program:
    """Return the largest program, up to the usual size, for which the device has room."""
    rows = min(2 ** int(math.log2(_TILE_SQUARES / game.squares)), 256)
    widest = game.squares * max(math.prod(shape[:3]) for shape, spec in shapes if spec.kernel)
    tiles = max(1, min(_TILES, _CALL_FLOATS // (rows * widest)))
    while True:
        try:
            return _Program(_Kind(architecture, game, shapes, device), tiles, rows)
        except torch.OutOfMemoryError:
            if tiles == 1 and rows == 1:
                raise
        if tiles > 1:
            tiles //= 2
        else:
            rows //= 2


def _convolve(planes: Any, weight: Any, bias: Any, stride: int, padding: int) -> torch.Tensor:
    """Convolve each tile with its own (height, width, inputs, outputs) kernel.

    A matrix product stays in float32, where cuDNN would default to TF32.
    """
    tiles, height, width = weight.shape[:3]
    padded = planes.permute(0, 2, 3, 1)
    if padding:
        padded = functional.pad(padded, [0, 0, *[padding] * 4])
    patches = padded.unfold(1, height, stride).unfold(2, width, stride).permute(0, 1, 2, 4, 5, 3)
    matrix = weight.flatten(1, 3)
    result = torch.baddbmm(bias, patches.reshape(tiles, -1, matrix.shape[1]), matrix)
    return result.view(*patches.shape[:3], -1).permute(0, 3, 1, 2)


def _open_lines(planes: torch.Tensor, lines: torch.Tensor, k: int) -> torch.Tensor:
    """Return the channels that `ibcore_ext.mnk.planes` adds, given (lines, squares) of 0 and 1."""
    stones = planes.flatten(2) @ lines.T
    levels = torch.arange(k, device=planes.device)[:, None, None]
    is_open = (stones[:, None] == levels) & (stones.flip(1) == 0)[:, None]
    counts = (is_open.flatten(1, 2).float() @ lines).unflatten(2, planes.shape[2:])
    return counts * (1 - planes.sum(dim=1, keepdim=True))


def _landings(occupied: torch.Tensor) -> torch.Tensor:
    """Return the two channels that `ibcore_ext.mnk.planes` adds under gravity."""
    _, rows, columns = occupied.shape
    is_supported = functional.pad(occupied[:, 1:], (0, 0, 0, 1), value=1)
    last_turns = rows * columns - 1 - torch.arange(rows, device=occupied.device)[:, None]
    is_movers = (last_turns - occupied.sum(dim=(1, 2), keepdim=True)) % 2 == 0
    empty = 1 - occupied
    return torch.stack([empty * is_supported, empty * is_movers], dim=1)
