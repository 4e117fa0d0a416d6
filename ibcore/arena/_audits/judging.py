"""Judges chosen moves: against the threats on the board, and against proofs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core.runner import checkpoint
from ibcore.mnk import Positions
from ibcore.mnk._prover import LOSS, Prover
from ibcore.mnk._threats import DIRECTIONS, threats

NOT_ASKED = -1
LINES = (*DIRECTIONS, "several", "none")
"""The direction in which a position has a win to take or, failing that, one to block."""

_SEVERAL = len(DIRECTIONS)
_NONE = len(DIRECTIONS) + 1
_MOST_DOUBTS = 2  # unproved moves, after which the search for a possible blunder is given up
_MAPPING_SHARE = 4  # a position's every move gets this many times less than the usual budget


class Cases(NamedTuple):
    """Positions to judge."""

    positions: Positions
    choices: NDArray[np.int16]
    """(positions, agents): a square, or NOT_ASKED."""
    is_mapped: NDArray[np.bool_]
    """Whether to judge every move, and not only the chosen ones."""


class Verdicts(NamedTuple):
    """A mistake is 1 where it was made, 0 where it was avoided, and otherwise NaN."""

    direction: NDArray[np.intp]
    """(positions,): a place in `LINES`."""
    value: NDArray[np.float32]
    """(positions,): for the mover, or NaN if it is not proved."""
    missed_wins: NDArray[np.float32]
    """(positions, agents), as are the next three."""
    missed_blocks: NDArray[np.float32]
    blunders: NDArray[np.float32]
    unproved: NDArray[np.float32]
    square_blunders: NDArray[np.float32]
    """(mapped positions, squares)."""


def judge(cases: Cases, nodes: int | None) -> Verdicts:
    """Judge the choices. `nodes` is the budget for each position, and for each move."""
    positions, choices, is_mapped = cases
    legal = positions.legal.reshape(len(positions), -1)
    wins, blocks = _wins_and_blocks(positions)
    direction = _direction(wins | blocks)
    winning = _squares(wins)
    blocking = _squares(blocks)
    blocking[blocking.sum(axis=1) > 1] = False  # two threats cannot both be blocked

    value = np.full(len(positions), np.nan, np.float32)
    losing = np.full(legal.shape, np.nan, np.float32)
    prover = Prover(positions, nodes)
    least_lines_first = (
        np.diff(positions.game.geometry.runs).sum(axis=(1, 2)).argsort(kind="stable")
    )
    for index, row in enumerate(losing):
        known = prover.turn_to(index)
        if known.is_exact:
            value[index] = known.low
        if known.is_exact and known.low > LOSS:
            chosen = sorted(set(choices[index].tolist()) - {NOT_ASKED})
            others = least_lines_first[legal[index, least_lines_first]].tolist()
            _find_blunders(prover, known.low, chosen, others, row)
            if is_mapped[index]:
                _map(prover, known.low, others, row, nodes and nodes // _MAPPING_SHARE + 1)
        checkpoint(1)

    is_asked = choices != NOT_ASKED
    blunders = np.where(is_asked, np.take_along_axis(losing, choices, axis=1), np.nan)
    is_possible = (losing == 1).any(axis=1, keepdims=True)
    is_safe = (value == LOSS) | ((losing == 0) | ~legal).all(axis=1)
    is_settled = (is_possible & ~np.isnan(blunders)) | (is_safe[:, None] & ~is_possible)
    return Verdicts(
        direction=direction,
        value=value,
        missed_wins=_missed(winning, legal, choices),
        missed_blocks=_missed(blocking, legal, choices),
        blunders=np.where(is_possible, blunders, np.nan),
        unproved=np.where(is_asked, ~is_settled, np.nan).astype(np.float32),
        square_blunders=np.where(legal, losing, np.nan)[is_mapped],
    )


def _wins_and_blocks(positions: Positions) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return both sides' `threats`, the opponent's only where he would get to carry them out."""
    wins = threats(positions, 0)
    blocks = threats(positions, 1)
    blocks[wins.any(axis=(1, 2)) | (positions.ply + 1 == positions.game.squares)] = False
    return wins, blocks


def _squares(by_direction: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.logical_or.reduce(by_direction, axis=1)


def _direction(urgent: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return a place in `LINES` for each position, given (positions, directions, squares)."""
    has_line = np.logical_or.reduce(urgent, axis=2)
    direction = has_line.argmax(axis=1)
    direction[has_line.sum(axis=1) > 1] = _SEVERAL
    direction[has_line.sum(axis=1) == 0] = _NONE
    return direction


def _missed(
    wanted: NDArray[np.bool_], legal: NDArray[np.bool_], choices: NDArray[np.int16]
) -> NDArray[np.float32]:
    """Say whether each choice missed the `wanted` squares, where there were those and others."""
    is_possible = (wanted.sum(axis=1) > 0) & (wanted.sum(axis=1) < legal.sum(axis=1))
    is_missed = ~np.take_along_axis(wanted, choices, axis=1)
    counts = is_possible[:, None] & (choices != NOT_ASKED)
    return np.where(counts, is_missed, np.nan).astype(np.float32)


def _find_blunders(
    prover: Prover, value: int, chosen: list[int], others: list[int], losing: NDArray[np.float32]
) -> None:
    """Fill in `losing` for the chosen squares, and for others until one of all is a blunder."""
    for square in chosen:
        losing[square] = _as_mistake(prover.keeps(square, value))
    doubts = 0
    for square in others:
        if (losing == 1).any() or doubts == _MOST_DOUBTS:
            return
        if square not in chosen:
            losing[square] = _as_mistake(prover.keeps(square, value))
            doubts += int(np.isnan(losing[square]))


def _map(
    prover: Prover, value: int, squares: list[int], losing: NDArray[np.float32], nodes: int | None
) -> None:
    for square in squares:
        if np.isnan(losing[square]):
            losing[square] = _as_mistake(prover.keeps(square, value, nodes))


def _as_mistake(keeps_value: bool | None) -> float:
    return np.nan if keeps_value is None else float(not keeps_value)


def agreement(scores: NDArray[np.floating], blunders: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return, for each position, how often a best move scores above a blunder. A tie is a half."""
    shares = np.full(len(scores), np.nan)
    for index, (row, is_blunder) in enumerate(zip(scores, blunders, strict=True)):
        leads = row[is_blunder == 0, None] - row[is_blunder == 1]
        if leads.size:
            shares[index] = (np.sign(leads).mean() + 1) / 2
    return shares
