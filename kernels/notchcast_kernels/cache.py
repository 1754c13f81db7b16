"""Where compiled kernels are kept between runs.

Numba's own cache watches only the file that defines a function, so it runs stale code when a callee
changes. Here the cache's folder is named after every source file that a kernel may call: those in
its own folder, in the package's root and in `lanes`. A kernel must call nothing else.
"""

import hashlib
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

import numba
from numba.core.runtime import rtsys
from platformdirs import user_cache_dir

_PACKAGE = Path(__file__).parent


def keep_on_disk(compiled: Any) -> None:
    """With no writable folder, the kernel compiles on every start."""
    users, numba.config.CACHE_LOCATOR_CLASSES = numba.config.CACHE_LOCATOR_CLASSES, _LOCATOR
    try:
        with suppress(RuntimeError):
            compiled.enable_caching()
            compiled._cache = _Optional(compiled._cache)
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = users


class Locator:
    """Numba's interface for a cache's place."""

    def __init__(self, folder: Path, line: int) -> None:
        self._folder, self._line = folder, line

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> Self | None:
        folder = _cache_folder(Path(file).parent)
        return cls(folder, function.__code__.co_firstlineno) if folder else None

    def ensure_cache_path(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return self._folder.name

    def get_disambiguator(self) -> str:
        return str(self._line)


_LOCATOR = f"{__name__}.{Locator.__name__}"


@cache
def _cache_folder(sources: Path) -> Path | None:
    folders = sources, _PACKAGE, _PACKAGE / "lanes"
    files = [path for folder in folders for path in sorted(folder.glob("*.py"))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]
    roots = numba.config.CACHE_DIR, sources / "__pycache__", user_cache_dir("notchcast")
    for root in filter(None, roots):
        with suppress(OSError):
            (folder := Path(root, f"{sources.name}-{digest}")).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


class _Optional:
    """Numba's cache fails the call if its disk is full or its files are damaged. This one compiles.

    There is no public way to ask for that, so it stands in for the dispatcher's private `_cache`.
    """

    def __init__(self, strict: Any) -> None:
        self._strict, self.cache_path = strict, strict.cache_path

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that its compiler needs. Machine code needs its runtime."""
        rtsys.initialize(context)
        try:
            return self._strict._load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self._strict.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            self._strict.save_overload(*arguments)
