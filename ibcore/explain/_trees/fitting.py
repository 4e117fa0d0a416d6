"""Finds a tree of each size.

Where the features' values can be combined in few enough ways, every tree is considered. Otherwise
a narrower search runs on a sample with binned numbers, and its thresholds are then refined on all
rows. CART's greedy trees stand in wherever they are better.
"""

import functools
import heapq
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core import seeds
from ibcore._core.runner import Runner, checkpoint
from ibcore.explain._trees.features import MISSING
from ibcore.explain._trees.tree import Tree, as_tree, rounded, size, with_thresholds
from ibcore_ext.trees.routing import Router
from ibcore_ext.trees.search import MOST_SUBSET_LEVELS, Search

MAX_RULES = 256
_EXACT_WORK = 2e9  # in rough nanoseconds
_SEARCH_CELLS = 1.2e7  # rows x features x effort of the narrower search
_LEAST_EFFORT = 30
_MOST_EFFORT = 3000
_SAMPLE_ROWS = 8000
_BINS = 32
_REACH_SHARE = 0.03  # of the rows, which a threshold may pass in one move
_LEAST_REACH = 1000
_REFINING_ROUNDS = 2
_NO_KEYS = np.empty(0, np.uint64)


class Problem(NamedTuple):
    """What `ibcore_ext.trees` describes. Every weight is positive."""

    states: NDArray[np.float64]
    categories: NDArray[np.intc]
    sums: NDArray[np.float64]
    chooses: bool

    def take(self, rows: NDArray) -> "Problem":
        """Return the problem of some rows."""
        return self._replace(states=self.states[rows], sums=self.sums[rows])


class Fitted(NamedTuple):
    """Trees by rising size."""

    trees: list[Tree]
    is_exact: bool
    """Whether each is proved to be the best of its size."""


class _Scored(NamedTuple):
    loss: float
    tree: Tree


