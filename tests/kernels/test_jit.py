import math
import weakref
from pathlib import Path

import numpy as np
from numba.core.runtime import _nrt_python, rtsys

import notchcast_kernels
from notchcast_kernels.jit import is_finite, kernel


def test_is_finite():
    assert all(map(is_finite, [0.0, -1e308, 5e-324]))
    assert not any(map(is_finite, [math.nan, math.inf, -math.inf]))


@kernel
def first_doubled(x, in_a_copy):
    return (x + x)[0] if in_a_copy else 2 * x[0]


@kernel
def tail(x):
    return len(x), x[1:]


def test_a_call_allocates_only_what_the_kernel_asks_for_and_frees_it():
    first_doubled(np.ones(3), True)
    _nrt_python.memsys_enable_stats()
    for in_a_copy in False, True:
        before = rtsys.get_allocation_stats()
        assert first_doubled(np.ones(3), in_a_copy) == 2
        after = rtsys.get_allocation_stats()
        assert after.mi_alloc - before.mi_alloc == after.mi_free - before.mi_free == in_a_copy
    _nrt_python.memsys_disable_stats()


def test_a_view_that_is_returned_keeps_its_array_alive():
    array = np.arange(3.0)
    watched, (_, rest) = weakref.ref(array), tail(array)
    del array
    assert watched() is not None
    assert rest.tolist() == [1, 2]
    del rest
    assert watched() is None


def test_no_kernel_uses_the_isfinite_that_fast_math_can_remove():
    sources = Path(notchcast_kernels.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if "math.isfinite(" in path.read_text()] == []
