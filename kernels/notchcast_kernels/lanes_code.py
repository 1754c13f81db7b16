"""The machine code of `lanes.py`. Each function has a rule for its types, and then its code."""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.core.typing.templates import AbstractTemplate, infer_global

from notchcast_kernels import lanes
from notchcast_kernels.lanes_types import (
    HAS_MASKS,
    LANE_BITS,
    WIDTH,
    WORD,
    Index,
    Lanes,
    Turns,
    common,
)

_TRUTHS, _INDEX, _INT = Lanes(types.boolean), Index(), types.int64
_MASK, _UNALIGNED = ir.VectorType(ir.IntType(1), WIDTH), ir.IntType(32)(1)


def _define(function: Any, rule: Callable[..., Any], *classes: Any) -> Callable[..., Any]:
    """`rule` gives a signature or None. The code is for signatures whose types are of `classes`."""

    class Template(AbstractTemplate):
        def generic(self, arguments: Any, _: Any) -> Any:
            return rule(*arguments)

    infer_global(function)(Template)
    return extending.lower_builtin(function, *classes)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """One of LLVM's own functions. It completes the name from the types, which must only differ."""
    kinds = [argument.type for argument in arguments]
    tag = "".join(filter(str.isalnum, f"{result}{kinds[0]}"))
    declared = ir.FunctionType(result, kinds)
    function = cgutils.get_or_insert_function(builder.module, declared, f"llvm.{name}.{tag}")
    return builder.call(function, arguments)


# The loop


@_define(lanes.lanes, lambda *ends: Turns()(*[_INT] * len(ends)), types.VarArg(_INT))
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


@_define(operator.add, _offset_rule, Index, _INT)
def _offset(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    index, offset = arguments
    return builder.insert_value(index, builder.add(builder.extract_value(index, 0), offset), 0)


# Arrays


def _index_of(array: Any, index: Any) -> Index | None:
    last = index[-1] if isinstance(index, types.BaseTuple) and len(index) else index
    if not isinstance(last, Index) or array.layout != "C":
        return None
    return Index(array.ndim) if array.ndim == (last.axes if last is index else len(index)) else None


def _load_rule(array: Any, index: Any) -> Any:
    return (place := _index_of(array, index)) and Lanes(array.dtype)(array, place)


def _store_rule(array: Any, index: Any, _: Any) -> Any:
    return (place := _index_of(array, index)) and types.none(array, place, Lanes(array.dtype))


def _in_use(builder: Any, index: Any) -> Any:
    """A bit for each lane."""
    used = builder.extract_value(index, index.type.count - 1)
    return builder.trunc(builder.sub(builder.shl(WORD(1), used), WORD(1)), LANE_BITS)


def _locate(context: Any, builder: Any, kind: types.Array, array: Any, index: Any) -> Any:
    array = context.make_array(kind)(context, builder, array)
    first = cgutils.unpack_tuple(builder, index)[:-1]
    address = cgutils.get_item_pointer(context, builder, kind, array, first)
    return builder.bitcast(address, context.get_value_type(Lanes(kind.dtype)).as_pointer())


def _masks(builder: Any, index: Any) -> Iterator[Any]:
    """Without mask registers, part of a vector is slow to move, so a whole one gets a branch."""
    used = _in_use(builder, index)
    if HAS_MASKS:
        yield builder.bitcast(used, _MASK)
        return
    with builder.if_else(builder.icmp_signed("==", used, LANE_BITS(-1)), True) as (whole, part):
        with whole:
            yield _MASK([1] * WIDTH)
        with part:
            yield builder.bitcast(used, _MASK)


@_define(operator.getitem, _load_rule, types.Array, Index)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    held = context.get_value_type(signature.return_type)
    address = _locate(context, builder, signature.args[0], *arguments)
    loaded = cgutils.alloca_once(builder, held)
    for mask in _masks(builder, arguments[1]):
        value = _call(builder, "masked.load", held, address, _UNALIGNED, mask, held(None))
        builder.store(value, loaded)
    return builder.load(loaded)


@_define(operator.setitem, _store_rule, types.Array, Index, Lanes)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, index, value = arguments
    address = _locate(context, builder, signature.args[0], array, index)
    for mask in _masks(builder, index):
        _call(builder, "masked.store", ir.VoidType(), value, address, _UNALIGNED, mask)
    return context.get_dummy_value()


# Lane by lane


def _elementwise(function: Any, code: Callable[..., Any], result: Lanes | None = None) -> None:
    def rule(*operands: Any) -> Any:
        kind = any(isinstance(o, Lanes) for o in operands) and common(*operands)
        return (result or kind)(*[kind] * len(operands)) if kind else None

    @_define(function, rule, Lanes, types.VarArg(Lanes))
    def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return code(builder, signature.args[0].dtype, *arguments)


def _instruction(of_floats: str, of_signed: str, of_unsigned: str, *first: str) -> Any:
    def code(builder: Any, dtype: Any, *operands: Any) -> Any:
        of_integers = of_signed if getattr(dtype, "signed", False) else of_unsigned
        name = of_floats if isinstance(dtype, types.Float) else of_integers
        return getattr(builder, name)(*first, *operands)

    return code


def _comparison(sign: str) -> Any:
    return _instruction("fcmp_ordered", "icmp_signed", "icmp_unsigned", sign)


def _choice(sign: str) -> Any:
    return lambda b, dtype, x, y: b.select(_comparison(sign)(b, dtype, y, x), y, x)


for _name, _instructions in {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "truediv": ("fdiv", "", ""),
    "mod": ("", "srem", "urem"),
    "and": ("", "and_", "and_"),
    "or": ("", "or_", "or_"),
    "xor": ("", "xor", "xor"),
    "rshift": ("", "ashr", "lshr"),
}.items():
    _elementwise(getattr(operator, f"__{_name}__"), _instruction(*_instructions))
    _elementwise(getattr(operator, f"__i{_name}__"), _instruction(*_instructions))
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}.items():
    _elementwise(getattr(operator, _name), _comparison(_sign), _TRUTHS)
