"""Where games start."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks, seeds
from ibcore.agents import RandomAgent, play
from ibcore.mnk import Game, Positions, as_positions
from ibcore_ext.common.streams import split

OpeningsLike = str | int | Sequence[Sequence[int | str]] | None
"""None for the empty board, "random", a number of random moves, or lists of moves."""

MAX_BOOK = 100_000
_USUAL_PLIES = 4
_REDRAWS = 200
_OPENING_STREAM = 2**63  # beyond the number of any game


@dataclass(frozen=True)
class Openings:
    """The empty board, a number of random `plies`, or a `book` of lists of moves."""

    plies: int = 0
    book: tuple[tuple[int, ...], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.plies or self.book)

    def __str__(self) -> str:
        count, kind = (
            (len(self.book), "given opening") if self.book else (self.plies, "random move")
        )
        return f"{count:,} {kind}{'s' * (count > 1)}" if self else "the empty board"


def checked(game: Game, openings: OpeningsLike | Openings) -> Openings:
    """Return what a user's `openings=` means."""
    if isinstance(openings, Openings):
        openings = openings.book or openings.plies
    if openings is None:
        return Openings()
    if isinstance(openings, str):
        checks.one_of("openings", openings, ["random"])
        return Openings(min(_USUAL_PLIES, game.squares // 4, 2 * game.k - 2))
    if isinstance(openings, Integral):
        return Openings(checks.integer("openings", openings, 0, game.squares - 1))
    if not isinstance(openings, Sequence | np.ndarray) or not 0 < len(openings) <= MAX_BOOK:
        raise ValueError(
            f'openings must be None, "random", a number of moves, or 1 to {MAX_BOOK:,} '
            "lists of moves"
        )
    for place, moves in enumerate(openings):
        try:
            if game.position(moves).finished[0]:
                raise ValueError("it ends the game: leave out its last move")
        except (ValueError, TypeError) as error:
            raise type(error)(f"openings[{place}]: {error}") from None
    return Openings(book=tuple(tuple(game.squares_of(moves).tolist()) for moves in openings))


def describes(game: Game, given: OpeningsLike, openings: Openings) -> bool:
    """Say whether a user's `openings=` means these. Those that do not suit the game do not."""
    try:
        return checked(game, given) == openings
    except ValueError:
        return False


class Dealer:
    """Gives each couple of games its opening. A pairing uses all of a book before any repeats."""

    def __init__(self, game: Game, openings: Openings, seed: int) -> None:
        self.game = game
        self.openings = openings
        self.seed = seed
        self._plies = openings.plies
        book = openings.book or ((),)
        book = tuple(book[at] for at in seeds.generator(seed, "book").permutation(len(book)))
        self._starts = as_positions([game.position(moves) for moves in book])
        self._moves = np.full((len(book), max(map(len, book))), -1, np.int16)
        for row, moves in zip(self._moves, book, strict=True):
            row[: len(moves)] = moves

    @functools.cached_property
    def positions(self) -> NDArray[np.intp]:
        """For each line of the book, a number that is equal where lines lead to one position."""
        stones = self._starts.stones.reshape(len(self._starts), -1)
        return np.unique(stones, axis=0, return_inverse=True)[1]

    @property
    def is_fixed(self) -> bool:
        """Whether every game starts from one position."""
        return not self._plies and not self.positions.any()

    def lines(self, pairings: NDArray[np.uint64], couples: NDArray[np.uint64]) -> NDArray:
        """Return the line of the book that these couples of these pairings' streams play."""
        size = np.uint64(len(self._moves))
        return (pairings % size + couples) % size

    def deal(
        self, pairings: NDArray[np.uint64], couples: NDArray[np.uint64]
    ) -> tuple[Positions, NDArray[np.int16]]:
        """Return the positions for these couples of these pairings' streams, and their moves."""
        if not self._plies:
            chosen = self.lines(pairings, couples)
            return self._starts[chosen], self._moves[chosen]
        streams = split(pairings, couples + np.uint64(_OPENING_STREAM))
        starts = self._starts[np.zeros(len(streams), np.intp)]
        moves = np.empty((len(streams), self._plies), np.int16)
        wanted = np.arange(len(streams))
        for attempt in range(_REDRAWS):
            fresh = split(streams[wanted], np.full(len(wanted), attempt, np.uint64))
            seats = np.zeros((len(wanted), 2), np.int32)
            records = play(starts[wanted], [RandomAgent()], seats, fresh, turns=self._plies)
            moves[wanted] = records.moves[:, : self._plies]
            if not len(wanted := wanted[records.winner >= 0]):
                return starts.play(moves), moves
        raise ValueError(f"{self._plies} random moves nearly always end the game: give fewer")
