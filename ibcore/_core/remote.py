"""Runs tasks on a caller's executor, sending their function to each worker about once.

The function holds what is large: a pool's weights, or a joint. A standard executor cannot address a
worker, so tasks go out with only the function's key, and a worker that lacks it says so.
"""

import functools
import itertools
import os
import pickle
import secrets
import socket
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from dataclasses import dataclass
from typing import Any, NamedTuple

_KEPT_BY_WORKERS = 4  # functions, the latest
_IN_FLIGHT_PER_THREAD = 3

_LOST = (
    "the executor dropped its tasks, as Dask does when its scheduler is lost: restart the cluster "
    "and run this again. A tournament with a store goes on from the games that were finished"
)

_offered: dict[str, Callable] = {}  # by this process: its own threads and forks need no copy
_received: dict[str, Callable] = {}


@dataclass(frozen=True)
class _Order:
    key: str
    pickled: bytes | None
    task: Any
    serial: int

    def __dask_tokenize__(self) -> tuple[str, int]:
        """Spare Dask from hashing the weights, and stop it from reusing an earlier refusal."""
        return self.key, self.serial


class _Reply(NamedTuple):
    process: tuple[str, int]
    thread: int
    has_run: bool
    value: Any


class Remote:
    """One function on one executor."""

    def __init__(self, executor: Executor, function: Callable, in_flight: int) -> None:
        self._executor = executor
        self._in_flight = in_flight
        self._key = secrets.token_hex(16)
        self._serials = itertools.count()
        self._threads: set[tuple] = set()
        self._supplied: dict[tuple, int] = {}  # for each process, the last submission meant for it
        self._pending: dict[Future, tuple[int, Any, int]] = {}  # place, task and serial number
        _offered[self._key] = function

    def close(self) -> None:
        """Withdraw the function, and cancel the tasks that have not begun."""
        for future in self._pending:
            future.cancel()
        del _offered[self._key]

    def map(self, tasks: Iterable) -> Iterator:
        """Yield each task's result in order. The more workers answer, the more tasks go out."""
        remaining = enumerate(tasks)
        finished: dict[int, Future] = {}
        for place in itertools.count():
            while place not in finished:
                limit = max(self._in_flight, _IN_FLIGHT_PER_THREAD * len(self._threads))
                vacancies = limit - len(self._pending) - len(finished)
                for at, task in itertools.islice(remaining, vacancies):
                    self._submit(at, task, pickled=None)
                if not self._pending:
                    return
                for future in wait(self._pending, return_when=FIRST_COMPLETED).done:
                    at, task, serial = self._pending.pop(future)
                    if future.cancelled() or isinstance(future.exception(), CancelledError):
                        raise ConnectionError(_LOST)
                    if future.exception() or self._accept(future.result(), at, task, serial):
                        finished[at] = future
            yield finished.pop(place).result().value

    def _accept(self, reply: _Reply, place: int, task: Any, serial: int) -> bool:
        """Say whether a task has run; if not, send it again."""
        self._threads.add((reply.process, reply.thread))
        if not reply.has_run:
            # A refusal of a task sent before the last copy says nothing of whether that arrived.
            needs_copy = serial > self._supplied.get(reply.process, -1)
            serial = self._submit(place, task, self._pickled if needs_copy else None)
            if needs_copy:
                self._supplied[reply.process] = serial
        return reply.has_run

    def _submit(self, place: int, task: Any, pickled: bytes | None) -> int:
        serial = next(self._serials)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # Dask fears it will recur
            future = self._executor.submit(_serve, _Order(self._key, pickled, task, serial))
        self._pending[future] = place, task, serial
        return serial

    @functools.cached_property
    def _pickled(self) -> bytes:
        import cloudpickle

        return cloudpickle.dumps(_offered[self._key])


def _serve(order: _Order) -> _Reply:
    """Run a task on a worker, if that has its function."""
    function = _offered.get(order.key) or _received.get(order.key)
    if function is None and order.pickled is not None:
        function = _received[order.key] = pickle.loads(order.pickled)
        for old in list(_received)[:-_KEPT_BY_WORKERS]:
            _received.pop(old, None)
    process = socket.gethostname(), os.getpid()
    thread = threading.get_ident()
    if function is None:
        return _Reply(process, thread, has_run=False, value=None)
    return _Reply(process, thread, has_run=True, value=function(order.task))
