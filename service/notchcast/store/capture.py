"""A live run on disk: a snapshot, then every event, each with what was decided.

After a line with the version, each record is a length, a CRC-32 (both little-endian uint32) and one
msgpack list whose first item names its kind. Arrays are .npy files inside ext type 1.
"""

import io
import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import msgpack
import numpy as np

from notchcast.config import Config
from notchcast.engine.parcel import Parcel
from notchcast.engine.snapshot import Snapshot, split_records
from notchcast.errors import InputError
from notchcast.store.migrations import VERSIONS, upgrade

VERSION = 2

_MAGIC = b"notchcast capture %d\n"
_PREFIX = struct.Struct("<II")

Record = tuple[Any, ...]


class CaptureWriter:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = path.open("xb")
        self._file.write(_MAGIC % VERSION)

    def write(self, records: Iterable[Record]) -> None:
        for record in records:
            body = msgpack.packb(_by_name(*record), default=_pack_array)
            self._file.write(_PREFIX.pack(len(body), zlib.crc32(body)) + body)
        self._file.flush()

    def close(self) -> None:
        self._file.close()


def read_capture(path: Path) -> Iterator[Record]:
    """Every whole record. The last is ("end",) unless the file was cut off or damaged there."""
    with path.open("rb") as file:
        if (magic := file.readline(64)) not in [_MAGIC % n for n in range(1, VERSION + 1)]:
            newer = magic.startswith(b"notchcast capture ") and magic.endswith(b"\n")
            raise InputError(
                f"{path} is from a later notchcast" if newer else f"{path} is no notchcast capture"
            )
        size_bytes = path.stat().st_size
        while body := _next_body(file, size_bytes):
            yield msgpack.unpackb(body, use_list=False, ext_hook=_unpack_array)


def _by_name(kind: str, *content: Any) -> Record:
    """Snapshots are stored field by field, and the first says which version each stage has."""
    parts = [
        part._replace(arrays=split_records(part.arrays)) if isinstance(part, Snapshot) else part
        for part in content
    ]
    return (kind, *parts, VERSIONS) if kind == "start" else (kind, *parts)


def stored_snapshot(stored: Any, versions: Mapping[str, int], config: Config) -> Snapshot:
    """A record's snapshot, brought up to date."""
    arrays, parcels, timeline = stored
    if isinstance(timeline, tuple):  # version 1
        timeline = dict(zip(("pulse", "run", "late_pulse", "late_count"), timeline, strict=False))
    snapshot = Snapshot(arrays, tuple(Parcel(*parcel) for parcel in parcels), timeline)
    return upgrade(snapshot, versions, config)


def _next_body(file: BinaryIO, size_bytes: int) -> bytes | None:
    prefix = file.read(_PREFIX.size)
    if len(prefix) < _PREFIX.size:
        return None
    length, checksum = _PREFIX.unpack(prefix)
    body = file.read(min(length, size_bytes))
    return body if len(body) == length and zlib.crc32(body) == checksum else None


def _pack_array(array: np.ndarray) -> msgpack.ExtType:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return msgpack.ExtType(1, file.getvalue())


def _unpack_array(_: int, data: bytes) -> np.ndarray:
    return np.load(io.BytesIO(data), allow_pickle=False)
