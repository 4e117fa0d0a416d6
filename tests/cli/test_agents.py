import json
import sys
from pathlib import Path

import numpy as np
import torch

from ibcore import agents


def test_train_then_play_without_naming_the_game(run):
    arguments = "train", "ours.safetensors", "--game", "3,3,3", "--steps", 50
    assert "of 4,000 games of 3,3,3" in run(*arguments, "--figure", "curve.png").out
    assert sorted(path.name for path in Path().iterdir()) == ["curve.png", "ours.safetensors"]
    assert "--overwrite" in run(*arguments, status=2).err
    record = json.loads(
        run(
            "tournament",
            "ours.safetensors",
            "random",
            "mcts:500",
            "rollouts",
            "--games",
            40,
            "--json",
        ).out
    )
    assert (record["game"], record["standings"][-1]["agent"]) == ("3,3,3", "random")


def test_a_factory_takes_a_glob_of_checkpoints(run, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("own_nets.py").write_text(
        "import torch\n"
        "def net(): return torch.nn.Conv2d(2, 1, 3, padding=1)\n"
        "def heuristic(game): return lambda planes: planes.sum(axis=1) * game.k\n"
    )
    Path("runs").mkdir()
    for epoch in (1, 2):
        torch.save(torch.nn.Conv2d(2, 1, 3, padding=1).state_dict(), f"runs/epoch{epoch}.pt")
    arguments = (
        "tournament",
        "own_nets:net=runs/*.pt",
        "own_nets:heuristic",
        "--temperature",
        1,
        "--games",
        10,
    )
    assert json.loads(run(*arguments, "--json").out)["names"] == [
        "epoch1",
        "epoch2",
        "own_nets:heuristic",
    ]
    assert "is not there" in run("tournament", "own_nets:other", "random", status=2).err


def test_mutate_writes_a_ladder(run):
    printed = run(
        *[
            "mutate",
            "pretrained",
            "-n",
            "2",
            "--gap",
            "250",
            "--layer",
            "stem",
            "--figure",
            "gaps.png",
            "--costs",
            "costs.png",
        ]
    )
    assert "are confirmed" in printed.out
    assert agents.load("ibcore-mutants/mutant-1.safetensors").lineage[0]["layer"] == "stem"
    assert "--overwrite" in run("mutate", "pretrained", status=2).err


def test_dataset(run):
    run("dataset", "data.npz", "--positions", 70)
    assert np.load("data.npz")["targets"].shape == (70, 3, 4, 9)
