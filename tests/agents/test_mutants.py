import numpy as np
import pytest
import torch

from ibcore import agents, mnk

GAME = mnk.Game(9, 4, 4)
BASE = agents.untrained(GAME)


def changed(mutant):
    return [name for name, weight in BASE.weights.items() if (mutant.weights[name] != weight).any()]


@pytest.mark.parametrize("relative", [False, True])
def test_noise_reaches_one_layers_weights_only(relative):
    mutant = agents.mutate(BASE, layer="conv2", sd=0.1, relative=relative)
    weight = BASE.weights["conv2.weight"]
    noise = mutant.weights["conv2.weight"] - weight
    assert changed(mutant) == ["conv2.weight"]
    assert noise.std() == pytest.approx(0.1 * (weight.std() if relative else 1), rel=0.02)
    doubled = agents.mutate(BASE, layer="conv2", sd=0.2, relative=relative)
    np.testing.assert_allclose(doubled.weights["conv2.weight"] - weight, 2 * noise, atol=1e-6)
    assert (
        mutant.fingerprint
        != agents.mutate(BASE, layer="conv2", sd=0.1, relative=relative, seed=1).fingerprint
    )
    assert BASE.fingerprint == agents.untrained(GAME).fingerprint


def test_shuffling_moves_a_share_of_the_weights():
    before, after = (
        a.weights["fc1.weight"] for a in (BASE, agents.mutate(BASE, layer="fc1", shuffle=0.3))
    )
    np.testing.assert_array_equal(np.sort(before, axis=None), np.sort(after, axis=None))
    assert (before != after).mean() == pytest.approx(0.3, abs=0.001)


def test_any_module_can_lose_channels():
    module = torch.nn.Sequential(torch.nn.Linear(4, 10), torch.nn.ReLU(), torch.nn.Linear(10, 2))
    mutant = agents.mutate(module, layer="0", drop=0.3)
    assert [(m[0](torch.ones(4)) == 0).sum() for m in (module, mutant)] == [0, 3]


def test_the_grid_is_the_papers():
    grid = agents.mutant_grid(BASE)
    assert len({mutant.fingerprint for mutant in grid.values()}) == 24
    assert changed(grid["fc1 sd 10"]) == ["fc1.weight"]


@pytest.mark.parametrize(
    ("base", "options", "message"),
    [
        (BASE, {"layer": "conv9", "sd": 1}, "'conv1', 'conv2'"),
        (BASE, {"layer": "conv1", "sd": -1}, "sd must be"),
        (BASE, {"layer": "conv1", "sd": 1, "drop": 0.5}, "give one of"),
        (agents.RandomAgent(), {"layer": "conv1", "sd": 1}, "with weights"),
    ],
)
def test_bad_input_is_named(base, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        agents.mutate(base, **options)
