"""The code of whatever needs a loop's index. Each function has a rule for its types first."""

import operator
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl

from notchcast_kernels import lanes
from notchcast_kernels.lanes.types import (
    HAS_MASKS,
    TRUTHS,
    WIDTH,
    WORD,
    Index,
    Lanes,
    Turns,
    call,
    define,
)

_INDEX, _INT, _UNALIGNED = Index(), types.int64, ir.IntType(32)(1)


# The loop


@define(lanes.lanes, lambda *ends: Turns()(*[_INT] * len(ends)), types.VarArg(_INT))
def _begin(context: Any, builder: Any, signature: Any, ends: Any) -> Any:
    start, stop = (WORD(0), *ends)[-2:]
    whole = builder.sub(stop, builder.and_(builder.sub(stop, start), WORD(WIDTH - 1)))
    following = cgutils.alloca_once_value(builder, start)
    return cgutils.make_anonymous_struct(builder, [following, whole, stop])


@extending.lower_builtin("iternext", Turns)
@iternext_impl(RefType.UNTRACKED)
def _turn(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    following, whole, stop = cgutils.unpack_tuple(builder, arguments[0], 3)
    first = builder.load(following)
    builder.store(builder.add(first, WORD(WIDTH), flags=["nsw"]), following)
    is_whole = builder.icmp_signed("<", first, whole)
    used = builder.select(is_whole, WORD(WIDTH), builder.sub(stop, whole))
    _keep_rolled(builder)
    result.set_valid(builder.icmp_signed("<", first, stop))
    result.yield_(cgutils.pack_array(builder, [first, used]))


def _keep_rolled(builder: Any) -> None:
    """A call with no code, around which LLVM will not copy a loop of unknown length eight times."""
    nothing = ir.FunctionType(ir.VoidType(), [])
    marker = cgutils.get_or_insert_function(builder.module, nothing, "llvm.sideeffect")
    builder.call(marker, [], attrs=["convergent"])


def _offset_rule(*operands: Any) -> Any:
    return _INDEX(_INDEX, _INT) if operands[0] == _INDEX else None


@define(operator.add, _offset_rule, Index, _INT)
def _offset(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    index, offset = arguments
    return builder.insert_value(index, builder.add(builder.extract_value(index, 0), offset), 0)


# Arrays


def _index_of(array: Any, index: Any) -> Index | None:
    last = index[-1] if isinstance(index, types.BaseTuple) and len(index) else index
    if not isinstance(last, Index) or array.layout != "C":
        return None
    if not isinstance(array.dtype, types.Number):  # a stored truth is a byte, and a lane's is a bit
        return None
    return Index(array.ndim) if array.ndim == (last.axes if last is index else len(index)) else None


def _load_rule(array: Any, index: Any) -> Any:
    return (place := _index_of(array, index)) and Lanes(array.dtype)(array, place)


def _store_rule(array: Any, index: Any, _: Any) -> Any:
    place = _index_of(array, index)
    return types.none(array, place, Lanes(array.dtype)) if place and array.mutable else None


def _used(builder: Any, index: Any) -> Any:
    return builder.extract_value(index, index.type.count - 1)


def _low_bits(builder: Any, count: Any) -> Any:
    return builder.sub(builder.shl(WORD(1), count), WORD(1))


def _as_truths(builder: Any, bits: Any, count: int = WIDTH) -> Any:
    truths = ir.VectorType(ir.IntType(1), count)
    return builder.bitcast(builder.trunc(bits, ir.IntType(count)), truths)


def _locate(context: Any, builder: Any, kind: types.Array, array: Any, index: Any) -> Any:
    array = context.make_array(kind)(context, builder, array)
    first = cgutils.unpack_tuple(builder, index)[:-1]
    address = cgutils.get_item_pointer(context, builder, kind, array, first)
    return builder.bitcast(address, context.get_value_type(Lanes(kind.dtype)).as_pointer())


def _masks(builder: Any, index: Any, moved: Lanes) -> Iterator[Any]:
    """Masks are slow without mask registers, or on complex lanes: a whole turn then branches."""
    used = _used(builder, index)
    bits = _low_bits(builder, builder.mul(used, WORD(moved.parts)))
    mask = _as_truths(builder, bits, moved.parts * WIDTH)
    if HAS_MASKS and moved.kind != "c":
        yield mask
        return
    with builder.if_else(builder.icmp_signed("==", used, WORD(WIDTH)), True) as (whole, part):
        with whole:
            yield mask.type([1] * mask.type.count)
        with part:
            yield mask


@define(operator.getitem, _load_rule, types.Array, Index)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    held = context.get_value_type(signature.return_type)
    address = _locate(context, builder, signature.args[0], *arguments)
    loaded = cgutils.alloca_once(builder, held)
    for mask in _masks(builder, arguments[1], signature.return_type):
        value = call(builder, "masked.load", held, address, _UNALIGNED, mask, held(None))
        builder.store(value, loaded)
    return builder.load(loaded)


@define(operator.setitem, _store_rule, types.Array, Index, Lanes)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, index, value = arguments
    address = _locate(context, builder, signature.args[0], array, index)
    for mask in _masks(builder, index, signature.args[2]):
        call(builder, "masked.store", ir.VoidType(), value, address, _UNALIGNED, mask)
    return context.get_dummy_value()


# Truths as bits


def _holding(builder: Any, condition: Any, index: Any) -> Any:
    """A bit for each lane in use at which the condition holds."""
    bits = builder.zext(builder.bitcast(condition, ir.IntType(WIDTH)), WORD)
    return builder.and_(bits, _low_bits(builder, _used(builder, index)))


def _first_bit(builder: Any, index: Any) -> Any:
    return builder.and_(builder.extract_value(index, 0), WORD(lanes.WORD_BITS - 1))


@define(lanes.pack, lambda *_: _INT(TRUTHS, _INDEX), Lanes, Index)
def _pack(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.shl(_holding(builder, *arguments), _first_bit(builder, arguments[1]))


@define(lanes.unpack, lambda *_: TRUTHS(_INT, _INDEX), _INT, Index)
def _unpack(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _as_truths(builder, builder.lshr(arguments[0], _first_bit(builder, arguments[1])))


@define(lanes.first_where, lambda *_: _INT(TRUTHS, _INDEX), Lanes, Index)
def _first_where(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    bits, first = _holding(builder, *arguments), builder.extract_value(arguments[1], 0)
    found = builder.add(first, builder.cttz(bits, cgutils.false_bit))
    return builder.select(cgutils.is_null(builder, bits), WORD(-1), found)
