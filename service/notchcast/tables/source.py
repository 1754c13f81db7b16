"""A file's bytes, gzipped or not."""

import gzip
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from tempfile import TemporaryDirectory

from notchcast.errors import InputError

_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class Source:
    stream: BufferedReader | gzip.GzipFile
    _stored: BufferedReader
    _stored_bytes: int

    @property
    def packed(self) -> bool:
        return self.stream is not self._stored

    @property
    def progress(self) -> float:
        """The share of the file read so far; 0 for a pipe."""
        return self._stored.tell() / self._stored_bytes if self._stored_bytes else 0.0


@contextmanager
def open_source(path: Path) -> Iterator[Source]:
    with path.open("rb") as stored:
        packed = stored.peek(2).startswith(_GZIP_MAGIC)
        stream = gzip.GzipFile(fileobj=stored) if packed else stored
        try:
            yield Source(stream, stored, path.stat().st_size)
        except (gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{path}: the gzip data is damaged ({error})") from None


def scratch_folder(files: ExitStack) -> Path:
    return Path(files.enter_context(TemporaryDirectory(prefix="notchcast-")))


def unpack(path: Path, target: Path) -> Path:
    """Make the plain bytes of `path` available at `target`, for a reader that must seek."""
    with open_source(path) as source:
        if not source.packed:
            target.symlink_to(path.absolute())
            return target
        with target.open("xb") as plain:
            try:
                shutil.copyfileobj(source.stream, plain)
            except EOFError:
                raise InputError(f"{path}: the gzip data is cut short") from None
    return target
