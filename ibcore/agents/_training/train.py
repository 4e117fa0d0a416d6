"""Trains an agent on rollout values."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ibcore._core import checks, seeds
from ibcore._core.files import FilePath
from ibcore._core.progress import Progress
from ibcore._core.runner import Runner, uncounted
from ibcore.agents._networks import files
from ibcore.agents._networks.network import NetworkAgent, untrained
from ibcore.agents._players.builtin import RandomAgent
from ibcore.agents._training.dataset import games_between
from ibcore.mnk import Game, require_game

_ROUND = 50  # steps that share one batch of fresh examples
_REPORTS = 20  # points on the learning curve, and saves of the checkpoint
_TEST_GAMES = 200  # against random play, for each report


def train(
    game: Game,
    *,
    recipe: str = "default",
    steps: int | None = None,
    seed: int = 0,
    checkpoint: FilePath | None = None,
    device: str = "cpu",
    threads: int | None = None,
    progress: Progress = False,
) -> NetworkAgent:
    """Train a network to predict each square's win, loss and draw under random play.

    It needs torch.

    Args:
        game: The game to learn.
        recipe: "default" learns fastest. Under gravity it predicts its own play instead of random
            play. "paper" is the recipe of Dodge et al. (2022), in batches.
        steps: How many steps of gradient descent to take. By default the recipe says: some
            thousands.
        seed: One seed gives one result.
        checkpoint: A file in which the run is saved up to twenty times. The same call goes on from
            that file to the agent that an unbroken run would give.
        device: Where a network runs: "cpu", "cuda", "cuda:N" or "auto".
        threads: By default one for each core. The result does not depend on it.
        progress: True for a bar, or a function of the steps done and their total.

    Returns:
        The trained agent. Its `recipe` holds the settings and the learning `curve`.

    Example:
        >>> from ibcore import agents, mnk
        >>> agent = agents.train(mnk.Game(3, 3, 3), steps=2)  # far too few to play well
        >>> last = agent.recipe["curve"][-1]
        >>> last["step"], list(last)
        (2, ['step', 'loss', 'win_rate'])
    """
    checks.extra("torch", "Training")
    from ibcore.agents._training.recipes import recipe_for
    from ibcore.agents._training.trainer import Trainer

    plan = recipe_for(recipe, require_game(game))
    device = checks.device(device)
    steps = plan.steps if steps is None else checks.integer("steps", steps, 1, 10**8)
    run: dict[str, Any] = {"name": recipe, "steps": steps, "seed": checks.integer("seed", seed)}
    if checkpoint is not None and Path(checkpoint).exists():
        agent = files.load(checkpoint, game)
        saved, _ = files.read(checkpoint)
        has_moments = any(name not in agent.weights for name in saved)
        curve = _curve_so_far(agent, has_moments, run, checkpoint)
    else:
        agent = untrained(game, architecture=plan.architecture, seed=seed)
        agent = _rescaled(agent, plan.initial_scales)
        saved = {}
        curve = []
    trainer = Trainer(plan, agent, saved, device)
    between_reports = _ROUND * math.ceil(steps / (_ROUND * _REPORTS))
    done = curve[-1]["step"] if curve else 0
    with Runner(threads, progress=progress, label="Training", total=steps) as runner:
        runner.advance(done)
        for start in range(done, steps, between_reports):
            stop = min(start + between_reports, steps)
            rounds = [
                range(first, min(first + _ROUND, stop)) for first in range(start, stop, _ROUND)
            ]
            loss = float(np.mean([trainer.learn(part, steps, seed, runner) for part in rounds]))
            agent = trainer.agent()
            wins = _win_rate(agent, seed, device)
            curve.append({"step": stop, "loss": loss, "win_rate": wins})
            agent._with_history(run | {"curve": curve}, ())
            runner.label = f"Loss {loss:.4f}, beats random {wins:.1%}"
            if checkpoint is not None:
                agent._write(checkpoint, trainer.moments())
    return agent


def _rescaled(agent: NetworkAgent, scales: dict[str, float]) -> NetworkAgent:
    """Multiply each layer by its scale. That of "" is for the layers that have none."""
    weights = {}
    for name, array in agent.weights.items():
        layer, _ = name.split(".")
        weights[name] = array * scales.get(layer, scales[""])
    return agent._with_weights(weights)


def _curve_so_far(
    agent: NetworkAgent, has_moments: bool, run: dict[str, Any], path: FilePath
) -> list[dict]:
    saved = dict(agent.recipe or {})
    curve = saved.pop("curve", [])
    if saved != run or not has_moments:
        raise ValueError(
            f"{path} is not a checkpoint of this run ({run}): "
            "give the settings that it was made with, or another path"
        )
    return curve


def _win_rate(agent: NetworkAgent, seed: int, device: str) -> float:
    seats = np.resize([[0, 1], [1, 0]], (_TEST_GAMES, 2))
    generator = seeds.generator(seed, "test")
    with uncounted():
        records = games_between(agent.game, [agent, RandomAgent()], seats, generator, device)
    agents_seat = (seats == 0).argmax(axis=1)
    return float(np.mean(records.winner == agents_seat))
