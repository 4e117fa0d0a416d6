"""Runs a graph on the CPU, in the compiled kernel.

The kernel computes in one array, the *workspace*. Each of the graph's ids is given a *row* of it,
which holds that number for LANES positions. The first rows always hold zeros.
"""

import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibcore._core.runner import Runner, checkpoint
from ibcore.agents._graphs.convolutions import convolution_step
from ibcore.agents._graphs.fusing import Owners, fused
from ibcore.agents._graphs.graph import Convolution, Elementwise, Graph, Ids, Node
from ibcore.mnk import Positions
from ibcore_ext.common import program
from ibcore_ext.common.microkernels import GROUP
from ibcore_ext.common.simd import LANES

_PRODUCTS_PER_CALL = 2**29  # some 10 milliseconds
_PRODUCTS_AN_ID = 16  # what handling one number costs besides
_kept = threading.local()


class CompiledNetwork:
    """Computes some outputs of a graph. `features` gives a position's value for each input id."""

    def __init__(
        self, graph: Graph, inputs: Ids, outputs: Ids, features: Callable[[Positions], NDArray]
    ) -> None:
        nodes = fused(graph, outputs)
        last_readers = _last_readers(nodes, graph, outputs)
        convolutions = [node for node in nodes if isinstance(node, Convolution)]
        most_channels = max((max(node.weight.shape[:2]) for node in convolutions), default=0)
        zero_rows = GROUP + most_channels  # enough to stand in for a pixel of any layer
        memory = _Memory(reserved=zero_rows)
        rows_of = np.zeros(graph.size, np.int32)  # by id
        steps = []
        for place, node in enumerate(nodes):
            first = memory.take(node.ids.size, until=last_readers.get(place, place))
            rows_of[node.ids.ravel()] = np.arange(first, first + node.ids.size)
            if isinstance(node, Convolution):
                steps.append(convolution_step(node, len(convolutions), rows_of, memory.take))
            elif isinstance(node, Elementwise):
                sources = rows_of[node.source]
                steps.append(program.Elementwise(node.operation, sources, node.parameters, first))
            memory.free(place)
        input_rows = rows_of[inputs.ravel()]
        output_rows = rows_of[outputs.ravel()]
        self._program = program.Program(steps, input_rows, output_rows, zero_rows)
        self._features = features
        self._input_count = inputs.size
        self._output_count = outputs.size
        self._row_count = memory.size + GROUP  # a last group reads addends that it does not use
        self._batch_size = _batch_size(nodes)

    def __call__(self, positions: Positions, threads: int | None) -> NDArray[np.float32]:
        """Return (positions, outputs)."""
        results = np.empty((len(positions), self._output_count), np.float32)

        def run(start: int) -> None:
            batch = slice(start, start + self._batch_size)
            features = np.ascontiguousarray(self._features(positions[batch]), np.float32)
            features = features.reshape(-1, self._input_count)
            self._program.run(features, results[batch], _workspace(self._row_count))
            checkpoint()

        starts = range(0, len(positions), self._batch_size)
        if threads == 1 or len(starts) == 1:
            for start in starts:
                run(start)
        else:
            with Runner(threads) as runner:
                list(runner.map(run, starts))
        return results


def _last_readers(nodes: list[Node], graph: Graph, outputs: Ids) -> dict[int, int]:
    """Map the place of each node that is read to that of the last step that reads it."""
    owners = Owners(nodes, graph.size)
    last_readers = {}
    for reader, node in enumerate(nodes):
        for source in owners.read_by(node):
            last_readers[source] = reader
    for source in owners.of(outputs):
        last_readers[source] = len(nodes)  # the caller reads it, after every step
    return last_readers


def _batch_size(nodes: list[Node]) -> int:
    """Return how many positions one call of the kernel takes, in whole vectors."""
    products = 0  # for one position
    for node in nodes:
        products += _PRODUCTS_AN_ID * node.ids.size
        if isinstance(node, Convolution):
            height, width, _ = node.ids.shape
            products += node.weight.size * height * width
    vectors = _PRODUCTS_PER_CALL // (LANES * products)
    return LANES * max(1, vectors)


class _Loan(NamedTuple):
    """Rows of the workspace that are in use."""

    start: int
    stop: int
    last_step: int  # that needs them


class _Memory:
    """Hands out the lowest free rows, so that a network touches few and they stay in the cache."""

    def __init__(self, reserved: int) -> None:
        self.size = reserved
        self._reserved = reserved
        self._loans: list[_Loan] = []

    def take(self, count: int, until: int = 0) -> int:
        """Return the first of `count` free rows, which are kept until that step is over."""
        start = self._reserved
        for loan in sorted(self._loans):
            if start + count <= loan.start:
                break
            start = loan.stop
        self._loans.append(_Loan(start, start + count, until))
        self.size = max(self.size, start + count)
        return start

    def free(self, step: int) -> None:
        """Take back the rows that no later step needs."""
        self._loans = [loan for loan in self._loans if loan.last_step > step]


def _workspace(rows: int) -> NDArray[np.float32]:
    """Return this thread's rows, and one to spare. Fresh pages for each call would cost a sixth."""
    floats = (rows + 1) * LANES
    if len(getattr(_kept, "workspace", ())) < floats:
        _kept.workspace = np.zeros(floats, np.float32)
    return _kept.workspace
