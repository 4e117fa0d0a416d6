"""The squares on which a line could be completed at once."""

import numpy as np
from numpy.typing import NDArray

from ibcore.mnk._game import Positions

MOVER, OPPONENT = 0, 1
DIRECTIONS = "row", "column", "falling diagonal", "rising diagonal"
"""In the order of a geometry's lines. A falling diagonal goes down to the right."""


def threats(positions: Positions, side: int) -> NDArray[np.bool_]:
    """Return (positions, directions, squares): legal squares that complete a line for a side.

    The side is `MOVER` or `OPPONENT`.
    """
    game = positions.game
    geometry = game.geometry
    on_lines = np.bitwise_count(positions.stones[:, side, None] & geometry.masks).sum(axis=2)
    rows, lines = np.nonzero(on_lines == game.k - 1)
    directions = np.searchsorted(geometry.starts, lines, side="right") - 1
    found = np.zeros((len(positions), len(DIRECTIONS), game.squares), bool)
    found[rows[:, None], directions[:, None], geometry.lines[lines]] = True
    return found & positions.legal.reshape(len(positions), 1, game.squares)
