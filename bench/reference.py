"""Writes the manual's lists of settings and flags from their declarations.

python -m bench.reference
"""

from typing import Literal, get_args, get_origin

import tomli_w

from bench.pages import fill, table
from notchcast import Config
from notchcast.engine.engine import FLAGS


def allowed(field):
    kinds = field.annotation, *get_args(field.annotation)
    choices = [f'`"{c}"`' for kind in kinds if get_origin(kind) is Literal for c in get_args(kind)]
    signs = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}
    limits = [
        f"{sign}{getattr(rule, name):g}"
        for rule in field.metadata
        for name, sign in signs.items()
        if hasattr(rule, name)
    ]
    return f" ({listed})" if (listed := ", ".join(choices + limits)) else ""


def as_toml(value):
    if value is None:
        return "unset"
    return f"`{value:g}`" if type(value) is float else f"`{tomli_w.dumps({'x': value})[4:-1]}`"


def settings():
    parts = []
    for name, section in Config():
        defaults, fields = section.model_dump(mode="json"), type(section).model_fields
        rows = [
            (f"`{key}`", as_toml(defaults[key]), field.description + allowed(field))
            for key, field in fields.items()
        ]
        parts.append(f"## [{name}]\n\n" + table(["Key", "Default", "Meaning (allowed)"], rows))
    return "\n\n".join(parts)


def flags():
    return table(["Flag", "Meaning"], [(f"`{flag}`", FLAGS[flag]) for flag in FLAGS])


if __name__ == "__main__":
    for part in settings, flags:
        fill(f"reference {part.__name__}", part())
