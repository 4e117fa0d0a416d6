import numpy as np
import pytest

from benches import inputs, memory, yardsticks
from ibcore import agents, arena


def fresh_pool(weights):
    """Agents that have pruned, packed and cached nothing yet."""
    return {str(i): agents.NetworkAgent(inputs.GAME, state) for i, state in enumerate(weights)}


@pytest.mark.parametrize(
    ("title", "make", "goal"),
    [
        ("The paper's six agents, 1,000 games a pair", inputs.paper_weights, 30),
        ("Three dense networks, 1,000 games a pair", lambda: inputs.dense_weights(3), 1),
    ],
)
def test_round_robin(race, title, make, goal):
    weights = make()
    result = race.ours(
        title,
        lambda pool: arena.round_robin(inputs.GAME, pool),
        setup=lambda: [fresh_pool(weights)],
    )
    wins = race.against("yardstick", lambda: yardsticks.plain_round_robin(weights, 1000), goal=goal)
    assert np.abs(result.wins - wins).max() < 110  # five standard errors of the difference


def whole_pool():
    base = agents.NetworkAgent(inputs.GAME, inputs.paper_weights()[0])
    return [agent.weights for agent in (base, *agents.mutant_grid(base).values())]


def against_six(race, goal):
    weights = inputs.paper_weights()
    race.against(
        "yardstick, on the six",
        lambda: yardsticks.plain_round_robin(weights, 1000),
        goal=goal,
        work=15_000,
    )


def test_whole_pool(race):
    weights = whole_pool()
    race.ours(
        "The base and 24 mutants, 1,000 games a pair",
        lambda pool: arena.round_robin(inputs.GAME, pool),
        setup=lambda: [fresh_pool(weights)],
        rounds=2,
        work=300_000,
    )
    against_six(race, 25)


def test_many_games(race):
    weights = inputs.paper_weights()
    race.ours(
        "The six, 100,000 games a pair",
        lambda pool: arena.round_robin(inputs.GAME, pool, games=100_000),
        setup=lambda: [fresh_pool(weights)],
        rounds=2,
        work=1_500_000,
    )
    against_six(race, 200)
    for games in (100_000, 500_000):
        job = f"arena.round_robin(inputs.GAME, fresh_pool(inputs.paper_weights()), games={games})"
        memory.note_peak(race, f"from benches.bench_arena import *; {job}", 1, f"at {games:,}")


def test_random_players(race):
    pool, games = dict.fromkeys("ab", agents.RandomAgent()), 10**8
    race.ours(
        "Random against random, 100 million games on one thread",
        lambda: arena.round_robin(inputs.GAME, pool, games=games, threads=1),
        rounds=3,
        work=games,
    )
    empty = np.zeros((1, 36), np.int8)
    race.against(
        "yardstick's playouts",
        lambda: yardsticks.plain_rollout_values(empty, 200_000, 0),
        goal=5,
        rounds=4,
        work=36 * 200_000,
    )


def test_store(race, tmp_path):
    pool, paths = fresh_pool(inputs.paper_weights()), (tmp_path / str(n) for n in range(99))

    def run(store):
        return arena.round_robin(inputs.GAME, pool, games=10_000, store=store)

    race.ours("The six, 10,000 games a pair, stored", lambda: run(next(paths)), rounds=8)
    cost = race.seconds / race.time(lambda: run(None), 8)[0] - 1
    race.note("more time than without", f"{cost:.0%}", "10%", cost < 0.1)


def test_dask(race):
    from distributed import Client

    pool = fresh_pool(whole_pool())
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with Client(n_workers=2, threads_per_worker=1, **options) as client:
        ours = race.ours(
            "The base and 24 mutants, 3,000 games a pair, two Dask workers",
            lambda: arena.round_robin(
                inputs.GAME, pool, games=3000, executor=client.get_executor()
            ),
            rounds=2,
        )
    here = race.against(
        "two threads",
        lambda: arena.round_robin(inputs.GAME, pool, games=3000, threads=2),
        goal=0.8,
        rounds=2,
    )
    np.testing.assert_array_equal(ours.by_seat, here.by_seat)
