import json

import numpy as np
import pytest
import torch

from ibcore import agents, mnk
from ibcore.agents._networks import architecture, prune
from ibcore.agents._networks.gpu import GpuNetwork
from tests import truth

GAME = mnk.Game(9, 4, 4)
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def batch_of(game, count):
    return mnk.as_positions(truth.random_positions(game, count))


@pytest.mark.parametrize("sizes", [(9, 4, 4), (3, 3, 3), (1, 5, 3), (11, 7, 5)])
@pytest.mark.parametrize("device", DEVICES)
def test_both_back_ends_compute_the_papers_network(sizes, device):
    game = mnk.Game(*sizes)
    weights = dict(agents.untrained(game, widths=(13, 6, 7, 5, 9)).weights)
    weights = {name: value + 0.1 * name.endswith("bias") for name, value in weights.items()}
    agent, batch = agents.NetworkAgent(game, weights), batch_of(game, 19)
    expected = truth.paper_network(weights, batch.planes)
    np.testing.assert_allclose(agent.outcomes(batch, device=device), expected, atol=1e-5)
    through_torch = GpuNetwork(
        "paper", game, architecture.layers("paper", game, agent.weights), device
    )(batch, 1)
    np.testing.assert_allclose(through_torch.reshape(expected.shape), expected, atol=1e-5)


def test_a_position_scores_the_same_in_any_batch(small_network):
    batch = batch_of(small_network.game, 20)
    alone = np.concatenate([small_network.scores(position) for position in batch])
    places = np.arange(100_000) % 20
    np.testing.assert_array_equal(small_network.scores(batch[places], threads=2), alone[places])


def test_the_logged_game_is_reproduced(data, paper_files):
    pool, moves = [agents.load(path, GAME) for path in paper_files], []
    for line in (data / "ranking-mutants/logged-game.jsonl").read_text().splitlines():
        ply = json.loads(line)
        scores = pool[ply["agent"] - 1].scores(GAME.position(moves, illegal_moves="forfeit"))
        np.testing.assert_allclose(scores.ravel(), ply["scores"], atol=1e-4)
        moves.append(ply["move"])
    assert GAME.position(moves, illegal_moves="forfeit").finished[0]


def pruning_error(agent, batch):
    stack = prune.prune(architecture.layers("paper", agent.game, agent.weights))
    weights = {}
    for name, layer in zip(architecture.ARCHITECTURES["paper"], stack, strict=True):
        weight = layer.weight if layer.padding else layer.weight.reshape(len(layer.bias), -1)
        weights |= {f"{name}.weight": weight, f"{name}.bias": layer.bias}
    pruned, whole = (truth.paper_network(w, batch.planes) for w in (weights, agent.weights))
    return np.abs(pruned - whole).max(), [len(layer.bias) for layer in stack]


def test_pruning_the_papers_agents_changes_nothing_that_matters(paper_files):
    batch = batch_of(GAME, 100)
    for path in paper_files:
        agent = agents.load(path, GAME)
        error, widths = pruning_error(agent, batch)
        assert error <= 1e-6
        assert widths[1] < 20
        exact = truth.paper_network(agent.weights, batch.planes)
        np.testing.assert_allclose(agent.outcomes(batch), exact, atol=1e-4)


@pytest.mark.parametrize(("out", "width"), [(1, 5), (1e14, 6)])
def test_a_faint_channel_is_pruned_unless_it_is_amplified(small_network, out, width):
    weights = {name: value.copy() for name, value in small_network.weights.items()}
    weights["conv2.weight"][0] *= 1e-14
    weights["conv3.weight"][:, 0] *= out
    agent = agents.NetworkAgent(small_network.game, weights)
    error, widths = pruning_error(agent, batch_of(agent.game, 20))
    assert error <= 1e-6
    assert widths[1] == width


@pytest.mark.parametrize("sizes", [(9, 4, 4), (1, 1, 1), (6, 13, 5)])
@pytest.mark.parametrize("device", DEVICES)
def test_both_back_ends_compute_the_residual_network(sizes, device):
    game, generator = mnk.Game(*sizes), np.random.default_rng(0)
    weights = agents.untrained(
        game, architecture="residual", widths=[7, 5, 7, 9, 4, 4, 8, 4]
    ).weights
    weights = {name: 0.4 * w + generator.normal(0, 0.02, w.shape) for name, w in weights.items()}
    agent, batch = agents.NetworkAgent(game, weights), batch_of(game, 19)
    expected = truth.residual_network(weights, batch)
    np.testing.assert_allclose(agent.outcomes(batch, device=device), expected, atol=1e-5)
    twin = GpuNetwork(
        "residual", game, architecture.layers("residual", game, agent.weights), device
    )
    np.testing.assert_allclose(twin(batch, 1).reshape(expected.shape), expected, atol=1e-5)
