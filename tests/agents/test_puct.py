"""Search over a network, against a plain recursion and a published program."""

import json
import math
import sys

import numpy as np
import pytest
import torch

from ibcore import agents, arena, mnk
from ibcore.agents._contract import cache
from tests import networks, truth

SIX = mnk.Game(6, 6, 4)
FOUR = "mover", "opponent", "last_move", "mover_began"
FACTORIES = """
from tests.networks import FourPlanes
import torch

def build():
    return FourPlanes(6)

class Negated(FourPlanes):
    def forward(self, planes):
        policy, value = super().forward(planes)
        return policy, -value

def negated():
    return Negated(6)

def odd():
    return torch.nn.Sequential(torch.nn.Conv2d(2, 1, 1), torch.nn.Softshrink())
"""


def plain_visits(network, position, simulations, exploration):
    def simulate(node, position):
        """Return the value for the player who moved into the node."""
        if position.finished[0]:
            value = -float(position.winner[0])
        elif "children" not in node:
            policy, values = network.evaluate(position)
            node["children"] = {
                square: {"prior": float(policy.flat[square]), "visits": 0, "total": 0}
                for square in np.flatnonzero(position.legal)
            }
            value = -float(values[0])
        else:

            def bound(square):
                child = node["children"][square]
                bonus = exploration * child["prior"] * math.sqrt(node["visits"])
                return child["total"] / max(child["visits"], 1) + bonus / (1 + child["visits"])

            square = max(node["children"], key=bound)
            value = -simulate(node["children"][square], position.play(square))
        node["visits"] += 1
        node["total"] += value
        return value

    root = {"visits": 0, "total": 0}
    for _ in range(simulations):
        simulate(root, position)
    return {square: child["visits"] for square, child in root["children"].items()}


def tower(game):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        module = networks.Tower(game.rows, game.columns, 8, 1)
    module.value[-2].weight.data *= 20
    return agents.ModuleAgent(module, game, planes=("signed", "last_move"))


@pytest.mark.parametrize("game", [mnk.Game(3, 3, 3), mnk.Game(4, 4, 3, gravity=True)], ids=str)
def test_visits_are_those_of_a_plain_recursion(game, monkeypatch):
    network = tower(game)
    replay = arena.replay(game, dict.fromkeys("ab", agents.RandomAgent()))
    positions = replay.positions[:-1]
    agent = agents.SearchAgent(network, simulations=120, exploration=2)
    for position, visits in zip(positions, agent.visits(positions), strict=True):
        expected = plain_visits(network, position, 120, 2)
        assert {square: visits.flat[square] for square in expected} == expected
    many = np.arange(300) % len(positions)
    monkeypatch.setattr(cache, "CACHE_BYTES", 5000)
    np.testing.assert_array_equal(
        agent.visits(positions[many], threads=2), agent.visits(positions)[many]
    )


def test_the_published_networks_answers_are_reproduced(data):
    path = data / "gomoku/net-6-6-4.pth"
    network = agents.load(path, SIX, module=networks.FourPlanes(6), planes=FOUR)
    for line in path.with_suffix(".jsonl").read_text().splitlines():
        theirs = json.loads(line)
        position = SIX.position(theirs["moves"])
        policy, value = network.evaluate(position)
        assert value[0] == pytest.approx(theirs["value"], abs=1e-4)
        np.testing.assert_allclose(
            policy.ravel() * sum(theirs["policy"]), theirs["policy"], atol=1e-4
        )
        visits = agents.SearchAgent(network).visits(position).ravel()
        assert visits.sum() == sum(theirs["visits"])
        assert np.abs(visits - theirs["visits"]).sum() <= 12


def test_search_strengthens_an_outcome_network_and_is_stored(tmp_path):
    game = mnk.Game(9, 4, 4)
    network = agents.pretrained(game)
    pool = {"search": agents.SearchAgent(network, simulations=100), "bare": network}
    assert arena.round_robin(game, pool, games=200).ratings().loc["search", "low"] > 0
    pool = {"search": agents.SearchAgent(tower(game), simulations=10), "bare": network}
    for reused in (0, 20):
        assert arena.round_robin(game, pool, games=20, store=tmp_path / "s").reused_games == reused


def test_a_temperature_draws_by_visits():
    game = mnk.Game(3, 3, 3)
    agent = agents.SearchAgent(tower(game), simulations=30, temperature=1)
    position = mnk.as_positions(truth.random_positions(game, 1))
    squares = agent.choose(position[np.zeros(5000, int)], np.arange(5000))
    shares = np.bincount(squares, minlength=9) / 5000
    np.testing.assert_allclose(shares, agent.visits(position).ravel() / 29, atol=0.02)


def test_a_network_without_a_value_is_refused():
    with pytest.raises(ValueError, match="no value to search with"):
        agents.SearchAgent(agents.ModuleAgent(torch.nn.Conv2d(2, 1, 1), SIX))


def test_with_search_the_gate_fails_a_negated_value_head(data, run, tmp_path, monkeypatch):
    (tmp_path / "guided_nets.py").write_text(FACTORIES)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    for name in ("new.pth", "old.pth"):
        (tmp_path / name).write_bytes((data / "gomoku/net-6-6-4.pth").read_bytes())
    agents_named = "guided_nets:negated=new.pth", "--against", "guided_nets:build=old.pth"
    gate = "gate", *agents_named, "--game=6,6,4", f"--planes={','.join(FOUR)}"
    assert "The value head of new and 1 more goes unused" in run(*gate).err
    assert "weaker" in run(*gate, "--search=50", status=1).out
    watch = "watch", *gate[1:2], *gate[3:], "--search=50", "--store=ibcore-games.sqlite"
    assert "old won" in run(*watch, "--show=visits,occlusion").out
    assert "because of softshrink" in run("match", "guided_nets:odd", "mcts:9").err
