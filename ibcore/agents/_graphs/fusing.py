"""Drops the nodes that no output needs, and folds into each convolution what follows it."""

import math
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from ibcore.agents._graphs.graph import Convolution, Elementwise, Graph, Ids, Input, Node
from ibcore_ext.common.program import Operation

_NOBODY = -1
_RELU = 0, math.inf  # the limits of a CLAMP
_PLAIN_SUM = 0, 1, 1  # the shift and the two weights of a SUM


class Owners:
    """Says which of some nodes computes an id."""

    def __init__(self, nodes: list[Node], size: int) -> None:
        self._places = np.full(size, _NOBODY, np.int32)
        self._count = len(nodes)
        for place, node in enumerate(nodes):
            self._places[node.ids] = place

    def of(self, ids: Ids) -> list[int]:
        """Return the places of the nodes that these ids come from."""
        is_used = np.zeros(self._count + 1, bool)  # the last is for nobody
        is_used[self._places[ids]] = True
        return np.flatnonzero(is_used[:-1]).tolist()

    def read_by(self, node: Node) -> list[int]:
        """Return the places of the nodes that a node reads."""
        if isinstance(node, Input):
            return []
        if isinstance(node, Convolution) and node.addend is not None:
            return self.of(np.append(node.source, node.addend))
        return self.of(node.source)


def fused(graph: Graph, outputs: Ids) -> list[Node]:
    """Return fewer nodes that compute the same outputs. The input is still the first."""
    owners = Owners(graph.nodes, graph.size)
    readers = Counter([0, *owners.of(outputs)])
    for place in reversed(range(len(graph.nodes))):
        if readers[place]:
            readers.update(owners.read_by(graph.nodes[place]))
    nodes = {place: node for place, node in enumerate(graph.nodes) if readers[place]}
    for place, node in list(nodes.items()):
        if not isinstance(node, Elementwise):
            continue
        for source in owners.read_by(node):
            before = nodes[source]
            is_private = readers[source] == 1 and isinstance(before, Convolution)
            if is_private and (both := _folded(before, node)):  # type: ignore[arg-type]
                nodes[place] = both._replace(ids=node.ids.reshape(both.ids.shape))
                del nodes[source]
                break
    return list(nodes.values())


def _folded(convolution: Convolution, after: Elementwise) -> Convolution | None:
    """Return the convolution that also does a ReLU, a batch normalisation or a residual sum."""
    own = convolution.ids.ravel()
    parameters = after.parameters
    # A third source rules out every case below, so there is no need to look further.
    is_own = [np.array_equal(column, own) for column in after.source.T[:3]]
    if convolution.is_rectified or sum(is_own) != 1:
        return None
    if after.operation == Operation.CLAMP and (parameters == _RELU).all():
        return convolution._replace(is_rectified=True)
    if after.operation != Operation.SUM or convolution.addend is not None:
        return None
    if len(is_own) == 1:
        return _scaled(convolution, parameters.reshape(-1, len(convolution.bias), 2))
    if len(is_own) == 2 and (parameters == _PLAIN_SUM).all():
        addend = after.source[:, is_own.index(False)].reshape(convolution.ids.shape)
        if (np.diff(addend) == 1).all() and not np.isin(addend[..., 0], own).any():
            return convolution._replace(addend=addend)
    return None


def _scaled(convolution: Convolution, parameters: NDArray) -> Convolution | None:
    """`parameters` is (pixels, channels, 2), and must not differ between pixels."""
    if (parameters != parameters[0]).any():
        return None
    shift, scale = parameters[0].T
    weight = convolution.weight * scale[:, None, None, None]
    return convolution._replace(weight=weight, bias=convolution.bias * scale + shift)
