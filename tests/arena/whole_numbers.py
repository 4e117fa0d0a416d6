"""Users' agents whose scores are whole numbers, and so the same on every processor.

They played the games of `users-format-1.sqlite` under ibcore 0.2.0.
"""

import numpy as np
import torch

from ibcore import agents, mnk

GAME = mnk.Game(5, 4, 4)


class Bookish:
    """Prefers squares beside its own stones, unless the board is in its `book`."""

    def __init__(self):
        self.book = {}

    def __call__(self, planes):
        scores = np.roll(planes[:, 0], 1, axis=2).reshape(len(planes), -1)
        for row, board in zip(scores, planes.sum(axis=1), strict=True):
            if (square := self.book.get(tuple(np.flatnonzero(board)))) is not None:
                row[square] = 9
        return scores


def pool(bookish):
    layer = torch.nn.Conv2d(2, 1, 3, padding=1, bias=False)
    layer.weight.data = (torch.arange(18.0) * 7 % 11).reshape(1, 2, 3, 3)
    return {
        "module": agents.ModuleAgent(layer, GAME, illegal_moves="forfeit"),
        "bookish": agents.FunctionAgent(bookish, GAME),
        "random": agents.RandomAgent(),
    }
