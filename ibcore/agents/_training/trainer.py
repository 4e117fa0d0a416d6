"""The state of a training run, and one round of it."""

import functools
from collections.abc import Callable, Iterator, Mapping

import numpy as np
import torch
from numpy.typing import NDArray

from ibcore._core import seeds
from ibcore._core.runner import Runner, uncounted
from ibcore.agents._networks import architecture, in_torch
from ibcore.agents._networks.files import OPTIMISER
from ibcore.agents._networks.network import NetworkAgent
from ibcore.agents._training.recipes import Recipe

# Fixed, so that neither the examples nor the order of sums depends on the number of threads.
_CPU_SHARDS = 2
_GPU_SHARDS = 8  # of the examples, which the cores make while the card takes the steps before

_Examples = tuple[NDArray, NDArray]  # planes and targets
_Shard = tuple[torch.Tensor, torch.Tensor]
_Maker = Callable[[int, int], _Examples]


class Trainer:
    """Weights and Adam's moments on a device. `saved` holds the moments of a checkpoint."""

    def __init__(
        self, recipe: Recipe, start: NetworkAgent, saved: Mapping[str, NDArray], device: str
    ) -> None:
        self._recipe = recipe
        self._game = start.game
        self._device = device
        with in_torch.plain_torch(device):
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
        recipe = self._recipe
        agent = self.agent()

        def examples(shard: int, count: int) -> _Examples:
            generator = seeds.generator(seed, "train", steps.start, shard)
            with uncounted():
                data = recipe.examples(agent, count, steps.start / total, generator, self._device)
            order = generator.permutation(len(data.targets))
            planes = in_torch.as_planes(recipe.architecture, data.positions[order])
            return planes, data.targets[order].reshape(len(order), -1)

        batches = self._cpu_batches if self._device == "cpu" else self._gpu_batches
        losses = []
        with in_torch.plain_torch(self._device):
            for step, shards in zip(steps, batches(examples, len(steps), runner), strict=True):
                losses.append(self._step(shards, recipe.learning_rate(step / total), runner))
                runner.advance(1)
        # Reading a loss makes a card finish its work, so none is read before the end.
        return sum(map(float, losses)) / len(steps) / self._game.squares

    def _cpu_batches(self, examples: _Maker, steps: int, runner: Runner) -> Iterator[list[_Shard]]:
        """Yield each step's batch, in shards whose gradients the threads compute side by side."""
        size = self._recipe.batch // _CPU_SHARDS
        made = runner.map(lambda shard: examples(shard, steps * size), range(_CPU_SHARDS))
        shards = [self._sent(one, size) for one in made]
        return map(list, zip(*shards, strict=True))

    def _gpu_batches(self, examples: _Maker, steps: int, runner: Runner) -> Iterator[list[_Shard]]:
        """Yield each step's whole batch, as soon as a thread has made it."""
        size = self._recipe.batch
        counts = [len(part) for part in np.array_split(np.arange(steps), min(_GPU_SHARDS, steps))]
        for made in runner.map(lambda at: examples(at, counts[at] * size), range(len(counts))):
            yield from ([batch] for batch in self._sent(made, size))

    def _sent(self, examples: _Examples, size: int) -> list[_Shard]:
        planes, targets = (torch.as_tensor(part, device=self._device) for part in examples)
        return list(zip(planes.split(size), targets.split(size), strict=True))

    def _step(self, shards: list[_Shard], learning_rate: float, runner: Runner) -> torch.Tensor:
        losses, *gradients = zip(*runner.map(self._gradients, shards), strict=True)
        bound = self._recipe.largest_gradient
        for weight, pieces in zip(self._weights.values(), gradients, strict=True):
            weight.grad = functools.reduce(torch.add, pieces).clamp(-bound, bound).contiguous()
        self._adam.param_groups[0]["lr"] = learning_rate
        self._adam.step()
        return functools.reduce(torch.add, losses)

    def _gradients(self, shard: _Shard) -> tuple[torch.Tensor, ...]:
        """Return a shard's part of the mean loss of a position, then of each gradient."""
        planes, targets = shard
        with in_torch.plain_torch(self._device), torch.enable_grad():
            stack = architecture.layers(self._recipe.architecture, self._game, self._weights)
            logits = in_torch.forward(stack, planes)
            loss = self._recipe.loss(logits, targets) / self._recipe.batch
            return loss.detach(), *torch.autograd.grad(loss, list(self._weights.values()))
