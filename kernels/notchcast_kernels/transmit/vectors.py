"""Vectors of floats that a kernel keeps in registers.

LLVM vectorises one long loop well. It does not keep a sum over several rows in registers, and on a
row as short as an array's elements it spends most of its time getting started. Each function here
is NumPy that says what it means, followed by the instructions that a kernel gets in its place.

A complex number takes two neighbouring lanes. `+`, `-`, `*` and `/` work lane by lane, with a
vector or a real number on the right.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen
from numpy.typing import NDArray

from notchcast_kernels.state import aligned

Vector = NDArray[Any]

# Four registers. Two sums are then eight chains of arithmetic, which hides each one's latency.
_WIDEST_BYTES = 256
_FEATURES = numba.config.CPU_FEATURES or codegen.get_host_cpu_features()
_BYTES = _WIDEST_BYTES if "+avx512f" in _FEATURES else _WIDEST_BYTES // 2
_INDEX = ir.IntType(32)


class _VectorType(types.Type):
    def __init__(self, part: types.Float) -> None:
        self.part, self.count = part, 8 * _BYTES // part.bitwidth
        super().__init__(f"Vector({part} x {self.count})")


@extending.register_model(_VectorType)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        part = manager.lookup(kind.part).get_value_type()
        super().__init__(manager, kind, ir.VectorType(part, kind.count))


def _vector_of(array: types.Array) -> _VectorType:
    assert array.layout == "C"
    return _VectorType(getattr(array.dtype, "underlying_float", array.dtype))


def _in_kernels(function: Any, *kinds: Any, gives: Callable[[Any], Any] = lambda same: same) -> Any:
    """Declares the instructions for `function`. `gives` maps its first type to its result's."""

    def typer(first: Any, second: Any = None, third: Any = None) -> Any:
        fits = all(map(isinstance, (first, second, third), kinds))
        return gives(first) if fits else None

    extending.type_callable(function)(lambda _: typer)
    return extending.lower_builtin(function, *kinds)


def padded_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Rows at least this long, which start on a cache line and are whole vectors on any machine."""
    items = _WIDEST_BYTES // np.dtype(dtype).itemsize
    return aligned(np.zeros((*shape[:-1], shape[-1] + -shape[-1] % items), dtype))


def width(row: np.ndarray) -> int:
    """How many of its items a vector holds."""
    return _BYTES // row.itemsize


@_in_kernels(width, types.Array, gives=lambda _: types.intp)
def _width(context: Any, _: Any, signature: Any, __: Any) -> Any:
    return context.get_constant(types.intp, 8 * _BYTES // signature.args[0].dtype.bitwidth)


def zeros(row: np.ndarray) -> Vector:
    """A vector of its precision."""
    return np.zeros(width(row), row.dtype).view(row.real.dtype)


@_in_kernels(zeros, types.Array, gives=_vector_of)
def _zeros(context: Any, _: Any, signature: Any, __: Any) -> Any:
    return context.get_constant_null(signature.return_type)


def load(row: np.ndarray, at: int) -> Vector:
    """The items from `at` on, which must fill it."""
    return row[np.arange(at, at + width(row))].view(row.real.dtype)


@_in_kernels(load, types.Array, types.Integer, gives=_vector_of)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    _keep_loops_rolled(builder)
    return builder.load(_address(context, builder, signature, arguments), align=1)


def store(row: np.ndarray, at: int, vector: Vector) -> None:
    row[np.arange(at, at + width(row))] = vector.astype(row.real.dtype).view(row.dtype)


@_in_kernels(store, types.Array, types.Integer, _VectorType, gives=lambda _: types.none)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)
    return context.get_dummy_value()


def load_rest(row: np.ndarray, at: int) -> Vector:
    """As `load`, with zeros past the row's end."""
    return load(np.append(row[at : at + width(row)], np.zeros(width(row), row.dtype)), 0)


@_in_kernels(load_rest, types.Array, types.Integer, gives=_vector_of)
def _load_rest(context: Any, builder: Any, *call: Any) -> Any:
    blank = context.get_constant_null(call[0].return_type)
    vector = cgutils.alloca_once(builder, blank.type)
    with builder.if_else(_fits(context, builder, *call), likely=True) as (whole, part):
        with whole:
            builder.store(_load(context, builder, *call), vector)
        with part:
            place = _masked_place(context, builder, *call)
            builder.store(_call(builder, "masked.load", blank.type, *place, blank), vector)
    return builder.load(vector)


def store_rest(row: np.ndarray, at: int, vector: Vector) -> None:
    """As `store`, with nothing written past the row's end."""
    items = row[at : at + width(row)]
    items[:] = vector.astype(row.real.dtype).view(row.dtype)[: len(items)]


