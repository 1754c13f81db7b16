"""The instructions for `vectors.py`. Each public name decorates the function that it compiles."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from notchcast_kernels.jit import Function
from notchcast_kernels.lanes_types import WIDTH

# Four registers. Two sums are then eight chains of arithmetic, which hides each one's latency.
BYTES, WIDEST_BYTES = 4 * 4 * WIDTH, 256
_INDEX = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self, row: types.Array) -> None:
        assert row.layout == "C"
        self.part = getattr(row.dtype, "underlying_float", row.dtype)
        self.count = 8 * BYTES // self.part.bitwidth
        super().__init__(f"Vector({self.part} x {self.count})")


@extending.register_model(_Vector)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        part = manager.lookup(kind.part).get_value_type()
        super().__init__(manager, kind, ir.VectorType(part, kind.count))


def _compiles(lower: Any, result: Any, *kinds: Any) -> Callable[[Function], Function]:
    """`result` maps the first argument's type to the result's."""

    def typer(first: Any, second: Any = None, third: Any = None) -> Any:
        return result(first) if all(map(isinstance, (first, second, third), kinds)) else None

    def declare(function: Function) -> Function:
        extending.type_callable(function)(lambda _: typer)
        extending.lower_builtin(function, *kinds)(lower)
        return function

    return declare


# Memory. `call` is a signature and its arguments: a row, a place in it, and perhaps a vector.


def _width(context: Any, _: Any, *call: Any) -> Any:
    return context.get_constant(types.intp, 8 * BYTES // call[0].args[0].dtype.bitwidth)


def _zeros(context: Any, _: Any, *call: Any) -> Any:
    return context.get_constant_null(_Vector(call[0].args[0]))


def _load(context: Any, builder: Any, *call: Any) -> Any:
    # A call with no code, around which LLVM does not unroll a loop. A vector is long enough.
    _call(builder, "sideeffect", ir.VoidType()).attributes.add("convergent")
    return builder.load(_address(context, builder, *call), align=1)


def _store(context: Any, builder: Any, *call: Any) -> Any:
    builder.store(call[1][2], _address(context, builder, *call), align=1)
    return context.get_dummy_value()


def _load_rest(context: Any, builder: Any, *call: Any) -> Any:
    blank = _zeros(context, builder, *call)
    vector, name = cgutils.alloca_once(builder, blank.type), f"masked.load.{_tag(blank)}.p0"
    with _if_whole(context, builder, *call) as (whole, part):
        with whole:
            builder.store(_load(context, builder, *call), vector)
        with part:
            place = _masked_place(context, builder, *call)
            builder.store(_call(builder, name, blank.type, *place, blank), vector)
    return builder.load(vector)


def _store_rest(context: Any, builder: Any, *call: Any) -> Any:
    with _if_whole(context, builder, *call) as (whole, part):
        with whole:
            _store(context, builder, *call)
        with part:
            vector, place = call[1][2], _masked_place(context, builder, *call)
            _call(builder, f"masked.store.{_tag(vector)}.p0", ir.VoidType(), vector, *place)
    return context.get_dummy_value()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    row = context.make_array(signature.args[0])(context, builder, arguments[0])
    kind = context.get_value_type(_Vector(signature.args[0]))
    return builder.bitcast(builder.gep(row.data, [arguments[1]]), kind.as_pointer())


def _items_left(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    row = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.sub(builder.extract_value(row.shape, 0), arguments[1])


def _if_whole(context: Any, builder: Any, *call: Any) -> Any:
    left, wanted = _items_left(context, builder, *call), _width(context, builder, *call)
    return builder.if_else(builder.icmp_signed(">=", left, wanted), likely=True)


def _masked_place(context: Any, builder: Any, *call: Any) -> tuple[Any, Any, Any]:
    """An address, its alignment, and the lanes that are within the row."""
    count, items = _Vector(call[0].args[0]).count, _width(context, builder, *call).constant
    owners = ir.VectorType(_INDEX, count)([lane * items // count for lane in range(count)])
    left = _spread(builder, builder.trunc(_items_left(context, builder, *call), _INDEX), count)
    return _address(context, builder, *call), _INDEX(1), builder.icmp_signed("<", owners, left)


_PLACE = types.Array, types.Integer
width = _compiles(_width, lambda _: types.intp, types.Array)
zeros = _compiles(_zeros, _Vector, types.Array)
load = _compiles(_load, _Vector, *_PLACE)
load_rest = _compiles(_load_rest, _Vector, *_PLACE)
store = _compiles(_store, lambda _: types.none, *_PLACE, _Vector)
store_rest = _compiles(_store_rest, lambda _: types.none, *_PLACE, _Vector)


# Arithmetic. An instruction takes a builder and vectors.


def _unary(instruction: Any) -> Callable[[Function], Function]:
    return _compiles(lambda _, b, __, given: instruction(b, *given), lambda same: same, _Vector)


def _binary(instruction: Any) -> Callable[[Function], Function]:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (kind, other), (left, right) = signature.args, arguments
        if other != kind:
            right = _spread(builder, context.cast(builder, right, other, kind.part), kind.count)
        return instruction(builder, left, right)

    return _compiles(lower, lambda same: same, _Vector, types.Type)


def _fold(instruction: Any) -> Callable[[Function], Function]:
    def lower(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        (vector,) = arguments
        while half := vector.type.count // 2:
            halves = (_pick(builder, vector, [*range(at, at + half)]) for at in (0, half))
            vector = instruction(builder, *halves)
        return builder.extract_element(vector, _INDEX(0))

    return _compiles(lower, lambda kind: kind.part, _Vector)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


swapped = _unary(lambda b, v: _pick(b, v, [lane ^ 1 for lane in range(v.type.count)]))
conjugate = _unary(lambda b, v: b.fmul(v, v.type([1.0, -1.0] * (v.type.count // 2))))
root = _unary(lambda b, v: _call(b, f"sqrt.{_tag(v)}", v.type, v))
larger, greatest, total = _binary(_larger), _fold(_larger), _fold(ir.IRBuilder.fadd)
_binary(ir.IRBuilder.fadd)(operator.add)
_binary(ir.IRBuilder.fsub)(operator.sub)
_binary(ir.IRBuilder.fmul)(operator.mul)
_binary(ir.IRBuilder.fdiv)(operator.truediv)


def _spread(builder: Any, number: Any, count: int) -> Any:
    alone = builder.insert_element(ir.VectorType(number.type, 1)(None), number, _INDEX(0))
    return _pick(builder, alone, [0] * count)


def _pick(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(order))(order))


def _tag(vector: Any) -> str:
    return f"v{vector.type.count}{vector.type.element.intrinsic_name}"


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """One of LLVM's own functions."""
    declared = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, declared, f"llvm.{name}")
    return builder.call(function, arguments)
