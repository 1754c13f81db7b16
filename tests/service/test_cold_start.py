import os
import subprocess
import sys
from pathlib import Path
from time import monotonic, sleep

import pytest

from notchcast import Config
from notchcast.engine.engine import STAGES
from notchcast.engine.warmup import exercise_stage
from notchcast.server import compiling
from notchcast.tools.launch import write_config


@pytest.mark.parametrize("stage", STAGES)
def test_each_stage_runs_alone_and_is_queued(stage):
    exercise_stage(stage, Config())
    assert stage in compiling._LONGEST_FIRST


def command_of(pid):
    """Empty once it has ended."""
    try:
        return Path(f"/proc/{pid}/cmdline").read_text()
    except OSError:
        return ""


def within_a_minute(look):
    deadline = monotonic() + 60
    while not (found := look()) and monotonic() < deadline:
        sleep(0.05)
    return found


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core compiles alone")
def test_stopping_a_cold_start_stops_every_compiler(tmp_path):
    command = [sys.executable, "-m", "notchcast", "serve", "--config"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    with subprocess.Popen([*command, write_config(Config(), tmp_path)], env=environment) as service:
        children = Path(f"/proc/{service.pid}/task/{service.pid}/children")
        compilers = within_a_minute(
            lambda: [p for p in children.read_text().split() if compiling.__name__ in command_of(p)]
        )
        service.terminate()
    assert compilers
    assert service.returncode == 0
    assert within_a_minute(lambda: not any(map(command_of, compilers)))
    assert not list(tmp_path.glob("cache/positions-*/*.nbc"))  # the last in the queue
