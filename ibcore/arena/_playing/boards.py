"""Plays m,n,k games for the arena."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ibcore._core.runner import checkpoint, uncounted
from ibcore.agents import Agent, AgentError, RandomAgent, Records, play
from ibcore.arena._playing.blocks import Blocks, Played, runs
from ibcore.arena._playing.board_openings import random_openings
from ibcore.arena._playing.openings import Openings
from ibcore.arena._playing.referee import FEWEST_TASKS, Referee, Table, opening_streams
from ibcore.mnk import Game, Positions, as_positions
from ibcore_ext.common import tally
from ibcore_ext.common.streams import split
from ibcore_ext.mnk.random_games import MOST_SQUARES, play_random

# A task's load is its number of games, weighted by their cost.
_LEAST_LOAD = 256  # a smaller task would not repay its overhead
_MOST_PLIES = 2**22  # bounds a task's memory, and what an interruption loses
_PLAYOUTS_A_LOAD = 16  # each 16 of the players' playouts add the cost of a plain game
_RANDOM_LOAD = 1 / 4  # a game between two random players
_GPU_LOAD = 2**14  # the least on a GPU, which needs large batches


class BoardReferee(Referee):
    """Gives each couple of games its opening, and plays them in the game loop."""

    game: Game

    def __init__(self, game: Game, openings: Openings, seed: int) -> None:
        super().__init__(game, openings, seed)
        self._starts = as_positions([game.position(moves) for moves in self._book])
        self._moves = np.full((len(self._book), max(map(len, self._book))), -1, np.int16)
        for row, moves in zip(self._moves, self._book, strict=True):
            row[: len(moves)] = moves
        stones = self._starts.stones.reshape(len(self._starts), -1)
        self.positions = np.unique(stones, axis=0, return_inverse=True)[1]

    def table(self, pool: Mapping[str, Agent], device: str, keeps_moves: bool) -> Table:
        return _BoardTable(self, pool, device, keeps_moves)

    def deal(
        self, pairings: NDArray[np.uint64], couples: NDArray[np.uint64]
    ) -> tuple[Positions, NDArray[np.int16]]:
        """Return the positions for these couples of these pairings' streams, and their moves."""
        if plies := self.openings.plies:
            return random_openings(self.game, plies, opening_streams(pairings, couples))
        chosen = self.lines(pairings, couples)
        return self._starts[chosen], self._moves[chosen]


class _BoardTable(Table):
    def __init__(
        self, referee: BoardReferee, pool: Mapping[str, Agent], device: str, keeps_moves: bool
    ) -> None:
        self._referee = referee
        self._game = referee.game
        self._device = device
        self._keeps_moves = keeps_moves
        self._names = list(pool)
        self._agents = list(pool.values())
        self._playouts = np.array([agent.playouts for agent in self._agents])
        # Two random players need no game loop, on an empty board that suits the vector kernel.
        is_plain = (
            not (referee.openings or self._game.gravity) and self._game.squares <= MOST_SQUARES
        )
        self._is_random = np.array([is_plain and type(a) is RandomAgent for a in self._agents])

    def tasks(self, blocks: Blocks) -> Iterator[Blocks]:
        is_random: Any = self._is_random[blocks.agents].all(axis=1)
        loads = 1 + self._playouts[blocks.agents].sum(axis=1) / _PLAYOUTS_A_LOAD
        for chosen, load in ((is_random, _RANDOM_LOAD), (~is_random, loads[~is_random])):
            if chosen.any():
                yield from self._cut(blocks.take(chosen), load)

    def _cut(self, blocks: Blocks, load: NDArray | float) -> Iterator[Blocks]:
        games = blocks.stop - blocks.start
        total = float((games * load).sum())
        most = _MOST_PLIES // self._game.squares
        least = _LEAST_LOAD if self._device == "cpu" else _GPU_LOAD
        # A pairing's games share positions, so they stay together if that leaves enough tasks.
        longest = min(max(total / FEWEST_TASKS, least), most)
        pieces = np.minimum(np.ceil(games * load / longest).astype(np.int64), games)
        source, piece = runs(pieces)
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
        if self._is_random[blocks.agents].all():
            rows = (blocks.stop - blocks.start).sum() if self._keeps_moves else 0
            moves = np.empty((rows, self._game.squares), np.int16)
            winners, keys = play_random(
                self._game.geometry, blocks.stream, blocks.start, blocks.stop, moves
            )
            checkpoint(len(winners))
            played = Played(blocks, winners, keys)
            _, lengths, packed = tally.pack(moves)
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
            starts, opening = self._referee.deal(pairings, numbers // 2)
        pool = {self._names[place]: self._agents[place] for place in present}
        records = play_named(starts, pool, seats, split(pairings, numbers), self._device)
        return records.winner, with_openings(records.moves, opening), records.evaluations


def play_named(
    starts: Positions,
    pool: Mapping[str, Agent],
    seats: NDArray,
    streams: NDArray[np.uint64],
    device: str,
    turns: int | None = None,
) -> Records:
    """Play as `agents.play` does, but blame an agent that fails by its name."""
    try:
        return play(starts, list(pool.values()), seats, streams, turns=turns, device=device)
    except AgentError as error:
        name = list(pool)[error.place]
        raise AgentError(f"the agent {name!r}", error.fault) from error.__cause__


def with_openings(moves: NDArray[np.int16], openings: NDArray[np.int16]) -> NDArray[np.int16]:
    """Write the moves that led to each game's start into its record, and return that."""
    first_moves = moves[:, : openings.shape[1]]
    np.maximum(first_moves, openings, out=first_moves)
    return moves
