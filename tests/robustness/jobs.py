"""One call of each kind, whose result can be compared."""

import numpy as np

from ibcore import agents, arena, explain, ib, mnk

GAME = mnk.Game(9, 4, 4)


def everything(threads):
    generator = np.random.default_rng(0)
    pxy, base = generator.dirichlet(np.full(60, 0.1), 250), agents.pretrained(GAME)
    pool = {"base": base, "random": agents.RandomAgent(), "tree": agents.MCTSAgent(20)}
    results = [
        ib.sweep(pxy, betas=np.geomspace(1.2, 9, 70), threads=threads).cost,
        ib.cluster(pxy, n_clusters=5, threads=threads).labels,
        explain.abstractions(generator.random(50_000), max_groups=6, threads=threads)[-1].values,
        mnk.rollout_values([GAME.position([4])] * 40, rollouts=5000, threads=threads),
        arena.round_robin(GAME, pool, games=300, openings="random", threads=threads).by_seat,
    ]
    return [result.tobytes() for result in results]
