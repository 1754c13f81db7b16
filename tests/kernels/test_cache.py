import os
import shutil
import subprocess
import sys

import pytest

import notchcast_kernels

CALLER = """
from notchcast_kernels.jit import kernel
from callee import value

@kernel
def twice():
    return 2 * value()

print(twice(), len(twice.stats.cache_hits))
"""
CALLEE = "from notchcast_kernels.jit import kernel\n@kernel\ndef value():\n    return {}\n"


def run(folder, **environment):
    inherited = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-c", "import caller"]
    return subprocess.check_output(
        command, cwd=folder, env=inherited | environment, text=True
    ).split()


def test_a_change_to_a_callee_in_another_file_is_compiled(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    assert run(tmp_path) == ["2", "0"]
    assert run(tmp_path) == ["2", "1"]
    (tmp_path / "callee.py").write_text(CALLEE.format(4))
    assert run(tmp_path) == ["8", "0"]


def test_so_is_a_change_to_lanes(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    package, skipped = tmp_path / "notchcast_kernels", shutil.ignore_patterns("__pycache__")
    shutil.copytree(notchcast_kernels.__path__[0], package, ignore=skipped)
    run(tmp_path)
    with (package / "lanes" / "loops.py").open("a") as source:
        source.write("# changed")
    assert run(tmp_path) == ["2", "0"]


@pytest.mark.parametrize(("files", "kept_bytes"), [("*.nbi", 0), ("*.nbc", 40)])
def test_a_damaged_cache_is_compiled_again(tmp_path, files, kept_bytes):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    run(tmp_path)
    for path in tmp_path.rglob(files):
        os.truncate(path, kept_bytes)
    assert [run(tmp_path), run(tmp_path)] == [["2", "0"], ["2", "1"]]


def test_kernels_run_with_no_writable_folder(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    (tmp_path / "__pycache__").touch()  # a file in the folder's place stops even root
    homeless = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    assert run(tmp_path, **homeless) == run(tmp_path, **homeless) == ["2", "0"]


NULLS = """
import numpy as np
from notchcast import Config
from notchcast.engine.transmit import Transmitter

transmitter = Transmitter(Config())
for bearing_deg in range(20, 60):
    tracks = np.array([[0, bearing_deg, 0.1, 1], [1, -bearing_deg - 0.3, 0.2, 1]])
    print(transmitter.decide(np.zeros(16), tracks, 1.0).look_gain)
"""


def test_code_just_compiled_and_code_from_the_cache_agree_to_the_bit(tmp_path):
    (tmp_path / "caller.py").write_text(NULLS)
    compiled, loaded = (run(tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert compiled == loaded != []


MIXED = """
import pickle, numba
from notchcast_kernels.jit import kernel

@numba.njit
def plain(x):
    return min(x, 5)

@kernel
def inner(x):
    return plain(x) + 1

@kernel
def outer(x):
    return inner(1) + inner(2) + inner(x)

users = numba.njit(lambda x: outer(x) + min(x, 1))
print(outer(9), inner(9), plain(9), users(9), len(inner.callee.signatures))
print(pickle.loads(pickle.dumps(outer)) is outer)
"""


def test_a_callee_compiles_once_and_can_still_be_called_from_python_or_numba(tmp_path):
    (tmp_path / "caller.py").write_text(MIXED)
    assert run(tmp_path) == ["11", "6", "5", "12", "1", "True"]
