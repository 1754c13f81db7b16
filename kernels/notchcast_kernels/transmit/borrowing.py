"""Kernels that only borrow their arrays."""

from numba.extending import is_jitted

from notchcast_kernels.jit import Function


def borrowing(compiled: Function) -> Function:
    """For a kernel that makes no array, nor do any that it calls.

    Numba would allocate a counter for each array that Python passes, and update it in every call.
    """
    if is_jitted(compiled):
        compiled.callee.targetoptions["_nrt"] = False  # type: ignore[attr-defined]
    return compiled
