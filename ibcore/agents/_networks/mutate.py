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
"""The standard deviations of the noise in the mutants of Dodge et al."""
_MOST_SD = 1e6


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
    """Copy an agent, with one fault in one layer. Give one of `sd`, `drop` and `shuffle`.

    Args:
        agent: An agent with weights, or a torch module. It is not changed.
        layer: The name of the layer to damage, as in the agent's `layers`.
        sd: Add Gaussian noise of this standard deviation to the layer's weights, but not to its
            biases, as Dodge et al. (2022) do.
        relative: Whether `sd` is in units of the standard deviation of those weights.
        drop: Silence this share of the layer's output channels, both weights and biases.
        shuffle: Permute this share of the layer's weights among themselves.
        seed: One seed gives one mutant. It fixes the direction of noise, which `sd` only scales.

    Returns:
        The mutant, of the same type as `agent`. An agent's `lineage` records the fault.

    Example:
        >>> from ibcore import agents, mnk
        >>> base = agents.pretrained(mnk.Game(9, 4, 4))
        >>> mutant = agents.mutate(base, layer="conv1", sd=0.5, relative=True)
        >>> [name for name, old in base.weights.items() if (mutant.weights[name] != old).any()]
        ['conv1.weight']
    """
    faults = {
        name: size
        for name, size in (("sd", sd), ("drop", drop), ("shuffle", shuffle))
        if size is not None
    }
    if len(faults) != 1 or (relative and sd is None):
        raise TypeError("give one of sd (which may be relative), drop and shuffle")
    ((fault, size),) = faults.items()
    size = checks.real(fault, size, 0, _MOST_SD if fault == "sd" else 1)
    weights = _weights_of(agent)
    checks.one_of("layer", layer, layers_of(weights))
    name = layer if layer in weights else f"{layer}.weight"
    # The weights are in the stream so that mutating a mutant adds a new fault, not the same again.
    generator = seeds.generator(seed, fault, layer, weights[name])
    weight = weights[name].copy()
    changed = {name: weight}
    if fault == "sd":
        unit = weight.std() if relative else 1
        weight += size * unit * generator.standard_normal(weight.shape)
    elif fault == "drop":
        count = math.ceil(round(size * len(weight), 9))  # or 0.07 of 100 channels would be 8
        dropped = generator.permutation(len(weight))[:count]
        bias = name.removesuffix("weight") + "bias"
        if bias in weights:
            changed[bias] = weights[bias].copy()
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
    """Make a mutant with Gaussian noise for each layer and each standard deviation.

    For the CNN of Dodge et al. (2022), the defaults give their 6 x 4 mutants.

    Args:
        agent: An agent with weights, or a torch module. It is not changed.
        layers: The names of the layers to damage. The default is all but the last.
        sds: The standard deviations of the noise.
        relative: Whether those are in units of the standard deviation of a layer's weights.
        seed: One seed gives one set of mutants.

    Returns:
        The mutants by name, ready to enter a tournament.

    Example:
        >>> from ibcore import agents, mnk
        >>> base = agents.pretrained(mnk.Game(9, 4, 4))
        >>> list(agents.mutant_grid(base, layers=["stem", "conv2"], sds=[0.1, 1]))
        ['stem sd 0.1', 'stem sd 1', 'conv2 sd 0.1', 'conv2 sd 1']
    """
    sds = list(sds)
    return {
        f"{layer} sd {sd:g}": mutate(agent, layer=layer, sd=sd, relative=relative, seed=seed)
        for layer in (hidden_layers(agent) if layers is None else layers)
        for sd in sds
    }


def hidden_layers(agent: Any) -> list[str]:
    """Name the layers that `mutant_grid` damages by default.

    Args:
        agent: An agent with weights, or a torch module.

    Returns:
        The names of all its layers but the last or, if it has only one, of that one.

    Example:
        >>> from ibcore import agents, mnk
        >>> agents.hidden_layers(agents.untrained(mnk.Game(3, 3, 3)))
        ['conv1', 'conv2', 'conv3', 'conv4', 'conv5', 'fc1']
    """
    layers = layers_of(_weights_of(agent))
    return layers[:-1] or layers


def _weights_of(agent: Any) -> Mapping[str, NDArray]:
    if isinstance(agent, WeightedAgent):
        return agent.weights
    if "torch" in sys.modules and isinstance(agent, sys.modules["torch"].nn.Module):
        return {name: value.cpu().numpy() for name, value in agent.state_dict().items()}
    raise TypeError(f"agent must be a network agent or a torch module, with weights, not {agent!r}")
