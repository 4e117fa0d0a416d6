import numpy as np
import pytest

from benches import inputs, yardsticks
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
