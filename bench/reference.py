"""Writes the manual's lists of settings and flags from their declarations.

python -m bench.reference
"""

from typing import Literal, get_args, get_origin

import tomli_w

from bench.pages import fill, table
from notchcast import Config
from notchcast.engine.engine import FLAGS


def describe(field):
    kinds = field.annotation, *get_args(field.annotation)
    choices = [f'`"{c}"`' for kind in kinds if get_origin(kind) is Literal for c in get_args(kind)]
    signs = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}
    limits = [
        f"{sign} {getattr(rule, name):g}"
        for rule in field.metadata
        for name, sign in signs.items()
        if hasattr(rule, name)
    ]
    return ", ".join(choices + limits), field.description


def as_toml(value):
    if value is None:
        return "unset"
    return f"`{value:g}`" if type(value) is float else f"`{tomli_w.dumps({'x': value})[4:-1]}`"


def settings():
    parts = []
    for name, section in Config():
        defaults, fields = section.model_dump(mode="json"), type(section).model_fields
        rows = [(f"`{key}`", as_toml(defaults[key]), *describe(fields[key])) for key in fields]
        parts.append(f"## [{name}]\n\n" + table(["Key", "Default", "Allowed", "Meaning"], rows))
    return "\n\n".join(parts)


if __name__ == "__main__":
    fill("configuration.md", "settings", settings())
    fill("protocol.md", "flags", table(["Flag", "Meaning"], [(f"`{f}`", FLAGS[f]) for f in FLAGS]))
