import argparse
import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch

from ibcore import agents, arena, mnk

GAME = mnk.Game(9, 4, 4)


class Command:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_bad_state_dicts_are_refused_and_nothing_in_them_runs(tmp_path, small_network):
    state = {name: torch.tensor(value) for name, value in small_network.weights.items()}
    path, game = tmp_path / "agent.pth", small_network.game
    torch.save({"epoch": 3, "state_dict": state}, path)
    assert agents.load(path, game).fingerprint == small_network.fingerprint
    with pytest.raises(ValueError, match="does not say its game"):
        agents.load(path)
    with pytest.raises(ValueError, match="the game 9,4,4 needs"):
        agents.load(path, GAME)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(ValueError, match="damaged"):
        agents.load(path, game)
    torch.save(state | {"fc1.bias": state["fc1.bias"] * np.nan}, path)
    with pytest.raises(ValueError, match=r"fc1\.bias holds NaN"):
        agents.load(path, game)
    path.write_bytes(pickle.dumps(Command(tmp_path / "ran"), protocol=2))
    with pytest.raises(ValueError, match="more than tensors"):
        agents.load(path, game)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("prefix", ["", "module.", "_orig_mod.", "model.", "module._orig_mod."])
@pytest.mark.parametrize("key", [None, "net"])
def test_checkpoints_load_as_people_save_them(tmp_path, small_network, prefix, key):
    state = {prefix + name: torch.tensor(value) for name, value in small_network.weights.items()}
    others = {
        "epoch": np.int64(3),
        "loss": np.float32(0.5),
        "history": np.ones(3),
        "args": argparse.Namespace(rate=0.1, out=tmp_path),
        "metrics": {"accuracy": torch.tensor(0.9)},
        "optimizer": torch.optim.Adam([torch.ones(1)]).state_dict(),
    }
    torch.save(others | {key: state} if key else state, path := tmp_path / "agent.pth")
    assert agents.load(path, small_network.game).fingerprint == small_network.fingerprint


def test_bfloat16_wrapped_modules_and_two_state_dicts(tmp_path):
    module = torch.nn.ModuleDict({"model": torch.nn.Conv2d(2, 1, 1)})
    module.forward = lambda planes: planes[:, 0]
    state = {f"module.{name}": value.bfloat16() for name, value in module.state_dict().items()}
    torch.save(state, tmp_path / "a.pth")
    safetensors.torch.save_file(state, tmp_path / "a.safetensors")
    for path in tmp_path.iterdir():
        weight = agents.load(path, GAME, module=module).weights["model.weight"]
        np.testing.assert_array_equal(weight, state["module.model.weight"].float())
    torch.save({"online": state, "target": state}, path)
    with pytest.raises(ValueError, match="'online', 'target'"):
        agents.load(path.rename(tmp_path / "two.pth"), GAME, module=module)


def test_a_saved_agent_comes_back_whole(tmp_path):
    base = agents.pretrained(GAME).with_policy(temperature=0.5, illegal_moves="forfeit")
    mutant = agents.mutate(agents.mutate(base, layer="conv1", sd=0.1), layer="mix", drop=0.5)
    mutant.save(path := tmp_path / "any.name")
    loaded = agents.load(path)
    assert (loaded.fingerprint, loaded.recipe) == (mutant.fingerprint, base.recipe)
    assert [step["layer"] for step in loaded.lineage] == ["conv1", "mix"]
    assert loaded.lineage[0]["parent"] == base.fingerprint
    with pytest.raises(ValueError, match="plays 9,4,4, not 4,9,4"):
        agents.load(path, mnk.Game(4, 9, 4))
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ValueError, match="cut short"):
        agents.load(path)
    safetensors.numpy.save_file({"a": np.ones(1)}, path, {"ibcore": json.dumps({"version": 99})})
    with pytest.raises(ValueError, match="upgrade ibcore"):
        agents.load(path)


def test_a_modules_weights_load_into_its_module(tmp_path):
    mutant = agents.mutate(agents.ModuleAgent(torch.nn.Conv2d(2, 1, 1), GAME), layer="weight", sd=1)
    mutant.save(path := tmp_path / "mutant.safetensors")
    assert agents.load(path, module=torch.nn.Conv2d(2, 1, 1)).fingerprint == mutant.fingerprint
    with pytest.raises(ValueError, match="give its module"):
        agents.load(path)
    with pytest.raises(ValueError, match="do not fit the module"):
        agents.load(path, module=torch.nn.Conv2d(2, 3, 1))


def test_an_agent_of_format_one_still_opens():
    agent = agents.load(Path(__file__).with_name("agent-format-1.safetensors"))
    assert (str(agent.game), agent.temperature, agent.lineage[0]["sd"]) == ("3,3,3", 0.5, 0.01)
    assert agent.scores(agent.game.position([0, 3, 1, 4])).argmax() == 2


def test_the_pretrained_agent_is_strong():
    pool = {"ours": agents.pretrained(GAME), "random": agents.RandomAgent()}
    assert arena.round_robin(GAME, pool, games=4000).wins[0, 1] >= 3996
    with pytest.raises(ValueError, match=r"agents\.train"):
        agents.pretrained(mnk.Game(3, 3, 3))
