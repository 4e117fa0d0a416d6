"""What each of torch's operations adds to a graph.

A rule takes the graph and then the arguments that torch lists for the operation. A tensor that
depends on the position is given as `Varying`, and any other as an array.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ibcore.agents._graphs.graph import ZERO, Graph, Ids, stacked
from ibcore_ext.common.program import Operation

RULES: dict[str, Callable[..., Any]] = {}
"""By the operation's name. A rule returns the ids of the first result."""


class Varying(NamedTuple):
    """A tensor that depends on the position."""

    ids: Ids


class UnsupportedError(Exception):
    """The module does something that the kernel cannot."""


def _rule(*names: str) -> Callable:
    def register(function: Callable) -> Callable:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def _ids(graph: Graph, value: Any) -> Ids:
    return value.ids if isinstance(value, Varying) else graph.constant(value)


def _require_constant(*values: Any) -> None:
    if any(isinstance(value, Varying) for value in values):
        raise UnsupportedError("with weights that depend on the position")


# Layers


@_rule("convolution", "_convolution")
def _convolution(graph: Graph, image: Any, weight: Any, bias: Any, *options: Any) -> Ids:
    stride, padding, dilation, is_transposed, _, groups = options[:6]
    _require_constant(weight, bias)
    if is_transposed or weight.ndim > 4 or len(image.ids) != 1:
        raise UnsupportedError("that is transposed, in three dimensions, or on several images")
    source = image.ids[0]
    bias = np.zeros(len(weight), np.float32) if bias is None else bias
    if weight.ndim == 3:
        source = source[:, None]  # a sequence is an image with one row
        weight = weight[:, :, None]
        stride = [1, *stride]
        padding = [0, *padding]
        dilation = [1, *dilation]
    window = [tuple(np.resize(part, 2).tolist()) for part in (stride, padding, dilation)]
    if groups > 1 and weight.shape[1] == 1:
        return _depthwise(graph, source.repeat(len(weight) // groups, 0), weight, bias, *window)
    parts = zip(*(np.split(array, groups) for array in (source, weight, bias)), strict=True)
    return np.concatenate([graph.convolve(*part, *window) for part in parts])


def _depthwise(
    graph: Graph, source: Ids, weight: NDArray, bias: NDArray, *window: Sequence[int]
) -> Ids:
    stride, padding, dilation = window
    padded = np.pad(source, [(0, 0), *zip(padding, padding, strict=True)], constant_values=ZERO)
    reach = np.multiply(dilation, np.subtract(weight.shape[2:], 1)) + 1
    taps = sliding_window_view(padded, tuple(reach), axis=(1, 2))
    taps = taps[:, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    weights = weight.reshape(len(weight), 1, 1, -1)
    return graph.sum(taps.reshape(*taps.shape[:3], -1), weights, bias[:, None, None])


@_rule("mm")
def _product_of_matrices(graph: Graph, left: Any, right: Any) -> Ids:
    if not isinstance(left, Varying):
        return graph.dense(right.ids.T, left, np.zeros(len(left))).T
    _require_constant(right)
    return graph.dense(left.ids, right.T, np.zeros(right.shape[1]))


@_rule("bmm")
def _product_of_batches(graph: Graph, left: Any, right: Any) -> Ids:
    """A dense layer becomes this if its input is not contiguous."""
    _require_constant(right)
    if (right != right[0]).any():
        raise UnsupportedError("with several matrices")
    return _product_of_matrices(graph, Varying(left.ids.reshape(-1, right.shape[1])), right[0])


@_rule("addmm")
def _linear(graph: Graph, bias: Any, left: Any, right: Any, beta: Any = 1, alpha: Any = 1) -> Ids:
    _require_constant(bias)
    return graph.affine(_product_of_matrices(graph, left, right), alpha, beta * bias)


@_rule("native_batch_norm")
def _batch_norm(graph: Graph, image: Any, scale: Any, shift: Any, *statistics: Any) -> Ids:
    mean, variance, is_training, _, epsilon = statistics
    _require_constant(scale, shift, mean, variance)
    if is_training:
        raise UnsupportedError("on the statistics of the batch")
    scale = (1 if scale is None else scale) / np.sqrt(variance.astype(np.float64) + epsilon)
    shift = (0 if shift is None else shift) - mean * scale
    shape = (-1, *[1] * (image.ids.ndim - 2))
    return graph.affine(image.ids, scale.reshape(shape), shift.reshape(shape))


@_rule("native_layer_norm")
def _layer_norm(graph: Graph, tensor: Any, shape: Any, scale: Any, shift: Any, epsilon: Any) -> Ids:
    rows = _standardised(graph, tensor.ids.reshape(-1, math.prod(shape)), epsilon)
    return _rescaled(graph, rows.reshape(-1, *shape), scale, shift)


@_rule("native_group_norm")
def _group_norm(graph: Graph, image: Any, scale: Any, shift: Any, *sizes: Any) -> Ids:
    images, channels, pixels, groups, epsilon = sizes
    rows = _standardised(graph, image.ids.reshape(images * groups, -1), epsilon)
    by_pixel = rows.reshape(images, channels, pixels).swapaxes(1, 2)
    return _rescaled(graph, by_pixel, scale, shift).swapaxes(1, 2)


def _standardised(graph: Graph, rows: Ids, epsilon: float) -> Ids:
    share = 1 / rows.shape[1]
    centred = graph.sum(stacked(rows, graph.sum(rows, share)[:, None]), [1, -1])
    squares = graph.combine(Operation.PRODUCT, stacked(centred, centred))
    scale = graph.apply(Operation.POWER, graph.sum(squares, share, epsilon), -0.5)
    return graph.combine(Operation.PRODUCT, stacked(centred, scale[:, None]))


def _rescaled(graph: Graph, ids: Ids, scale: Any, shift: Any) -> Ids:
    _require_constant(scale, shift)
    return graph.affine(ids, 1 if scale is None else scale, 0 if shift is None else shift)


# Arithmetic


@_rule("add")
def _add(graph: Graph, left: Any, right: Any, alpha: float = 1) -> Ids:
    if not isinstance(right, Varying):
        return graph.affine(left.ids, 1, alpha * right)
    if not isinstance(left, Varying):
        return graph.affine(right.ids, alpha, left)
    return graph.sum(stacked(left.ids, right.ids), [1, alpha])


@_rule("sub")
def _subtract(graph: Graph, left: Any, right: Any, alpha: float = 1) -> Ids:
    return _add(graph, left, right, -alpha)


@_rule("mul", "bitwise_and")
def _multiply(graph: Graph, left: Any, right: Any) -> Ids:
    if not isinstance(left, Varying):
        left, right = right, left
    if not isinstance(right, Varying):
        return graph.affine(left.ids, right, 0)
    return graph.combine(Operation.PRODUCT, stacked(left.ids, right.ids))


@_rule("div")
def _divide(graph: Graph, left: Any, right: Any) -> Ids:
    inverse = Varying(_power(graph, right, -1)) if isinstance(right, Varying) else 1 / right
    return _multiply(graph, left, inverse)


@_rule("pow")
def _power(graph: Graph, base: Any, exponent: Any) -> Ids:
    _require_constant(exponent)
    if np.all(exponent == 2):
        return _multiply(graph, base, base)
    return graph.apply(Operation.POWER, base.ids, exponent)


@_rule("maximum", "bitwise_or")
def _maximum(graph: Graph, left: Any, right: Any) -> Ids:
    return graph.combine(Operation.MAXIMUM, stacked(_ids(graph, left), _ids(graph, right)))


@_rule("gt")
def _is_above(graph: Graph, left: Any, right: Any) -> Ids:
    return graph.apply(Operation.POSITIVE, _subtract(graph, left, right))


@_rule("ne")
def _differs(graph: Graph, left: Any, right: Any) -> Ids:
    return graph.sum(stacked(_is_above(graph, left, right), _is_above(graph, right, left)))


@_rule("where")
def _where(graph: Graph, condition: Any, chosen: Any, otherwise: Any) -> Ids:
    sources = stacked(*(_ids(graph, value) for value in (condition, chosen, otherwise)))
    return graph.combine(Operation.SELECT, sources)


def _negated(rule: Callable) -> Callable:
    return lambda graph, *arguments: graph.affine(rule(graph, *arguments), -1, 1)


RULES |= {
    "rsub": lambda graph, left, right, alpha=1: _subtract(graph, right, left, alpha),
    "neg": lambda graph, tensor: _multiply(graph, tensor, -1),
    "abs": lambda graph, tensor: graph.apply(Operation.LEAKY, tensor.ids, -1),
    "reciprocal": functools.partial(_power, exponent=-1),
    "sqrt": functools.partial(_power, exponent=0.5),
    "rsqrt": functools.partial(_power, exponent=-0.5),
    "lt": lambda graph, left, right: _is_above(graph, right, left),
    "le": _negated(_is_above),
    "ge": _negated(lambda graph, left, right: _is_above(graph, right, left)),
    "eq": _negated(_differs),
    "bitwise_not": _negated(lambda graph, tensor: tensor.ids),
    "masked_fill": lambda graph, tensor, mask, value: _where(graph, mask, value, tensor),
}


# Activations


def _function(operation: Operation) -> Callable:
    return lambda graph, tensor: graph.apply(operation, tensor.ids)


@_rule("clamp", "clamp_min", "hardtanh")
def _clamp(graph: Graph, tensor: Any, low: Any = None, high: Any = None) -> Ids:
    _require_constant(low, high)
    low = -math.inf if low is None else low
    high = math.inf if high is None else high
    return graph.apply(Operation.CLAMP, tensor.ids, low, high)


@_rule("leaky_relu", "_prelu_kernel")
def _leaky(graph: Graph, tensor: Any, slope: Any = 0.01) -> Ids:
    _require_constant(slope)
    return graph.apply(Operation.LEAKY, tensor.ids, slope)


@_rule("elu")
def _elu(graph: Graph, tensor: Any, alpha: float = 1, scale: float = 1) -> Ids:
    result = graph.apply(Operation.ELU, tensor.ids, alpha)
    return result if scale == 1 else graph.affine(result, scale, 0)


@_rule("gelu")
def _gelu(graph: Graph, tensor: Any, approximate: str = "none") -> Ids:
    if approximate == "none":
        return graph.apply(Operation.GELU, tensor.ids)
    cubes = graph.combine(Operation.PRODUCT, stacked(*[tensor.ids] * 3))
    logits = graph.sum(stacked(tensor.ids, cubes), math.sqrt(8 / math.pi) * np.array([1, 0.044715]))
    return _multiply(graph, tensor, Varying(graph.apply(Operation.SIGMOID, logits)))


@_rule("softplus")
def _softplus(graph: Graph, tensor: Any, beta: float = 1, threshold: float = 20) -> Ids:
    sharpened = graph.apply(Operation.SOFTPLUS, graph.affine(tensor.ids, beta, 0))
    return graph.affine(sharpened, 1 / beta, 0)


@_rule("hardsigmoid")
def _hard_sigmoid(graph: Graph, tensor: Any) -> Ids:
    return graph.apply(Operation.CLAMP, graph.affine(tensor.ids, 1 / 6, 0.5), 0, 1)


@_rule("_log_softmax")
def _log_softmax(graph: Graph, tensor: Any, axis: int, is_half: bool = False) -> Ids:
    rows = np.moveaxis(tensor.ids, axis, -1)
    shifted = graph.sum(stacked(rows, graph.combine(Operation.MAXIMUM, rows)[..., None]), [1, -1])
    total = graph.apply(Operation.LOG, graph.sum(graph.apply(Operation.EXP, shifted)))
    return np.moveaxis(graph.sum(stacked(shifted, total[..., None]), [1, -1]), -1, axis)


RULES |= {
    "relu": lambda graph, tensor: graph.relu(tensor.ids),
    "sigmoid": _function(Operation.SIGMOID),
    "tanh": _function(Operation.TANH),
    "silu": _function(Operation.SILU),
    "mish": _function(Operation.MISH),
    "exp": _function(Operation.EXP),
    "log": _function(Operation.LOG),
    "hardswish": lambda graph, x: _multiply(graph, x, Varying(_hard_sigmoid(graph, x))),
    "_softmax": lambda graph, *rest: graph.apply(Operation.EXP, _log_softmax(graph, *rest)),
}


# Reductions and pooling


def _reduced_last(ids: Ids, axes: Any) -> Ids:
    """Gather the axes that are reduced into one, at the end."""
    axes = range(ids.ndim) if axes in (None, []) else np.atleast_1d(axes).tolist()
    moved = np.moveaxis(ids, axes, range(-len(axes), 0))
    return moved.reshape(*moved.shape[: -len(axes)], -1)


@_rule("sum")
def _sum(graph: Graph, tensor: Any, axes: Any = None, keepdim: bool = False) -> Ids:
    return graph.sum(_reduced_last(tensor.ids, axes))


@_rule("mean")
def _mean(graph: Graph, tensor: Any, axes: Any = None, keepdim: bool = False) -> Ids:
    sources = _reduced_last(tensor.ids, axes)
    return graph.sum(sources, 1 / sources.shape[-1])


@_rule("amax", "max")
def _largest(graph: Graph, tensor: Any, axes: Any = None, keepdim: bool = False) -> Ids:
    return graph.combine(Operation.MAXIMUM, _reduced_last(tensor.ids, axes))


def pooled(graph: Graph, image: Ids, shares: NDArray, takes_largest: bool) -> Ids:
    """Pool (..., height, width), where `shares[i, j]` is what pixel j gives to output i."""
    widest = np.count_nonzero(shares, axis=1).max()
    windows = np.argsort(shares == 0, axis=1, kind="stable")[:, :widest]
    weights = np.take_along_axis(shares, windows, axis=1)
    windows = np.where(weights == 0, windows[:, :1], windows)  # a short one repeats its first
    sources = image.reshape(*image.shape[:-2], -1)[..., windows]
    return (
        graph.combine(Operation.MAXIMUM, sources) if takes_largest else graph.sum(sources, weights)
    )
