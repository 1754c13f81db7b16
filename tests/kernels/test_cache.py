import os
import subprocess
import sys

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


def test_kernels_run_with_no_writable_folder(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    (tmp_path / "__pycache__").touch()  # a file in the folder's place stops even root
    homeless = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    assert run(tmp_path, **homeless) == run(tmp_path, **homeless) == ["2", "0"]