_elementwise(min, _choice("<"))
_elementwise(max, _choice(">"))
_elementwise(abs, lambda builder, _, x: _call(builder, "fabs", x.type, x))
_elementwise(math.sqrt, lambda builder, _, x: _call(builder, "sqrt", x.type, x))


def _where_rule(condition: Any, *choices: Any) -> Any:
    return (kind := common(*choices)) and kind(_TRUTHS, kind, kind)


@_define(lanes.where, _where_rule, Lanes, Lanes, Lanes)
def _where(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(*arguments)


def _convert_rule(value: Any, kind: Any) -> Any:
    return Lanes(kind.dtype)(Lanes(kind.dtype), kind)


@_define(lanes.convert, _convert_rule, Lanes, types.NumberClass)
def _convert(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return arguments[0]


def _common_bits_rule(*words: Any) -> Any:
    if any(isinstance(word, Lanes) for word in words):
        return Lanes(types.int32)(Lanes(types.uint32), Lanes(types.uint32))
    return types.int32(types.uint32, types.uint32)


@_define(lanes.common_bits, _common_bits_rule, types.Any, types.Any)
def _common_bits(context: Any, builder: Any, signature: Any, words: Any) -> Any:
    return _call(builder, "ctpop", words[0].type, builder.and_(*words))


# Across the lanes


def _across_rule(value: Any) -> Any:
    return (_INT if value == _TRUTHS else value.dtype)(value) if isinstance(value, Lanes) else None


@_define(lanes.total, _across_rule, Lanes)
def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    value, element = arguments[0], arguments[0].type.element
    if signature.args[0] == _TRUTHS:
        return builder.zext(builder.ctpop(builder.bitcast(value, LANE_BITS)), WORD)
    if isinstance(element, ir.IntType):
        return _call(builder, "vector.reduce.add", element, value)
    return _call(builder, "vector.reduce.fadd", element, element(-0.0), value)


@_define(lanes.greatest, _across_rule, Lanes)
def _greatest(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    value, order = arguments[0], ir.VectorType(ir.IntType(32), WIDTH)
    for step in range(WIDTH.bit_length() - 1):
        swapped = order([lane ^ WIDTH >> step + 1 for lane in range(WIDTH)])
        other = builder.shuffle_vector(value, value, swapped)
        value = _choice(">")(builder, signature.return_type, value, other)
    return builder.extract_element(value, order.element(0))


def _holding(builder: Any, condition: Any, index: Any) -> Any:
    """A bit for each lane in use at which the condition holds."""
    bits = builder.and_(builder.bitcast(condition, LANE_BITS), _in_use(builder, index))
    return builder.zext(bits, WORD)


def _first_bit(builder: Any, index: Any) -> Any:
    return builder.and_(builder.extract_value(index, 0), WORD(lanes.WORD_BITS - 1))


@_define(lanes.pack, lambda *_: _INT(_TRUTHS, _INDEX), Lanes, Index)
def _pack(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.shl(_holding(builder, *arguments), _first_bit(builder, arguments[1]))


@_define(lanes.unpack, lambda *_: _TRUTHS(_INT, _INDEX), _INT, Index)
def _unpack(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    bits = builder.lshr(arguments[0], _first_bit(builder, arguments[1]))
    return builder.bitcast(builder.trunc(bits, LANE_BITS), _MASK)


@_define(lanes.first_where, lambda *_: _INT(_TRUTHS, _INDEX), Lanes, Index)
def _first_where(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    bits, first = _holding(builder, *arguments), builder.extract_value(arguments[1], 0)
    found = builder.add(first, builder.cttz(bits, cgutils.false_bit))
    return builder.select(cgutils.is_null(builder, bits), WORD(-1), found)
