"""Vectors of floats as values in a kernel. Places in arrays are not checked.

LLVM vectorises only innermost loops, and some work needs its vectors kept in registers around one, or shuffled.
"""

from functools import cache
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, register_model

Floats: TypeAlias = Any
_FAST = "contract", "reassoc", "nsz"


@cache
def _vector(width: int) -> Any:
    return ir.VectorType(ir.FloatType(), width)


class _Floats(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"floats{width}")
        self.vector = _vector(width)


register_model(_Floats)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _place(context: Any, builder: Any, array_type: Any, array: Any, at: Any, vector: Any) -> Any:
    first = builder.gep(context.make_array(array_type)(context, builder, array).data, [at], inbounds=True)
    return builder.bitcast(first, vector.as_pointer())


@intrinsic(prefer_literal=True)
def filled(_: Any, real: Any, width: Any) -> Any:
    kind = _Floats(width.literal_value)

    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        first = builder.insert_element(kind.vector(ir.Undefined), given[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), kind.vector.count)(None))

    return kind(types.float32, width), build


@intrinsic(prefer_literal=True)
def fetch(_: Any, array: Any, at: Any, width: Any) -> Any:
    kind = _Floats(width.literal_value)

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.load(_place(context, builder, array, given[0], given[1], kind.vector), align=4)

    return kind(array, types.intp, width), build


@intrinsic
def deposit(_: Any, array: Any, at: Any, floats: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, given: Any) -> None:
        builder.store(given[2], _place(context, builder, array, given[0], given[1], floats.vector), align=4)

    return types.void(array, types.intp, floats), build


@intrinsic
def plus_product(_: Any, floats: Any, a: Any, b: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        return builder.fadd(given[0], builder.fmul(given[1], given[2], flags=_FAST), flags=_FAST)

    return floats(floats, a, b), build


@intrinsic
def chosen(_: Any, floats: Any, limits: Any, within: Any, beyond: Any) -> Any:
    """`within` wherever the floats are at most their limits, and `beyond` elsewhere."""

    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<=", *given[:2]), *given[2:])

    return floats(floats, limits, within, beyond), build


@intrinsic
def zipped(_: Any, a: Any, b: Any) -> Any:
    """The floats of `a` and `b` in turn, as two vectors."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        width = a.vector.count
        order, mask = [k // 2 + k % 2 * width for k in range(2 * width)], ir.VectorType(ir.IntType(32), width)
        halves = [builder.shuffle_vector(*given, mask(part)) for part in (order[:width], order[width:])]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(a, 2)(a, b), build


@intrinsic
def total(_: Any, floats: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        real, name = ir.FloatType(), f"llvm.vector.reduce.fadd.v{floats.vector.count}f32"
        reduce = get_or_insert_function(builder.module, ir.FunctionType(real, [real, floats.vector]), name)
        return builder.call(reduce, [real(0), given[0]], fastmath=_FAST)

    return types.float32(floats), build
