"""The only owner of thread pools, executors, thread limits, progress and Ctrl-C.

Callers cut picklable tasks from the problem alone and fold the results in order, so an answer never
depends on who computed it. Tasks call `checkpoint` between kernel calls.
"""

import functools
import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Self, TypeVar

from ibcore._core import checks, thread_limits
from ibcore._core.progress import Progress, Report, reporter
from ibcore._core.remote import Remote

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_THREADS = 1024
_IN_FLIGHT_PER_WORKER = 4


class _Context(threading.local):
    runner: "Runner | None" = None
    is_worker = False


_context = _Context()


def usable_cores() -> int:
    """Return the number of cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def checkpoint(done: int = 0) -> None:
    """Count `done` units of the current call as finished, and raise if it has been abandoned."""
    if _context.runner is not None:
        _context.runner.advance(done)


class Runner:
    """Runs the tasks of one call, as a context manager; nothing it starts outlives the block.

    A runner made inside a worker's task runs serially. One with no `total` of its own passes its
    progress on to the runner around it.
    """

    def __init__(
        self,
        threads: int | None = None,
        *,
        executor: Executor | None = None,
        progress: Progress = False,
        label: str = "",
        total: int = 0,
    ) -> None:
        if threads is None:
            threads = usable_cores()
        self.threads = checks.integer("threads", threads, 1, MAX_THREADS)
        if executor is not None and not isinstance(executor, Executor):
            raise TypeError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
        if _context.is_worker:
            self.threads = 1
            executor = None
        self.total = total
        self.done = 0
        self._executor = executor
        self._pool: Executor | None = None
        self._remote: Remote | None = None
        self._remote_function: Callable | None = None
        self._progress = progress
        self.label = label
        self._report: Report | None = None
        self._outer = _context.runner
        self._lock = threading.Lock()
        self._abandoned = False
        self._pending: deque[Future] = deque()
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        if self._outer is None:
            self._cleanup.enter_context(thread_limits.serial_blas())
        if self._progress:
            self._report = self._cleanup.enter_context(reporter(self._progress))
        _context.runner = self
        return self

    def __exit__(self, *exception: object) -> None:
        self._abandoned = True
        for future in self._pending:
            future.cancel()
        if self._remote:
            self._remote.close()
        _context.runner = self._outer
        self._cleanup.close()

    def advance(self, done: int) -> None:
        """Count progress, from any thread; see `checkpoint`."""
        if self._abandoned:
            raise CancelledError
        if self._outer is not None:
            self._outer.advance(0 if self.total else done)
        if done:
            with self._lock:
                self.done += done
                if self._report is not None:
                    self._report(self.done, max(self.total, self.done), self.label)

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Yield `function(task)` for each task, in order, with few tasks in flight.

        What tasks share belongs in `function`, which an executor's workers keep.
        """
        remaining = iter(tasks)
        first = list(itertools.islice(remaining, 2))
        tasks = itertools.chain(first, remaining)
        if self._executor is not None:
            for result, done in self._remote_for(self._executor, function).map(tasks):
                self.advance(done)
                yield result
        elif self.threads == 1 or len(first) < 2:
            yield from map(function, tasks)
        else:
            if self._pool is None:
                pool = ThreadPoolExecutor(self.threads, "ibcore", self._adopt_thread)
                self._pool = self._cleanup.enter_context(pool)
            yield from self._collect(self._pool.submit(function, task) for task in tasks)

    def _remote_for(self, executor: Executor, function: Callable) -> Remote:
        if self._remote is None or self._remote_function != function:
            if self._remote:
                self._remote.close()
            elsewhere = functools.partial(_run_elsewhere, function)
            in_flight = _IN_FLIGHT_PER_WORKER * self.threads
            self._remote = Remote(executor, elsewhere, in_flight)
            self._remote_function = function
        return self._remote

    def _collect(self, futures: Iterator["Future[Result]"]) -> Iterator[Result]:
        for future in futures:
            self._pending.append(future)
            if len(self._pending) >= _IN_FLIGHT_PER_WORKER * self.threads:
                yield self._pending.popleft().result()
        while self._pending:
            yield self._pending.popleft().result()

    def _adopt_thread(self) -> None:
        _context.runner = self
        _context.is_worker = True


def uncounted() -> Runner:
    """Return a serial runner for inner work, whose progress is in other units than the call's."""
    return Runner(1, total=1)


def _run_elsewhere(function: Callable[[Task], Result], task: Task) -> tuple[Result, int]:
    """Run a task on an executor's worker, and bring back the progress that it counted."""
    saved = _context.runner, _context.is_worker
    # A forked worker inherits its parent's runner, which it must not report to.
    _context.runner = None
    _context.is_worker = True
    try:
        with Runner() as runner:
            return function(task), runner.done
    finally:
        _context.runner, _context.is_worker = saved
