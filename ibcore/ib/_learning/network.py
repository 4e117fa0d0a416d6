"""A small network in NumPy, trained by Adam (Kingma and Ba 2015). It may be linear."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ibcore._core.runner import checkpoint

Array = NDArray[np.float32]
Gradient = Callable[[Array, NDArray[np.intp]], Array]
"""Of the summed loss, given the outputs for some rows."""

_BATCH = 128
_RATE = 0.01
_DECAY = 0.02  # of weights, for each unit of the rate
_SPARSITY = 0.1  # shrinks the weights of each input as a group, so that useless ones vanish
_AVERAGING = 0.95  # of the weights that are kept
_STEPS_A_CHECK = 40
_PATIENCE = 8  # checks
_LEAST_STEPS = 1400
_EPOCHS = 2
_LEAST_GAIN = 3e-4  # nats


class Network:
    """Rectified layers of these `widths`, from the inputs to the outputs."""

    def __init__(self, widths: Sequence[int], parameters: Array | None = None) -> None:
        self.widths = list(widths)
        size = sum((before + 1) * after for before, after in itertools.pairwise(widths))
        self.parameters = np.zeros(size, np.float32) if parameters is None else parameters
        self.layers = []  # views of the parameters: weights, then biases
        rest = self.parameters
        for before, after in itertools.pairwise(widths):
            layer, rest = np.split(rest, [(before + 1) * after])
            self.layers.append((layer[:-after].reshape(before, after), layer[-after:]))

    def activations(self, inputs: Array) -> list[Array]:
        """Return the inputs, each hidden layer, and the outputs."""
        found = [inputs]
        for weights, biases in self.layers:
            if len(found) > 1:
                np.maximum(found[-1], 0, out=found[-1])
            found.append(found[-1] @ weights + biases)
        return found

    def __call__(self, inputs: Array) -> Array:
        """Return the outputs."""
        return self.activations(inputs)[-1]


def train(
    widths: Sequence[int],
    inputs: Array,
    rows: NDArray[np.intp],
    gradient: Gradient,
    held_out_loss: Callable[[Network], float],
    generator: np.random.Generator,
) -> Network:
    """Train on some rows, and return the running mean of the weights that had the least loss."""
    network = Network(widths)
    for weights, biases in network.layers[:-1]:
        weights[:] = generator.normal(0, math.sqrt(2 / len(weights)), weights.shape)
        biases[:] = generator.uniform(-1, 1, biases.shape)
    slopes = Network(widths)
    mean = Network(widths, network.parameters.copy())
    velocity = np.zeros_like(network.parameters)
    power = np.zeros_like(network.parameters)
    best = Network(widths, mean.parameters.copy())
    least = held_out_loss(best)
    steps = max(_LEAST_STEPS, _EPOCHS * len(rows) // _BATCH // 4)
    batch = _BATCH if steps == _LEAST_STEPS else 4 * _BATCH
    interval = _STEPS_A_CHECK * steps // _LEAST_STEPS
    waited = 0
    for step in range(1, steps + 1):
        chosen = rows[generator.integers(len(rows), size=batch)]
        found = network.activations(inputs[chosen])
        _back_propagate(network, found, gradient(found[-1], chosen), slopes)
        velocity += 0.1 * (slopes.parameters - velocity)
        power += 0.01 * (np.square(slopes.parameters) + 1e-12 - power)
        rate = _RATE * min(1, 2.2 * (1 - step / steps) + 0.05) * (3 if len(widths) == 2 else 1)
        correction = math.sqrt(1 - 0.99**step) / (1 - 0.9**step)
        network.parameters *= 1 - rate * _DECAY
        network.parameters -= rate * correction * velocity / np.sqrt(power)
        velocity += 1e-12  # or that of a dead unit would become denormal
        _shrink_inputs(network.layers[0][0], rate * _SPARSITY)
        mean.parameters += (1 - _AVERAGING) * (network.parameters - mean.parameters)
        if step % interval == 0:
            checkpoint()
            loss = held_out_loss(mean)
            waited = 0 if loss < least - _LEAST_GAIN else waited + 1
            if loss < least:
                least = loss
                best.parameters[:] = mean.parameters
            if waited == _PATIENCE:
                break
    return best


def _back_propagate(network: Network, found: list[Array], errors: Array, slopes: Network) -> None:
    for depth in reversed(range(len(network.layers))):
        of_weights, of_biases = slopes.layers[depth]
        np.matmul(found[depth].T, errors, out=of_weights)
        errors.sum(axis=0, out=of_biases)
        if depth:
            errors = errors @ network.layers[depth][0].T
            errors *= found[depth] > 0


def _shrink_inputs(weights: Array, amount: float) -> None:
    sizes = np.sqrt(np.einsum("ij,ij->i", weights, weights) / weights.shape[1]) + 1e-12
    weights *= np.maximum(1 - amount / sizes, 0)[:, None]
