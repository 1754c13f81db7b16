"""The types of `lanes.py` for Numba: how they are held, and how one becomes another."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import codegen
from numba.np.numpy_support import as_dtype, from_dtype

_FEATURES = numba.config.CPU_FEATURES
HAS_MASKS = "+avx512bw" in (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES)
WIDTH = 16 if HAS_MASKS else 8  # a register of float32
WORD, LANE_BITS = ir.IntType(64), ir.IntType(WIDTH)
SCALARS = types.Number, types.Boolean


class Lanes(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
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


def common(*operands: types.Type) -> Lanes | None:
    """The type in which they meet, if they are lanes and scalars."""
    if not all(isinstance(operand, (Lanes, *SCALARS)) for operand in operands):
        return None
    strong = [as_dtype(o.dtype) for o in operands if isinstance(o, Lanes)]
    weak = [as_dtype(types.unliteral(o)) for o in operands if not isinstance(o, Lanes)]
    rank = max(map(_rank, strong), default=-1)
    return Lanes(from_dtype(np.result_type(*strong, *(d for d in weak if _rank(d) > rank))))


def _rank(dtype: np.dtype) -> int:
    return {"b": 0, "i": 1, "u": 1, "f": 2}[dtype.kind]


def _held_as(numba_type: type, llvm_type: Any) -> None:
    def model(manager: Any, held: types.Type) -> Any:
        return extending.models.PrimitiveModel(manager, held, llvm_type(manager, held))

    numba.core.datamodel.default_manager.register(numba_type, model)


_held_as(Lanes, lambda models, held: ir.VectorType(models[held.dtype].get_value_type(), WIDTH))
_held_as(Index, lambda _, held: ir.ArrayType(WORD, held.axes + 1))
_held_as(Turns, lambda *_: ir.LiteralStructType([WORD.as_pointer(), WORD, WORD]))


def spread(builder: Any, scalar: Any) -> Any:
    blank, zero = ir.VectorType(scalar.type, WIDTH)(None), ir.IntType(32)(0)
    first = builder.insert_element(blank, scalar, zero)
    return builder.shuffle_vector(first, blank, ir.VectorType(zero.type, WIDTH)(None))


@extending.lower_cast(types.Number, Lanes)
@extending.lower_cast(types.Boolean, Lanes)
def _from_scalar(context: Any, builder: Any, old: Any, new: Lanes, value: Any) -> Any:
    return spread(builder, context.cast(builder, value, old, new.dtype))


@extending.lower_cast(Lanes, Lanes)
def _from_lanes(context: Any, builder: Any, old: Lanes, new: Lanes, value: Any) -> Any:
    before, after, held = as_dtype(old.dtype), as_dtype(new.dtype), context.get_value_type(new)
    if before.kind == after.kind == "f":
        return (builder.fpext if after > before else builder.fptrunc)(value, held)
    if before.kind == "f":
        return builder.fptosi(value, held)
    if after.kind == "f":
        return (builder.sitofp if before.kind == "i" else builder.uitofp)(value, held)
    if held.element.width < value.type.element.width:
        return builder.trunc(value, held)
    return (builder.sext if before.kind == "i" else builder.zext)(value, held)


@extending.lower_cast(Index, Lanes)
def _from_index(context: Any, builder: Any, _: Index, new: Lanes, index: Any) -> Any:
    first = context.cast(builder, builder.extract_value(index, 0), types.int64, Lanes(types.int32))
    numbers = builder.add(first, first.type(list(range(WIDTH))))
    return context.cast(builder, numbers, Lanes(types.int32), new)


@extending.lower_cast(types.BaseTuple, Index)
def _from_tuple(context: Any, builder: Any, old: Any, new: Index, value: Any) -> Any:
    *rows, last = numba.core.cgutils.unpack_tuple(builder, value, len(old))
    rows = [context.cast(builder, row, old[axis], types.int64) for axis, row in enumerate(rows)]
    columns = numba.core.cgutils.unpack_tuple(builder, last)
    return numba.core.cgutils.pack_array(builder, [*rows, *columns])
