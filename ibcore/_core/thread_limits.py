"""Holds BLAS and torch to one thread while a runner is at work.

Our threads would otherwise compete with theirs, and a product's rounding would depend on the core
count. BLAS's limit is process-wide, so overlapping calls share it and the last one restores it.
"""

import functools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock, self.holders, self.undo = threading.Lock(), 0, ExitStack()


_limit = _SharedLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_limit.reset)


@functools.lru_cache(maxsize=1)
def _libraries(modules_loaded: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, and only an import can add one."""
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Limit every loaded BLAS to one thread for the block."""
    with _limit.lock:
        if not _limit.holders:
            _limit.undo.enter_context(_libraries(len(sys.modules)).limit(limits=1))
        _limit.holders += 1
    try:
        yield
    finally:
        with _limit.lock:
            _limit.holders -= 1
            if not _limit.holders:
                _limit.undo.close()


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
