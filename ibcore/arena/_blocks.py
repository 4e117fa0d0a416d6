"""Blocks of games: cutting them into tasks, and playing one.

Game g of a pairing has a stream made from the seed, the two names and g. The agent whose name sorts
first has seat 0 if g is even. So a game is the same in any pool, schedule or cut.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core import seeds
from ibcore._core.runner import checkpoint, uncounted
from ibcore.agents import Agent, AgentError, RandomAgent, play
from ibcore.arena._evidence import Integers
from ibcore.arena._openings import Dealer
from ibcore_ext.common import tally
from ibcore_ext.common.streams import split
from ibcore_ext.mnk.random_games import MOST_SQUARES, play_random

# A task's load is its number of games, weighted by their cost.
_LEAST_LOAD = 256
_MOST_PLIES = 2**22  # bounds a task's memory, and what an interruption loses
_FEWEST_TASKS = 8
_PLAYOUTS_A_LOAD = 16
_RANDOM_LOAD = 1 / 4
_GPU_LOAD = 2**14


class Blocks(NamedTuple):
    """Block i is games `start[i]` to `stop[i]` of pairing number `pair[i]`."""

    pair: Integers
    start: Integers
    stop: Integers
    agents: Integers  # (blocks, 2): places in the pool, that of the name which sorts first first
    stream: NDArray[np.uint64]

    def take(self, index: slice | NDArray) -> "Blocks":
        """Return some of the blocks."""
        return Blocks(*(column[index] for column in self))  # type: ignore[arg-type]

    def games(self) -> tuple[Integers, NDArray[np.uint64]]:
        """Return each game's block, and its number in its pairing."""
        block, within = _runs(self.stop - self.start)
        return block, (self.start[block] + within).astype(np.uint64)


def pairing_streams(names: Sequence[str], agents: Integers, seed: int) -> NDArray[np.uint64]:
    """Return the stream of each row of `agents`: two places among `names`, in the names' order."""
    keys = np.array([seeds.stream(seed, "agent", name) for name in names], np.uint64)
    return split(keys[agents[:, 0]], keys[agents[:, 1]])


class Played(NamedTuple):
    """The games of some blocks, end to end. Their moves are there only if they are to be stored."""

    blocks: Blocks
    winners: NDArray[np.int8]
    keys: NDArray[np.uint64]  # equal for the games of a pairing that have the same moves
    evaluations: int = 0
    lengths: NDArray | None = None
    moves: NDArray | None = None


class Player:
    """Plays tasks. It holds all that they share, and so travels to a worker once."""

    def __init__(
        self, dealer: Dealer, pool: Mapping[str, Agent], device: str, keeps_moves: bool
    ) -> None:
        self._dealer = dealer
        self._game = dealer.game
        self._device = device
        self._keeps_moves = keeps_moves
        self._names = list(pool)
        self._agents = list(pool.values())
        self._playouts = np.array([agent.playouts for agent in self._agents])
        # Two random players need no game loop, on an empty board that suits the vector kernel.
        is_plain = (
            not (dealer.openings or self._game.gravity) and self._game.squares <= MOST_SQUARES
        )
        self._is_random = np.array([is_plain and type(a) is RandomAgent for a in self._agents])

    def tasks(self, blocks: Blocks) -> Iterator[Blocks]:
        """Cut and gather blocks into tasks, keeping the order of each pairing's games."""
        is_random: Any = self._is_random[blocks.agents].all(axis=1)
        loads = 1 + self._playouts[blocks.agents].sum(axis=1) / _PLAYOUTS_A_LOAD
        for chosen, load in ((is_random, _RANDOM_LOAD), (~is_random, loads[~is_random])):
            if chosen.any():
                yield from self._cut(blocks.take(chosen), load)

    def _cut(self, blocks: Blocks, load: NDArray | float) -> Iterator[Blocks]:
        games = blocks.stop - blocks.start
        total, most = float((games * load).sum()), _MOST_PLIES // self._game.squares
        least = _LEAST_LOAD if self._device == "cpu" else _GPU_LOAD
        # A pairing's games share positions, so they stay together if that leaves enough tasks.
        longest = min(max(total / _FEWEST_TASKS, least), most)
        pieces = np.minimum(np.ceil(games * load / longest).astype(np.int64), games)
        source, piece = _runs(pieces)
        start, stop = (
            blocks.start[source] + games[source] * part // pieces[source]
            for part in (piece, piece + 1)
        )
        # More tasks balance more workers, but make each agent's batches smaller.
        usual = min(max(16 * math.sqrt(total), least), longest)
        ends = ((stop - start) * np.broadcast_to(load, len(games))[source]).cumsum()
        bounds = np.flatnonzero(np.diff(np.ceil(ends / usual))) + 1
        cut = blocks.take(source)._replace(start=start, stop=stop)
        for first, last in zip([0, *bounds], [*bounds, len(source)], strict=True):
            yield cut.take(slice(first, last))

    def __call__(self, blocks: Blocks) -> Played:
        """Play a task."""
        if self._is_random[blocks.agents].all():
            rows = (blocks.stop - blocks.start).sum() * self._keeps_moves
            moves = np.empty((rows, self._game.squares), np.int16)
            winners, keys = play_random(
                self._game.geometry, blocks.stream, blocks.start, blocks.stop, moves
            )
            checkpoint(len(winners))
            played, (_, lengths, packed) = Played(blocks, winners, keys), tally.pack(moves)
        else:
            winners, moves, evaluations = self._play_out(blocks)
            keys, lengths, packed = tally.pack(moves)
            played = Played(blocks, winners, keys, evaluations)
        return played._replace(lengths=lengths, moves=packed) if self._keeps_moves else played

    def _play_out(self, blocks: Blocks) -> tuple[NDArray[np.int8], NDArray[np.int16], int]:
        block, numbers = blocks.games()
        pairings = blocks.stream[block]
        present, local = np.unique(blocks.agents, return_inverse=True)
        seats = np.stack([local, local[:, ::-1]], axis=1)[block, numbers % 2]
        with uncounted():
            starts, opening = self._dealer.deal(pairings, numbers // 2)
        agents = [self._agents[place] for place in present]
        try:
            records = play(starts, agents, seats, split(pairings, numbers), device=self._device)
        except AgentError as error:
            name = self._names[present[error.place]]
            raise AgentError(f"the agent {name!r}", error.fault) from error.__cause__
        first_moves = records.moves[:, : opening.shape[1]]
        np.maximum(first_moves, opening, out=first_moves)
        return records.winner, records.moves, records.evaluations


def _runs(counts: Integers) -> tuple[Integers, Integers]:
    """For runs of these lengths end to end, return each item's run and its place in that."""
    run = np.arange(len(counts)).repeat(counts)
    return run, np.arange(len(run)) - (counts.cumsum() - counts)[run]
