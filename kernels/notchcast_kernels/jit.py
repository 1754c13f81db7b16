"""The one decorator that compiles a kernel. With `NUMBA_DISABLE_JIT=1`, kernels stay Python."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.extending import is_jitted

from notchcast_kernels.cache import keep_on_disk
from notchcast_kernels.lanes import arithmetic, loops  # noqa: F401  (they teach Numba `lanes`)
from notchcast_kernels.linking import Callee, EntryPoint

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    # Enough to vectorise sums. "nnan" and "ninf" are left out: they would make `isnan` miss NaN.
    "fastmath": {"arcp", "contract", "nsz", "reassoc"},
    "error_model": "numpy",  # division by zero gives inf or NaN
    "nopython": True,
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile on first call.

    A kernel whose name starts with an underscore is compiled only into other kernels. Called from
    Python, it runs as Python.
    """
    if numba.config.DISABLE_JIT:
        return function
    if function.__name__.startswith("_"):
        callee = Callee(function, _OPTIONS)
        vars(function).update(callee=callee, _numba_type_=callee._numba_type_)  # the type is weak
        return function
    compiled: Any = EntryPoint(function, _OPTIONS)
    keep_on_disk(compiled)
    return compiled


@kernel
def is_finite(x: float) -> bool:
    """Numba's `isfinite` asks whether x − x is NaN, which "reassoc" may turn into 0 beforehand."""
    return abs(x) < math.inf


def specialised(compiled: Function, *examples: Any) -> Function:
    """A kernel's machine code for arguments of exactly the examples' types.

    It skips Numba's look at the types, half a microsecond a call. So it is only for the round trip,
    where each array is contiguous and of one dtype by construction.
    """
    if not is_jitted(compiled):
        return compiled
    return compiled.compile(tuple(map(numba.typeof, examples)))  # type: ignore[attr-defined]
