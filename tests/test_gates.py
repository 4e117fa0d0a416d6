"""The benchmark gates, on counted work and made-up times. Nothing here depends on a clock."""

import json

import numpy as np
import pytest

from benches import compare, gate, workloads


@pytest.mark.parametrize(
    ("name", "target", "value", "fault"),
    [
        ("networks", "ibcore.arena._playing.boards._MOST_PLIES", 36 * 300, "work"),
        ("soft_sweep", "ibcore.ib._solving.tabular.BITS", 1e3, "work"),
        ("soft_sweep", "ibcore.ib._solving.tabular.BITS", 1e-5, "loss"),
    ],
)
def test_the_gate_catches_planted_waste(monkeypatch, name, target, value, fault):
    job, limits = workloads.WORKLOADS[name](), gate.limits_of(name)
    assert gate.faults(job(), limits) == []
    monkeypatch.setattr(target, value)
    assert gate.faults(job(), limits) == [fault]


@pytest.mark.parametrize(("factor", "faults"), [(1.1, []), (1.5, ["instructions"])])
def test_the_gate_limits_every_workloads_instructions(factor, faults):
    record = json.loads(gate.RECORD.read_text())
    for name in workloads.WORKLOADS:
        figures = {"instructions": factor * record[name]["instructions"]}
        assert gate.faults(figures, gate.limits_of(name)) == faults


@pytest.mark.parametrize(
    ("slowdown", "noise", "loss", "fault"),
    [
        (1, 0.1, 0, ""),
        (1.2, 0.02, 0, "SLOWER"),
        (1.02, 0, 0, ""),
        (0.5, 0.02, 1e-3, "WORSE SOLUTION"),
    ],
)
def test_a_comparison_tells_a_slowdown_from_noise(slowdown, noise, loss, fault):
    rounds = np.zeros((compare.ROUNDS, 2, 2))
    rounds[:, :, 0] = np.random.default_rng(0).lognormal(0, noise, (compare.ROUNDS, 2))
    rounds[:, 1, 0] *= slowdown
    rounds[:, 1, 1] = loss
    assert compare.judge(rounds)[2] == fault
