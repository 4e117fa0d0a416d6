"""The options that all schedules share."""

from concurrent.futures import Executor
from typing import TypedDict

from ibcore._core.files import FilePath
from ibcore._core.progress import Progress
from ibcore.arena._playing.openings import OpeningsLike


class Options(TypedDict, total=False):
    """The keyword arguments that every function which plays a tournament takes.

    Pass them one by one, as in `round_robin(game, pool, seed=1)`, or keep them in a dictionary of
    this type. All are optional.

    Example:
        >>> from ibcore import agents, arena, mnk
        >>> pool = {"solver": agents.SolverAgent(), "random": agents.RandomAgent()}
        >>> options = arena.Options(openings=1, seed=7, store="kept.sqlite")
        >>> arena.round_robin(mnk.Game(3, 3, 3), pool, games=40, **options).reused_games
        0
        >>> arena.round_robin(mnk.Game(3, 3, 3), pool, games=100, **options).reused_games
        40
    """

    openings: OpeningsLike
    """Where games start: "random" (the default), a number of random moves, a list of openings,
    or None for the empty board."""
    seed: int
    """One seed gives one result. The default is 0."""
    store: FilePath | None
    """A file that keeps the games, so that none is played twice. By default there is none."""
    device: str
    """Where networks run: "cpu" (the default), "cuda", "cuda:N" or "auto"."""
    threads: int | None
    """By default one for each core, but only one for a `CustomGame`, whose players may have
    state."""
    executor: Executor | None
    """Plays the games elsewhere, such as in a pool of processes or on a Dask cluster."""
    progress: Progress
    """True for a bar, or a function of the games done and their total."""


DEFAULTS = Options(
    openings="random", seed=0, store=None, device="cpu", threads=None, executor=None, progress=False
)


def with_defaults(options: Options) -> Options:
    """Return every option."""
    if unknown := options.keys() - DEFAULTS.keys():
        raise TypeError(
            f"there is no option {min(unknown)!r}: all schedules take {', '.join(DEFAULTS)}"
        )
    return DEFAULTS | options
