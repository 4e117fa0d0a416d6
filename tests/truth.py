"""Slow, plain implementations that the fast ones are held to."""

import functools

import numba
import numpy as np
import torch
from scipy.special import entr
from torch.nn import functional


def entropy(shares):
    return entr(shares).sum() / np.log(2)


def figures(pxy, encoder):
    """I(X;T), I(T;Y) and H(T) of an encoder."""
    pxy = np.asarray(pxy, float) / np.sum(pxy)
    px = pxy.sum(axis=1)
    h_t = entropy(px @ encoder)
    return (
        h_t + entropy(px) - entropy(px[:, None] * encoder),
        h_t + entropy(pxy.sum(axis=0)) - entropy(encoder.T @ pxy),
        h_t,
    )


def cost(pxy, encoder, beta, alpha):
    complexity, informativeness, h_t = figures(pxy, encoder)
    return (1 - alpha) * h_t + alpha * complexity - beta * informativeness


def random_joint(seed, rows, columns, concentration=0.3):
    shares = np.full(rows * columns, concentration)
    return np.random.default_rng(seed).dirichlet(shares).reshape(rows, columns)


def has_line(board, stone, k):
    rows, columns = board.shape
    return any(
        all(
            0 <= row + i * down < rows
            and 0 <= column + i * right < columns
            and board[row + i * down, column + i * right] == stone
            for i in range(k)
        )
        for row, column in np.argwhere(board == stone)
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1))
    )


def exact_rollout_values(board, k, turns=None):
    """(3, rows, columns) by enumerating every game."""

    @functools.cache
    def after(cells, square, left):
        moved = np.array(cells)
        moved[square] = 1
        if has_line(moved.reshape(board.shape), 1, k):
            return np.array([1.0, 0, 0])
        if left == 1:
            return np.array([0, 0, 1.0])
        replies = [after(tuple(-moved), reply, left - 1) for reply in np.flatnonzero(moved == 0)]
        return np.mean(replies, axis=0)[[1, 0, 2]]

    cells, turns = tuple(board.ravel()), turns or int((board == 0).sum())
    values = [
        [0, 1, 0] if cell else after(cells, square, turns) for square, cell in enumerate(cells)
    ]
    return np.array(values).T.reshape(3, *board.shape)


def random_positions(game, count, seed=0, plies=None):
    """Unfinished positions of random play, after `plies` moves or up to half the board."""
    generator, found = np.random.default_rng(seed), []
    while len(found) < count:
        position, stop = game.position(), plies or generator.integers(game.squares // 2 + 1)
        for square in generator.permutation(game.squares):
            if position.ply[0] < stop and not (moved := position.play(square)).finished[0]:
                position = moved
        if position.ply[0] == stop:
            found.append(position)
    return found


def paper_network(weights, planes):
    """The paper's CNN in float64, on any board."""
    weights = {name: torch.tensor(np.array(value, float)) for name, value in weights.items()}
    x = torch.tensor(planes, dtype=torch.float64)
    for layer in range(1, 6):
        pair = weights[f"conv{layer}.weight"], weights[f"conv{layer}.bias"]
        x = functional.conv2d(x, *pair, padding=1, stride=2 if layer == 3 else 1).relu()
    x = functional.linear(x.flatten(1), weights["fc1.weight"], weights["fc1.bias"]).relu()
    x = functional.linear(x, weights["outcomes.weight"], weights["outcomes.bias"])
    return x.sigmoid().view(-1, 3, *planes.shape[2:]).numpy()


def best_partition_costs(pxy, betas, most_clusters=None):
    """The least H(T) - beta I(T;Y) over all partitions, by recursion on subsets; -I(T;Y) at inf."""
    members = (np.arange(2 ** len(pxy))[:, None] >> np.arange(len(pxy))) & 1
    tables = members @ (pxy / pxy.sum())
    entropies = entr(tables.sum(axis=1)) / np.log(2)
    noise = entr(tables).sum(axis=1) / np.log(2) - entropies
    costs = []
    for beta in betas:
        price, weight = (0, 1) if beta == np.inf else (1, beta)
        least = _cheapest_cover(price * entropies + weight * noise, most_clusters or 0)
        costs.append(least - weight * noise[-1])
    return np.array(costs)


@numba.njit
def _cheapest_cover(costs, most):
    best = costs.copy()
    for _ in range(most - 1 if most else 1):
        fewer = best.copy() if most else best
        for whole in range(1, len(costs)):
            part = (whole - 1) & whole
            while part:
                best[whole] = min(best[whole], costs[part] + fewer[whole ^ part])
                part = (part - 1) & whole
    return best[-1]


def residual_network(weights, positions):
    """Our residual network in float64, with its counts of open lines."""
    game, boards = positions.game, positions.boards.reshape(len(positions), -1)
    planes = np.zeros((len(boards), 2 + 2 * game.k, game.squares))
    for side, stone in enumerate((1, -1)):
        planes[:, side] = boards == stone
        for line in game.geometry.lines:
            for index in np.flatnonzero((boards[:, line] != -stone).all(axis=1)):
                cells = boards[index, line]
                planes[index, 2 + 2 * np.count_nonzero(cells) + side, line[cells == 0]] += 1

    def layer(name, x):
        pair = (torch.tensor(weights[f"{name}.{part}"]) for part in ("weight", "bias"))
        return functional.conv2d(x, *pair, padding="same")

    x = layer("stem", torch.tensor(planes).view(len(boards), -1, game.rows, game.columns)).relu()
    x = (x + layer("conv2", layer("conv1", x).relu())).relu()
    pooled = layer("pool", x.sum(dim=(2, 3), keepdim=True) / game.squares**0.5).relu()
    x = (layer("mix", x) + layer("context", pooled)).relu()
    x = (x + layer("conv4", layer("conv3", x).relu())).relu()
    return layer("outcomes", x).sigmoid().numpy()
