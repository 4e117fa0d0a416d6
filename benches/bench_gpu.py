"""Each GPU path beside the same job on that machine's cores, and the yardstick on the same card."""

import numpy as np
import pytest
import torch

from benches import inputs, yardsticks
from benches.bench_arena import fresh_pool, whole_pool
from ibcore import agents, arena, ib, mnk
from tests import networks

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize(
    ("title", "make", "games"),
    [
        ("The six, 1,000 games a pair", inputs.paper_weights, 1000),
        ("The six, 100,000 games a pair", inputs.paper_weights, 100_000),
        ("The base and 24 mutants, 1,000 games a pair", whole_pool, 1000),
        ("Six dense networks, 10,000 games a pair", lambda: inputs.dense_weights(6), 10_000),
    ],
)
def test_round_robin(race, title, make, games):
    weights = make()

    def run(pool, device="cuda"):
        return arena.round_robin(inputs.GAME, pool, games=games, openings=None, device=device)

    result = race.ours(f"GPU: {title}", run, setup=lambda: [fresh_pool(weights)], rounds=3)
    on_card = [
        {name: torch.tensor(np.array(w)).cuda() for name, w in one.items()} for one in weights
    ]
    wins = race.against(
        "yardstick", lambda: yardsticks.plain_round_robin(on_card, games), goal=10, rounds=1
    )
    assert np.abs(result.wins - wins).max() < 3.7 * games**0.5
    race.against("the CPU", lambda: run(fresh_pool(weights), "cpu"), goal=1, rounds=1)


def test_search(race):
    game = mnk.Game(7, 6, 4, gravity=True)
    agent = agents.SearchAgent(agents.ModuleAgent(networks.Tower(6, 7), game), simulations=100)
    positions = inputs.after_random_moves(game, 2048, 8)
    title = "GPU: Tower, 100 simulations in 2,048 positions"
    ours = race.ours(title, lambda: agent.visits(positions, device="cuda"), rounds=2)
    theirs = race.against("the CPU", lambda: agent.visits(positions), goal=1, rounds=1)
    assert (ours == theirs).all(axis=(1, 2)).mean() > 0.9


def test_training(race):
    agent = race.ours(
        "GPU: training for 9,4,4",
        lambda: agents.train(inputs.GAME, device="cuda"),
        rounds=1,
        warm_up=False,
    )
    score = arena.round_robin(inputs.GAME, {"a": agent, "b": agents.RandomAgent()}).scores[0]
    race.note("score against random", f"{score:.1%}", "99.9%", score >= 0.999)


@pytest.mark.parametrize("kind", ["dense 20,000 x 2,000", "sparse 200,000 x 10,000"])
def test_sweep(race, kind):
    generator = np.random.default_rng(0)
    if kind.startswith("dense"):
        topics = generator.dirichlet(np.full(2000, 0.1), 200)
        joint = ib.Joint(generator.dirichlet(np.full(200, 0.02), 20_000) @ topics)
    else:
        joint = ib.Joint(inputs.topic_counts(200_000, 10_000, 20))

    def run(device):
        return ib.sweep(joint, betas=np.geomspace(1.5, 20, 10), max_clusters=64, device=device).cost

    ours = race.ours(f"GPU: IB, {kind}, 10 betas", lambda: run("cuda"), rounds=1, warm_up=False)
    theirs = race.against("the CPU", lambda: run("cpu"), goal=1, rounds=1)
    np.testing.assert_allclose(ours, theirs, atol=0.01)
