import numpy as np
import pytest
import torch

from ibcore import agents, mnk, plot
from ibcore.agents._training import recipes
from tests import truth

GAME = mnk.Game(4, 4, 3)


@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
def test_the_default_recipe_learns_the_rollout_values(device):
    agent = agents.train(GAME, steps=300, device=device)
    positions = truth.random_positions(GAME, 50)
    assert (
        np.abs(agent.outcomes(positions) - mnk.rollout_values(positions, rollouts=5000)).mean()
        < 0.03
    )
    curve = agent.recipe["curve"]
    assert curve[-1]["loss"] < curve[0]["loss"]
    assert curve[-1]["win_rate"] > 0.9
    assert plot.learning_curve(agent).axes[0].lines[0].get_xdata()[-1] == 300


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_resumed_run_ends_where_an_unbroken_one_does(recipe, tmp_path, monkeypatch):
    def interrupt(done, total):
        if done == 55:
            raise KeyboardInterrupt

    monkeypatch.setitem(recipes.RECIPES, recipe, recipes.RECIPES[recipe]._replace(batch=8))
    options, path = {"recipe": recipe, "steps": 60}, tmp_path / "checkpoint"
    with pytest.raises(KeyboardInterrupt):
        agents.train(GAME, checkpoint=path, progress=interrupt, threads=2, **options)
    assert agents.load(path).recipe["curve"][-1]["step"] == 50
    with pytest.raises(ValueError, match="not a checkpoint of this run"):
        agents.train(GAME, checkpoint=path, seed=1, **options)
    resumed = agents.train(GAME, checkpoint=path, threads=2, **options)
    unbroken = agents.train(GAME, threads=1, **options)
    assert (resumed.fingerprint, resumed.recipe) == (unbroken.fingerprint, unbroken.recipe)
    assert agents.train(GAME, checkpoint=path, **options).fingerprint == unbroken.fingerprint


def test_a_dataset_holds_real_positions_and_their_values(tmp_path):
    data = agents.dataset(mnk.Game(3, 3, 3), 600, rollouts=4000)
    boards = data.positions.boards
    assert set(boards.sum(axis=(1, 2))) == {0, -1}
    assert set(data.positions.ply) == set(range(9))
    for board, target in zip(boards[-12:], data.targets[-12:], strict=True):
        np.testing.assert_allclose(target, truth.exact_rollout_values(board, 3), atol=0.04)
    data.save(tmp_path / "data.npz")
    np.testing.assert_array_equal(np.load(tmp_path / "data.npz")["planes"][:, 0], boards == 1)


def test_under_gravity_it_learns_the_values_of_good_play():
    game = mnk.Game(4, 3, 3, gravity=True)  # the first player has a forced win
    agent = agents.train(game, steps=1200)
    assert agent.scores(game.position())[game.position().legal].max() > 0.7
    assert agent.recipe["curve"][-1]["win_rate"] > 0.9
