"""A network for one position, as a list of nodes.

Every number that the network computes has an *id*, and a tensor is an array of ids. So reshaping,
slicing and joining tensors only rearranges ids, and costs nothing when the network runs.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibcore_ext.common.program import Operation

Ids = NDArray[np.int64]
Pair = tuple[int, int]

ZERO = 0
"""The id of the number 0."""


class Input(NamedTuple):
    """What the network is given."""

    ids: Ids


class Convolution(NamedTuple):
    """A convolution, or a dense layer. Channels are the last axis, and have consecutive ids."""

    ids: Ids  # (height, width, outputs)
    source: Ids  # (height, width, inputs), all consecutive
    weight: NDArray  # (outputs, inputs, height, width)
    bias: NDArray
    stride: Pair = 1, 1
    padding: Pair = 0, 0
    dilation: Pair = 1, 1
    addend: Ids | None = None  # like `ids`
    is_rectified: bool = False


class Elementwise(NamedTuple):
    """For each id, an `Operation` on a few others."""

    ids: Ids  # (outputs,)
    operation: Operation
    source: Ids  # (outputs, sources)
    parameters: NDArray[np.float32]  # (outputs, parameters)


Node = Input | Convolution | Elementwise


class Graph:
    """Builds the nodes. Each method takes tensors of ids, and returns that of its result."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.size = ZERO + 2
        """One more than the highest id."""

    def input(self, channels: int, rows: int, columns: int) -> Ids:
        """Return (channels, rows, columns)."""
        self.nodes.append(Input(self._fresh(rows, columns, channels)))
        return self.nodes[-1].ids.transpose(2, 0, 1)

    def constant(self, values: ArrayLike) -> Ids:
        """Return numbers that are the same for every position."""
        return self.affine(np.full(np.shape(values), ZERO), 0, values)

    def affine(self, source: Ids, scale: ArrayLike, shift: ArrayLike) -> Ids:
        """Return `source * scale + shift`."""
        return self.sum(source[..., None], np.expand_dims(scale, -1), shift)

    def sum(self, sources: Ids, weights: ArrayLike = 1, shift: ArrayLike = 0) -> Ids:
        """Return the weighted sums along the last axis, plus a shift."""
        shape = np.broadcast_shapes(sources.shape, np.shape(weights), (*np.shape(shift), 1))
        parameters = np.empty((*shape[:-1], 1 + shape[-1]), np.float32)
        parameters[..., 0] = shift
        parameters[..., 1:] = weights
        return self._elementwise(Operation.SUM, np.broadcast_to(sources, shape), parameters)

    def combine(self, operation: Operation, sources: Ids) -> Ids:
        """Return the PRODUCT, MAXIMUM or SELECT of the last axis."""
        return self._elementwise(operation, sources, np.zeros((*sources.shape[:-1], 1)))

    def apply(
        self, operation: Operation, source: Ids, first: ArrayLike = 0, second: ArrayLike = 0
    ) -> Ids:
        """Return a function of each element, which may have two parameters."""
        parameters = np.empty((*source.shape, 2), np.float32)
        parameters[..., 0] = first
        parameters[..., 1] = second
        return self._elementwise(operation, source[..., None], parameters)

    def relu(self, source: Ids) -> Ids:
        """Return each element, or 0 if that is more."""
        return self.apply(Operation.CLAMP, source, 0, math.inf)

    def convolve(
        self,
        source: Ids,
        weight: NDArray,
        bias: NDArray,
        stride: Pair = (1, 1),
        padding: Pair = (0, 0),
        dilation: Pair = (1, 1),
    ) -> Ids:
        """Take (inputs, height, width) to (outputs, height, width)."""
        source = self._consecutive(source.transpose(1, 2, 0))
        reach = np.multiply(dilation, np.subtract(weight.shape[2:], 1))
        height, width = (np.multiply(2, padding) + source.shape[:2] - reach - 1) // stride + 1
        ids = self._fresh(height, width, len(weight))
        self.nodes.append(Convolution(ids, source, weight, bias, stride, padding, dilation))
        return ids.transpose(2, 0, 1)

    def dense(self, source: Ids, weight: NDArray, bias: NDArray) -> Ids:
        """Take (rows, inputs) to (rows, outputs). `weight` is (outputs, inputs)."""
        order = source[0].argsort()  # as they lie, so that a flattened image needs no copy
        image = source[:, order].T[:, :, None]
        return self.convolve(image, weight[:, order, None, None], bias)[:, :, 0].T

    def _consecutive(self, source: Ids) -> Ids:
        """Return the same numbers with consecutive ids, by a copy if need be."""
        if are_consecutive(source):
            return source
        ids = self._fresh(source.size)
        parameters = np.tile(np.array([0, 1], np.float32), (source.size, 1))
        self.nodes.append(Elementwise(ids, Operation.SUM, source.reshape(-1, 1), parameters))
        return ids.reshape(source.shape)

    def _elementwise(self, operation: Operation, sources: Ids, parameters: NDArray) -> Ids:
        """The results lie in the order of their widest source, which keeps channels together."""
        flat = sources.reshape(-1, sources.shape[-1])
        widest = np.ptp(flat, axis=0).argmax()
        order = flat[:, widest].argsort(kind="stable")
        ids = self._fresh(len(flat))
        kept = parameters.reshape(len(flat), -1)[order].astype(np.float32, copy=False)
        self.nodes.append(Elementwise(ids, operation, flat[order], kept))
        result = np.empty_like(ids)
        result[order] = ids
        return result.reshape(sources.shape[:-1])

    def _fresh(self, *shape: int) -> Ids:
        """A gap follows, so that consecutive ids always belong to one node."""
        ids = np.arange(self.size, self.size + math.prod(shape))
        self.size += len(ids) + 1
        return ids.reshape(shape)


def are_consecutive(ids: Ids) -> bool:
    """Say whether ids count up by one."""
    return ids.flat[0] != ZERO and bool((np.diff(ids.ravel()) == 1).all())


def stacked(*tensors: Ids) -> Ids:
    """Broadcast tensors together, as the sources of an operation."""
    return np.stack(np.broadcast_arrays(*tensors), axis=-1)
