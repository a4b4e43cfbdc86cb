"""Vectors of floats as values in a kernel. Places in arrays are not checked. Those of int32 give vectors of words.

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
_WORD = ir.IntType(32)


@cache
def _vector(width: int, words: bool) -> Any:
    return ir.VectorType(_WORD if words else ir.FloatType(), width)


class _Floats(types.Type):
    def __init__(self, width: int, element: Any) -> None:
        self.element = types.int32 if element == types.int32 else types.float32
        super().__init__(f"{self.element}x{width}")
        self.vector = _vector(width, self.element == types.int32)


register_model(_Floats)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _place(context: Any, builder: Any, array_type: Any, array: Any, at: Any, vector: Any) -> Any:
    first = builder.gep(context.make_array(array_type)(context, builder, array).data, [at], inbounds=True)
    return builder.bitcast(first, vector.as_pointer())


@intrinsic(prefer_literal=True)
def filled(_: Any, real: Any, width: Any) -> Any:
    kind = _Floats(width.literal_value, real)

    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        first = builder.insert_element(kind.vector(ir.Undefined), given[0], _WORD(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_WORD, kind.vector.count)(None))

    return kind(kind.element, width), build


@intrinsic(prefer_literal=True)
def fetch(_: Any, array: Any, at: Any, width: Any) -> Any:
    kind = _Floats(width.literal_value, array.dtype)

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.load(_place(context, builder, array, given[0], given[1], kind.vector), align=4)

    return kind(array, types.intp, width), build


@intrinsic
def deposit(_: Any, array: Any, at: Any, floats: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, given: Any) -> None:
        builder.store(given[2], _place(context, builder, array, given[0], given[1], floats.vector), align=4)

    return types.void(array, types.intp, floats), build


def _product_of_pairs(builder: Any, a: Any, b: Any) -> Any:
    """In the form that LLVM makes one instruction of."""
    width = a.type.count
    shorts, whole = ir.VectorType(ir.IntType(16), 2 * width), _vector(2 * width, True)
    products = builder.mul(*(builder.sext(builder.bitcast(words, shorts), whole) for words in (a, b)))
    orders = (a.type(list(range(first, 2 * width, 2))) for first in (0, 1))
    return builder.add(*(builder.shuffle_vector(products, products, order) for order in orders))


@intrinsic
def times(_: Any, a: Any, b: Any) -> Any:
    return a(a, b), lambda _, builder, __, given: builder.fmul(*given, flags=_FAST)


@intrinsic
def paired(_: Any, low: Any, high: Any) -> Any:
    """Words of two 16-bit integers each: these floats, rounded."""
    kind = _Floats(low.vector.count, types.int32)

    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        shift = low.vector(1.5 * 2**23)  # which leaves the whole part in the last bits
        a, b = (builder.bitcast(builder.fadd(each, shift, flags=["contract"]), kind.vector) for each in given)
        return builder.or_(builder.and_(a, kind.vector(0xFFFF)), builder.shl(b, kind.vector(16)))

    return kind(low, high), build


@intrinsic
def as_floats(_: Any, words: Any) -> Any:
    kind = _Floats(words.vector.count, types.float32)
    return kind(words), lambda _, builder, __, given: builder.sitofp(given[0], kind.vector)


@intrinsic
def plus_product(_: Any, floats: Any, a: Any, b: Any) -> Any:
    """Words are multiplied as `paired`, and both products added."""

    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        if floats.element == types.int32:
            return builder.add(given[0], _product_of_pairs(builder, *given[1:]))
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
        order, mask = [k // 2 + k % 2 * width for k in range(2 * width)], ir.VectorType(_WORD, width)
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
