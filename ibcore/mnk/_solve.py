"""The values of positions and moves under best play."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ibcore._core.progress import Progress
from ibcore._core.runner import Runner, checkpoint, uncounted
from ibcore.mnk._game import Game, Positions, PositionsLike, as_positions
from ibcore.mnk._prover import ANYTHING, LOSS, Bounds, Prover, checked_nodes, parts
from ibcore.mnk._rollouts import rollout_values
from ibcore.mnk._threats import MOVER, OPPONENT, threats

_ORDERING_ROLLOUTS = 64
_BLOCK_MERIT = 3  # more than any difference in win minus loss, which runs from -1 to 1


@dataclass(frozen=True, eq=False, repr=False)
class Solved:
    """What `solve` has proved about some positions.

    A value of +1 is a win for the mover, 0 a draw and -1 a loss.

    Example:
        >>> from ibcore import mnk
        >>> game = mnk.Game(3, 3, 3)
        >>> found = mnk.solve([game.position("B2 A1"), game.position("B2 B1")])
        >>> found.words.tolist()  # a corner answers the centre, and an edge does not
        ['draw', 'win']
        >>> found
        <1 won, 1 drawn, 0 lost, 0 not proved>
    """

    low: NDArray[np.int8]
    """The mover can force at least this."""
    high: NDArray[np.int8]
    """The mover cannot force more than this."""
    moves: "Solved | None" = None
    """If they were asked for, the same for each move, as (positions, rows, columns). The values
    are those for the player who makes it. An illegal square is never proved."""
    nodes: int = 0
    """How many positions the search looked at."""

    @property
    def proved(self) -> NDArray[np.bool_]:
        """Where the value is known."""
        return self.low == self.high

    @property
    def value(self) -> NDArray[np.int8]:
        """The value where it is `proved`. Elsewhere it is 0, which then means nothing."""
        return self.low * self.proved

    @property
    def words(self) -> NDArray[np.str_]:
        """The values as "win", "draw" and "loss", and "?" where they are not proved."""
        return np.where(self.proved, np.array(["loss", "draw", "win"])[self.low - LOSS], "?")

    def __repr__(self) -> str:
        losses, draws, wins = np.bincount(self.low[self.proved] - LOSS, minlength=3)
        unproved = np.count_nonzero(~self.proved)
        return f"<{wins:,} won, {draws:,} drawn, {losses:,} lost, {unproved:,} not proved>"


def solve(
    positions: PositionsLike,
    *,
    nodes: int | None = None,
    moves: bool = False,
    game: Game | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> Solved:
    """Prove whether the mover wins, draws or loses under best play.

    Args:
        positions: Unfinished positions, or an array of boards.
        nodes: The most positions to look at for each answer. What it does not settle is reported
            as not proved. Without a budget every answer is exact, and a position that is too hard
            raises `ValueError`.
        moves: Whether to solve every legal move too.
        game: The game, if `positions` is an array of boards.
        threads: By default one for each core. The result does not depend on it.
        progress: True for a bar, or a function of the positions done and their total.

    Returns:
        Each position's `value`, and whether it is `proved`.

    Example:
        >>> from ibcore import mnk
        >>> found = mnk.solve(mnk.Game(3, 3, 3).position("A1"), moves=True)
        >>> found.value, found.proved
        (array([0], dtype=int8), array([ True]))
        >>> print(found.moves.value[0, 1])  # the middle row: only the centre holds the draw
        [-1  0 -1]
    """
    batch = as_positions(positions, game)
    batch.require_unfinished()
    game = batch.game
    task = functools.partial(_solve_part, nodes=checked_nodes(nodes), with_moves=moves)
    with Runner(threads, progress=progress, label="Solving", total=len(batch)) as runner:
        results = list(runner.map(task, (batch[rows] for rows in parts(len(batch)))))
    results = results or [task(batch)]
    bounds = np.concatenate([part for part, _ in results])
    low, high = bounds[..., 0], bounds[..., 1]  # column 0 is the position, and its squares follow
    by_move = None
    if moves:
        shape = -1, game.rows, game.columns
        by_move = Solved(low[:, 1:].reshape(shape), high[:, 1:].reshape(shape))
    return Solved(low[:, 0], high[:, 0], by_move, nodes=sum(used for _, used in results))


def _solve_part(batch: Positions, nodes: int | None, with_moves: bool) -> tuple[NDArray, int]:
    """Return the bounds of each position followed by those of its squares, and the nodes used."""
    prover = Prover(batch, nodes)
    bounds = np.empty((len(batch), 1 + (batch.game.squares if with_moves else 0), 2), np.int8)
    bounds[:] = ANYTHING
    legal = batch.legal if with_moves else None
    for index, row in enumerate(bounds):
        known = prover.turn_to(index)
        row[0] = known
        if legal is not None:
            squares = np.flatnonzero(legal[index])
            window = Bounds(LOSS, known.high)
            found = np.array([prover.move(square, window) for square in squares.tolist()])
            row[1 + squares] = found
            best_low, best_high = found.max(axis=0)
            row[0] = max(known.low, best_low), best_high
        checkpoint(1)
    return bounds, prover.nodes


def best_moves(batch: Positions, nodes: int | None) -> NDArray[np.int16]:
    """Return the best move that can be proved in each position. The positions must be distinct."""
    chosen = np.empty(len(batch), np.int16)
    for rows in parts(len(batch)):
        prover = Prover(batch[rows], nodes)
        for index, squares in enumerate(promising_first(batch[rows])):
            chosen[rows][index] = prover.best(squares, prover.turn_to(index))
    return chosen


def promising_first(batch: Positions) -> list[list[int]]:
    """Return each position's legal squares: wins, then blocks, then by their random play.

    Only the wins are returned where there are any.
    """
    with uncounted():
        shares = rollout_values(batch, rollouts=_ORDERING_ROLLOUTS)
    merit = (shares[:, 0] - shares[:, 1]).reshape(len(batch), -1)
    merit[threats(batch, OPPONENT).any(axis=1)] += _BLOCK_MERIT
    wins = np.any(threats(batch, MOVER), axis=1)
    allowed = np.where(np.any(wins, axis=1, keepdims=True), wins, batch.legal.reshape(merit.shape))
    orders = (-merit).argsort(axis=1, kind="stable")
    return [order[row[order]].tolist() for order, row in zip(orders, allowed, strict=True)]


def best_play(game: Game, moves: Sequence[int], nodes: int | None) -> list[int] | None:
    """Return a game with proved best moves added to its end, or None if one is not proved."""
    line = list(moves)
    while not (position := game.position(line, illegal_moves="forfeit")).finished[0]:
        prover = Prover(position, nodes)
        known = prover.turn_to(0)
        square = prover.best(promising_first(position)[0], known)
        if not known.is_exact or (known.low > LOSS and not prover.keeps(square, known.low)):
            return None
        line.append(square)
    return line
