"""Runs a graph on the CPU, in the compiled kernel."""

import threading
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ibcore._core.runner import Runner, checkpoint
from ibcore.agents._graphs.convolutions import convolution_step
from ibcore.agents._graphs.fusing import Owners, fused
from ibcore.agents._graphs.graph import Convolution, Elementwise, Graph, Ids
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
        owners = Owners(nodes, graph.size)
        last_readers = {read: at for at, node in enumerate(nodes) for read in owners.read_by(node)}
        last_readers |= dict.fromkeys(owners.of(outputs), len(nodes))
        convolutions = [node for node in nodes if isinstance(node, Convolution)]
        zeros = GROUP + max((max(node.weight.shape[:2]) for node in convolutions), default=0)
        memory = _Memory(zeros)
        rows_of = np.zeros(graph.size, np.int32)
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
        self._program = program.Program(
            steps, rows_of[inputs.ravel()], rows_of[outputs.ravel()], zeros
        )
        self._features = features
        self._inputs = inputs.size
        self._outputs = outputs.size
        self._rows = memory.size + GROUP  # a last group reads addends that it does not use
        products = sum(node.weight.size * node.ids[..., 0].size for node in convolutions)
        products += _PRODUCTS_AN_ID * sum(node.ids.size for node in nodes)
        self._batch = LANES * max(1, _PRODUCTS_PER_CALL // (LANES * products))

    def __call__(self, positions: Positions, threads: int | None) -> NDArray[np.float32]:
        """Return (positions, outputs)."""
        results = np.empty((len(positions), self._outputs), np.float32)

        def run(start: int) -> None:
            rows = slice(start, start + self._batch)
            given = np.ascontiguousarray(self._features(positions[rows]), np.float32)
            self._program.run(
                given.reshape(-1, self._inputs), results[rows], _workspace(self._rows)
            )
            checkpoint()

        starts = range(0, len(positions), self._batch)
        if threads == 1 or len(starts) == 1:
            for start in starts:
                run(start)
        else:
            with Runner(threads) as runner:
                list(runner.map(run, starts))
        return results


class _Memory:
    """Hands out the lowest free rows, so that a network touches few and they stay in the cache."""

    def __init__(self, reserved: int) -> None:
        self.size = self._reserved = reserved
        self._taken: list[tuple[int, int, int]] = []  # start, stop, and the last step to need it

    def take(self, count: int, until: int = 0) -> int:
        start = self._reserved
        for other_start, other_stop, _ in sorted(self._taken):
            if start + count <= other_start:
                break
            start = other_stop
        self._taken.append((start, start + count, until))
        self.size = max(self.size, start + count)
        return start

    def free(self, step: int) -> None:
        self._taken = [(start, stop, until) for start, stop, until in self._taken if until > step]


def _workspace(rows: int) -> NDArray[np.float32]:
    """Return this thread's rows, and one to spare. Fresh pages for each call would cost a sixth."""
    if len(getattr(_kept, "workspace", ())) < (rows + 1) * LANES:
        _kept.workspace = np.zeros((rows + 1) * LANES, np.float32)
    return _kept.workspace
