"""Checks of the files that a command will write, made before it does any work."""

from pathlib import Path

from notchcast.errors import InputError


def check_picture(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: a plot's name must end in .png, .svg or .pdf")


def check_outputs(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    taken = [path for path in inputs if path]
    for path in filter(None, outputs):
        if not path.parent.is_dir():
            raise InputError(f"{path}: there is no folder {path.parent}")
        for other in taken:
            both_exist = path.exists() and other.exists()
            if path.samefile(other) if both_exist else path.resolve() == other.resolve():
                raise InputError(f"writing {path} would overwrite {other}; choose another name")
        taken.append(path)
