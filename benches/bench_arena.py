import numpy as np
import pytest

from benches import inputs, memory, yardsticks
from ibcore import agents, arena


def fresh_pool(weights):
    """Agents that have pruned, packed and cached nothing yet."""
    return {str(i): agents.NetworkAgent(inputs.GAME, state) for i, state in enumerate(weights)}


@pytest.mark.parametrize(
    ("title", "make", "openings", "goal"),
    [
        ("The paper's six agents", inputs.paper_weights, "random", 30),
        ("The six, from the empty board", inputs.paper_weights, None, 30),
        ("Three dense networks", lambda: inputs.dense_weights(3), "random", 3.5),
        ("The three, from the empty board", lambda: inputs.dense_weights(3), None, 1),
    ],
)
def test_round_robin(race, title, make, openings, goal):
    weights = make()
    result = race.ours(
        f"{title}, 1,000 games a pair",
        lambda pool: arena.round_robin(inputs.GAME, pool, openings=openings),
        setup=lambda: [fresh_pool(weights)],
    )
    wins = race.against(
        "yardstick",
        lambda: yardsticks.plain_round_robin(weights, 1000, opening=result.openings.plies),
        goal=goal,
    )
    assert np.abs(result.wins - wins).max() < 110  # five standard errors of the difference


def whole_pool():
    base = agents.NetworkAgent(inputs.GAME, inputs.paper_weights()[0])
    return [agent.weights for agent in (base, *agents.mutant_grid(base).values())]


def against_six(race, goal, opening):
    weights = inputs.paper_weights()
    race.against(
        "yardstick, on the six",
        lambda: yardsticks.plain_round_robin(weights, 1000, opening=opening),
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
    against_six(race, 10, opening=4)


def test_many_games(race):
    weights = inputs.paper_weights()
    race.ours(
        "The six, 100,000 games a pair from the empty board",
        lambda pool: arena.round_robin(inputs.GAME, pool, games=100_000, openings=None),
        setup=lambda: [fresh_pool(weights)],
        rounds=2,
        work=1_500_000,
    )
    against_six(race, 200, opening=0)
    for games in (100_000, 500_000):
        pool = "fresh_pool(inputs.paper_weights())"
        job = f"arena.round_robin(inputs.GAME, {pool}, games={games}, openings=None)"
        memory.note_peak(race, f"from benches.bench_arena import *; {job}", 1, f"at {games:,}")


@pytest.mark.parametrize(("openings", "games", "goal"), [(None, 10**8, 5), ("random", 10**6, 0)])
def test_random_players(race, openings, games, goal):
    pool = dict.fromkeys("ab", agents.RandomAgent())
    race.ours(
        f"Random against random, {games:,} games on one thread, openings={openings}",
        lambda: arena.round_robin(inputs.GAME, pool, games=games, openings=openings, threads=1),
        rounds=3,
        work=games,
    )
    empty = np.zeros((1, 36), np.int8)
    race.against(
        "yardstick's playouts",
        lambda: yardsticks.plain_rollout_values(empty, 200_000, 0),
        goal=goal,
        rounds=4,
        work=36 * 200_000,
    )


def test_store(race, tmp_path):
    pool, paths = fresh_pool(inputs.paper_weights()), (tmp_path / str(n) for n in range(99))

    def run(store):
        return arena.round_robin(inputs.GAME, pool, games=3000, store=store)

    race.ours("The six, 3,000 games a pair, stored", lambda: run(next(paths)), rounds=8)
    cost = race.seconds / race.time(lambda: run(None), 8)[0] - 1
    race.note("more time than without", f"{cost:.0%}", "10%", cost < 0.1)


def test_dask(race):
    from distributed import Client

    pool = fresh_pool(whole_pool())
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with Client(n_workers=2, threads_per_worker=1, **options) as client:
        ours = race.ours(
            "The base and 24 mutants, 1,000 games a pair, two Dask workers",
            lambda: arena.round_robin(inputs.GAME, pool, executor=client.get_executor()),
            rounds=2,
        )
    here = race.against(
        "two threads",
        lambda: arena.round_robin(inputs.GAME, pool, threads=2),
        goal=0.8,
        rounds=2,
    )
    np.testing.assert_array_equal(ours.by_seat, here.by_seat)


@pytest.mark.parametrize("is_stored", [False, True])
def test_overhead_of_a_users_game(race, tmp_path, is_stored):
    moves, paths = list(range(60)), (tmp_path / str(n) for n in range(99))
    game = arena.CustomGame("instant", lambda first, second, seed, opening: (seed % 2, moves))
    pool, games = {"a": 1, "b": 2, "c": 3}, 10_000

    def run():
        return arena.round_robin(game, pool, games=games, store=next(paths) if is_stored else None)

    race.ours(f"A user's game that takes no time{', stored' if is_stored else ''}", run)
    microseconds = 1e6 * race.seconds / (3 * games)
    race.note("microseconds a game", f"{microseconds:.1f}", "20", microseconds < 20)
