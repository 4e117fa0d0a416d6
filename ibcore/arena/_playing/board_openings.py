"""The openings of m,n,k games."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks
from ibcore.agents import RandomAgent, play
from ibcore.arena._playing.openings import MAX_BOOK, Openings
from ibcore.mnk import Game, Positions
from ibcore_ext.common.streams import split

_USUAL_PLIES = 4
_REDRAWS = 200


def checked_openings(game: Game, openings: Any) -> Openings:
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


def random_openings(
    game: Game, plies: int, streams: NDArray[np.uint64]
) -> tuple[Positions, NDArray[np.int16]]:
    """Return an unfinished position for each stream, and the random moves that lead to it."""
    starts = game.position()[np.zeros(len(streams), np.intp)]
    moves = np.empty((len(streams), plies), np.int16)
    wanted = np.arange(len(streams))
    for attempt in range(_REDRAWS):
        fresh = split(streams[wanted], np.full(len(wanted), attempt, np.uint64))
        seats = np.zeros((len(wanted), 2), np.int32)
        records = play(starts[wanted], [RandomAgent()], seats, fresh, turns=plies)
        moves[wanted] = records.moves[:, :plies]
        wanted = wanted[records.winner >= 0]
        if not len(wanted):
            return starts.play(moves), moves
    raise ValueError(f"{plies} random moves nearly always end the game: give fewer")
