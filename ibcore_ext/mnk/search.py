"""Players that search: flat rollouts, and Monte Carlo tree search.

The tree search is UCT with one random playout a simulation, and proves wins, losses and draws as it
goes. Its board is a bit mask for each row, column and diagonal (a *track*), so that a move is
checked in a few shifts whatever the board's size.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64
from numpy.typing import NDArray

from ibcore_ext.mnk.jit import kernel, primitive
from ibcore_ext.mnk.rollouts import count_outcomes
from ibcore_ext.mnk.rules import DIRECTIONS, Geometry, Stones, has, is_occupied
from ibcore_ext.mnk.streams import below, draw

EXPLORATION = 0.9  # for results from -1 to 1
MOST_NODES = 2**22  # a full tree goes on with playouts from its leaves
UNPROVED = 2
_UNVISITED, _HOPELESS = 1e3, -1e3


class Tree(NamedTuple):
    """A search's tables and room. A node's figures are for the player who moved into it."""

    tracks: NDArray[np.uint16]  # (squares, 4): each square's track in each direction
    bits: NDArray[np.uint32]  # (squares, 4): and its bit there
    shifts: tuple[uint64, ...]  # five, after which only runs of k are left in a mask
    masks: NDArray[np.uint32]  # (2, 2 * all tracks): the root's, and the simulation's
    free: NDArray[np.uint16]  # the root's empty squares; a simulation plays them in order
    path: NDArray[np.int32]
    square: NDArray[np.uint16]  # this and the rest are (nodes,)
    children: NDArray[np.int32]  # the first, or 0
    visits: NDArray[np.int32]
    proof: NDArray[np.int8]  # -1, 0, 1 or UNPROVED
    mean: NDArray[np.float32]
    doubt: NDArray[np.float32]  # 1 / sqrt(visits)


def tree(columns: int, rows: int, k: int, playouts: int) -> Tree:
    """Make room for searches of up to `playouts` simulations."""
    row, column = np.divmod(np.arange(columns * rows), columns)
    crossings = [column * down - row * right for down, right in DIRECTIONS]
    counts = np.cumsum([0, *(np.ptp(crossing) + 1 for crossing in crossings)])
    tracks = np.column_stack(
        [c - c.min() + first for c, first in zip(crossings, counts, strict=False)]
    )
    bits = 1 << np.column_stack([row if down else column for down, _ in DIRECTIONS])
    shifts = np.diff(np.minimum(2 ** np.arange(6), k)).astype(np.uint64)
    nodes = min((playouts + 1) * len(row) + 1, MOST_NODES)
    return Tree(
        tracks.astype(np.uint16),
        bits.astype(np.uint32),
        tuple(shifts),
        np.zeros((2, 2 * counts[-1]), np.uint32),
        np.zeros(len(row), np.uint16),
        np.zeros(len(row) + 1, np.int32),
        *(np.empty(nodes, dtype) for dtype in ("u2", "i4", "i4", "i1", "f4", "f4")),
    )


@kernel
def best_by_rollouts(
    board: Geometry,
    stones: Stones,
    ply: NDArray[np.int16],
    index: int,
    rollouts: int,
    stream: uint64,
) -> int:
    """Return the square with the most wins minus losses in random play; any one, in a tie."""
    one = slice(index, index + 1)
    counts = count_outcomes(board, stones[one], ply[one], np.full(1, draw(stream, 0)), 0, rollouts)
    best, most, ties = 0, -rollouts - 1, 0
    for square in range(len(board.runs)):
        lead = counts[0, 0, square] - counts[0, 1, square]
        if lead >= most and not is_occupied(stones, index, square):
            most, ties = lead, ties + 1 if lead == most else 1
            if below(draw(stream, 1 + square), ties) == 0:
                best = square
    return best


@primitive
def _would_win(room: Tree, side: int, square: int, place: bool) -> bool:
    """Say whether a stone on `square` wins for `side`, and with `place` put it there."""
    first = second = uint64(0)
    for direction in range(4):
        at = uint64(2 * room.tracks[square, direction] + side)
        mask = room.masks[1, at] | room.bits[square, direction]
        if place:
            room.masks[1, at] = mask
        first, second = second, first << uint64(32) | uint64(mask)  # two tracks to a word
    for shift in room.shifts:
        first &= first >> (shift & uint64(63))
        second &= second >> (shift & uint64(63))
    return first | second != 0


@primitive
def _bring_forward(free: NDArray[np.uint16], depth: int, place: int) -> int:
    square = free[uint64(place)]
    free[uint64(place)], free[uint64(depth)] = free[uint64(depth)], square
    return square


@primitive
def _playout(room: Tree, depth: int, empty: int, turns: int, stream: uint64) -> int:
    """Play on at random, and return the result for the player who made move `depth` - 1."""
    bits = uint64(0)
    for step in range(turns - depth):
        bits = bits << uint64(32) if step & 1 else draw(stream, step)
        now = depth + step
        square = _bring_forward(room.free, now, now + np.int64(below(bits, empty - now)))
        if _would_win(room, now & 1, square, True):
            return 1 if step & 1 else -1
    return 0


@primitive
def _reset(room: Tree, node: int, square: int, proof: int) -> None:
    room.square[node], room.proof[node], room.mean[node] = square, proof, _UNVISITED
    room.children[node], room.visits[node], room.doubt[node] = 0, 0, 0


@primitive
def _expand(room: Tree, node: int, first: int, depth: int, empty: int, turns: int) -> None:
    """Give a node its children, in the order that the last playout left the squares in."""
    room.children[node] = first
    for place in range(depth, empty):
        square = room.free[place]
        proof = (
            1
            if _would_win(room, depth & 1, square, False)
            else 0
            if depth + 1 == turns
            else UNPROVED
        )
        _reset(room, first + place - depth, square, proof)
    _try_proof(room, node, empty - depth)


@primitive
def _try_proof(room: Tree, node: int, count: int) -> None:
    """A node is lost if some reply wins, and is otherwise proved when all the replies are."""
    best = -1
    for child in range(room.children[node], room.children[node] + count):
        if room.proof[child] == 1:
            best = 1
            break
        best = max(best, room.proof[child])
    room.proof[node] = UNPROVED if best == UNPROVED else -best


@primitive
def _select(room: Tree, node: int, count: int) -> int:
    weight = float32(EXPLORATION) * np.sqrt(np.log(float32(room.visits[node] + 1)))
    first, best, highest = uint64(room.children[node]), uint64(0), float32(-np.inf)
    for child in range(first, first + uint64(count)):
        bound = room.mean[child] + weight * room.doubt[child]
        best, highest = (child, bound) if bound > highest else (best, highest)
    return np.int64(best)


@primitive
def _back_up(room: Tree, depth: int, empty: int, result: int) -> None:
    is_proved = False
    for level in range(depth, -1, -1):
        node = room.path[level]
        if is_proved:
            _try_proof(room, node, empty - level)
        is_proved = room.proof[node] != UNPROVED
        visits = room.visits[node] + 1
        share = float32(1) / float32(visits)
        mean = room.mean[node] + (result - room.mean[node]) * share if visits > 1 else result
        room.visits[node], room.doubt[node] = visits, np.sqrt(share)
        room.mean[node] = (
            _HOPELESS if room.proof[node] == -1 else 0 if room.proof[node] == 0 else mean
        )
        result = -result


@kernel
def best_by_tree(
    room: Tree, stones: Stones, index: int, turns: int, playouts: int, stream: uint64
) -> int:
    """Return a square after `playouts` simulations, or fewer if the position is proved."""
    empty, masks = 0, room.masks
    masks[1] = 0
    for square in range(len(room.tracks)):
        for side in range(2):
            if has(stones, index, side, square):
                _would_win(room, side, square, True)
        if not is_occupied(stones, index, square):
            room.free[empty] = square
            _bring_forward(
                room.free, empty, np.int64(below(draw(draw(stream, 0), square), empty + 1))
            )
            empty += 1
    for at in range(masks.shape[1]):
        masks[0, at] = masks[1, at]
    _reset(room, 0, 0, UNPROVED)
    _expand(room, 0, 1, 0, empty, turns)
    used = 1 + empty
    for simulation in range(playouts):
        if room.proof[0] != UNPROVED:
            break
        for at in range(masks.shape[1]):
            masks[1, at] = masks[0, at]
        node = depth = 0
        while room.children[node] and room.proof[node] == UNPROVED:
            node = _select(room, node, empty - depth)
            place = depth
            while room.free[place] != room.square[node]:
                place += 1
            _would_win(room, depth & 1, _bring_forward(room.free, depth, place), True)
            depth += 1
            room.path[depth] = node
            is_ripe = (
                room.visits[node] > 0 and not room.children[node] and room.proof[node] == UNPROVED
            )
            if is_ripe and used + empty <= len(room.square):
                _expand(room, node, used, depth, empty, turns)
                used += empty - depth
        result = np.int64(room.proof[node])
        if result == UNPROVED:
            result = _playout(room, depth, empty, turns, draw(stream, 1 + simulation))
        _back_up(room, depth, empty, result)
    best, highest = 1, -np.inf
    for child in range(1, 1 + empty):
        proof = room.proof[child]
        rank = room.visits[child] + min(room.mean[child], 1) / 2e3 * (room.visits[child] > 0)
        rank += 1e9 * proof if proof != UNPROVED else 0
        if rank > highest:
            best, highest = child, rank
    return room.square[best]
