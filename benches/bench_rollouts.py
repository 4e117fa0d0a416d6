import numpy as np
import pytest

from benches import inputs, yardsticks
from ibcore import mnk


def playouts(batch, rollouts):
    return int((batch.boards == 0).sum()) * rollouts


def against_yardstick(race, rollouts, goal):
    batch = inputs.positions(inputs.GAME, 100_000 // rollouts, 16)
    boards = batch.boards.reshape(-1, 36)
    race.against(
        "yardstick on 9,4,4",
        lambda: yardsticks.plain_rollout_values(boards, rollouts, 0),
        goal=goal,
        rounds=4,
        work=playouts(batch, rollouts),
    )


@pytest.mark.parametrize(
    ("sizes", "count", "rollouts", "goal"),
    [((9, 4, 4), 2000, 1000, 10), ((9, 4, 4), 10_000, 10, 5), ((15, 15, 5), 100, 1000, 0.5)],
)
def test_one_thread(race, sizes, count, rollouts, goal):
    game = mnk.Game(*sizes)
    batch = inputs.positions(game, count, 4 * game.squares // 9)
    boards = batch.boards
    race.ours(
        f"{game}, {rollouts:,} rollouts, one thread",
        lambda: mnk.rollout_values(boards, game=game, rollouts=rollouts, threads=1),
        work=playouts(batch, rollouts),
    )
    race.note(
        "playouts a second",
        f"{playouts(batch, rollouts) / race.seconds / 1e6:.0f} million",
        "",
        True,
    )
    against_yardstick(race, rollouts, goal)


def test_two_threads(race):
    batch = inputs.positions(inputs.GAME, 4000, 16)

    def values(threads):
        return mnk.rollout_values(batch, rollouts=1000, threads=threads)

    two = race.ours("9,4,4, 1,000 rollouts, two threads", lambda: values(2))
    np.testing.assert_array_equal(
        race.against("one thread", lambda: values(1), goal=1.8, rounds=5), two
    )
