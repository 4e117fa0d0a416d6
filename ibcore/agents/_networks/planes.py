"""The planes that a user's network can ask for as its input."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore._core import checks
from ibcore.mnk import Positions

USUAL = "mover", "opponent"
HISTORY = {"last_move", "mover_began", "mover_second", "first_player", "second_player"}
"""The planes that depend on more than the stones."""


def _last_move(positions: Positions) -> NDArray[np.bool_]:
    positions.require_last_move()
    game = positions.game
    squares = np.arange(game.squares).reshape(game.rows, game.columns)
    return squares == positions.last_move[:, None, None]


def _began(positions: Positions) -> NDArray[np.bool_]:
    return positions.ply[:, None, None] % 2 == 0


_PLANES: dict[str, Callable[[Positions, NDArray[np.int8]], ArrayLike]] = {
    "mover": lambda positions, boards: boards == 1,
    "opponent": lambda positions, boards: boards == -1,
    "empty": lambda positions, boards: boards == 0,
    "signed": lambda positions, boards: boards,
    "first_player": lambda positions, boards: boards == np.where(_began(positions), 1, -1),
    "second_player": lambda positions, boards: boards == np.where(_began(positions), -1, 1),
    "legal": lambda positions, boards: positions.legal,
    "last_move": lambda positions, boards: _last_move(positions),
    "mover_began": lambda positions, boards: _began(positions),
    "mover_second": lambda positions, boards: ~_began(positions),
    "ones": lambda positions, boards: 1,
    "zeros": lambda positions, boards: 0,
}
NAMES = tuple(_PLANES)


def checked(names: Sequence[str] | str) -> tuple[str, ...]:
    """Return the names of planes, which may be in one text with commas between."""
    if isinstance(names, str):
        names = names.replace(",", " ").split()
    if not len(names):
        raise ValueError(f"planes must name at least one of {', '.join(NAMES)}")
    return tuple(checks.one_of("each of planes", name, NAMES) for name in names)


def planes_of(names: Sequence[str], positions: Positions) -> NDArray[np.float32]:
    """Return (positions, planes, rows, columns)."""
    boards = positions.boards
    planes = np.empty((len(boards), len(names), *boards.shape[1:]), np.float32)
    for place, name in enumerate(names):
        planes[:, place] = _PLANES[name](positions, boards)
    return planes
