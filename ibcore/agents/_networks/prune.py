"""Drops the channels that provably cannot matter.

Weight decay killed most of those in the agents of Dodge et al.
"""

import numpy as np

from ibcore.agents._networks.architecture import Layer

TOLERANCE = 1e-6
"""The most that pruning changes any output, for any position."""

_SIGMOID_SLOPE = 0.25
_TINY_WEIGHT = 1e-20  # products of anything smaller may be denormal, which is slow


def prune(stack: list[Layer]) -> list[Layer]:
    """Return a smaller plain stack whose outputs are within TOLERANCE, by interval arithmetic.

    A channel lies between 0 and its `ceiling`, with or without the others, and moves no output by
    more than its `reach` times its value. Removals therefore add up to at most their products.
    """
    ceilings = [np.ones(stack[0].weight.shape[1])]
    for layer in stack[:-1]:
        rising = np.maximum(layer.weight, 0).sum(axis=(2, 3), dtype=np.float64)
        ceilings.append(np.maximum(rising @ ceilings[-1] + layer.bias, 0))

    influence = np.diag(np.full(len(stack[-1].bias), _SIGMOID_SLOPE))  # (outputs, channels)
    effects: list[np.ndarray] = []
    flushing_error = 0.0
    for layer, ceiling in zip(reversed(stack), reversed(ceilings), strict=True):
        taps = layer.weight[0, 0].size
        flushing_error += _TINY_WEIGHT * (taps * ceiling.sum() + 1) * influence.sum(axis=1).max()
        influence = influence @ np.abs(layer.weight).sum(axis=(2, 3), dtype=np.float64)
        effects.insert(0, influence.max(axis=0) * ceiling)
    flush = flushing_error < TOLERANCE / 10

    hidden = np.concatenate(effects[1:])
    order = hidden.argsort(kind="stable")
    needed = np.empty(len(hidden), bool)
    allowance = TOLERANCE - flushing_error if flush else TOLERANCE
    needed[order] = hidden[order].cumsum() > allowance
    keep = np.split(needed, np.cumsum([len(effect) for effect in effects[1:-1]]))
    for mask in keep:
        if not mask.any():
            mask[0] = True  # a layer needs one channel

    masks = [np.ones(len(ceilings[0]), bool), *keep, np.ones(len(stack[-1].bias), bool)]
    pruned = []
    for layer, inputs, outputs in zip(stack, masks[:-1], masks[1:], strict=True):
        weight = layer.weight[outputs][:, inputs]
        bias = layer.bias[outputs]
        if flush:
            weight = np.where(np.abs(weight) < _TINY_WEIGHT, 0, weight)
            bias = np.where(np.abs(bias) < _TINY_WEIGHT, 0, bias)
        pruned.append(layer._replace(weight=weight, bias=bias))
    return pruned
