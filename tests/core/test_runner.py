import itertools
import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import pytest
from threadpoolctl import threadpool_info

from ibcore._core.files import atomic_write
from ibcore._core.runner import Runner, checkpoint


def test_results_stream_in_order_from_endless_tasks_and_no_thread_is_left():
    def slow_square(number):
        time.sleep(0.002 * (number % 3))
        return number**2

    before, tasks = threading.active_count(), itertools.count()
    with Runner(3) as runner:
        assert list(itertools.islice(runner.map(slow_square, tasks), 20)) == [
            n**2 for n in range(20)
        ]
    assert next(tasks) < 40
    assert threading.active_count() == before


def test_a_nested_call_stays_on_its_thread():
    def threads_used(_):
        with Runner(4) as inner:
            return {threading.get_ident(), *inner.map(lambda _: threading.get_ident(), range(8))}

    with Runner(2) as runner:
        assert [len(used) for used in runner.map(threads_used, range(4))] == [1] * 4


def test_an_interruption_stops_running_tasks():
    def task(number):
        if number == 0:
            time.sleep(0.05)
            raise KeyboardInterrupt
        for _ in range(3000):
            time.sleep(0.01)
            checkpoint()

    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt), Runner(2) as runner:
        list(runner.map(task, range(5)))
    assert time.monotonic() - start < 15


def test_progress_comes_back_from_other_processes():
    seen = []
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor,
        Runner(executor=executor, total=6, progress=lambda *pair: seen.append(pair)) as runner,
    ):
        list(runner.map(checkpoint, [1, 2, 3]))
    assert seen == [(1, 6), (3, 6), (6, 6)]


def test_blas_is_held_to_one_thread_and_released():
    def counts():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    before = counts()
    with Runner():
        assert set(counts()) == {1}
    assert counts() == before


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    with pytest.raises(TypeError), atomic_write(path) as file:
        file.writelines([b"new", None])
    assert [(p.name, p.read_bytes()) for p in tmp_path.iterdir()] == [("file", b"old")]
