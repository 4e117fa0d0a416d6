"""Mutants: copies of an agent with a fault. The base is never changed."""

import math
import sys
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ibcore._core import checks, seeds
from ibcore.agents._networks.weighted import WeightedAgent, layers_of

Base = TypeVar("Base")
PAPER_SDS = (0.01, 0.1, 1.0, 10.0)


def mutate(
    agent: Base,
    *,
    layer: str,
    sd: float | None = None,
    relative: bool = False,
    drop: float | None = None,
    shuffle: float | None = None,
    seed: int = 0,
) -> Base:
    """Return a copy of a network agent, or of a torch module, with one fault in one layer.

    - `sd` adds Gaussian noise to its weights, not its biases, as in the paper. With `relative` it
      is in units of their spread. The seed fixes the direction, and `sd` only scales it.
    - `drop` silences that share of its output channels, weights and biases.
    - `shuffle` permutes that share of its weights among themselves.
    """
    faults = {
        name: size
        for name, size in (("sd", sd), ("drop", drop), ("shuffle", shuffle))
        if size is not None
    }
    if len(faults) != 1 or (relative and sd is None):
        raise TypeError("give one of sd (which may be relative), drop and shuffle")
    ((fault, size),) = faults.items()
    size, weights = checks.real(fault, size, 0, 1e6 if fault == "sd" else 1), _weights_of(agent)
    checks.one_of("layer", layer, layers_of(weights))
    name = layer if layer in weights else f"{layer}.weight"
    # The weights are in the stream so that mutating a mutant adds a new fault, not the same again.
    generator, weight = seeds.generator(seed, fault, layer, weights[name]), weights[name].copy()
    changed, bias = {name: weight}, name.removesuffix("weight") + "bias"
    if fault == "sd":
        weight += size * (weight.std() if relative else 1) * generator.standard_normal(weight.shape)
    elif fault == "drop":
        dropped = generator.permutation(len(weight))[: math.ceil(round(size * len(weight), 9))]
        changed |= {bias: weights[bias].copy()} if bias in weights else {}
        for array in changed.values():
            array[dropped] = 0
    else:
        places = generator.permutation(weight.size)[: round(size * weight.size)]
        weight.flat[places] = weight.flat[np.roll(places, 1)]
    if not isinstance(agent, WeightedAgent):
        from ibcore.agents._networks.modules import with_state

        return with_state(agent, {**weights, **changed})
    step = {
        "parent": agent.fingerprint,
        "layer": layer,
        fault: size,
        "relative": bool(relative),
        "seed": int(seed),
    }
    return agent._with_weights(changed)._with_history(agent.recipe, [*agent.lineage, step])


def mutant_grid(
    agent: Base,
    *,
    layers: Iterable[str] | None = None,
    sds: Iterable[float] = PAPER_SDS,
    relative: bool = False,
    seed: int = 0,
) -> dict[str, Base]:
    """Return a noise mutant for each layer and SD, by names such as "conv2 sd 0.1".

    The default layers are all but the last, which for the paper's CNN gives its 6 x 4 mutants.
    """
    sds = list(sds)
    return {
        f"{layer} sd {sd:g}": mutate(agent, layer=layer, sd=sd, relative=relative, seed=seed)
        for layer in (hidden_layers(agent) if layers is None else layers)
        for sd in sds
    }


def hidden_layers(agent: Any) -> list[str]:
    """Return the layers of an agent or module but its last, or its only one."""
    layers = layers_of(_weights_of(agent))
    return layers[:-1] or layers


def _weights_of(agent: Any) -> Mapping[str, NDArray]:
    if isinstance(agent, WeightedAgent):
        return agent.weights
    if "torch" in sys.modules and isinstance(agent, sys.modules["torch"].nn.Module):
        return {name: value.cpu().numpy() for name, value in agent.state_dict().items()}
    raise TypeError(f"agent must be a network agent or a torch module, with weights, not {agent!r}")
