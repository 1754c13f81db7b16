"""A message's fields are declared once; its constructor and its wire form follow from that."""

from collections import namedtuple
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, dataclass_transform

import numpy as np

Value = TypeVar("Value")


class Field(Generic[Value]):
    """Holds `check(name, value, *limits)`, or `absent`. A limit may be an earlier field."""

    def __init__(
        self,
        check: Callable[..., Any],
        *limits: Any,
        absent: Any = None,
        to_wire: Callable[[Any], Any] = np.ndarray.tolist,  # for a value that is an array
    ) -> None:
        self.check, self.limits, self.absent, self.to_wire = check, limits, absent, to_wire

    if TYPE_CHECKING:  # a field takes whatever its check takes, and reads as a Value

        def __get__(self, message: object, owner: type) -> Value: ...
        def __set__(self, message: object, value: Any) -> None: ...


class Required(Field[Value]):
    """A field that may not be absent."""


@dataclass_transform(field_specifiers=(Required,))
class Message(tuple[Any, ...]):
    """A named tuple of the `Field`s in its class body."""

    __slots__ = ()
    FIELDS: ClassVar[dict[str, Field[Any]]]

    def __init_subclass__(cls) -> None:
        if Message not in cls.__bases__:  # a user's subclass inherits its fields
            return
        cls.FIELDS = {name: field for name, field in vars(cls).items() if isinstance(field, Field)}
        plain = vars(namedtuple("plain", cls.FIELDS))
        for name in *cls.FIELDS, "_fields", "_replace", "_asdict", "__repr__", "__getnewargs__":
            setattr(cls, name, plain[name])
        cls.__match_args__, cls.__replace__ = plain["_fields"], plain["_replace"]  # type: ignore
        cls.__new__ = staticmethod(_constructor(cls.FIELDS))  # type: ignore[method-assign]

    @classmethod
    def _make(cls, values: Iterable[Any]) -> Self:
        return cls(*values)  # so that `_replace` checks too

    if TYPE_CHECKING:

        def __new__(cls, *values: Any, **named: Any) -> Self: ...
        def _replace(self, **changes: Any) -> Self: ...


def _constructor(fields: dict[str, Field[Any]]) -> Any:
    """Written out as a dataclass's is, so that an absent field costs one comparison."""
    names = {id(field): name for name, field in fields.items()}
    scope: dict[str, Any] = {}

    def refer(value: Any) -> str:
        scope[f"_{id(value)}"] = value
        return names.get(id(value), f"_{id(value)}")

    parameters, lines = [], []
    for name, field in fields.items():
        value = f"{refer(field.check)}({name!r}, {name}, {', '.join(map(refer, field.limits))})"
        required = isinstance(field, Required)
        parameters.append(name if required else f"{name}=None")
        lines.append(
            f"{name} = {value}" if required else f"if {name} is not None: {name} = {value}"
        )
        if field.absent is not None:
            lines.append(f"else: {name} = {refer(field.absent)}")
    lines.append(f"return {refer(tuple.__new__)}(cls, ({', '.join(fields)},))")
    exec("\n ".join([f"def __new__(cls, {', '.join(parameters)}):", *lines]), scope)
    return scope["__new__"]
