import pickle

import numpy as np
import pytest
import torch
from scipy import stats

from ibcore import agents, mnk
from ibcore.agents import _loop
from tests import truth

GAME = mnk.Game(5, 4, 3)
DRAWS = 3_000_000


class FixedScores(agents.ScoringAgent):
    fingerprint, game = "fixed", mnk.Game(3, 2, 3)

    def __init__(self, scores, illegal_moves="exclude"):
        self.fixed, self.illegal_moves = np.reshape(scores, (2, 3)), illegal_moves

    def scores(self, positions, **options):
        return np.tile(self.fixed, (len(positions), 1, 1))


def move_counts(agent, position):
    squares = agent.choose(position[np.zeros(DRAWS, int)], np.arange(DRAWS))
    return np.bincount(squares, minlength=position.game.squares)


@pytest.mark.parametrize(
    ("scores", "illegal_moves"),
    [
        ([0.9, 0.5, 0.48, 0.48, 0.47, 0.46], "exclude"),
        ([0.9, -0.99, -1, -0.99, -1, -0.98], "forfeit"),
    ],
)
def test_moves_follow_the_papers_policy(scores, illegal_moves):
    agent = FixedScores(scores, illegal_moves)
    ours = move_counts(agent, agent.game.position([0]))
    logits = 100 * torch.tensor([-1 if illegal_moves == "forfeit" else -1e4, *scores[1:]])
    with torch.random.fork_rng():
        torch.manual_seed(0)
        shares = torch.nn.functional.gumbel_softmax(logits.expand(2 * DRAWS, 6), tau=0.1)
    expected = shares.double().mean(dim=0).numpy() * DRAWS
    plain_softmax = logits.double().softmax(dim=0).numpy() * DRAWS

    def chi_square(counts):
        return ((ours - counts) ** 2 / np.maximum(counts, 1)).sum()

    assert chi_square(expected) < min(30, chi_square(plain_softmax) / 2)


def test_the_random_agent_is_uniform_over_empty_squares():
    counts = move_counts(agents.RandomAgent(), GAME.position([3, 7]))
    assert counts[[3, 7]].tolist() == [0, 0]
    assert stats.chisquare(np.delete(counts, [3, 7])).pvalue > 0.001


def test_scores_that_are_not_numbers_are_refused():
    with pytest.raises(ValueError, match="finite score"):
        FixedScores([np.nan] * 6).choose(FixedScores.game.position(), [0])


@pytest.fixture(params=["random", "network"])
def agent(request, small_network):
    return {"random": agents.RandomAgent(), "network": small_network}[request.param]


def test_every_agent_conforms(agent):
    batch, streams = mnk.as_positions(truth.random_positions(GAME, 30)), np.arange(30)
    squares = agent.choose(batch, streams)
    assert not batch.boards.reshape(30, -1)[streams, squares].any()
    copy = pickle.loads(pickle.dumps(agent))
    assert copy.fingerprint == agent.fingerprint
    np.testing.assert_array_equal(copy.choose(batch[::-3], streams[::-3]), squares[::-3])
    with pytest.raises(AttributeError):
        agent.game = None
    with pytest.raises(ValueError, match="finished"):
        agent.choose(GAME.position([0, 5, 1, 6, 2]), [0])


def test_records_replay_to_their_result_whatever_the_cache_holds(small_network, monkeypatch):
    pool = [small_network, agents.RandomAgent()]
    arguments = (
        GAME.position()[np.zeros(200, int)],
        pool,
        np.tile([[0, 1], [1, 0]], (100, 1)),
        np.arange(200),
    )
    records = agents.play(*arguments)
    for moves, winner in zip(records.moves, records.winner, strict=True):
        end = GAME.position(moves[moves >= 0])
        assert end.finished[0]
        assert winner == ((end.ply[0] - 1) % 2 if end.winner[0] else -1)
    monkeypatch.setattr(_loop, "CACHE_BYTES", 1000)
    cramped = agents.play(*arguments)
    np.testing.assert_array_equal(cramped.moves, records.moves)
    assert cramped.evaluations > records.evaluations
