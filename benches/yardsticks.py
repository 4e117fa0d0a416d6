"""The hot paths as a competent programmer writes them in an afternoon.

The published peers are so slow that beating them says little, so goals are also stated against
these. They must never be made slower.
"""

import itertools

import numba
import numpy as np
import torch
import torch.nn.functional as F  # noqa: N812
from scipy.special import entr


def plain_ib_sweep(pxy: np.ndarray, betas: np.ndarray, tolerance: float = 1e-5) -> np.ndarray:
    """Return I(X;T) - beta I(T;Y) in bits, by matrix products, annealed down from the identity."""
    px = pxy.sum(axis=1)
    conditional = pxy / px[:, None]
    entropy_y = entr(pxy.sum(axis=0)).sum()
    encoder = np.eye(len(px))
    costs = np.empty(len(betas))
    for index in np.argsort(betas)[::-1]:
        beta, previous = betas[index], np.inf
        while True:
            marginal = px @ encoder
            used = marginal > 1e-12
            encoder, marginal = encoder[:, used], marginal[used]
            decoder = encoder.T @ pxy / marginal[:, None]
            logits = np.log(marginal) + beta * conditional @ np.log(np.maximum(decoder, 1e-300)).T
            peak = logits.max(axis=1, keepdims=True)
            weights = np.exp(np.maximum(logits - peak, -200))
            total = weights.sum(axis=1, keepdims=True)
            encoder = weights / total
            cost = -px @ (np.log(total) + peak)[:, 0] - beta * entropy_y
            if previous - cost < tolerance:
                break
            previous = cost
        costs[index] = cost / np.log(2)
    return costs


@numba.njit(inline="always")
def _has_four(stones: int, width: int = 10) -> bool:
    found = np.uint64(0)
    for step in (1, width - 1, width, width + 1):
        pairs = stones & (stones >> np.uint64(step))
        found |= pairs & (pairs >> np.uint64(2 * step))
    return found != 0


