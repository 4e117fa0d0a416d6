"""Every kind of table against plain random restarts. A miss fails."""

import numpy as np
import pytest

from benches import inputs
from ibcore import ib
from tests import joints

BETAS = np.geomspace(1.1, 8, 9)
KINDS = {
    "sparse counts": lambda rows, seed: joints.sparse_counts(rows, 8 + rows // 10, seed),
    "topics": lambda rows, seed: joints.topics(rows, 20, seed, words=20 + rows // 10),
    "policy": lambda rows, seed: joints.policy(rows, 6, seed),
    "Zipf": lambda rows, seed: joints.zipf(rows, 10 + rows // 4, seed),
    "20 Newsgroups": lambda rows, seed: joints.documents(inputs.newsgroups(), rows, 80, seed),
    "communities": lambda rows, seed: joints.graph(min(rows, 300), "communities", seed),
    "geometric graphs": lambda rows, seed: joints.graph(min(rows, 300), "geometric", seed),
    "small worlds": lambda rows, seed: joints.graph(min(rows, 300), "small world", seed),
    "windows": lambda rows, seed: joints.windows(10 * rows, 2, rows.bit_length() - 1, 4, seed),
}


@pytest.mark.parametrize("kind", KINDS)
def test_quality(race, kind):
    tables = [KINDS[kind](rows, 100 + rows) for rows in (20, 30, 60, 120, 500)]
    title = f"Quality: 5 tables of {kind}"
    swept = race.ours(title, lambda: [ib.sweep(t, betas=BETAS).cost for t in tables], rounds=1)
    seconds, restarted = race.time(lambda: [joints.restarted_ib(t, BETAS) for t in tables])
    alone = [[ib.solve(table, beta=beta).cost for beta in BETAS] for table in tables]
    curves = [ib.sweep(table) for table in tables]
    envelopes = [(c.complexity - np.outer(BETAS, c.informativeness)).min(axis=1) for c in curves]
    worst = max(np.subtract(costs, restarted).max() for costs in (swept, alone))
    worst_envelope = np.subtract(envelopes, restarted).max()
    race.note("cost above restarts'", f"{worst:.4f}", "0.005", worst <= 0.005, seconds)
    race.note("default curve above them", f"{worst_envelope:.4f}", "0.01", worst_envelope <= 0.01)
    assert worst <= 0.005
    assert worst_envelope <= 0.01
