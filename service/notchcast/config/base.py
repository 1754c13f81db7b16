"""Settings read from TOML, with errors that name the key and the fix."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from notchcast.errors import InputError


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("a path cannot hold a NUL")
    try:
        return ((info.context or Path()) / path.expanduser()).absolute()
    except RuntimeError:
        raise ValueError(f"there is no home folder {path.parts[0]}") from None


LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]
"""A path. A relative one starts at the folder of the file that names it."""


class Section(BaseModel):
    """A TOML table. Each field is declared once, with its type, default and description."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _takes_no_boolean_for_a_number(cls, table: Any) -> Any:
        for name, field in cls.model_fields.items() if isinstance(table, dict) else ():
            kinds = field.annotation, *get_args(field.annotation)
            values = table[name] if isinstance(table.get(name), list) else [table.get(name)]
            if bool in map(type, values) and bool not in kinds:
                raise ValueError(f"{name} is not a true or false setting")
        return table

    @classmethod
    def load(cls, path: Path | str) -> Self:
        path = Path(path)
        try:
            return cls.parse(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent)
        except UnicodeDecodeError:
            raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None

    @classmethod
    def parse(cls, table: Mapping[str, Any], folder: Path | None = None) -> Self:
        try:
            return cls.model_validate(table, context=folder)
        except ValidationError as error:
            faults = [f for f in error.errors() if f["type"] != "default_factory_not_called"]
            raise InputError("; ".join(_explain(cls, fault) for fault in faults)) from None


def _explain(root: type[Section], fault: Mapping[str, Any]) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return f"unknown key {key!r}; {_suggest(key, sorted(set(_keys(root))))}"
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "missing" or isinstance(fault["input"], Mapping):
        return f"{key}: {message}" if key else message
    return f"{key} = {fault['input']!r}: {message}"


def _suggest(key: str, known: list[str]) -> str:
    table, _, name = key.lower().rpartition(".")
    table = table.partition(".")[0]
    names = {other: other.rpartition(".")[2] for other in known}
    beside = [other for other in known if other.rpartition(".")[0] == table]
    similar = difflib.get_close_matches(name, set(names.values()), cutoff=0.7)
    similar += [full for full in names.values() if full.startswith(f"{name}_")]  # unit left off
    if similar:
        return f"did you mean {next(k for k in beside + known if names[k] == similar[0])!r}?"
    return "the keys are " + ", ".join(beside)


def _keys(annotation: Any, prefix: str = "") -> Iterator[str]:
    """Every dotted key below a type, through lists and unions."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        for name, field in annotation.model_fields.items():
            yield prefix + name
            yield from _keys(field.annotation, f"{prefix}{name}.")
    for argument in get_args(annotation):
        yield from _keys(argument, prefix)
