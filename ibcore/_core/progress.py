"""What `progress=` means: nothing, a bar on standard error, or the caller's own function."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[int, int, str], object]
Progress = bool | Callable[[int, int], object]
"""True for a bar, or a function of (done, total)."""


@contextmanager
def reporter(progress: Progress) -> Iterator[Report | None]:
    """Yield the function that shows progress, if any is wanted."""
    if callable(progress):
        yield lambda done, total, label: progress(done, total)
    elif progress:
        import rich.console
        import rich.progress

        console = rich.console.Console(stderr=True)
        with rich.progress.Progress(console=console, transient=True) as bar:
            task = bar.add_task("", total=None)
            yield lambda done, total, label: bar.update(
                task, completed=done, total=total, description=label
            )
    else:
        yield None
