"""The best points known for a joint, by beta: the lower envelope of all that has been found."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager

import numpy as np

from ibcore._core.progress import Progress
from ibcore._core.runner import Runner, usable_cores
from ibcore.ib._solving.annealed import Annealed
from ibcore.ib._solving.hard import Hard
from ibcore.ib._solving.settings import Settings
from ibcore.ib._solving.solver import Points, Solver, has_many_zeros, is_narrow
from ibcore.ib._solving.sources import Table, generating
from ibcore_ext.ib import tuning
from ibcore_ext.ib.points import Point, challengers
from ibcore_ext.ib.rows import Rows

_NO_INFORMATION = 1e-14  # nats: no more than rounding


def solver_for(rows: Rows, settings: Settings) -> Solver:
    """Return the solver that suits these rows and settings."""
    if settings.alpha == 0:
        return Hard(rows, settings)
    most = min(settings.max_clusters or rows.count, rows.count)
    # Grown clusters would spend a limit on single rows, unless they can draw in their neighbours.
    has_few_clusters = most < rows.count and (
        most <= tuning.MOST_DENSE_CLUSTERS or not is_narrow(rows)
    )
    most_rows = tuning.ROUGH_ANNEALED_ROWS if has_many_zeros(rows) else tuning.IDENTITY_ROWS
    is_small = rows.count <= most_rows and rows.count * most * rows.width <= tuning.ANNEALED_WORK
    is_scouted = most < rows.count and rows.entries * most <= tuning.SCOUTED_WORK
    if settings.alpha == 1 and is_scouted:
        from ibcore.ib._solving.scouted import Scouted

        return Scouted(rows, settings)
    if settings.alpha < 1 or is_small or has_few_clusters:
        return Annealed(rows, settings)
    from ibcore.ib._solving.grown import Grown  # late, so that a small job starts sooner

    return Grown(rows, settings)


class Frontier:
    """Holds `points` at betas above 1, such that none beats another at that one's beta.

    Up to beta 1 nothing beats the single cluster, since I(T;Y) <= I(X;T).
    """

    def __init__(self, solver: Solver, runner: Runner) -> None:
        self.solver = solver
        self.runner = runner
        self.points: Points = {}
        self.rivals = solver.extremes
        self._hard: Points = {}
        self.has_information = solver.rows.information > _NO_INFORMATION
        self.can_split = self.has_information and solver.limit > 1

    def at(self, beta: float) -> Point:
        """Return the point at a beta that has been added."""
        if beta in self.points:
            return self.points[beta]
        if beta > 1 and self.has_information:  # only a limit of one cluster leaves it unsolved
            return self.solver.single.found_by(0, True, True)
        return self.solver.single

    def add(self, betas: Iterable[float]) -> None:
        """Solve the betas that are new."""
        new = {beta for beta in betas if beta > 1} - self.points.keys()
        if new and self.can_split:
            self.adopt(self.solver.solve(self.runner, sorted(new, reverse=True), self.points))

    def adopt(self, points: Mapping[float, Point]) -> None:
        """Take in points that a solver has found."""
        self.points.update(points)
        if self.solver.is_rough:
            self._add_hard(sorted(points.keys() - self._hard.keys(), reverse=True))
        self._keep_envelope()
        if self.solver.alpha == 1:
            self._split_unstable()

    def offer(self, points: list[Point]) -> None:
        """Let encoders from elsewhere compete at every beta."""
        self.rivals += points
        self._keep_envelope()

    def _add_hard(self, betas: list[float]) -> None:
        """Find the hard clusterings that compete at these betas."""
        settings = self.solver.settings._replace(alpha=0, tolerance=None)
        hard = Hard(self.solver.rows, settings, has_kicks=False)
        self._hard |= hard.solve(self.runner, betas, self._hard)

    def _keep_envelope(self) -> None:
        """Give each beta the best of all points; one that wins clearly is first improved there."""
        alpha = self.solver.alpha
        rivals = [*self.rivals, *self._hard.values()]
        for rounds_left in reversed(range(tuning.POLISHING_ROUNDS + 1)):
            chains = []
            for beta, best, lead in challengers(self.points, rivals, alpha):
                own = self.points[beta]
                self._replace(beta, best)
                if lead > self.solver.noise(beta) and best.source.clusters <= self.solver.limit:
                    chains.append(self.solver.polishing(beta, own.source, best.source))
            if not (chains and rounds_left):
                return
            for beta, point in self.solver.run(self.runner, chains).items():
                if point.cost(beta, alpha) < self.points[beta].cost(beta, alpha):
                    self._replace(beta, point)

    def _replace(self, beta: float, point: Point) -> None:
        """What the search at a beta went through stays with that beta, whichever encoder wins."""
        own = self.points[beta]
        self.points[beta] = point.found_by(own.iterations, own.converged, own.capped)

    def _split_unstable(self) -> None:
        """Make sure that no beta has the single cluster where a slight split of it costs less."""
        single = [beta for beta, point in self.points.items() if not point.informativeness]
        if single and max(single) > self.solver.first_split.beta:
            lowest = min(beta for beta in single if beta > self.solver.first_split.beta)
            self.offer([self._slight_split(lowest)])

    def _slight_split(self, beta: float) -> Point:
        """Return the best of ever slighter splits of p(y) along its unstable direction."""
        rows = self.solver.rows
        direction = self.solver.first_split.of_y
        tilts = np.outer([1, -1], direction / np.abs(direction).max())
        best = self.solver.single
        for size in 0.5 ** np.arange(1, tuning.SPLIT_HALVINGS):
            table = generating(rows.py * (1 + size * tilts) / 2)
            point = Table(1, table, beta).measured(rows)
            if point.cost(beta, 1) < best.cost(beta, 1):
                best = point
            elif best is not self.solver.single:
                break
        return best


@contextmanager
def frontier_of(
    rows: Rows, settings: Settings, executor: Executor | None = None, progress: Progress = False
) -> Iterator[Frontier]:
    """Yield an empty frontier, with the solver and the runner that suit the job."""
    solver = solver_for(rows, settings)
    threads = settings.threads or usable_cores()
    if executor is None:
        threads = int(min(threads, solver.most_threads))
    with Runner(threads, executor=executor, progress=progress, label="Betas") as runner:
        yield Frontier(solver, runner)