def sums_of(weights: NDArray[np.float64], targets: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a problem's sums, from (rows, targets)."""
    targets = np.ascontiguousarray(targets) / (np.abs(targets).max() or 1)
    weighted = weights[:, None] * targets
    return np.column_stack([weights, weighted, np.einsum("ij,ij->i", weighted, targets)])


def fit(problem: Problem, most: int, runner: Runner, is_quick: bool = False) -> Fitted:
    """Return trees of up to `most` leaves. A quick fit only grows CART's."""
    orders = np.empty(problem.states.shape[::-1], np.intc)
    sort = functools.partial(_sort, problem.states, orders)
    levels = list(runner.map(sort, range(len(orders))))
    if math.prod(levels) < len(problem.states):
        return fit(_without_repeats(problem), most, runner, is_quick)
    is_exact = not is_quick and _exact_work(problem, levels, most) <= _EXACT_WORK
    if is_exact:
        trees = _search(problem, orders, most, math.inf)
    elif is_quick:
        trees = [scored.tree for scored in _greedy(problem, orders, most)]
    else:
        trees = _searched_and_refined(problem, orders, most, runner)
    return Fitted(list(runner.map(lambda tree: rounded(tree, problem.states), trees)), is_exact)


def _sort(states: NDArray[np.float64], orders: NDArray[np.intc], feature: int) -> int:
    """Fill in a feature's order, and return its number of distinct values."""
    checkpoint()
    column = states[:, feature].copy()
    orders[feature] = order = column.argsort()
    ordered = column[order]
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def _without_repeats(problem: Problem) -> Problem:
    """Merge rows with equal features."""
    cells = np.zeros(len(problem.states), np.int64)
    for column in problem.states.T:
        values = np.unique(column)
        cells = cells * len(values) + np.searchsorted(values, column)
    example = np.full(cells.max() + 1, -1)
    example[cells] = np.arange(len(cells))
    sums: NDArray = np.column_stack([np.bincount(cells, column) for column in problem.sums.T])
    is_met = example >= 0
    return problem._replace(states=problem.states[example[is_met]], sums=sums[is_met])


def _exact_work(problem: Problem, levels: list[int], most: int) -> float:
    """Estimate the time to consider every tree, from the number of boxes that rules can make."""
    count, width = problem.states.shape
    log_boxes = 0.0
    cuts = 0.0
    rows = float(count)
    for column, categories, values in zip(
        problem.states.T, problem.categories, levels, strict=True
    ):
        if categories and values > MOST_SUBSET_LEVELS:
            return math.inf
        ways = 2 if not categories and column.max() == MISSING else 1
        log_boxes += math.log2(2**values - 1 if categories else ways * math.comb(values + 1, 2))
        cuts += 1.5**values / 2 if categories else ways * values / 3
        rows *= (values + 2) / (3 * values) if not categories else 1 / (2 - 2 ** (1 - values))
    boxes = 2 ** min(log_boxes, count, 60)
    rows = max(rows, 2)
    return boxes * (300 + cuts * (50 + min(most, rows) ** 2 / 2) + rows * width * 10)


def _search(problem: Problem, orders: NDArray[np.intc], most: int, effort: float) -> list[Tree]:
    keys = seeds.generator(0, "rows").integers(2**64, size=len(problem.states), dtype=np.uint64)
    search = Search(problem.states, problem.categories, problem.sums, keys, problem.chooses)
    return list(map(as_tree, search.trees(orders, most, effort, checkpoint)))


def _searched_and_refined(
    problem: Problem, orders: NDArray[np.intc], most: int, runner: Runner
) -> list[Tree]:
    jobs = (
        lambda: _greedy(problem, orders, most),
        lambda: [_Scored(math.inf, tree) for tree in _sampled_search(problem, most)],
    )
    greedy, searched = runner.map(lambda job: job(), jobs)
    rivals: dict[int, list[_Scored]] = {}
    for scored in (*searched, *greedy):
        rivals.setdefault(size(scored.tree), []).append(scored)
    choose = functools.partial(_best_refined, problem, orders)
    best = list(runner.map(choose, [rivals[leaves] for leaves in sorted(rivals)]))
    least = np.minimum.accumulate([scored.loss for scored in best])
    return [scored.tree for scored, loss in zip(best, least, strict=True) if scored.loss <= loss]


def _best_refined(problem: Problem, orders: NDArray[np.intc], rivals: list[_Scored]) -> _Scored:
    """Refine the first tree, and then any other that is already better."""
    states, _, sums, chooses = problem
    reach = max(int(_REACH_SHARE * len(states)), _LEAST_REACH)
    best = _Scored(math.inf, None)
    for rival in rivals:
        checkpoint()
        if rival.loss <= best.loss:
            router = Router(rival.tree)
            loss = router.refine(states, sums, orders, chooses, reach, _REFINING_ROUNDS)
            refined = _Scored(loss, with_thresholds(rival.tree, router.thresholds))
            best = refined if loss <= rival.loss else rival
    return best


def _sampled_search(problem: Problem, most: int) -> list[Tree]:
    count, width = problem.states.shape
    if count > _SAMPLE_ROWS:
        # Rows are drawn by weight, and then count by how often they were drawn.
        order = seeds.generator(0, "sample").permutation(count)
        running = problem.sums[order, 0].cumsum()
        places = np.searchsorted(
            running, (np.arange(_SAMPLE_ROWS) + 0.5) * running[-1] / _SAMPLE_ROWS
        )
        rows, draws = np.unique(order[places], return_counts=True)
        problem = problem.take(rows)
        problem.sums[:] *= (draws / problem.sums[:, 0])[:, None]
    states = problem.states.copy()
    for column in (states[:, place] for place in np.flatnonzero(problem.categories == 0)):
        _bin(column)
    orders = np.ascontiguousarray(states.argsort(axis=0).T, np.intc)
    effort = np.clip(_SEARCH_CELLS / (len(states) * width), _LEAST_EFFORT, _MOST_EFFORT)
    return _search(problem._replace(states=states), orders, most, effort)


def _bin(column: NDArray[np.float64]) -> None:
    """Raise each number to the top of its bin, so that a cut there means the same unbinned."""
    is_present = column < MISSING
    values = column[is_present]
    if len(np.unique(values)) > 2 * _BINS:
        tops = np.quantile(values, np.arange(1, _BINS + 1) / _BINS, method="lower")
        column[is_present] = tops[np.searchsorted(tops, values)]


def _greedy(problem: Problem, orders: NDArray[np.intc], most: int) -> list[_Scored]:
    """Grow CART's tree (Breiman et al. 1984), always by the cut that gains most."""
    cutter = Search(problem.states, problem.categories, problem.sums, _NO_KEYS, problem.chooses)
    waiting: list[tuple] = []
    losses: dict[int, float] = {}  # of the leaves; node n has the children 2n and 2n + 1
    made: dict[int, tuple] = {}

    def add_leaf(node: int, rows: NDArray[np.intc]) -> None:
        checkpoint()
        losses[node], gain, feature, choice = cutter.best_cut(rows)
        if feature >= 0:
            heapq.heappush(waiting, (-gain, node, feature, choice, rows))

    def below(node: int) -> tuple | None:
        return (made[node], below(2 * node), below(2 * node + 1)) if node in made else None

    add_leaf(1, orders)
    found = [_Scored(losses[1], None)]
    while waiting and len(found) < most:
        _, node, feature, choice, rows = heapq.heappop(waiting)
        made[node], left, right = cutter.divide(rows, feature, choice)
        del losses[node]
        add_leaf(2 * node, left)
        add_leaf(2 * node + 1, right)
        found.append(_Scored(sum(losses.values()), as_tree(below(1))))
    return found
