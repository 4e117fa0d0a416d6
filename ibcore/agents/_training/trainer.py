"""The state of a training run, and one round of it."""

import functools
from collections.abc import Mapping

import torch
from numpy.typing import NDArray

from ibcore._core import seeds
from ibcore._core.runner import Runner, uncounted
from ibcore._core.thread_limits import serial_torch
from ibcore.agents._networks import architecture, in_torch
from ibcore.agents._networks.files import OPTIMISER
from ibcore.agents._networks.network import NetworkAgent
from ibcore.agents._training.dataset import Dataset
from ibcore.agents._training.recipes import Recipe

_CPU_SHARDS = 2  # fixed, so that the order of sums does not depend on the number of threads


class Trainer:
    """Weights and Adam's moments on a device. `saved` holds the moments of a checkpoint."""

    def __init__(
        self, recipe: Recipe, start: NetworkAgent, saved: Mapping[str, NDArray], device: str
    ) -> None:
        self._recipe, self._game, self._device = recipe, start.game, device
        self._weights = {
            name: torch.tensor(array, device=device, requires_grad=True)
            for name, array in start.weights.items()
        }
        self._adam = torch.optim.Adam(
            self._weights.values(), weight_decay=recipe.weight_decay, fused=True
        )
        for name, array in saved.items():
            if name.startswith(OPTIMISER):
                weight, part = name.removeprefix(OPTIMISER).split("/")
                self._adam.state[self._weights[weight]][part] = torch.tensor(array, device=device)

    def agent(self) -> NetworkAgent:
        """Return the agent as it is now."""
        return NetworkAgent(
            self._game, {name: w.detach().cpu().numpy() for name, w in self._weights.items()}
        )

    def moments(self) -> dict[str, NDArray]:
        """Return the optimiser's state, by the names that it has in a checkpoint."""
        return {
            f"{OPTIMISER}{name}/{part}": value.cpu().numpy()
            for name, weight in self._weights.items()
            for part, value in self._adam.state[weight].items()
        }

    def learn(self, steps: range, total: int, seed: int, runner: Runner) -> float:
        """Take these steps on fresh examples, and return their mean loss for a square."""
        recipe, agent = self._recipe, self.agent()
        shards = _CPU_SHARDS if self._device == "cpu" else 1
        size = recipe.batch // shards

        def examples(shard: int) -> tuple[torch.Tensor, torch.Tensor]:
            generator = seeds.generator(seed, "train", steps.start, shard)
            with uncounted():
                data: Dataset = recipe.examples(
                    agent, len(steps) * size, steps.start / total, generator, self._device
                )
            order = generator.permutation(len(data.targets))
            planes = in_torch.as_planes(recipe.architecture, data.positions[order])
            targets = data.targets[order].reshape(len(order), -1)
            sent = functools.partial(torch.as_tensor, device=self._device)
            return sent(planes), sent(targets)

        data, summed = list(runner.map(examples, range(shards))), 0.0
        with serial_torch():
            for place, step in enumerate(steps):
                rows = slice(place * size, (place + 1) * size)
                parts = runner.map(
                    self._gradients, [(planes[rows], targets[rows]) for planes, targets in data]
                )
                losses, *gradients = zip(*parts, strict=True)
                for weight, pieces in zip(self._weights.values(), gradients, strict=True):
                    bound = recipe.largest_gradient
                    weight.grad = (
                        functools.reduce(torch.add, pieces).clamp(-bound, bound).contiguous()
                    )
                self._adam.param_groups[0]["lr"] = recipe.learning_rate(step / total)
                self._adam.step()
                summed += float(sum(losses))
                runner.advance(1)
        return summed / len(steps) / self._game.squares

    def _gradients(self, shard: tuple[torch.Tensor, torch.Tensor]) -> tuple[torch.Tensor, ...]:
        """Return a shard's part of the mean loss of a position, then of each gradient."""
        with serial_torch(), torch.enable_grad():
            stack = architecture.layers(self._recipe.architecture, self._game, self._weights)
            loss = (
                self._recipe.loss(in_torch.forward(stack, shard[0]), shard[1]) / self._recipe.batch
            )
            return loss.detach(), *torch.autograd.grad(loss, list(self._weights.values()))
