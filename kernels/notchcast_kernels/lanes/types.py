"""How Numba holds lanes, how one type becomes another, and how a function is taught to it."""

from collections.abc import Callable, Iterable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.np.numpy_support import as_dtype, from_dtype

from notchcast_kernels.lanes import MOST_LANES

_FEATURES = numba.config.CPU_FEATURES
HAS_MASKS = "+avx512bw" in (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES)
WIDTH = MOST_LANES if HAS_MASKS else MOST_LANES // 2  # a register of float32
WORD, LANE_NUMBER = ir.IntType(64), ir.IntType(32)
_RANKS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


class Lanes(types.Type):
    """One vector. As in memory, a complex number takes two neighbouring places in it."""

    def __init__(self, dtype: types.Type) -> None:
        self.dtype, self.kind = dtype, as_dtype(dtype).kind
        self.part = getattr(dtype, "underlying_float", dtype)
        self.parts = 2 if self.kind == "c" else 1
        super().__init__(f"Lanes({dtype})")

    def unify(self, _: Any, other: types.Type) -> "Lanes | None":
        return common(self, other)  # so that a sum can start from a plain 0


class Index(types.Type):
    """The first lane's index along each axis, and then how many lanes are in use."""

    def __init__(self, axes: int = 1) -> None:
        self.axes = axes
        super().__init__(f"Index({axes})")


class Turns(types.SimpleIteratorType):
    """Where the next index is kept, the end of the whole turns, and the end."""

    def __init__(self) -> None:
        super().__init__("Turns", Index())


TRUTHS = Lanes(types.boolean)


def common(*operands: types.Type) -> Lanes | None:
    """The type in which they meet, if they are lanes and scalars."""
    if not all(isinstance(operand, Lanes | types.Number | types.Boolean) for operand in operands):
        return None
    strong = [as_dtype(o.dtype) for o in operands if isinstance(o, Lanes)]
    weak = [as_dtype(types.unliteral(o)) for o in operands if not isinstance(o, Lanes)]
    rank = max((_RANKS[dtype.kind] for dtype in strong), default=-1)
    return Lanes(from_dtype(np.result_type(*strong, *(d for d in weak if _RANKS[d.kind] > rank))))


def define(function: Any, rule: Callable[..., Any], *classes: Any) -> Callable[..., Any]:
    """`rule` gives a signature or None. The code is for signatures whose types are of `classes`."""

    class Template(AbstractTemplate):
        def generic(self, arguments: Any, _: Any) -> Any:
            return rule(*arguments)

    infer_global(function)(Template)
    return extending.lower_builtin(function, *classes)


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """One of LLVM's own functions. It completes the name from the types, which must only differ."""
    kinds = [argument.type for argument in arguments]
    tag = "".join(filter(str.isalnum, f"{result}{kinds[0]}"))
    declared = ir.FunctionType(result, kinds)
    function = cgutils.get_or_insert_function(builder.module, declared, f"llvm.{name}.{tag}")
    return builder.call(function, arguments)


def pick(builder: Any, vector: Any, places: Iterable[int]) -> Any:
    order = list(places)
    return builder.shuffle_vector(vector, vector, ir.VectorType(LANE_NUMBER, len(order))(order))


def _held_as(numba_type: type, llvm_type: Any) -> None:
    def model(manager: Any, held: types.Type) -> Any:
        return extending.models.PrimitiveModel(manager, held, llvm_type(manager, held))

    numba.core.datamodel.default_manager.register(numba_type, model)


_held_as(Lanes, lambda of, held: ir.VectorType(of[held.part].get_value_type(), held.parts * WIDTH))
_held_as(Index, lambda _, held: ir.ArrayType(WORD, held.axes + 1))
_held_as(Turns, lambda *_: ir.LiteralStructType([WORD.as_pointer(), WORD, WORD]))


@extending.lower_cast(types.Number, Lanes)
@extending.lower_cast(types.Boolean, Lanes)
def _from_scalar(context: Any, builder: Any, old: Any, new: Lanes, value: Any) -> Any:
    value = context.cast(builder, value, old, new.dtype)
    parts = cgutils.unpack_tuple(builder, value, 2) if new.kind == "c" else [value]
    one = ir.VectorType(parts[0].type, len(parts))(None)
    for place, part in enumerate(parts):
        one = builder.insert_element(one, part, LANE_NUMBER(place))
    return pick(builder, one, [*range(len(parts))] * WIDTH)


@extending.lower_cast(Lanes, Lanes)
def _from_lanes(context: Any, builder: Any, old: Lanes, new: Lanes, value: Any) -> Any:
    if new.kind == "b" or old.parts != new.parts:
        raise numba.TypingError(f"{old} cannot become {new}")
    held = context.get_value_type(new)
    narrows = old != TRUTHS and new.part.bitwidth < old.part.bitwidth
    if old.kind in "fc" and new.kind in "fc":
        return (builder.fptrunc if narrows else builder.fpext)(value, held)
    if old.kind == "f":
        return (builder.fptosi if new.kind == "i" else builder.fptoui)(value, held)
    if new.kind == "f":
        return (builder.sitofp if old.kind == "i" else builder.uitofp)(value, held)
    if narrows:
        return builder.trunc(value, held)
    return (builder.sext if old.kind == "i" else builder.zext)(value, held)


@extending.lower_cast(Index, Lanes)
def _from_index(context: Any, builder: Any, _: Index, new: Lanes, index: Any) -> Any:
    first = context.cast(builder, builder.extract_value(index, 0), types.int64, Lanes(types.int32))
    numbers = builder.add(first, first.type(list(range(WIDTH))))
    return context.cast(builder, numbers, Lanes(types.int32), new)


@extending.lower_cast(types.BaseTuple, Index)
def _from_tuple(context: Any, builder: Any, old: Any, new: Index, value: Any) -> Any:
    *rows, last = cgutils.unpack_tuple(builder, value, len(old))
    rows = [context.cast(builder, row, old[axis], types.int64) for axis, row in enumerate(rows)]
    return cgutils.pack_array(builder, [*rows, *cgutils.unpack_tuple(builder, last)])
