"""Mutants: copies of an agent with a fault."""

import dataclasses

from ibcore._core import checks, seeds
from ibcore.agents._architecture import LAYERS
from ibcore.agents._network import NetworkAgent


def mutate(agent: NetworkAgent, *, layer: str, sd: float, seed: int = 0) -> NetworkAgent:
    """Return a copy with Gaussian noise of spread `sd` on one layer's weights, not its biases.

    The noise's direction follows from the seed and the layer, so `sd` only scales it.
    """
    if not isinstance(agent, NetworkAgent):
        raise TypeError(f"agent must have weights to mutate, as from agents.load, not {agent!r}")
    name = f"{checks.one_of('layer', layer, LAYERS)}.weight"
    weight = agent.weights[name]
    # The weights are in the stream so that mutating a mutant adds new noise, not the same again.
    noise = seeds.generator(seed, "mutate", layer, weight).standard_normal(weight.shape)
    mutated = (weight + checks.real("sd", sd, 0, 1e6) * noise).astype(weight.dtype)
    return dataclasses.replace(agent, weights={**agent.weights, name: mutated})
