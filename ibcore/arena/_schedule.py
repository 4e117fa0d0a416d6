"""Cuts a tournament into tasks, and plays one.

Game g between two agents has a stream made from the seed, their names and g, and the agent whose
name sorts first moves first if g is even. So a game is the same in any pool, in any order.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core import seeds
from ibcore.agents import Agent, Records, play
from ibcore.mnk import Game
from ibcore_ext.mnk.streams import split

_TASKS = 8  # more would balance more cores, but make the batches of a small tournament smaller
_FEWEST_GAMES = 256
_MOST_PLIES = 2**21  # bounds a task's memory and the length of a kernel call
_TILE = 8


class Task(NamedTuple):
    """Runs of games. Run i is games first[i], first[i] + 2, ... with the seats `seats[i]`."""

    game: Game
    agents: dict[int, Agent]  # by their place in the pool
    seats: NDArray[np.intp]
    streams: NDArray[np.uint64]  # of the pairings
    first: NDArray[np.intp]
    counts: NDArray[np.intp]
    device: str


def all_pairs(count: int) -> NDArray[np.intp]:
    """Return every pair, tile by tile: a task with few agents has large batches for each."""
    low, high = np.triu_indices(count, 1)
    return np.column_stack([low, high])[np.lexsort([high // _TILE, low // _TILE])]


def tasks(
    game: Game,
    pool: Mapping[str, Agent],
    pairs: NDArray[np.intp],
    games: int,
    seed: int,
    device: str,
) -> Iterator[Task]:
    """Yield tasks that play `games` games of each pair of places in the pool."""
    names, agents = np.array(list(pool), object), list(pool.values())
    pairs = np.where((names[pairs[:, 0]] < names[pairs[:, 1]])[:, None], pairs, pairs[:, ::-1])
    keys = np.array([seeds.stream(seed, "agent", name) for name in pool], np.uint64)
    streams = split(keys[pairs[:, 0]], keys[pairs[:, 1]]).repeat(2)
    seats = np.stack([pairs, pairs[:, ::-1]], axis=1).reshape(-1, 2)
    parity = np.arange(len(seats)) % 2
    counts = (games + 1 - parity) // 2

    fewest = 1 + _FEWEST_GAMES // (1 + max(agent.playouts for agent in agents) // 16)
    # Games with the same seats share most positions, so those are kept in one task if they fit.
    size = min(max(len(pairs) * games // _TASKS, fewest), _MOST_PLIES // game.squares)
    longest = int(counts[0])
    step, pieces = max(1, round(size / longest)), -(-longest // size)
    for start in range(0, len(seats), step):
        runs = slice(start, start + step)
        present = {int(place): agents[place] for place in np.unique(seats[runs])}
        for piece in range(pieces):
            done, stop = counts[runs] * piece // pieces, counts[runs] * (piece + 1) // pieces
            first = parity[runs] + 2 * done
            yield Task(game, present, seats[runs], streams[runs], first, stop - done, device)


def play_task(task: Task) -> Records:
    """Return the records of a task's games, with seats as places in the pool."""
    run = np.arange(len(task.counts)).repeat(task.counts)
    within = np.arange(len(run)) - (task.counts.cumsum() - task.counts)[run]
    streams = split(task.streams[run], (task.first[run] + 2 * within).astype(np.uint64))
    starts = task.game.position()[np.zeros(len(run), np.intp)]
    seats = np.searchsorted(list(task.agents), task.seats)[run]
    records = play(starts, list(task.agents.values()), seats, streams, device=task.device)
    return records._replace(seats=task.seats[run].astype(np.int32))
