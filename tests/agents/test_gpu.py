"""The GPU's code, on a GPU if there is one and on the CPU in any case."""

import numpy as np
import pytest
import torch

from ibcore import agents, arena, mnk
from ibcore._core import checks, thread_limits
from ibcore.agents._networks import architecture, gpu
from ibcore.agents._training import trainer
from tests import truth

GAME = mnk.Game(5, 4, 3)
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]
needs_gpu = pytest.mark.skipif(len(DEVICES) < 2, reason="needs a GPU")


def on_device(agent, device):
    stack = architecture.layers(agent.architecture, GAME, agent.weights)
    return gpu.GpuNetwork(agent.architecture, GAME, stack, device)


@pytest.fixture
def pool(small_network):
    return [
        small_network,
        agents.untrained(GAME, architecture="residual"),
        agents.mutate(small_network, layer="conv1", sd=1),
        agents.untrained(GAME, widths=(40, 3, 3, 3, 3)),
    ]


@pytest.mark.parametrize("device", DEVICES)
def test_stacked_agents_score_as_each_does_alone(pool, device):
    counts = np.array([2500, 3, 70, 64])
    batch = mnk.as_positions(truth.random_positions(GAME, 50))[np.arange(counts.sum()) % 50]
    networks = [on_device(agent, device) for agent in pool]
    scores = gpu.evaluate(networks, counts, batch, as_scores=True)
    for agent, network, rows in zip(
        pool, networks, np.split(np.arange(len(batch)), counts.cumsum()), strict=False
    ):
        np.testing.assert_allclose(
            scores[rows], agent.scores(batch[rows]).reshape(-1, 20), atol=1e-4
        )
        alone = gpu.evaluate([network], np.array([1]), batch[rows[-1]], as_scores=True)
        np.testing.assert_array_equal(alone[0], scores[rows[-1]])


@pytest.mark.parametrize("device", DEVICES)
def test_a_batch_shrinks_when_memory_is_short(small_network, device, monkeypatch):
    def short_of_memory(function):
        def limited(planes, *others):
            if len(planes) > 20:
                raise torch.OutOfMemoryError
            return function(planes, *others)

        return limited

    batch = mnk.as_positions(truth.random_positions(GAME, 100))
    monkeypatch.setattr(gpu, "_convolve", short_of_memory(gpu._convolve))
    monkeypatch.setattr(gpu, "_program", gpu._program.__wrapped__)
    results = on_device(small_network, device)(batch, 1)
    np.testing.assert_allclose(results, small_network.outcomes(batch).reshape(100, -1), atol=1e-5)
    module = torch.nn.Identity()
    module.forward = short_of_memory(lambda planes: planes[:, 0])
    scores = agents.ModuleAgent(module, GAME).scores(batch, device=device)
    np.testing.assert_array_equal(scores, batch.planes[:, 0])


@needs_gpu
def test_a_card_with_little_room_still_plays():
    game = mnk.Game(15, 15, 5)
    agent, batch = agents.untrained(game), mnk.as_positions(truth.random_positions(game, 40))
    gpu._program.cache_clear()
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 3e8) / total)
    try:
        np.testing.assert_allclose(
            agent.scores(batch, device="cuda"), agent.scores(batch), atol=1e-4
        )
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
        gpu._program.cache_clear()


@needs_gpu
def test_a_tournament_on_a_gpu_is_the_same_in_any_pool_or_thread_count(pool):
    named = dict(zip("abcd", pool, strict=True)) | {"random": agents.RandomAgent()}
    named["own"] = agents.ModuleAgent(torch.nn.Conv2d(2, 1, 3, padding=1), GAME)
    options = {"games": 20_000, "openings": 2}
    whole = arena.round_robin(GAME, named, device="auto", threads=6, **options)
    part = arena.round_robin(GAME, {k: named[k] for k in "ac"}, device="cuda", threads=1, **options)
    np.testing.assert_array_equal(part.by_seat, whole.subset("ac").by_seat)
    assert np.abs(whole.wins - arena.round_robin(GAME, named, **options).wins).max() < 100


@pytest.mark.parametrize("device", DEVICES)
def test_a_callers_modes_change_nothing(small_network, device):
    batch = mnk.as_positions(truth.random_positions(GAME, 20))
    module = torch.nn.Sequential(torch.nn.Conv2d(2, 1, 3, padding=1), torch.nn.LogSigmoid())

    def results():
        own = agents.ModuleAgent(module, GAME).scores(batch, device=device)
        return np.append(on_device(small_network, device)(batch, 1), own)

    gpu._program.cache_clear()
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode(), torch.autocast(device, torch.bfloat16):
            inside = results()
    finally:
        torch.set_default_dtype(torch.float32)
    np.testing.assert_array_equal(results(), inside)
    gpu._program.cache_clear()
    np.testing.assert_array_equal(results(), inside)


def test_a_card_is_held_to_float32_only_while_we_use_it():
    def settings():
        backends = torch.backends
        precisions = backends.cudnn.conv.fp32_precision, backends.cuda.matmul.fp32_precision
        return *precisions, backends.cudnn.deterministic

    before = settings()
    with thread_limits.exact_cuda():
        assert settings() == ("ieee", "ieee", True) != before
    assert settings() == before


def test_with_an_executor_the_workers_say_whether_there_is_a_card(cluster, monkeypatch):
    expected = checks.device("auto")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: int(expected == "cpu"))
    assert checks.device("auto") != expected == checks.device("auto", cluster.get_executor())


def test_the_batches_for_a_card_teach_as_well(monkeypatch):
    monkeypatch.setattr(trainer.Trainer, "_cpu_batches", trainer.Trainer._gpu_batches)
    assert agents.train(mnk.Game(4, 4, 3), steps=205).recipe["curve"][-1]["win_rate"] > 0.9
