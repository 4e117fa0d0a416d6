"""Questions to the compiled solvers, about a position and then about its moves."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore._core.runner import checkpoint
from ibcore.mnk._game import Game, Positions
from ibcore.mnk._turns import after
from ibcore_ext.solving import four, proofs

LOSS, DRAW, WIN = -1, 0, 1
MAX_NODES = 10**15

# Without a budget, a search gives up after some minutes or, if it has little hope, some seconds.
_MOST_HOPEFUL_SQUARES = 42
_MILLISECONDS_WITHOUT_HOPE = 2000
_MILLISECONDS_WITH_HOPE = 120_000

_FOUR_NODES_A_MILLISECOND = 30_000
_LINES_A_MILLISECOND = 50_000  # the other solver looks at every line of each node
_NODES_TO_RECALL = 64  # enough to find a proof again in the table
_FEWEST_LINES = 30  # a node costs at least as much as so many lines
_MOST_TASKS = 256
_LARGEST_TASK = 64


class Bounds(NamedTuple):
    """What is proved of a value for the mover."""

    low: int
    high: int

    @property
    def is_exact(self) -> bool:
        """Whether the value is known."""
        return self.low == self.high

    def negated(self) -> "Bounds":
        """Return the same for the other player."""
        return Bounds(-self.high, -self.low)


ANYTHING = Bounds(LOSS, WIN)


def checked_nodes(nodes: int | None) -> int | None:
    """Return a user's budget."""
    return None if nodes is None else checks.integer("nodes", nodes, 1, MAX_NODES)


def nodes_worth(game: Game, milliseconds: float) -> int:
    """Return the budget that takes about so long on a usual core. It is the same on any machine."""
    rate: float = _FOUR_NODES_A_MILLISECOND
    if not four.suits(game.geometry):
        rate = _LINES_A_MILLISECOND / max(len(game.geometry.lines), _FEWEST_LINES)
    return max(round(rate * milliseconds), _NODES_TO_RECALL)


def parts(count: int) -> Iterator[slice]:
    """Cut a batch into tasks. They are small, since one position can take longer than the rest."""
    size = min(count // _MOST_TASKS + 1, _LARGEST_TASK)
    return (slice(start, start + size) for start in range(0, count, size))


class Prover:
    """Solves a batch's unfinished positions one by one, on one thread.

    `turn_to` starts on a position with an empty table, so answers do not depend on the batch.
    Questions about its moves then reuse what was learned. Each has a budget of `nodes`; with None,
    it gets an exact answer or raises.
    """

    def __init__(self, positions: Positions, nodes: int | None) -> None:
        self._positions = positions
        self._game = positions.game
        self._budget = nodes
        self._index = 0
        self._solvers: dict[bool, Any] = {}
        self._suits_four = four.suits(self._game.geometry)
        self._empty = self._game.squares - np.bitwise_count(positions.stones).sum(axis=(1, 2))
        self._has_lost_turns = positions.ply + self._empty > self._game.squares

    @property
    def nodes(self) -> int:
        """How many positions it has looked at."""
        return sum(solver.nodes for solver in self._solvers.values())

    def turn_to(self, index: int) -> Bounds:
        """Solve a position, and make it the one whose moves are asked about."""
        checkpoint()
        self._index = index
        for solver in self._solvers.values():
            solver.forget()
        return self._ask(self._positions, index, self._has_lost_turns[index], ANYTHING, None)

    def move(self, square: int, window: Bounds, nodes: int | None = None) -> Bounds:
        """Return a move's value for its maker, clipped to a window. An illegal one is a pass."""
        children, is_won, is_finished, is_pass = self._children
        row = self._index * self._game.squares + square
        if is_finished[row]:
            value = min(max(WIN if is_won[row] else DRAW, window.low), window.high)
            return Bounds(value, value)
        has_lost_turns = is_pass[row] or self._has_lost_turns[self._index]
        return self._ask(children, row, has_lost_turns, window.negated(), nodes).negated()

    def keeps(self, square: int, value: int, nodes: int | None = None) -> bool | None:
        """Say whether a move gets at least a value, or None if that is not proved either way."""
        found = self.move(square, Bounds(value - 1, value), nodes)
        return found.low == value if found.is_exact else None

    def best(self, squares: Sequence[int], known: Bounds) -> int:
        """Return a move that keeps what is proved, or else one that is not proved to lose.

        Of the legal `squares`, earlier ones are preferred.
        """
        if known.high == LOSS:
            return squares[0]
        if known.low > LOSS:
            for nodes, square in itertools.product((_NODES_TO_RECALL, None), squares):
                if self.keeps(square, known.low, nodes):
                    return square
        tenth = None if self._budget is None else self._budget // 10 + 1
        unrefuted = (square for square in squares if self.keeps(square, DRAW, tenth) is not False)
        return next(unrefuted, squares[0])

    @functools.cached_property
    def _children(self) -> tuple[Positions, NDArray[np.bool_], NDArray[np.bool_], NDArray]:
        """The positions after every square, and whether each is won, finished and from a pass."""
        rows, squares = np.indices((len(self._positions), self._game.squares)).reshape(2, -1)
        children = after(self._positions[rows], squares)
        return children, children.winner != 0, children.finished, ~self._positions.legal.ravel()

    def _ask(
        self, batch: Positions, row: int, has_lost_turns: bool, window: Bounds, nodes: int | None
    ) -> Bounds:
        solver = self._solver(self._suits_four and not has_lost_turns)
        budget = nodes or self._budget
        limit = budget or self._limit()
        found = Bounds(*solver.bounds(batch.stones[row], batch.ply[row], *window, limit))
        if budget is None and not found.is_exact:
            raise ValueError(
                f"a position of {self._game} with {self._empty[self._index]} empty squares is not "
                f"solved after {limit:,} nodes: give a budget (nodes=, or --nodes) to get "
                "what can be proved within it"
            )
        return found

    def _limit(self) -> int:
        if self._empty[self._index] > _MOST_HOPEFUL_SQUARES:
            return nodes_worth(self._game, _MILLISECONDS_WITHOUT_HOPE)
        return nodes_worth(self._game, _MILLISECONDS_WITH_HOPE)

    def _solver(self, is_four: bool) -> Any:
        if is_four not in self._solvers:
            geometry = self._game.geometry
            self._solvers[is_four] = (
                four.Solver(geometry, checkpoint)
                if is_four
                else proofs.Solver(geometry, _symmetries(self._game), checkpoint)
            )
        return self._solvers[is_four]


def _symmetries(game: Game) -> NDArray[np.int16]:
    """Return each square's image under each reflection and rotation of the board."""
    squares = np.arange(game.squares, dtype=np.int16).reshape(game.rows, game.columns)
    images = [squares, squares[:, ::-1]]
    if not game.gravity:
        images += [image[::-1] for image in images]
        if game.rows == game.columns:
            images += [image.T for image in images]
    return np.array(images[1:]).reshape(-1, game.squares)
