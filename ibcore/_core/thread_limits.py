"""Holds BLAS and torch to one thread while a runner is at work.

Our threads would otherwise compete with theirs, and a product's rounding would depend on the core
count. A GPU is likewise held to float32 and to algorithms that repeat.
"""

import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from threadpoolctl import ThreadpoolController


class _SharedSetting:
    """A setting of the whole process. Overlapping blocks share it, and the last one undoes it."""

    def __init__(self, make: Callable[[], AbstractContextManager]) -> None:
        self._make = make
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._undo = ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._undo.enter_context(self._make())
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._undo.close()


@functools.lru_cache(maxsize=1)
def _libraries(modules_loaded: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, and only an import can add one."""
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _exact_cuda() -> Iterator[None]:
    backends = sys.modules["torch"].backends
    wanted = [
        (backends.cudnn, "deterministic", True),
        (backends.cudnn, "benchmark", False),
        (backends.cudnn.conv, "fp32_precision", "ieee"),
        (backends.cuda.matmul, "fp32_precision", "ieee"),
    ]
    with ExitStack() as undo:
        for owner, name, value in wanted:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield


serial_blas = _SharedSetting(lambda: _libraries(len(sys.modules)).limit(limits=1))
"""Limits every loaded BLAS to one thread for a block."""
exact_cuda = _SharedSetting(_exact_cuda)
"""Turns off TF32 and cuDNN's unrepeatable algorithms for a block. Torch must be imported."""


@contextmanager
def serial_torch() -> Iterator[None]:
    """Limit torch, which must be imported, to one thread for this thread's block."""
    torch = sys.modules["torch"]
    if (before := torch.get_num_threads()) > 1:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        if before > 1:
            torch.set_num_threads(before)