@_in_kernels(store_rest, types.Array, types.Integer, _VectorType, gives=lambda _: types.none)
def _store_rest(context: Any, builder: Any, *call: Any) -> Any:
    with builder.if_else(_fits(context, builder, *call), likely=True) as (whole, part):
        with whole:
            _store(context, builder, *call)
        with part:
            place = _masked_place(context, builder, *call)
            _call(builder, "masked.store", ir.VoidType(), call[1][2], *place)
    return context.get_dummy_value()


def swapped(vector: Vector) -> Vector:
    """Each real part changes places with its imaginary part."""
    return vector.reshape(-1, 2)[:, ::-1].flatten()


@_in_kernels(swapped, _VectorType)
def _swapped(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
    return _pick(builder, arguments[0], [lane ^ 1 for lane in range(arguments[0].type.count)])


def conjugate(vector: Vector) -> Vector:
    return vector * np.resize(np.array([1, -1], vector.dtype), len(vector))


@_in_kernels(conjugate, _VectorType)
def _conjugate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
    kind = arguments[0].type
    return builder.fmul(arguments[0], kind([1.0, -1.0] * (kind.count // 2)))


def root(vector: Vector) -> Vector:
    return np.sqrt(vector)


@_in_kernels(root, _VectorType)
def _root(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
    return _call(builder, "sqrt", arguments[0].type, *arguments)


def larger(vector: Vector, other: Vector | float) -> Vector:
    return np.maximum(vector, other)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def total(vector: Vector) -> float:
    return vector.sum()


def greatest(vector: Vector) -> float:
    return vector.max()


def _declare_lane_by_lane(function: Any, instruction: Any) -> None:
    @_in_kernels(function, _VectorType, types.Type)
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (kind, other), (left, right) = signature.args, arguments
        if other != kind:
            right = _spread(builder, context.cast(builder, right, other, kind.part), kind.count)
        return instruction(builder, left, right)


def _declare_fold(function: Any, instruction: Any) -> None:
    @_in_kernels(function, _VectorType, gives=lambda kind: kind.part)
    def lower(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        (vector,) = arguments
        while half := vector.type.count // 2:
            halves = (_pick(builder, vector, [*range(at, at + half)]) for at in (0, half))
            vector = instruction(builder, *halves)
        return builder.extract_element(vector, _INDEX(0))


_declare_lane_by_lane(operator.add, ir.IRBuilder.fadd)
_declare_lane_by_lane(operator.sub, ir.IRBuilder.fsub)
_declare_lane_by_lane(operator.mul, ir.IRBuilder.fmul)
_declare_lane_by_lane(operator.truediv, ir.IRBuilder.fdiv)
_declare_lane_by_lane(larger, _larger)
_declare_fold(total, ir.IRBuilder.fadd)
_declare_fold(greatest, _larger)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    row = context.make_array(signature.args[0])(context, builder, arguments[0])
    kind = context.get_value_type(_vector_of(signature.args[0]))
    return builder.bitcast(builder.gep(row.data, [arguments[1]]), kind.as_pointer())


def _items_left(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    row = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.sub(builder.extract_value(row.shape, 0), arguments[1])


def _fits(context: Any, builder: Any, *call: Any) -> Any:
    left, wanted = _items_left(context, builder, *call), _width(context, builder, *call)
    return builder.icmp_signed(">=", left, wanted)


def _masked_place(context: Any, builder: Any, *call: Any) -> tuple[Any, Any, Any]:
    """An address, its alignment, and the lanes that are within the row."""
    count, items = _vector_of(call[0].args[0]).count, _width(context, builder, *call).constant
    owners = ir.VectorType(_INDEX, count)([lane * items // count for lane in range(count)])
    left = _spread(builder, builder.trunc(_items_left(context, builder, *call), _INDEX), count)
    return _address(context, builder, *call), _INDEX(1), builder.icmp_signed("<", owners, left)


def _keep_loops_rolled(builder: Any) -> None:
    """A call with no code, around which LLVM does not unroll. A vector is long enough already."""
    nothing = ir.FunctionType(ir.VoidType(), [])
    marker = cgutils.get_or_insert_function(builder.module, nothing, "llvm.sideeffect")
    builder.call(marker, [], attrs=["convergent"])


def _spread(builder: Any, number: Any, count: int) -> Any:
    alone = builder.insert_element(ir.VectorType(number.type, 1)(None), number, _INDEX(0))
    return _pick(builder, alone, [0] * count)


def _pick(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(order))(order))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """One of LLVM's own functions, which are named after the vector that they work on."""
    kind = arguments[0].type if result == ir.VoidType() else result
    name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}{'.p0' * ('masked' in name)}"
    declared = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, declared, name), arguments)
