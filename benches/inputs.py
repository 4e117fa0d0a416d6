"""The papers' data from the folder IBCORE_DATA, or else generated inputs of the same shape."""

import os
from pathlib import Path

import numpy as np
import scipy.sparse
import torch

from benches import yardsticks
from ibcore import agents, mnk

DATA = Path(os.environ["IBCORE_DATA"]) if "IBCORE_DATA" in os.environ else None
GAME = mnk.Game(9, 4, 4)
EMBO_BETAS = np.linspace(0.01, 5, 30) / np.log(2)  # its defaults, on the textbook scale


def colour_joint():
    if DATA:
        return np.load(DATA / "colour/naming-joint.npy")
    chips = np.random.default_rng(0).uniform(0, 90, (330, 3))
    meanings = np.exp(-((chips[:, None] - chips) ** 2).sum(axis=2) / 128)
    return meanings / meanings.sum(axis=1, keepdims=True) / 330


def colour_best_costs():
    if DATA:
        return np.loadtxt(DATA / "colour/naming-best-known.csv", delimiter=",", skiprows=1)[:, 1]
    return yardsticks.plain_ib_sweep(colour_joint(), EMBO_BETAS, tolerance=1e-7)


def positions(game, count, most_stones):
    """Unfinished early and mid-game positions."""
    generator = np.random.default_rng(0)
    order = generator.permuted(np.tile(np.arange(game.squares), (2 * count, 1)), axis=1)
    stones = generator.integers(most_stones + 1, size=(2 * count, 1))
    boards = np.where(order < stones, 1 - 2 * ((stones - order) % 2), 0)
    batch = game.positions(boards.reshape(-1, game.rows, game.columns))
    return batch[~batch.finished][:count]


def paper_weights():
    """State dicts of the paper's six agents; without its data, of networks as sparse as those."""
    if DATA:
        return [torch.load(path) for path in sorted(DATA.glob("ranking-mutants/agent?.pth"))]
    pool = dense_weights(6)
    for weights in pool:
        for layer, alive in enumerate((53, 15, 17, 18, 21), 1):
            weights[f"conv{layer}.weight"][alive:] = 0
            weights[f"conv{layer}.weight"] *= 2
    return pool


def dense_weights(count):
    pool = [agents.untrained(GAME, seed=seed) for seed in range(count)]
    return [{name: torch.tensor(value) for name, value in a.weights.items()} for a in pool]


def topic_counts(rows, columns, per_row, topics=80):
    """Sparse counts in which each row draws most of its words from one topic's."""
    generator, share = np.random.default_rng(0), columns // topics
    words = generator.integers(columns, size=(rows, per_row), dtype=np.int32)
    own = generator.integers(topics, size=(rows, 1), dtype=np.int32) * share + words % share
    words = np.where(generator.random(words.shape, np.float32) < 0.6, own, words).ravel()
    starts = np.arange(0, len(words) + 1, per_row, dtype=np.int32)
    counts = scipy.sparse.csr_array((np.ones(len(words)), words, starts), (rows, columns))
    counts.sum_duplicates()
    return counts


def newsgroups():
    if DATA:
        return scipy.sparse.load_npz(DATA / "newsgroups/counts.npz")
    return scipy.sparse.csr_matrix(topic_counts(18_845, 3072, 55))


def after_random_moves(game, count, plies):
    """Return so many unfinished positions of any game, each after so many random moves."""
    starts = game.position()[np.zeros(4 * count, int)]
    if not plies:
        return starts[:count]
    seats, streams = np.zeros((len(starts), 2), int), np.arange(len(starts))
    records = agents.play(starts, [agents.RandomAgent()], seats, streams, turns=plies)
    return starts[:count].play(records.moves[records.winner < 0][:count, :plies])
