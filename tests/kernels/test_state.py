import gc
from typing import NamedTuple

import numpy as np
import pytest

from notchcast_kernels.jit import kernel
from notchcast_kernels.state import Fixed, Scratch, aligned, learned_arrays, view


class Inner(NamedTuple):
    cube: np.ndarray
    gain: float


class Outer(NamedTuple):
    counter: np.ndarray
    inner: Inner
    step: int
    enabled: bool


@kernel
def advance(outer):
    if outer.enabled:
        outer.counter[0] += outer.step
    return outer.inner.gain * outer.inner.cube[1][2, 3] + outer.inner.cube.size


def new_outer():
    return Outer(
        np.zeros(1, np.int8), Inner(np.arange(24, dtype="f4").reshape(2, 3, 4), 0.5), -3, True
    )


def test_a_kernel_reads_and_writes_the_states_own_arrays():
    outer = new_outer()
    assert advance(view(outer)) == 0.5 * 23 + 24
    assert learned_arrays(outer).keys() == {"counter", "inner.cube"}
    assert learned_arrays(outer)["counter"][0] == -3


def test_a_view_keeps_its_arrays_alive():
    compiled = view(new_outer())
    gc.collect()
    litter = [np.full(24, 7, "f4") for _ in range(100)]
    assert advance(compiled) == 0.5 * 23 + 24 != litter[0][0]


def test_a_strided_array_is_refused():
    with pytest.raises(ValueError, match="contiguous"):
        view(Inner(np.zeros((4, 4)).T, 1.0))


def test_aligned_copies_start_on_a_cache_line():
    copies = [aligned(np.arange(size)) for size in range(1, 9)]
    assert {copy.ctypes.data % 64 for copy in copies} == {0}
    assert copies[2].tolist() == [0, 1, 2]


def test_only_learned_fields_are_named():
    class Model(NamedTuple):
        weights: np.ndarray
        work: Scratch[np.ndarray]
        table: Fixed[Inner]

    assert list(learned_arrays(Model(np.ones(1), np.ones(1), new_outer().inner))) == ["weights"]


@kernel
def _count(outer):
    outer.counter[0] += 1


def test_a_private_kernel_runs_as_python_on_a_view():
    outer = new_outer()
    _count(view(outer))
    assert outer.counter[0] == 1
