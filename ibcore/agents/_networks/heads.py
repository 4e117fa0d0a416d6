"""Finds the policy and the value in what a user's network returns."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ibcore.mnk import Game

_LOWEST_SCORE = np.float32(-3e38)  # stands for minus infinity, the usual mask for illegal squares
_WHOLE = None  # the key of a result that has no parts
_VALUE_NAMES = "value", "values", "v"


class Heads(NamedTuple):
    """The keys of the policy and of any value, among the parts of a network's result."""

    keys: tuple

    @classmethod
    def find(cls, result: Any, game: Game, count: int) -> Self:
        """Tell the heads by their shapes in a result for `count` positions, and then by name."""
        shapes = {key: tuple(np.shape(part)) for key, part in _parts(result).items()}
        policies = [key for key, shape in shapes.items() if shape[1:] in _layouts(game)]
        policy = min(policies or shapes, key=lambda key: "polic" not in str(key).lower())
        values = [key for key, shape in shapes.items() if shape in ((count,), (count, 1))]
        values = [key for key in values if key != policy]
        values.sort(key=lambda key: str(key).lower() not in _VALUE_NAMES)
        return cls((policy, *values[:1]))

    @property
    def has_value(self) -> bool:
        """Whether there is a value."""
        return len(self.keys) > 1

    def pick(self, result: Any) -> list:
        """Return the policy, and the value if there is one."""
        if self.keys == (_WHOLE,):
            return [result]
        parts = result._asdict() if hasattr(result, "_asdict") else result
        return [parts[key] for key in self.keys]


def _parts(result: Any) -> Mapping:
    if hasattr(result, "_asdict"):
        return result._asdict()
    if isinstance(result, Mapping) and result:
        return result
    if isinstance(result, tuple | list):
        has_tensors = any(hasattr(part, "detach") for part in result)
        # Otherwise it is a function's list of rows, one for each position.
        if has_tensors or len({np.shape(part) for part in result}) > 1:
            return dict(enumerate(result))
    return {_WHOLE: result}


class _Layout(NamedTuple):
    channels: int  # 1 for scores, and 3 for outcomes
    rows: int  # 1 for a score a column
    has_pass: bool = False


def _layouts(game: Game) -> dict[tuple[int, ...], _Layout]:
    """Return what each shape of one position's policy means. Later entries take precedence."""
    layouts: dict[tuple[int, ...], _Layout] = {}
    for rows in (1, game.rows) if game.gravity else (game.rows,):
        cells = rows * game.columns
        layouts[(cells + 1,)] = _Layout(1, rows, has_pass=True)
        for channels in (1, 3):
            for shape in (channels, rows, game.columns), (channels, cells), (channels * cells,):
                layouts[shape] = _Layout(channels, rows)
    return layouts | {(game.rows, game.columns): _Layout(1, game.rows)}


def on_the_board(policy: NDArray, game: Game, count: int) -> NDArray[np.float32]:
    """Return a policy for `count` positions as (positions, 1 or 3, rows, columns)."""
    layout = _layouts(game).get(policy.shape[1:])
    if layout is None or len(policy) != count:
        board = game.rows, game.columns
        raise ValueError(
            f"the agent gave the shape {policy.shape} for {count} positions: it must give each "
            f"{board} scores or {(3, *board)} outcomes, or those with the squares in one row"
            + (f", or {game.columns} scores, one a column" if game.gravity else "")
        )
    if layout.channels == 3 and not ((policy >= 0) & (policy <= 1)).all():
        raise ValueError(
            "outcomes must be win, loss and draw from 0 to 1: end with a sigmoid or softmax"
        )
    cells = policy[:, :-1] if layout.has_pass else policy
    cells = cells.reshape(count, layout.channels, layout.rows, game.columns)
    return np.maximum(cells.repeat(game.rows // layout.rows, axis=2), _LOWEST_SCORE)