@numba.njit(nogil=True)
def plain_rollout_values(boards: np.ndarray, rollouts: int, seed: int) -> np.ndarray:
    """Return (positions, 3, 36) win/loss/draw shares for 9,4,4: one scalar bitboard, one thread.

    `boards` is (positions, 36): 1 for the mover's stones, -1 for the opponent's, 0 for empty.
    """
    values = np.zeros((len(boards), 3, 36), np.float32)
    bits = np.array([np.uint64(1) << np.uint64(s // 9 * 10 + s % 9) for s in range(36)])
    state = np.uint64(seed)
    for index, board in enumerate(boards):
        mine, theirs = bits[board == 1].sum(), bits[board == -1].sum()
        for square in range(36):
            if board[square] != 0:
                values[index, 1, square] = rollouts
                continue
            if _has_four(mine | bits[square]):
                values[index, 0, square] = rollouts
                continue
            free = bits[(board == 0) & (bits != bits[square])]
            for _ in range(rollouts):
                mover, waiter, outcome = theirs, mine | bits[square], 2
                for ply in range(len(free)):
                    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                    offset = ((state >> np.uint64(32)) * np.uint64(len(free) - ply)) >> np.uint64(
                        32
                    )
                    pick = ply + np.int64(offset)
                    free[ply], free[pick] = free[pick], free[ply]
                    mover |= free[ply]
                    if _has_four(mover):
                        outcome = 1 - ply % 2
                        break
                    mover, waiter = waiter, mover
                values[index, outcome, square] += 1
    return values / np.float32(rollouts)


@numba.njit(nogil=True)
def plain_connect_four_values(boards: np.ndarray, rollouts: int, seed: int) -> np.ndarray:
    """Return (positions, 3, 7) win/loss/draw shares by column: one scalar bitboard, one thread.

    `boards` is (positions, 6, 7), with the top row first. A column is 7 bits, from the bottom up.
    """
    values = np.zeros((len(boards), 3, 7), np.float32)
    one, state = np.uint64(1), np.uint64(seed)
    for index, board in enumerate(boards):
        mine = theirs = np.uint64(0)
        for row in range(6):
            for column in range(7):
                mine |= np.uint64(board[row, column] == 1) << np.uint64(7 * column + 5 - row)
                theirs |= np.uint64(board[row, column] == -1) << np.uint64(7 * column + 5 - row)
        empty = np.count_nonzero(board == 0)
        for first in range(7):
            if board[0, first] != 0:
                values[index, 1, first] = rollouts
                continue
            placed = mine | _drop(mine | theirs, first)
            if _has_four(placed, 7):
                values[index, 0, first] = rollouts
                continue
            for _ in range(rollouts):
                mover, waiter, outcome, ply = theirs, placed, 2, 0
                while ply < empty - 1:
                    state = state * np.uint64(6364136223846793005) + one
                    stone = _drop(mover | waiter, ((state >> np.uint64(32)) * 7) >> np.uint64(32))
                    if stone:
                        mover |= stone
                        if _has_four(mover, 7):
                            outcome = 1 - ply % 2
                            break
                        mover, waiter, ply = waiter, mover, ply + 1
                values[index, outcome, first] += 1
    return values / np.float32(rollouts)


@numba.njit(inline="always")
def _drop(occupied: int, column: int) -> int:
    """Return the bit that a stone falls to, or 0 if the column is full."""
    shift = np.uint64(7 * column)
    return (occupied + (np.uint64(1) << shift)) & (np.uint64(63) << shift)


Weights = dict[str, torch.Tensor]
_LINES = torch.tensor(
    [
        [(row + i * down) * 9 + column + i * right for i in range(4)]
        for row, column in itertools.product(range(4), range(9))
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1))
        if row + 3 * down < 4 and 0 <= column + 3 * right < 9
    ]
)


def paper_network(weights: Weights, planes: torch.Tensor) -> torch.Tensor:
    """Map (batch, 2, 4, 9) planes, the mover's first, to (batch, 3, 36) win/loss/draw."""
    x = planes
    for layer in range(1, 6):
        weight, bias = weights[f"conv{layer}.weight"], weights[f"conv{layer}.bias"]
        x = F.relu(F.conv2d(x, weight, bias, padding=1, stride=2 if layer == 3 else 1))
    x = F.relu(F.linear(x.flatten(1), weights["fc1.weight"], weights["fc1.bias"]))
    x = F.linear(x, weights["outcomes.weight"], weights["outcomes.bias"])
    return torch.sigmoid(x).view(-1, 3, 36)


def _plain_match(
    players: tuple[Weights, Weights], games: int, forfeit: bool, opening: int
) -> list[int]:
    device = players[0]["fc1.bias"].device
    boards, wins, lines = torch.zeros(games, 2, 36, device=device), [0, 0], _LINES.to(device)
    for ply in range(36):
        side = ply % 2
        planes = boards[:, [side, 1 - side]]
        occupied = planes.sum(dim=1) > 0
        if ply < opening:
            moves = torch.multinomial((~occupied).float(), 1)[:, 0]
        else:
            outcomes = paper_network(players[side], planes.view(-1, 2, 4, 9))
            scores = outcomes[:, 0] - outcomes[:, 1]
            scores = scores.masked_fill(occupied, -1 if forfeit else -1e4)
            moves = torch.multinomial(F.gumbel_softmax(100 * scores, tau=0.1), 1)[:, 0]
        legal = ~occupied[torch.arange(len(boards), device=device), moves]
        boards[legal, side, moves[legal]] = 1
        won = (boards[:, side][:, lines].sum(dim=2) == 4).any(dim=1)
        wins[side] += int(won.sum())
        boards = boards[~won]
        if not len(boards):
            break
    return wins


@torch.inference_mode()
def plain_round_robin(
    pool: list[Weights], games: int, forfeit: bool = False, opening: int = 0
) -> np.ndarray:
    """Return wins[i, j] on 9,4,4: each half of a match is one torch batch per ply.

    Each game starts with `opening` random moves.
    """
    wins = np.zeros((len(pool), len(pool)), int)
    for first, second in itertools.permutations(range(len(pool)), 2):
        first_wins, second_wins = _plain_match(
            (pool[first], pool[second]), games // 2, forfeit, opening
        )
        wins[first, second] += first_wins
        wins[second, first] += second_wins
    return wins
