"""The one decorator that compiles a kernel, and its disk cache.

Numba's own cache watches only the file that defines a function, so it runs stale code when a callee
changes. Here a cache entry is named after every source file that the kernel may call: those in its
own folder and those in the package's root. A kernel must call nothing else.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import caching, codegen, compiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough to vectorise sums. "nnan" and "ninf" are left out: they would make `isnan` miss NaN.
_FASTMATH = {"arcp", "contract", "nsz", "reassoc"}


@cache
def _source_digest(folder: Path) -> str:
    sources = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


class _NamedBySources(caching.CompileResultCacheImpl):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._digest = _source_digest(Path(function.__code__.co_filename).parent)
        super().__init__(function)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}.{self._digest}"


class _Cache(caching.FunctionCache):
    _impl_class = _NamedBySources

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs the next start its cache, nothing more
            super().save_overload(signature, compiled)


class _SelfContained(codegen.JITCodeLibrary):
    """Keeps its own copy of each callee.

    Numba would share whichever copy was loaded first. Copies round differently, so a process that
    compiled a kernel and one that loaded it would not agree bit for bit.
    """

    def _finalize_final_module(self) -> None:
        callees = [f for f in self._final_module.functions if f.linkage.name == "linkonce_odr"]
        for callee in callees:
            callee.linkage = "internal"
        super()._finalize_final_module()  # makes the machine code
        for callee in callees:
            callee.linkage = "linkonce_odr"  # so that a caller of this kernel links each only once


class _Compiler(compiler.Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _SelfContained(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


def kernel(function: Function) -> Function:
    """Compile on first call. Division by zero gives inf or NaN, as in NumPy.

    A kernel whose name starts with an underscore is for other kernels only. It gets no way in from
    Python, which saves a good part of its compile time.
    """
    compiled = numba.njit(
        pipeline_class=_Compiler,
        fastmath=_FASTMATH,
        error_model="numpy",
        no_cfunc_wrapper=True,
        no_cpython_wrapper=function.__name__.startswith("_"),
    )(function)
    with suppress(RuntimeError):  # no writable folder: compile on every start
        compiled._cache = _Cache(function)
    return compiled


def specialised(compiled: Function, *examples: Any) -> Function:
    """A kernel's machine code for arguments of exactly the examples' types.

    It skips Numba's look at the types, half a microsecond a call. So it is only for the round trip,
    where each array is contiguous and of one dtype by construction.
    """
    return compiled.compile(tuple(map(numba.typeof, examples)))  # type: ignore[attr-defined]
