"""Compiled, a loop over lanes must do what the same source does in Python."""

import math
import os
import subprocess
import sys

import numba
import numpy as np
import pytest

import notchcast_kernels.jit  # noqa: F401  (it teaches Numba `lanes`)
from notchcast_kernels.lanes import (
    common_bits,
    convert,
    first_where,
    greatest,
    lanes,
    pack,
    total,
    unpack,
    where,
)

SIZES = [0, 1, 5, 8, 15, 16, 17, 31, 32]


@numba.njit
def arithmetic(size, small, real, words, out):
    for i in lanes(size):
        x, n = real[i + 3], convert(small[i], np.int32)
        out[0, i] = math.sqrt(abs(x)) * 2 - 1 / (x * x + 1.0)
        out[1, i] = where((small[i] > 0) | (x <= 0.0), min(x, 0.5), max(n, -3))
        out[2, i] = (n >> 2) * 100 + max(n, 0) % 9 + convert(i, np.int32)
        out[3, i] = common_bits(words[i], words[i] ^ words[i + 1])
        out[4, i] += convert(x * 10, np.int16) + (n != 0)
    return 0


@numba.njit
def across(size, small, real, words, out):
    sums, highest, count, bits, first = 0.0, 0, 0, 0, -1
    for i in lanes(size):
        sums, highest = sums + real[i], max(highest, small[i])
        count += total(small[i] > 0)
        bits |= pack(small[i] <= 0, i)
        out[0, i] = unpack(words[0], i)
        first = first_where(real[i] < 1e-9, i) if first < 0 else first
    return total(sums), greatest(highest), count, bits, first


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("loop", [arithmetic, across])
def test_it_does_what_python_does_and_writes_nothing_past_the_end(loop, size):
    random = np.random.default_rng(size)
    small, real = random.integers(-128, 128, 64, np.int8), random.normal(size=64)
    words, (compiled, plain) = random.integers(2**32, size=64, dtype=np.uint32), np.ones((2, 5, 64))
    expected = loop.py_func(size, small, real, words, plain)
    assert loop(size, small, real, words, compiled) == pytest.approx(expected, rel=1e-12)
    np.testing.assert_allclose(compiled, plain, rtol=1e-12)


def test_an_array_with_gaps_is_refused():
    @numba.njit
    def clear(array):
        for i in lanes(array.size):
            array[i] = 0.0

    with pytest.raises(numba.TypingError):
        clear(np.ones(8)[::2])


def test_so_it_does_on_a_processor_with_no_mask_registers():
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "what_python_does"]
    subprocess.run(command, env=os.environ | {"NUMBA_CPU_NAME": "generic"}, check=True)
