"""Reads a torch module's graph, by watching it compute one position.

Watching its operations, rather than reading its code, serves traced modules and `weight_norm` as
well as any other. Whatever does not depend on the position is simply computed, once.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from ibcore.agents._graphs.graph import ZERO, Graph, Ids
from ibcore.agents._graphs.operations import RULES, UnsupportedError, Varying, pooled

_REARRANGING = {  # these do to ids what they do to numbers
    *("view", "_unsafe_view", "_reshape_alias", "as_strided", "alias", "detach", "clone"),
    *("permute", "transpose", "t", "squeeze", "unsqueeze", "expand", "repeat", "pixel_shuffle"),
    *("slice", "select", "split", "split_with_sizes", "unbind", "index", "index_select"),
    *("flip", "roll", "rot90", "reflection_pad2d", "replication_pad2d"),
}
_JOINING = {"cat", "stack", "copy"}
_AVERAGING = {"avg_pool2d", "_adaptive_avg_pool2d", "upsample_bilinear2d", "upsample_nearest2d"}
_MAX_POOLING = {"max_pool2d_with_indices", "adaptive_max_pool2d"}
_SHAPE_ONLY = {"new_zeros", "new_ones", "new_full", "zeros_like", "ones_like", "full_like"}
_LEAVING_TORCH = {"numpy", "tolist", "__array__", "__dlpack__", "data_ptr"}


def trace(
    module: Callable, planes: NDArray[np.float32], pick: Callable[[Any], Sequence]
) -> tuple[Graph, Ids, list[Ids]]:
    """Return a module's graph, its input, and the tensors that `pick` takes from its result.

    `planes` is (channels, rows, columns). It raises `UnsupportedError`, which names the operation.
    """
    graph = Graph()
    inputs = graph.input(*planes.shape)
    unfused = torch.jit.optimized_execution(False)  # type: ignore[attr-defined]
    with torch.inference_mode(False), torch.no_grad(), unfused:
        example = torch.tensor(planes[None])
        watcher = _Watcher(graph, example, inputs)
        with _Border(watcher), watcher:
            result = module(example)
        return graph, inputs, [watcher.ids_of(tensor).numpy() for tensor in pick(result)]


class _Watcher(TorchDispatchMode):
    """Keeps, for each tensor that depends on the position, a tensor of ids with the same strides.

    An operation that we lack only matters if an output needs it, so its error is kept until then.
    """

    def __init__(self, graph: Graph, example: torch.Tensor, inputs: Ids) -> None:
        super().__init__()
        self._graph = graph
        self._ids: dict[torch.Tensor, torch.Tensor | UnsupportedError] = {}
        self._ids[example] = _shaped(inputs, example)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch would import its compiler, which takes seconds

    def varies(self, value: object) -> bool:
        """Say whether a value is a tensor that depends on the position."""
        return isinstance(value, torch.Tensor) and value in self._ids

    def ids_of(self, tensor: torch.Tensor) -> torch.Tensor:
        """Return a tensor's ids, adding it to the graph if it is a constant."""
        if not self.varies(tensor):
            return _shaped(self._graph.constant(tensor.detach().numpy()), tensor)
        if isinstance(ids := self._ids[tensor], UnsupportedError):
            raise ids
        return ids

    def __torch_dispatch__(
        self, operation: Any, types: Any, arguments: Sequence = (), options: Any = None
    ) -> Any:
        options = options or {}
        name = operation.overloadpacket.__name__
        result = operation(*arguments, **options)
        if name in _SHAPE_ONLY or not any(map(self.varies, _flat([*arguments, *options.values()]))):
            return result
        results = [value for value in _flat([result]) if isinstance(value, torch.Tensor)]
        if not results:
            raise UnsupportedError("a branch on a tensor's value")
        is_in_place = operation._schema.is_mutable
        if is_in_place and not self.varies(results[0]):
            raise UnsupportedError(f"{name} into a constant tensor")
        try:
            found = self._follow(operation, name.removesuffix("_"), arguments, options, results[0])
        except UnsupportedError as error:
            if is_in_place:  # other views of the tensor would go on as if nothing had happened
                raise
            self._ids.update(dict.fromkeys(results, error))
            return result
        if is_in_place:
            self.ids_of(results[0]).copy_(found[0])
        else:
            self._ids.update(
                dict.fromkeys(results, UnsupportedError(f"the other results of {name}"))
            )
            self._ids.update(zip(results, found, strict=False))
        return result

    def _follow(
        self, operation: Any, name: str, arguments: Sequence, options: Mapping, result: torch.Tensor
    ) -> list[torch.Tensor]:
        """Return the ids of an operation's results, or of its first."""
        first, *others = arguments
        if name in _REARRANGING and not any(map(self.varies, _flat(others))):
            return _flat([operation(self.ids_of(first), *others, **options)])
        if name in _JOINING:
            return [operation(*_mapped(self.ids_of, arguments), **options)]
        if name == "constant_pad_nd":
            padding = others[0]
            value = others[1] if len(others) > 1 else 0
            filler = int(self._graph.constant([value])[0]) if value else ZERO
            return [operation(self.ids_of(first), padding, filler)]
        if name in _AVERAGING | _MAX_POOLING:
            # Pooling images with one lit pixel each shows what every pixel gives to every output.
            pixels = torch.eye(first.shape[-2] * first.shape[-1], dtype=torch.float32)
            lit = _flat([operation(pixels.view(-1, 1, *first.shape[-2:]), *others, **options)])[0]
            shares = lit.flatten(1).T.numpy()
            ids = pooled(self._graph, self._varying(first).ids, shares, name in _MAX_POOLING)
        elif name == "_to_copy" and result.dtype in (torch.float32, torch.float64):
            ids = self._varying(first).ids
        elif name == "_to_copy" and result.dtype == torch.bool:
            ids = RULES["ne"](self._graph, self._varying(first), 0)
        else:
            ids = self._by_rule(name, arguments, options)
        return [_shaped(ids, result)]

    def _by_rule(self, name: str, arguments: Sequence, options: Mapping) -> Ids:
        if name not in RULES:
            raise UnsupportedError(name)
        given = _mapped(self._operand, arguments)
        try:
            return RULES[name](self._graph, *given, **options)
        except UnsupportedError as error:
            raise UnsupportedError(f"{name} {error}") from None
        except (TypeError, AttributeError):  # a form of the operation that its rule does not take
            raise UnsupportedError(f"{name} with these arguments") from None

    def _varying(self, tensor: torch.Tensor) -> Varying:
        return Varying(self.ids_of(tensor).numpy().copy())

    def _operand(self, tensor: torch.Tensor) -> Varying | NDArray:
        if self.varies(tensor):
            return self._varying(tensor)
        return tensor.detach().to(torch.float32).numpy()


