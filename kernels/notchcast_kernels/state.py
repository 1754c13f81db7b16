"""Model state: a named tuple of arrays for Python, and a cheap view of it for kernels.

Declare a model as a `NamedTuple` of arrays, constants and other such tuples. Whatever changes lives
in an array (a counter is an array of one), so `named_arrays` is all that a checkpoint needs.
"""

from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import cgutils, types
from numba.experimental import structref
from numba.extending import intrinsic

from notchcast_kernels.jit import kernel

State = TypeVar("State", bound=tuple[Any, ...])


def view(state: State) -> State:
    """The same arrays behind one pointer. Only kernels can read its fields.

    Passing a tuple of 40 arrays to a kernel costs 6 µs; passing its view costs a tenth of that.
    """
    values = tuple(view(value) if _is_state(value) else value for value in state)
    fields = zip(state._fields, map(numba.typeof, values), strict=True)  # type: ignore[attr-defined]
    return _new_view(_ViewType(list(fields)), values)


def named_arrays(state: Any, prefix: str = "") -> dict[str, np.ndarray]:
    """Every array in `state`, not copied, under a dotted name."""
    found = {}
    for name, value in state._asdict().items():
        if _is_state(value):
            found |= named_arrays(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray):
            found[prefix + name] = value
    return found


def _is_state(value: object) -> bool:
    return hasattr(value, "_fields")


@structref.register
class _ViewType(types.StructRef):
    pass


class _View(structref.StructRefProxy):
    # A plain attribute, where the base class has a property: the dispatcher reads it on each call.
    __slots__ = ("_numba_type_",)

    @classmethod
    def _numba_box_(cls, numba_type: Any, meminfo: Any) -> "_View":
        instance = super()._numba_box_(numba_type, meminfo)
        instance._numba_type_ = numba_type
        return instance


structref.define_boxing(_ViewType, _View)


@intrinsic
def _fill(_: Any, target: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        payload = structref._Utils(context, builder, target).get_data_struct(arguments[0])
        context.nrt.incref(builder, values, arguments[1])
        members = cgutils.unpack_tuple(builder, arguments[1])
        for name, member in zip(target.field_dict, members, strict=True):
            setattr(payload, name, member)

    return types.none(target, values), generate


@kernel
def _new_view(view_type: Any, values: Any) -> Any:
    target = structref.new(view_type)
    _fill(target, values)
    return target
