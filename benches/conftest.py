"""Times ibcore beside its rivals in one run, and prints the ratios.

A missed goal of speed fails nothing. An answer that is worse than a rival's fails its benchmark.
"""

import time

import pytest

LONGEST_REPEATED = 20  # seconds
_ROWS = []


class Race:
    def __init__(self, benchmark):
        self._benchmark = benchmark

    def ours(self, title, function, *, setup=None, rounds=5, work=1, warm_up=True):
        """Time `function(*setup())` after a warm-up, and return its result."""
        result = self._benchmark.pedantic(
            function,
            setup=setup and (lambda: (setup(), {})),
            rounds=rounds,
            warmup_rounds=int(warm_up),
        )
        self._title, self._work, self.seconds = title, work, self._benchmark.stats["min"]
        return result

    def against(self, name, function, *, goal, rounds=3, work=1):
        """Time a rival, note our rate of work over its rate, and return its result.

        Its first call is a warm-up, as ours is, unless that is too long to repeat.
        """
        seconds, result = self.time(function)
        if seconds < LONGEST_REPEATED:
            seconds, result = self.time(function, rounds)
        else:
            name += " (timed once, cold)"
        ratio = (self._work / self.seconds) / (work / seconds)
        self.note(
            name, f"{ratio:,.{0 if ratio >= 100 else 2}f}x", f"{goal:g}x", ratio >= goal, seconds
        )
        return result

    def note(self, name, figure, goal, is_met, seconds=None):
        """Add a row to the table."""
        self._benchmark.extra_info[name] = figure
        times = f"{self.seconds:.4g} s", "" if seconds is None else f"{seconds:.4g} s"
        _ROWS.append((self._title, name, *times, figure, goal, "" if is_met else "SHORT"))

    @staticmethod
    def time(function, rounds=1):
        """Return the least time of some calls, and the last result."""
        times = []
        for _ in range(rounds):
            start = time.perf_counter()
            result = function()
            times.append(time.perf_counter() - start)
        return min(times), result


@pytest.fixture
def race(benchmark):
    return Race(benchmark)


def pytest_terminal_summary(terminalreporter):
    rows = [("Work", "Against", "Ours", "Theirs", "Result", "Goal", ""), *_ROWS]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    terminalreporter.section("ratios (of rates, where the two did different amounts of work)")
    for row in rows:
        cells = zip(row, "<<>>>><", widths, strict=True)
        terminalreporter.line("  ".join(f"{cell:{side}{width}}" for cell, side, width in cells))
