"""The one decorator that compiles a kernel. With `NUMBA_DISABLE_JIT=1`, kernels stay Python."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import codegen, compiler
from numba.extending import is_jitted, register_jitable

from notchcast_kernels.cache import keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])


class _SelfContained(codegen.JITCodeLibrary):
    """Keeps its own copy of each callee.

    Numba would share whichever copy was loaded first. Copies round differently, so a process that
    compiled a kernel and one that loaded it would not agree bit for bit. The public
    option `forceinline` does the same, but a cold start then compiles for 36 s instead of 30.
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


_OPTIONS = {
    # Enough to vectorise sums. "nnan" and "ninf" are left out: they would make `isnan` miss NaN.
    "fastmath": {"arcp", "contract", "nsz", "reassoc"},
    "error_model": "numpy",  # division by zero gives inf or NaN
    "pipeline_class": _Compiler,
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile on first call.

    A kernel whose name starts with an underscore is compiled only into other kernels, which saves a
    good part of its compile time. Called from Python, it runs as Python.
    """
    if function.__name__.startswith("_"):
        return register_jitable(**_OPTIONS)(function)
    compiled = numba.njit(**_OPTIONS)(function)
    if is_jitted(compiled):
        keep_on_disk(compiled)
    return compiled


def specialised(compiled: Function, *examples: Any) -> Function:
    """A kernel's machine code for arguments of exactly the examples' types.

    It skips Numba's look at the types, half a microsecond a call. So it is only for the round trip,
    where each array is contiguous and of one dtype by construction.
    """
    if not is_jitted(compiled):
        return compiled
    return compiled.compile(tuple(map(numba.typeof, examples)))  # type: ignore[attr-defined]