class _Border(TorchFunctionMode):
    """Notices a tensor that leaves torch, where its further use cannot be watched."""

    def __init__(self, watcher: _Watcher) -> None:
        super().__init__()
        self._watcher = watcher

    def __torch_function__(
        self, function: Any, types: Any, arguments: Sequence = (), options: Any = None
    ) -> Any:
        name = getattr(function, "__name__", "")
        if name in _LEAVING_TORCH and self._watcher.varies(arguments[0]):
            raise UnsupportedError(f"Tensor.{name}")
        return function(*arguments, **options or {})


def _shaped(ids: Ids, like: torch.Tensor) -> torch.Tensor:
    """Return ids with a tensor's shape and strides, so that the same views can be taken."""
    shaped = torch.empty_like(like, dtype=torch.int64)
    shaped.numpy()[...] = ids.reshape(like.shape)
    return shaped


def _flat(values: Sequence) -> list:
    """Return the values, with those of any lists among them."""
    lists = [value if isinstance(value, list | tuple) else [value] for value in values]
    return [item for items in lists for item in items]


def _mapped(function: Callable, value: Any) -> Any:
    """Apply a function to each tensor in some arguments."""
    if isinstance(value, list | tuple):
        return [_mapped(function, item) for item in value]
    return function(value) if isinstance(value, torch.Tensor) else value
