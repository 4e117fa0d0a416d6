"""Runs a user's module in torch: on a GPU, or where it cannot be compiled."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ibcore._core.runner import Runner, checkpoint
from ibcore.agents._networks.custom import Answer
from ibcore.agents._networks.heads import Heads
from ibcore.agents._networks.in_torch import plain_torch
from ibcore.agents._networks.modules import copied
from ibcore.agents._networks.planes import planes_of
from ibcore.mnk import Game, Positions

_GPU_SQUARES = 2**15  # positions x squares in a batch
_CPU_SQUARES = 2**13
_CPU_MULTIPLE = 16  # a batch is padded to a multiple of this, since tiny ones round differently


def call(module: Any, planes: NDArray[np.float32]) -> Any:
    """Return a module's result on the CPU."""
    with plain_torch("cpu"), torch.no_grad():
        return module(torch.from_numpy(planes))


class ModuleRunner:
    """Applies a module to padded batches, since a row's rounding can depend on its batch's shape.

    On the CPU it is enough that none is small. On a GPU all have one shape, which is halved for as
    long as the card lacks the memory.
    """

    def __init__(
        self, module: Any, game: Game, planes: Sequence[str], heads: Heads, device: str
    ) -> None:
        self._on_cpu = device == "cpu"
        with plain_torch(device):
            self._module = module if self._on_cpu else copied(module, device)
        self._planes = planes
        self._heads = heads
        self._device = device
        self._size = (_CPU_SQUARES if self._on_cpu else _GPU_SQUARES) // game.squares

    def launch(self, positions: Positions, threads: int | None) -> Callable[[], Answer]:
        """Start the work, and return what waits for its answer. A card works meanwhile."""
        while True:
            size = self._size
            batches = (positions[at : at + size] for at in range(0, max(len(positions), 1), size))
            try:
                with Runner(threads if self._on_cpu else 1) as runner:
                    answers = list(runner.map(self._launch, batches))
                break
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
                self._size = size // 2
        done = None if self._on_cpu else torch.cuda.current_stream(self._device).record_event()

        def answer() -> Answer:
            if done is not None:
                done.synchronize()
            return [torch.cat(parts).numpy() for parts in zip(*answers, strict=True)]

        return answer

    def _launch(self, batch: Positions) -> list[torch.Tensor]:
        """Return the heads on the host. From a card they are only on their way."""
        count = len(batch)
        planes = planes_of(self._planes, batch)
        length = count + -count % _CPU_MULTIPLE if self._on_cpu else self._size
        shape = max(length, count, 1), *planes.shape[1:]
        checkpoint()
        with plain_torch(self._device), torch.no_grad():
            padded = torch.zeros(shape, dtype=torch.int8, pin_memory=not self._on_cpu)
            padded[:count] = torch.from_numpy(planes)
            result = self._module(padded.to(self._device, non_blocking=True).float())
            heads = [head[:count].float() for head in self._heads.pick(result)]
            return [head.to("cpu", non_blocking=True, copy=True) for head in heads]
