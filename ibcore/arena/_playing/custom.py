"""Plays a user's own two-player game for the arena."""

import array
import hashlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore._core.runner import checkpoint, uncounted
from ibcore.agents import AgentError
from ibcore.arena._playing.blocks import Blocks, Played
from ibcore.arena._playing.openings import MAX_BOOK, Openings, OpeningSeeds
from ibcore.arena._playing.referee import FEWEST_TASKS, Referee, Table, opening_streams
from ibcore_ext.common.streams import split

_SEED_BITS = 31  # so that any library takes a seed
_WINNERS = {1: 0, 0: 1, 0.5: -1}  # the winner's seat, by the first player's score
_SECONDS_A_TASK = 0.25  # bounds what an interruption loses
_SECONDS_WORTH_SHARING = 0.01
_MOST_GAMES_A_TASK = 2**16


@dataclass(frozen=True)
class CustomGame:
    """Any game for two players, given by a function that plays it once.

    It takes the place of an `mnk.Game` in every schedule. The players can be any objects.

    Args:
        name: What results and stores call the game.
        play: `play(first, second, seed, opening_seed)` returns the first player's score: 1 for a
            win, 0 for a loss and 0.5 for a draw. It may return `(score, moves)`, with a list of
            whole numbers as the moves. Two games with swapped seats share each `opening_seed`,
            which is None if there is to be no opening. All other chance must come from `seed`.

    Example:
        >>> from ibcore import arena
        >>> def higher_card(first, second, seed, opening_seed):
        ...     return float(first > second)
        >>> game = arena.CustomGame("cards", higher_card)
        >>> arena.round_robin(game, {"ace": 14, "ten": 10}, games=6).wins
        array([[0, 6],
               [0, 0]])
    """

    name: str
    play: Callable[[Any, Any, int, Any], Any] = field(compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not callable(self.play):
            raise TypeError("a CustomGame takes a name, and then a function that plays one game")

    def __str__(self) -> str:
        return self.name


def checked_openings(openings: Any) -> OpeningSeeds:
    """Return what a user's `openings=` means for a game of their own."""
    if isinstance(openings, OpeningSeeds):
        return openings
    if isinstance(openings, Sequence | np.ndarray) and not isinstance(openings, str):
        if 0 < len(openings) <= MAX_BOOK:
            seeds = [checks.integer("each seed in openings", seed) for seed in openings]
            return OpeningSeeds(book=tuple((seed,) for seed in seeds))
    elif openings in (None, 0, "random"):
        return OpeningSeeds(are_fresh=openings == "random")
    raise ValueError(
        f'for a CustomGame, openings must be "random", None, or 1 to {MAX_BOOK:,} opening seeds'
    )


class CustomReferee(Referee):
    """Gives each couple of games the seed of its opening."""

    game: CustomGame
    are_openings_certain = False

    def __init__(self, game: CustomGame, openings: Openings, seed: int) -> None:
        super().__init__(game, openings, seed)
        self._seeds = np.array([line[0] if line else None for line in self._book], object)
        self.positions = np.unique(self._seeds, return_inverse=True)[1]

    def table(self, pool: Mapping[str, Any], device: str, keeps_moves: bool) -> Table:
        return _CustomTable(self, pool)

    def opening_seeds(self, pairings: NDArray[np.uint64], couples: NDArray[np.uint64]) -> list:
        """Return what `play` is given for these couples of these pairings' streams."""
        if self.openings and not self.openings.book:
            return _as_seeds(opening_streams(pairings, couples))
        return self._seeds[self.lines(pairings, couples)].tolist()


class _CustomTable(Table):
    """A game may take a microsecond or an hour, so tasks are sized by the time of the last."""

    def __init__(self, referee: CustomReferee, pool: Mapping[str, Any]) -> None:
        self._referee = referee
        self._names = list(pool)
        self._players = list(pool.values())
        self._games_a_second = 0.0

    def note(self, played: Played) -> None:
        self._games_a_second = len(played.winners) / max(played.seconds, 1e-9)

    def tasks(self, blocks: Blocks) -> Iterator[Blocks]:
        total = int((blocks.stop - blocks.start).sum())
        done = 0
        while done < total:
            share = max(total / FEWEST_TASKS, _SECONDS_WORTH_SHARING * self._games_a_second)
            size = min(share, _SECONDS_A_TASK * self._games_a_second, _MOST_GAMES_A_TASK)
            stop = done + max(int(size), 1)
            yield blocks.between(done, stop)
            done = stop

    def __call__(self, blocks: Blocks) -> Played:
        block, numbers = blocks.games()
        pairings = blocks.stream[block]
        seats = np.stack([blocks.agents, blocks.agents[:, ::-1]], axis=1)[block, numbers % 2]
        seeds = _as_seeds(split(pairings, numbers))
        opening_seeds = self._referee.opening_seeds(pairings, numbers // 2)
        started = time.perf_counter()
        with uncounted():  # the game may call ibcore itself
            endings, fault = self._play(seats.tolist(), seeds, opening_seeds)
        checkpoint(len(endings))
        records = [moves for _, moves in endings]
        # Games whose moves are not told are taken to differ.
        keys = [_key(moves) if moves else seed for moves, seed in zip(records, seeds, strict=False)]
        return Played(
            blocks=blocks.between(0, len(endings)),
            winners=np.array([winner for winner, _ in endings], np.int8),
            keys=np.array(keys, np.uint64),
            lengths=np.array([len(moves) for moves in records], np.int64),
            moves=np.frombuffer(b"".join(records), np.uint32),
            seconds=time.perf_counter() - started,
            fault=fault,
        )

    def _play(
        self, seats: list[list[int]], seeds: list[int], opening_seeds: list
    ) -> tuple[list[tuple[int, array.array]], AgentError | None]:
        """Return the winner and the moves of each game, up to the first fault."""
        game = self._referee.game
        players = self._players
        endings = []
        for (first, second), seed, opening_seed in zip(seats, seeds, opening_seeds, strict=True):
            checkpoint()
            try:
                result = game.play(players[first], players[second], seed, opening_seed)
                endings.append(_ending(result))
            except Exception as error:
                call = f"{self._names[first]}, {self._names[second]}, {seed}, {opening_seed}"
                culprit = f"the game {game.name!r}, called as play({call}),"
                fault = AgentError(culprit, f"{type(error).__name__}: {error}")
                fault.__cause__ = error
                return endings, fault
        return endings, None


def _ending(result: Any) -> tuple[int, array.array]:
    score, moves = result if isinstance(result, tuple) and len(result) == 2 else (result, ())
    if not isinstance(score, Real | np.bool_) or score not in _WINNERS:
        raise ValueError(
            f"it returned {score!r}, but must return the first player's score: 1, 0 or 0.5"
        )
    try:
        return _WINNERS[float(score)], array.array("I", moves)
    except (TypeError, OverflowError):
        raise ValueError(
            f"beside the score, it may only return moves that are whole numbers from 0 to "
            f"{2**32 - 1}, not {moves!r:.60}"
        ) from None


def _key(moves: array.array) -> int:
    return int.from_bytes(hashlib.blake2b(moves, digest_size=8).digest())


def _as_seeds(streams: NDArray[np.uint64]) -> list[int]:
    return (streams >> np.uint64(64 - _SEED_BITS)).tolist()
