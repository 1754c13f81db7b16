"""Compiled, a loop over lanes must do what the same source does in Python."""

import ctypes
import math
import mmap
import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from llvmlite import binding

from notchcast_kernels.jit import kernel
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

OUT_ROWS = 6


@kernel
def floats(x, y, out):
    sums, highest = 0.0, 0.0
    for i in lanes(len(x)):
        out[0, i] = math.sqrt(abs(x[i])) * 2 - 1 / (y[i] * y[i] + 1.0)
        out[1, i], out[2, i] = min(x[i], y[i]), max(x[i], y[i])
        out[3, i] = where((x[i] != y[i]) & (x[i] >= 0), y[i], -1.0)
        out[4, i] = where(x[i] != y[i], 1, 0) + where((x[i] == x[i]) | (y[i] < 0), 2, 0)
        out[5, i] += convert(x[i], np.float32)
        sums, highest = sums + where(x[i] > 0, x[i], 0.0), max(highest, y[i])
    return total(sums), greatest(highest)


@kernel
def integers(x, y, out):
    sums, highest, count, first = 0, 0, 0, -1
    for i in lanes(len(x)):
        n = convert(x[i], np.int64)
        out[0, i], out[1, i], out[2, i] = x[i], min(x[i], y[i]), x[i] <= y[i]
        out[3, i] = (n >> 2) * 100 - max(n, 0) % 9 + convert(i, np.int32)
        out[4, i] = common_bits(convert(x[i], np.uint32), convert(x[i] ^ y[i], np.uint32))
        out[5, i] = convert(convert(max(x[i], 0), np.float64), np.uint32)
        sums, highest, count = sums + n, max(highest, x[i]), count + total(x[i] > 0)
        first = first_where(x[i] <= y[i], i) if first < 0 else first
    return total(sums), greatest(highest), count, first


@kernel
def bits(x, y, out):
    word = 0
    for i in lanes(min(len(x), 32)):
        word |= pack(x[i] <= y[i], i)
    for i in lanes(3, len(x)):
        out[0, i] = y[i + -3]
    for i in lanes(len(x)):
        out[1, i] = unpack(word, i)
    return word


@kernel
def complexes(x, y, out):
    sums = 0j
    for i in lanes(len(x)):
        out[0, i], out[1, i], out[2, i] = x[i] * y[i], x[i] * (2 - 3j) - 1, 0.5 * x[i] + y[i]
        out[3, i], out[4, i] = x[i] * y[i].real, y[i].imag * x[i]
        out[5, i] *= x[i].real
        sums += x[i] * y[i]
    return total(sums)


def at_an_edge(values):
    """A copy, beyond whose end any read or write would crash."""
    page = np.frombuffer(mmap.mmap(-1, 2 * mmap.PAGESIZE), np.uint8)
    edge = ctypes.c_void_p(page.ctypes.data + mmap.PAGESIZE)
    assert ctypes.CDLL(None).mprotect(edge, mmap.PAGESIZE, 0) == 0
    copy = page[mmap.PAGESIZE - values.nbytes : mmap.PAGESIZE].view(values.dtype)
    copy[:] = values.ravel()
    return copy.reshape(values.shape)


def draw(random, dtype, size):
    if dtype.kind in "iu":
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, size, dtype, True)
    real, imag = random.normal(size=(2, size))
    special = random.choice([np.nan, np.inf, 0.0, 1.0], size)
    values = real + 1j * imag if dtype.kind == "c" else np.where(imag > 0.5, special, real)
    return values.astype(dtype)


CASES = [(floats, "f4"), (floats, "f8"), (complexes, "c8"), (complexes, "c16"), (bits, "i2")]
CASES += [(integers, "i1"), (integers, "u4")]


@pytest.mark.parametrize(("loop", "dtype"), CASES)
def test_it_does_what_python_does_and_stays_within_its_arrays(loop, dtype):
    random, dtype = np.random.default_rng(0), np.dtype(dtype)
    close = {"rtol": 1e-5, "atol": 1e-6} if dtype.char in "fF" else {"rtol": 1e-12}
    for size in range(41):
        x, y = (at_an_edge(draw(random, dtype, size)) for _ in range(2))
        plain = np.ones((OUT_ROWS, size), np.result_type(dtype, float))
        compiled = at_an_edge(plain)
        np.testing.assert_allclose(loop(x, y, compiled), loop.py_func(x, y, plain), **close)
        np.testing.assert_allclose(compiled, plain, **close)


@pytest.mark.parametrize(("name", "features"), [("generic", ""), ("haswell", "+avx2,+fma")])
def test_so_it_does_on_an_older_processor(name, features):
    if features and not binding.get_host_cpu_features().get("avx2"):
        pytest.skip("this processor cannot run that one's code")
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "what_python_does"]
    processor = {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features}
    subprocess.run(command, env=os.environ | processor, check=True)


@pytest.mark.parametrize(("loop", "dtype"), dict(CASES).items())
def test_it_compiles_for_arm(loop, dtype):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    arm = binding.Target.from_triple("aarch64-linux-gnu")
    x, out = np.ones(1, dtype), np.ones((OUT_ROWS, 1), np.result_type(dtype, float))
    signature = tuple(map(numba.typeof, (x, x, out)))
    loop.callee.compile(signature)
    module = binding.parse_assembly(loop.callee.inspect_llvm(signature))
    for function in module.functions:
        if function.name.startswith("NRT_") and not function.is_declaration:
            function.linkage = "available_externally"  # Numba's runtime is made for this processor
    machine = arm.create_target_machine()
    module.triple, module.data_layout = arm.triple, str(machine.target_data)
    assert "llvm." not in machine.emit_assembly(module)


@pytest.mark.parametrize(
    "array",
    [
        np.ones(8)[::2],
        np.ones(8, bool),
        np.frombuffer(bytes(64)),
        np.ones(8, complex),
        np.ones(8, int),
    ],
    ids=["gaps", "truths", "read-only", "complex", "integers"],
)
def test_what_it_cannot_do_does_not_compile(array):
    @numba.njit
    def rectify(x):
        for i in lanes(x.size):
            x[i] = abs(x[i])

    with pytest.raises(numba.TypingError):
        rectify(array)
