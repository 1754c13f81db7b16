"""Named arrays and a JSON header in one .npz, written whole or not at all."""

import json
import os
import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from notchcast.errors import InputError

_HEADER = "notchcast.json"
_DAMAGE = (
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


def write_archive(
    path: Path, kind: str, version: int, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    header = json.dumps({"kind": kind, "version": version, "meta": meta, "arrays": list(arrays)})
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            _write_npz(file, {_HEADER: np.array(header.encode()), **arrays})
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _write_npz(file: BinaryIO, arrays: Mapping[str, np.ndarray]) -> None:
    """As `np.savez`, but it offers its core after each array: the pulse process may be waiting."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)
            os.sched_yield()


def read_archive(
    path: Path, kind: str, version: int
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The `meta` and `arrays` written in this `version` or an earlier one.

    Zip's checksums catch damage.
    """
    with path.open("rb") as file:
        try:
            archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
            header = json.loads(archive[_HEADER].item())
            arrays = {name: archive[name] for name in header["arrays"]}
        except _DAMAGE as error:
            raise InputError(f"{path} is damaged, or is no notchcast {kind}: {error}") from None
    if header["kind"] != kind:
        raise InputError(f"{path} is a {header['kind']}, not a {kind}")
    if header["version"] > version:
        raise InputError(
            f"{path} has {kind} format {header['version']}; this notchcast reads up to {version}"
        )
    return header["meta"], arrays
