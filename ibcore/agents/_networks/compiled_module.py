"""Compiles a user's module, and checks the result against torch."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ibcore.agents._contract.rounding import ROUNDING
from ibcore.agents._graphs.compiled import CompiledNetwork
from ibcore.agents._graphs.operations import UnsupportedError
from ibcore.agents._graphs.tracing import trace
from ibcore.agents._networks.custom import Answer
from ibcore.agents._networks.heads import Heads
from ibcore.agents._networks.in_torch import plain_torch
from ibcore.agents._networks.planes import planes_of
from ibcore.mnk import Positions

_MASKED = 1e3  # a logit this far down is a mask, and says nothing of the size of the others


def compile_module(
    module: Any, planes: Sequence[str], heads: Heads, probes: Positions, expected: Answer
) -> Callable[[Positions, int | None], Answer] | str:
    """Return a function of positions and threads, or else what prevents one.

    `expected` is torch's answer for the probes.
    """
    features = functools.partial(planes_of, planes)
    try:
        with plain_torch("cpu"):
            graph, inputs, outputs = trace(module, features(probes[0])[0], heads.pick)
    except UnsupportedError as error:
        return str(error)
    except Exception as error:  # it has just run on a larger batch, unwatched
        return f"an error on a single position ({str(error).strip().splitlines()[-1]})"
    shapes = [head.shape[1:] for head in expected]
    sizes = [math.prod(shape) for shape in shapes]
    if sizes != [ids.size for ids in outputs]:
        return "a result whose shape depends on the batch"
    network = CompiledNetwork(graph, inputs, np.concatenate(outputs, axis=None), features)

    def answer(positions: Positions, threads: int | None) -> Answer:
        parts = np.split(network(positions, threads), np.cumsum(sizes[:-1]), axis=1)
        return [part.reshape(-1, *shape) for part, shape in zip(parts, shapes, strict=True)]

    return answer if _agree(answer(probes, 1), expected) else "answers that differ from torch's"


def _agree(answer: Answer, expected: Answer) -> bool:
    """A policy's errors go by its largest number, and a value's by 1."""
    policy = np.abs(expected[0])
    largest = np.max(policy, where=policy < _MASKED, initial=0)
    return all(
        np.allclose(ours, theirs, rtol=ROUNDING, atol=ROUNDING * size)
        for ours, theirs, size in zip(answer, expected, (largest, 1), strict=False)
    )
