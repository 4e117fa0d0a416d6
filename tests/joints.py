"""Kinds of joint that users bring, and a slow, plain search to hold the solver's answers to."""

import numpy as np
from scipy.special import entr, softmax


def sparse_counts(rows: int, columns: int, seed: int) -> np.ndarray:
    """A survey or document table: about 8% filled, with no planted structure."""
    rng = np.random.default_rng(seed)
    counts = (rng.random((rows, columns)) < 0.05) * rng.integers(1, 10, (rows, columns))
    counts[np.arange(rows), rng.integers(columns, size=rows)] += 5
    return counts


def topics(rows: int, columns: int, seed: int, words: int = 100) -> np.ndarray:
    """Documents of so many words, each drawn from one of eight topics."""
    rng = np.random.default_rng(seed)
    kinds = rng.dirichlet(np.full(columns, 0.3), 8)
    return rng.multinomial(words, kinds[rng.integers(8, size=rows)])


def policy(rows: int, columns: int, seed: int) -> np.ndarray:
    """A softmax policy over states with four Gaussian features: every row differs."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(size=(rows, 4)) @ rng.normal(size=(4, columns))
    return softmax(1.25 * logits, axis=1) / rows


def zipf(rows: int, columns: int, seed: int) -> np.ndarray:
    """Word pairs: heavy-tailed margins, so that most rows hold a handful of counts."""
    rng = np.random.default_rng(seed)
    affinity = np.exp(rng.normal(size=(rows, 3)) @ rng.normal(size=(3, columns)))
    rates = affinity / np.outer(np.arange(1, rows + 1), np.arange(1, columns + 1))
    counts = rng.poisson(30 * rows * rates / rates.sum())
    return counts[counts.any(axis=1)]


def graph(nodes: int, kind: str, seed: int) -> np.ndarray:
    """An adjacency table: of five communities, of near points in a square, or of a small world."""
    rng = np.random.default_rng(seed)
    if kind == "communities":
        group = rng.integers(5, size=nodes)
        edges = rng.random((nodes, nodes)) < np.where(group[:, None] == group, 25, 2) / nodes
    elif kind == "geometric":
        points = rng.random((nodes, 2))
        edges = ((points[:, None] - points) ** 2).sum(axis=2) < 3 / nodes
    else:
        ring = sum(np.roll(np.eye(nodes), step, axis=1) for step in (-2, -1, 1, 2))
        edges = (ring > 0) | (rng.random((nodes, nodes)) < 0.6 / nodes)
    upper = np.triu(edges, 1)
    return (upper | upper.T).astype(int)


def windows(samples: int, symbols: int, past: int, future: int, seed: int) -> np.ndarray:
    """Counts of past and future words in a Markov chain of order two."""
    rng = np.random.default_rng(seed)
    transitions = rng.dirichlet(np.full(symbols, 0.5), (symbols, symbols))
    chain = [0, 0]
    for _ in range(samples):
        chain.append(rng.choice(symbols, p=transitions[chain[-2], chain[-1]]))
    words = np.lib.stride_tricks.sliding_window_view(chain, past + future)
    pasts = words[:, :past] @ symbols ** np.arange(past)
    futures = words[:, past:] @ symbols ** np.arange(future)
    counts = np.zeros((symbols**past, symbols**future))
    np.add.at(counts, (pasts, futures), 1)
    return counts


def documents(counts, rows: int, columns: int, seed: int) -> np.ndarray:
    """Some rows of a sparse table of word counts, over its commonest words."""
    chosen = np.random.default_rng(seed).choice(counts.shape[0], rows, replace=False)
    commonest = np.argsort(-np.asarray(counts.sum(axis=0)).ravel())[:columns]
    return counts[chosen][:, commonest].toarray()


def information(joint: np.ndarray) -> float:
    """Return the mutual information of a table that sums to 1, in bits."""
    nats = entr(joint.sum(axis=0)).sum() + entr(joint.sum(axis=1)).sum() - entr(joint).sum()
    return float(nats / np.log(2))


def restarted_ib(
    counts: np.ndarray, betas: np.ndarray, sizes: tuple[int, ...] = (4, 16, 64), starts: int = 3
) -> np.ndarray:
    """Return the least I(X;T) - beta I(T;Y), in bits, that random starts find at each beta."""
    pxy = counts[counts.any(axis=1)][:, counts.any(axis=0)] / counts.sum()
    px, rng = pxy.sum(axis=1, keepdims=True), np.random.default_rng(0)
    points = [(0.0, 0.0)]
    for beta in betas:
        for size in np.repeat(sizes, starts):
            encoder = rng.dirichlet(np.full(size, 0.3), len(pxy)) + 1e-9
            for _ in range(200):
                table = encoder.T @ pxy + 1e-300
                mass = table.sum(axis=1)
                logits = np.log(mass) + beta * (pxy / px) @ np.log(table / mass[:, None]).T
                behind = logits - logits.max(axis=1, keepdims=True)
                encoder = softmax(np.maximum(behind, -200), axis=1)
            points.append((information(px * encoder), information(encoder.T @ pxy)))
    complexity, informativeness = np.array(points).T
    return (complexity - np.outer(betas, informativeness)).min(axis=1)
