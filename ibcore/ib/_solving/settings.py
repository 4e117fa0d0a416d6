"""What the user asks of a solver, checked."""

from concurrent.futures import Executor
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore._core import checks
from ibcore._core.runner import MAX_THREADS

MAX_BETA = 1e12
MAX_BETAS = 20_000


class Settings(NamedTuple):
    """The options of `sweep` that decide its result, and the threads that it may use."""

    alpha: float = 1.0
    max_clusters: int | None = None
    seed: int = 0
    tolerance: float | None = None
    max_iterations: int = 5000
    device: str = "cpu"
    threads: int | None = None

    def checked(self, executor: Executor | None = None) -> "Settings":
        """Return the same settings as plain values, or raise. "auto" is left to the solver."""
        limit = self.max_clusters
        tolerance = self.tolerance
        threads = self.threads
        return self._replace(
            alpha=checks.real("alpha", self.alpha, 0, 1),
            max_clusters=None if limit is None else checks.integer("max_clusters", limit, 1),
            seed=checks.integer("seed", self.seed),
            tolerance=None if tolerance is None else checks.real("tolerance", tolerance, 0, 1),
            max_iterations=checks.integer("max_iterations", self.max_iterations, 1, 10**9),
            device="auto" if self.device == "auto" else checks.device(self.device, executor),
            threads=None if threads is None else checks.integer("threads", threads, 1, MAX_THREADS),
        )


class Options(TypedDict, total=False):
    """The fields of `Settings` as keywords, which `solve` and `sweep_many` take as `sweep` does."""

    alpha: float
    max_clusters: int | None
    seed: int
    tolerance: float | None
    max_iterations: int
    device: str
    threads: int | None


def settings_of(function: str, options: Options, executor: Executor | None) -> Settings:
    """Return the checked settings, or raise naming an option that the function does not have."""
    for name in options:
        if name not in Settings._fields:
            raise TypeError(
                f"{function}() has no option {name!r}: choose from "
                f"{', '.join(Settings._fields)}, executor and progress"
            )
    return Settings(**options).checked(executor)


def checked_betas(betas: ArrayLike) -> NDArray[np.float64]:
    """Return a copy of `betas` as a vector."""
    array = np.array(checks.numbers("betas", betas, MAX_BETAS), ndmin=1)
    if array.ndim != 1 or not 1 <= len(array) <= MAX_BETAS:
        raise ValueError(f"betas must list from 1 to {MAX_BETAS:,} numbers, not {array.shape}")
    if array.min() < 0 or array.max() > MAX_BETA:
        raise ValueError(f"betas must lie between 0 and {MAX_BETA:g}")
    return array
