import pickle

import numpy as np
import pytest
import torch
from scipy import special, stats

from ibcore import agents, mnk
from ibcore.agents._contract import cache
from tests import truth

GAME, TINY = mnk.Game(5, 4, 3), mnk.Game(3, 2, 3)
DRAWS = 3_000_000


def fixed(scores, **policy):
    """An outcome agent for TINY whose win minus loss is always `scores`."""
    outcomes = np.array([np.maximum(scores, 0), np.maximum(np.negative(scores), 0), np.zeros(6)])
    return agents.FunctionAgent(
        lambda planes: np.tile(outcomes, (len(planes), 1, 1)), TINY, **policy
    )


def move_counts(agent, position, draws=DRAWS):
    squares = agent.choose(position[np.zeros(draws, int)], np.arange(draws))
    return np.bincount(squares, minlength=position.game.squares)


@pytest.mark.parametrize(
    ("scores", "illegal_moves"),
    [
        ([0.9, 0.5, 0.48, 0.48, 0.47, 0.46], "exclude"),
        ([0.9, -0.99, -1, -0.99, -1, -0.98], "forfeit"),
    ],
)
def test_moves_follow_the_papers_policy(scores, illegal_moves):
    ours = move_counts(fixed(scores, illegal_moves=illegal_moves), TINY.position([0]))
    logits = 100 * torch.tensor([-1 if illegal_moves == "forfeit" else -1e4, *scores[1:]])
    with torch.random.fork_rng():
        torch.manual_seed(0)
        shares = torch.nn.functional.gumbel_softmax(logits.expand(2 * DRAWS, 6), tau=0.1)
    expected = shares.double().mean(dim=0).numpy() * DRAWS
    plain_softmax = logits.double().softmax(dim=0).numpy() * DRAWS

    def chi_square(counts):
        return ((ours - counts) ** 2 / np.maximum(counts, 1)).sum()

    assert chi_square(expected) < min(30, chi_square(plain_softmax) / 2)


def test_a_temperature_means_softmax_and_zero_is_greedy():
    scores, position = np.array([0.9, 0.5, 0.5, 0.4999, 0, -0.5]), TINY.position([0])
    warm = move_counts(fixed(scores, temperature=0.5), position, 50_000)
    assert stats.chisquare(warm[1:], 50_000 * special.softmax(scores[1:] / 0.5)).pvalue > 0.001
    greedy = move_counts(fixed(scores).with_policy(temperature=0), position, 1000)
    assert greedy[1] + greedy[2] == 1000
    assert 430 < greedy[1] < 570


def test_the_random_agent_is_uniform_over_empty_squares():
    counts = move_counts(agents.RandomAgent(), GAME.position([3, 7]), 100_000)
    assert counts[[3, 7]].tolist() == [0, 0]
    assert stats.chisquare(np.delete(counts, [3, 7])).pvalue > 0.001


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda planes: np.full((len(planes), 6), np.nan), "finite score"),
        (lambda planes: np.zeros((len(planes), 3, 2)), r"shape \(2, 3, 2\)"),
        (lambda planes: np.full((len(planes), 3, 6), 2), "sigmoid or softmax"),
    ],
)
def test_wrong_output_is_refused(function, message):
    with pytest.raises(ValueError, match=message):
        agents.FunctionAgent(function, TINY).choose(TINY.position(), [0])


def module(channels):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        layers = torch.nn.Conv2d(2, 8, 3, padding=1), torch.nn.BatchNorm2d(8), torch.nn.Dropout()
        return torch.nn.Sequential(*layers, torch.nn.Conv2d(8, channels, 1), torch.nn.Sigmoid())


AGENTS = {
    "random": agents.RandomAgent,
    "rollouts": lambda: agents.RolloutAgent(20),
    "tree": lambda: agents.MCTSAgent(50),
    "paper": lambda: agents.untrained(GAME, widths=[5] * 5),
    "residual": lambda: agents.untrained(GAME, architecture="residual").with_policy(temperature=1),
    "outcome module": lambda: agents.ModuleAgent(module(3), GAME),
    "score module": lambda: agents.ModuleAgent(module(1), GAME),
    "search": lambda: agents.SearchAgent(AGENTS["outcome module"](), simulations=20, temperature=1),
    "function": lambda: agents.FunctionAgent(lambda planes: np.roll(planes[:, 0], 1, axis=2), GAME),
}


@pytest.mark.parametrize("name", AGENTS)
def test_every_agent_conforms(name):
    agent = AGENTS[name]()
    batch, streams = mnk.as_positions(truth.random_positions(GAME, 30)), np.arange(30)
    squares = agent.choose(batch, streams)
    assert not batch.boards.reshape(30, -1)[streams, squares].any()
    copy = pickle.loads(pickle.dumps(agent))
    assert copy.fingerprint == AGENTS[name]().fingerprint
    assert [make().fingerprint for make in AGENTS.values()].count(agent.fingerprint) == 1
    np.testing.assert_array_equal(copy.choose(batch[::-3], streams[::-3]), squares[::-3])
    with pytest.raises(AttributeError):
        agent.game = None
    with pytest.raises(ValueError, match="finished"):
        agent.choose(GAME.position([0, 5, 1, 6, 2]), [0])

    seats = np.resize([[0, 1], [1, 0]], (30, 2))
    records = agents.play(
        GAME.position()[0 * streams], [agent, agents.RandomAgent()], seats, streams
    )
    for moves, winner in zip(records.moves, records.winner, strict=True):
        end = GAME.position(moves[moves >= 0])
        assert end.finished[0]
        assert winner == ((end.ply[0] - 1) % 2 if end.winner[0] else -1)


def test_a_module_is_copied_and_sees_the_movers_stones_first():
    own, position = module(3), GAME.position([0, 7, 3])
    agent = agents.ModuleAgent(own, GAME)
    assert own.training
    planes = torch.zeros(1, 2, 20)
    planes[0, 0, 7] = planes[0, 1, 0] = planes[0, 1, 3] = 1
    expected = own.eval()(planes.view(1, 2, 4, 5)).detach().numpy()
    torch.nn.init.zeros_(own[0].weight)
    np.testing.assert_allclose(agent.outcomes(position), expected, atol=1e-6)
    assert (agent.temperature, AGENTS["score module"]().temperature) == (None, 0)


def test_games_are_the_same_whatever_the_cache_holds(small_network, monkeypatch):
    pool, seats = [small_network, agents.RandomAgent()], np.resize([[0, 1], [1, 0]], (200, 2))
    arguments = GAME.position()[np.zeros(200, int)], pool, seats, np.arange(200)
    records = agents.play(*arguments)
    monkeypatch.setattr(cache, "CACHE_BYTES", 1000)
    cramped = agents.play(*arguments)
    np.testing.assert_array_equal(cramped.moves, records.moves)
    assert cramped.evaluations > records.evaluations


def test_a_module_for_another_board_is_refused_by_naming_the_game():
    module = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(84, 42))
    with pytest.raises(ValueError, match=f"fails on planes of the game {GAME}"):
        agents.ModuleAgent(module, GAME)
