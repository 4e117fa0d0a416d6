"""What every solver has in common."""

import enum
import functools
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ibcore._core import seeds
from ibcore._core.runner import Runner, checkpoint
from ibcore.ib._solving.settings import Settings
from ibcore.ib._solving.sources import Labels, Source
from ibcore_ext.ib import tuning
from ibcore_ext.ib.points import Point
from ibcore_ext.ib.rows import Rows
from ibcore_ext.ib.stability import leading_mode

SATURATED = 0.999
"""The share of I(X;Y) at which a default curve ends."""

Points = dict[float, Point]
"""Points by their betas."""


class Origin(enum.Enum):
    """Where a chain's start comes from."""

    BELOW = "a lower beta"
    ABOVE = "a higher beta, perhaps beside one from a lower"
    RIVAL = "anywhere, having beaten this beta's own solution"


class Chain(NamedTuple):
    """Betas, each solved from the solution before it; the first from `starts`, if there are any."""

    betas: list[float]
    starts: tuple[Source, ...] = ()
    origin: Origin = Origin.BELOW


class Mode(NamedTuple):
    """The direction in which the single cluster first becomes unstable, and the beta from which."""

    beta: float
    of_y: np.ndarray


class Solver(ABC):
    """A joint's rows, with settings, and at most `limit` clusters. It can be sent to a worker."""

    most_threads: float = math.inf
    """How many betas may be solved at once."""
    is_rough = False
    """Whether to try hard clusterings too: rows with zeros make many local optima."""
    closest_betas = tuning.CLOSEST_ROUGH_BETAS
    """The share of beta - 1 within which this solver's noise hides any difference between betas."""
    refinements = tuning.REFINEMENTS
    """The most betas that may be solved in order to meet a budget of complexity."""

    def __init__(self, rows: Rows, settings: Settings, limit: int) -> None:
        self.rows = rows
        self.settings = settings
        self.alpha = settings.alpha
        self.limit = limit
        self._first_split: Mode | None = None
        self.stream = _stream(settings.seed)
        self.single = Point(0, 0, 0, Labels(np.zeros(rows.count, np.intc), 1))

    @property
    def extremes(self) -> list[Point]:
        """The single cluster and, if `max_clusters` allows it, the identity."""
        rows = self.rows
        if (self.settings.max_clusters or rows.count) < rows.count:
            return [self.single]
        identity = Labels(np.arange(rows.count, dtype=np.intc), rows.count)
        return [self.single, Point(rows.entropy, rows.information, rows.entropy, identity)]

    @property
    def first_split(self) -> Mode:
        """Where and how the single cluster becomes unstable, for alpha 1."""
        # Not a `cached_property`, which in Python 3.11 locks out all other solvers' threads.
        if self._first_split is None:
            squared_correlation, of_y = leading_mode(self.rows, self.stream, checkpoint)
            self._first_split = Mode(1 / max(squared_correlation, 1e-300), of_y)
        return self._first_split

    @abstractmethod
    def follow(self, chain: Chain) -> list[Point]:
        """Return a point for each beta of the chain."""

    @abstractmethod
    def solve(self, runner: Runner, betas: list[float], known: Mapping[float, Point]) -> Points:
        """Return points for new, falling `betas`, and perhaps for others on the way."""

    def noise(self, beta: float) -> float:
        """Return the difference in cost, in nats, that is not worth solving again for."""
        return tuning.WORTH_POLISHING

    def deepest_gap(self, beta: float) -> float:
        """Return the cost, in nats, that a default curve may miss between two points."""
        return tuning.deepest_gap(beta)

    def is_continuum(self, source: Source) -> bool:
        """Say whether so many clusters tile the rows that the curve just below is smooth."""
        return False

    def polishing(self, beta: float, own: Source, better: Source) -> Chain:
        """Return the chain that improves on a solution which has beaten this beta's own."""
        return Chain([beta], (better,), Origin.RIVAL)

    def outline(self, runner: Runner) -> Points:
        """Return the first points of a default curve, if this solver chooses its own."""
        return {}

    def beyond(self, known: Mapping[float, Point]) -> float | None:
        """Return the next beta of a default curve above the known ones, if it needs one."""
        return None

    def run(self, runner: Runner, chains: list[Chain]) -> Points:
        """Follow the chains, on the runner's workers."""
        betas = [beta for chain in chains for beta in chain.betas]
        runner.total += len(betas)
        points = itertools.chain.from_iterable(runner.map(self.follow, chains))
        return dict(zip(betas, points, strict=True))


def has_many_zeros(rows: Rows) -> bool:
    """Say whether zeros keep rows from merging, so that annealing alone would miss the optimum."""
    return rows.filled_share < tuning.ROUGH_FILLED_SHARE


def is_narrow(rows: Rows) -> bool:
    """Say whether the rows are dense and short, so that a cluster soon draws in near rows."""
    return not has_many_zeros(rows) and rows.width <= tuning.NARROW_COLUMNS


@functools.lru_cache(maxsize=16)
def _stream(seed: int) -> int:
    return int(seeds.stream(seed, "ib"))
