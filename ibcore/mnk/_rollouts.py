"""The value of each move under random play."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks, seeds
from ibcore._core.progress import Progress
from ibcore._core.runner import Runner, checkpoint
from ibcore.mnk._game import Game, Positions, PositionsLike, as_positions
from ibcore_ext.common.simd import LANES
from ibcore_ext.common.streams import content_streams
from ibcore_ext.mnk import falling
from ibcore_ext.mnk import rollouts as free_placement

MAX_ROLLOUTS = 10**9
_PLAYOUTS_PER_TASK = 2**21  # a few milliseconds


class _Task(NamedTuple):
    positions: Positions
    streams: NDArray[np.uint64]
    start: int
    stop: int


def rollout_values(
    positions: PositionsLike,
    *,
    rollouts: int = 10,
    seed: int = 0,
    game: Game | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> NDArray[np.float32]:
    """Estimate each move's chances by playing many uniformly random games after it.

    Without gravity, the squares of one position share their random numbers, so the differences
    between them are less noisy than the shares themselves.

    Args:
        positions: Unfinished positions, or an array of boards.
        rollouts: How many independent games to play after each legal move.
        seed: One seed gives one result.
        game: The game, if `positions` is an array of boards.
        threads: By default one for each core. The result does not depend on it.
        progress: True for a bar, or a function of the work done and its total.

    Returns:
        A (positions, 3, rows, columns) array of the shares of those games that the mover wins,
        loses and draws. An illegal square has (0, 1, 0).

    Example:
        >>> from ibcore import mnk
        >>> game = mnk.Game(3, 3, 3)
        >>> wins, losses, draws = mnk.rollout_values(game.position(), rollouts=10_000)[0]
        >>> game.square_name(wins.argmax()), round(float(wins.max()), 1)
        ('B2', 0.7)
    """
    batch = as_positions(positions, game)
    rollouts = checks.integer("rollouts", rollouts, 1, MAX_ROLLOUTS)
    batch.require_unfinished()
    game = batch.game
    streams = content_streams(
        seeds.stream(seed, "rollouts"), batch.stones.reshape(len(batch), 2 * batch.stones.shape[2])
    )
    values = np.empty((len(batch), 3, game.squares), np.float32)
    done = 0  # positions with all their rollouts
    played = 0  # rollouts so far of the positions that follow those, which may take many tasks
    counts = np.empty(0, np.int32)
    with Runner(
        threads, progress=progress, label="Rollouts", total=len(batch) * rollouts
    ) as runner:
        for part, count in runner.map(_count, _tasks(batch, streams, rollouts)):
            counts = counts + part if played else part
            played = (played + count) % rollouts
            if not played:
                block = values[done : done + len(counts)]
                np.divide(counts, rollouts, out=block, dtype=np.float32)
                done += len(counts)
    return values.reshape(len(batch), 3, game.rows, game.columns)


def count_outcomes(
    batch: Positions, streams: NDArray[np.uint64], start: int, stop: int
) -> NDArray[np.int32]:
    """Return (positions, 3, squares) wins, losses and draws of rollouts `start` to `stop`."""
    kernel = falling if batch.game.gravity else free_placement
    return kernel.count_outcomes(batch.game.geometry, batch.stones, batch.ply, streams, start, stop)


def _tasks(batch: Positions, streams: NDArray[np.uint64], rollouts: int) -> Iterator[_Task]:
    """Cut the work into many positions with all their rollouts, or one with some of them."""
    span = min(_PLAYOUTS_PER_TASK // batch.game.squares, free_placement.MOST_ROLLOUTS)
    size = max(1, span // max(rollouts, LANES))
    for first in range(0, len(batch), size):
        rows = slice(first, first + size)
        for start in range(0, rollouts, span):
            yield _Task(batch[rows], streams[rows], start, min(start + span, rollouts))


def _count(task: _Task) -> tuple[NDArray[np.int32], int]:
    batch, streams, start, stop = task
    counts = count_outcomes(batch, streams, start, stop)
    checkpoint(len(batch) * (stop - start))
    return counts, stop - start
