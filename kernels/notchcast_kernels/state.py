"""Model state: a named tuple of arrays for Python, and a cheap view of it for kernels.

Declare a model as a `NamedTuple` of arrays, constants and other such tuples. Whatever changes lives
in an array (a counter is an array of one). A field is learned, and so stored, unless it is marked
`Scratch` or `Fixed`.
"""

import hashlib
from typing import Annotated, Any, TypeVar, get_origin, get_type_hints

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core.typing.templates import AttributeTemplate
from numba.np.arrayobj import populate_array

State = TypeVar("State", bound=tuple[Any, ...])
_Field = TypeVar("_Field")

Scratch = Annotated[_Field, "written on each pulse before it is read"]
Fixed = Annotated[_Field, "made from the config, and never changed"]

_WORD = ir.IntType(64)
_CACHE_LINE_BYTES = 64


def view(state: State) -> State:
    """The same arrays behind one pointer, for kernels.

    A kernel that takes the tuple itself unpacks every array on each call, and counts references to
    them as it goes. One that takes the view does neither: the view keeps the arrays alive.
    Numba's public `structref` also counts them: on it, the engine decides in 10.9 µs, not 8.8.
    """
    values = [view(value) if _is_state(value) else value for value in state]
    in_python = type(state)(*map(_with_attributes, values))
    if numba.config.DISABLE_JIT:
        return in_python
    parts = [_describe(value) for value in values]
    table = np.array([part.ctypes.data for part in parts], np.uint64)
    made: Any = _View(table.ctypes.data)
    made.in_python, made.keeps_alive = in_python, (parts, table)
    fields = zip(state._fields, map(numba.typeof, values), strict=True)  # type: ignore[attr-defined]
    made._numba_type_ = _ViewType(tuple(fields))
    return made


def learned_arrays(state: Any, prefix: str = "") -> dict[str, np.ndarray]:
    """Every learned array in `state`, not copied, under a dotted name."""
    found: dict[str, np.ndarray] = {}
    for name, hint in get_type_hints(type(state), include_extras=True).items():
        value = getattr(state, name)
        if get_origin(hint) is Annotated:
            continue
        if _is_state(value):
            found |= learned_arrays(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray):
            found[prefix + name] = value
    return found


def aligned(array: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line, so that no vector load straddles two."""
    room = np.empty(array.nbytes + _CACHE_LINE_BYTES, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE_BYTES
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def _is_state(value: object) -> bool:
    return hasattr(value, "_fields")


def _with_attributes(value: Any) -> Any:
    """Numba reads a record's fields as attributes. NumPy does so only in a `recarray`."""
    is_records = isinstance(value, np.ndarray) and value.dtype.names
    return value.view(np.recarray) if is_records else value


def _describe(value: Any) -> np.ndarray:
    """What a kernel reads for a field: an array's address and shape, or else the value itself."""
    if not isinstance(value, np.ndarray):
        return np.array(value)
    if not value.flags.c_contiguous:
        raise ValueError("the arrays of a state must be C-contiguous")
    return np.array([value.ctypes.data, *value.shape], np.uint64)


class _View(int):
    """The address of a table that holds the address of each field's description."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self.in_python, name)


class _ViewType(types.Type):
    def __init__(self, fields: tuple[tuple[str, types.Type], ...]) -> None:
        self.fields = dict(fields)
        super().__init__(f"View_{hashlib.sha256(repr(fields).encode()).hexdigest()[:16]}")


@extending.typeof_impl.register(_View)
def _type_of(made: Any, _: Any) -> _ViewType:
    return made._numba_type_  # which the dispatcher's fast path reads by itself


@extending.register_model(_ViewType)
class _ViewModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, view_type: _ViewType) -> None:
        super().__init__(manager, view_type, _WORD.as_pointer())


@extending.unbox(_ViewType)
def _unbox(_: _ViewType, address: Any, call: Any) -> Any:
    table = call.builder.bitcast(call.pyapi.long_as_voidptr(address), _WORD.as_pointer())
    return extending.NativeValue(table)


@extending.infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _ViewType

    def generic_resolve(self, view_type: _ViewType, name: str) -> types.Type | None:
        return view_type.fields.get(name)


@extending.lower_getattr_generic(_ViewType)
def _read_field(context: Any, builder: Any, view_type: _ViewType, table: Any, name: str) -> Any:
    def load(words: Any, index: int, kind: Any = _WORD) -> Any:
        value = builder.load(builder.bitcast(builder.gep(words, [_WORD(index)]), kind.as_pointer()))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))  # hoist it from loops
        return value

    field = view_type.fields[name]
    part = load(table, list(view_type.fields).index(name), _WORD.as_pointer())
    if not isinstance(field, types.Array):
        model = context.data_model_manager[field]
        return model.from_data(builder, load(part, 0, model.get_data_type()))
    array = context.make_array(field)(context, builder)
    shape = [load(part, 1 + axis) for axis in range(field.ndim)]
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(field.dtype)))]
    for length in reversed(shape):
        strides.insert(0, builder.mul(strides[0], length))
    data = load(part, 0, array.data.type)
    return populate_array(array, data, shape, strides[1:], strides[-1], meminfo=None)._getvalue()
