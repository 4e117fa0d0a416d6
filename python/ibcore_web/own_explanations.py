"""Explanations of your own: a function from an agent and a position to a map and a caption."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore import agents, mnk

Explainer = Callable[[Any, mnk.Positions], tuple[ArrayLike, str]]
"""Takes an agent and a batch of one position. Returns (rows, columns) numbers, and a caption."""

NAME = re.compile(r"\w[\w \-]{0,48}\w|\w")
MOST_EXPLANATIONS = 8
_LONGEST_CAPTION = 1000


def occlusion(agent: agents.Agent, position: mnk.Positions) -> tuple[NDArray, str]:
    """Explain an agent's best move by how far its score falls when each stone is taken away.

    This is occlusion sensitivity (Zeiler and Fergus, 2014). Give it to `Viewer` as one of its
    `explanations`, or take it as the model for one of your own.

    Args:
        agent: An agent that gives scores. For a searching agent, its network is used.
        position: A batch of one position.

    Returns:
        The fall for each square, with the shape (rows, columns), and a caption. It is NaN for an
        empty square and, under gravity, for a stone with another on top.

    Example:
        >>> import numpy as np
        >>> from ibcore import agents, mnk
        >>> from ibcore_web import occlusion
        >>> game = mnk.Game(9, 4, 4)
        >>> falls, caption = occlusion(agents.pretrained(game), game.position(["D2", "E2", "D3"]))
        >>> falls.shape, int(np.isfinite(falls).sum())  # one number for each of the three stones
        ((4, 9), 3)
    """
    if isinstance(agent, agents.SearchAgent):
        agent = agent.network
    if not isinstance(agent, agents.ScoringAgent):
        raise TypeError(f"occlusion needs an agent that gives scores, not {agent!r}")
    board = position.boards[0]
    scores = agent.scores(position, threads=1)[0]
    best_move = int(np.where(position.legal[0], scores, -np.inf).argmax())
    row, column = divmod(best_move, board.shape[1])
    saliency = np.full(board.shape, np.nan)
    is_removable = board != 0
    if position.game.gravity:  # taking a stone from under another would leave that floating
        is_removable[1:] &= board[:-1] == 0
    rows, columns = np.nonzero(is_removable)
    if len(rows):
        occluded = np.tile(board, (len(rows), 1, 1))
        occluded[np.arange(len(rows)), rows, columns] = 0
        is_last = rows * board.shape[1] + columns == position.last_move[0]
        last_moves = np.where(is_last, -1, position.last_move[0])
        stones = position.game.positions(occluded).stones
        # It stays the same player's turn, though a stone is gone.
        others = mnk.Positions(
            position.game, stones, position.ply.repeat(len(rows)), last_moves.astype(np.int16)
        )
        without = agent.scores(others, threads=1)
        saliency[rows, columns] = scores[row, column] - without[:, row, column]
    return saliency, "How far the score of its best move would fall if each piece were taken away."


def check(explainers: Mapping[str, Explainer], taken: tuple[str, ...]) -> None:
    """Raise unless these are a few functions, with names that are fit to show and to log."""
    if len(explainers) > MOST_EXPLANATIONS:
        raise ValueError(f"give at most {MOST_EXPLANATIONS} explanations of your own")
    for name, explainer in explainers.items():
        if name in taken or not isinstance(name, str) or not NAME.fullmatch(name):
            raise ValueError(
                f"{name!r} cannot name an explanation: use up to 50 letters, digits, spaces and "
                f"hyphens, and none of {', '.join(taken)}"
            )
        if not callable(explainer):
            raise TypeError(
                f"the explanation {name!r} must be a function of an agent and a position"
            )


def explained(
    name: str, explainer: Explainer, agent: agents.Agent, position: mnk.Positions
) -> tuple[NDArray[np.float64], str]:
    """Return a checked value for each square, NaN where there is none, and the caption."""
    try:
        values, caption = explainer(agent, position)
        squares = np.ma.filled(np.ma.asarray(values, np.float64), np.nan).squeeze()
    except Exception as error:
        raise ValueError(
            f"the explanation {name!r} failed ({type(error).__name__}: {error}): "
            "it must return a map of the squares and a caption"
        ) from error
    game = position.game
    is_board = squares.ndim < 2 or squares.shape == (game.rows, game.columns)
    if squares.size != game.squares or not is_board:
        raise ValueError(
            f"the explanation {name!r} gave the shape {squares.shape}, "
            f"not {(game.rows, game.columns)}"
        )
    if np.isinf(squares).any() or not isinstance(caption, str) or len(caption) > _LONGEST_CAPTION:
        raise ValueError(
            f"the explanation {name!r} must give finite numbers or NaN, and a caption of at most "
            f"{_LONGEST_CAPTION:,} characters"
        )
    return squares.ravel(), caption
