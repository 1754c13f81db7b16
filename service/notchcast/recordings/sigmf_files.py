"""Finds a SigMF recording's metadata and samples, side by side or in an archive.

The sigmf package's reader unpacks an archive into memory, and takes its last header with its first
samples, so archives are opened here.
"""

import gzip
import json
import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from notchcast.errors import InputError
from notchcast.tables.source import open_source, scratch_folder, unpack

_META, _DATA = ".sigmf-meta", ".sigmf-data"
_ARCHIVE = re.compile(r".*\.sigmf(\.gz|\.xz|\.zip)?", re.IGNORECASE)
_PART = re.compile(r"(.*)\.sigmf-(meta|data)(\.gz)?", re.IGNORECASE)
_DAMAGE = (
    tarfile.TarError,
    gzip.BadGzipFile,
    zipfile.BadZipFile,
    lzma.LZMAError,
    zlib.error,
    EOFError,
    RuntimeError,  # a zip with a password
)

Metadata = dict[str, Any]


def recognises(path: Path) -> bool:
    named_by_stem = not path.exists() and Path(f"{path}{_META}").exists()
    return named_by_stem or bool(_PART.fullmatch(path.name) or _ARCHIVE.fullmatch(path.name))


def locate(path: Path, wanted: str | None, files: ExitStack) -> tuple[Metadata, Path]:
    """The metadata, and a plain file of the samples. `wanted` names one of an archive's."""
    plain = scratch_folder(files) / "samples"
    if _ARCHIVE.fullmatch(path.name):
        try:
            return _extract(path, _members(path, files), wanted, plain), plain
        except _DAMAGE as error:
            cause = str(error).splitlines()[0].rstrip(":")
            raise InputError(f"{path}: the archive is damaged or cut short ({cause})") from None
    part = _PART.fullmatch(path.name)
    stem = path.with_name(part[1]) if part else path
    with open_source(_beside(f"{stem}{_META}")) as source:
        metadata = json.load(source.stream)
    data = _beside(str(path.with_name(_dataset(metadata, stem.name))))
    return metadata, unpack(data, plain) if data.suffix == ".gz" else data


def _dataset(metadata: Metadata, stem: str) -> str:
    return metadata["global"].get("core:dataset") or f"{stem}{_DATA}"


def _beside(name: str) -> Path:
    for path in (Path(name), Path(f"{name}.gz")):
        if path.exists():
            return path
    raise InputError(f"{name} is missing; SigMF needs the metadata and the samples side by side")


def _members(path: Path, files: ExitStack) -> dict[PurePosixPath, Callable[[], Any]]:
    """What opens each file of the archive."""
    if path.suffix.lower() == ".zip":
        zipped = files.enter_context(zipfile.ZipFile(path))
        return {PurePosixPath(name): partial(zipped.open, name) for name in zipped.namelist()}
    tar = files.enter_context(tarfile.open(path))  # noqa: SIM115
    members = [member for member in tar if member.isfile()]
    while tar.fileobj.read(1 << 20):  # a checksum comes last, past where tarfile stops
        pass
    return {PurePosixPath(member.name): partial(tar.extractfile, member) for member in members}


def _extract(
    path: Path, members: dict[PurePosixPath, Callable[[], IO[bytes]]], wanted: str | None, to: Path
) -> Metadata:
    # macOS adds a ._NAME beside each file that it archives.
    metas = [name for name in members if name.suffix == _META and not name.name.startswith("._")]
    if not metas:
        raise InputError(f"{path}: not valid SigMF: the archive has no {_META} file")
    names = {meta: str(meta.with_suffix("")) for meta in metas}
    chosen = [meta for meta in metas if wanted in (None, meta.stem, names[meta])]
    if len(chosen) != 1:
        listed = ", ".join(map(repr, names.values()))
        raise InputError(f"{path}: choose one of its recordings with --recording: {listed}")
    (meta,) = chosen
    metadata = json.load(members[meta]())
    data = meta.with_name(_dataset(metadata, meta.stem))
    if data not in members:
        raise InputError(f"{path}: {str(data)!r} is missing from the archive")
    with to.open("xb") as plain:
        shutil.copyfileobj(members[data](), plain)
    return metadata
