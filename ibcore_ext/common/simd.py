"""Vectors of 16 numbers, or 32 bytes, as values in Numba code.

LLVM maps them to whatever registers the CPU has. Kernels keep vectors in arrays of shape
(n, lanes) and move them with `load` and `store`. Every operation works lane by lane.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES, BYTE_LANES = 16, 32


class Vector(types.Type):
    """Numba's type for a vector of one dtype."""

    def __init__(self, dtype: Any) -> None:
        self.dtype, self.lanes = dtype, BYTE_LANES if dtype.bitwidth == 8 else LANES
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Return a pointer to the vector `array[row]`, where those are the first two arguments."""
    array_type, row_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], row_type, types.intp)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, builder.extract_value(array.shape, 0))
    vector = Vector(array_type.dtype)
    start = builder.gep(array.data, [builder.mul(row, row.type(vector.lanes))])
    return builder.bitcast(start, context.get_value_type(vector).as_pointer())


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """Return `array[row]` of a C-contiguous (n, lanes) array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return Vector(array.dtype)(array, row), generate


@intrinsic
def store(typing: Any, array: Any, row: Any, vector: Any) -> Any:
    """Set `array[row] = vector`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    return types.none(array, row, Vector(array.dtype)), generate


def broadcast(builder: Any, value: Any, vector: ir.VectorType) -> Any:
    """Write the instructions that put a value in every lane."""
    empty = vector(ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), vector.count)(None))


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """Return a vector with `value` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return broadcast(builder, arguments[0], context.get_value_type(signature.return_type))

    return Vector(value)(value), generate


def _compare(builder: Any, operator: str, left: Any, right: Any) -> Any:
    is_integer = isinstance(left.type.element, ir.IntType)
    return (builder.icmp_signed if is_integer else builder.fcmp_ordered)(operator, left, right)


def _binary(operation: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def lanewise(typing: Any, left: Any, right: Any) -> Any:
        return left(left, left), lambda context, builder, _, pair: operation(builder, *pair)

    return lanewise


minimum = _binary(lambda builder, a, b: builder.select(_compare(builder, "<", a, b), a, b))
maximum = _binary(lambda builder, a, b: builder.select(_compare(builder, ">", a, b), a, b))

# For integers only. A comparison gives a mask: all ones (that is, -1) where it holds, else zero.
less = _binary(lambda builder, a, b: builder.sext(_compare(builder, "<", a, b), a.type))
add = _binary(lambda builder, a, b: builder.add(a, b))
subtract = _binary(lambda builder, a, b: builder.sub(a, b))
bits_and = _binary(lambda builder, a, b: builder.and_(a, b))
multiply = _binary(lambda builder, a, b: builder.mul(a, b))


@_binary
def multiply_high(builder: Any, left: Any, right: Any) -> Any:
    """Return the high half of the product of unsigned integers."""
    bits = left.type.element.width
    wide = ir.VectorType(ir.IntType(2 * bits), LANES)
    product = builder.mul(builder.zext(left, wide), builder.zext(right, wide))
    return builder.trunc(builder.lshr(product, wide([wide.element(bits)] * LANES)), left.type)
