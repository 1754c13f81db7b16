import os
import pickle
import subprocess
import sys
from pathlib import Path
from time import monotonic, sleep

import numpy as np
import pytest

from notchcast import Config, Engine, Observation, jobs
from notchcast.engine.engine import STAGES
from notchcast.engine.warmup import exercise_stage
from notchcast.server import compiling
from notchcast.tools.launch import write_config


@pytest.mark.parametrize("stage", STAGES)
def test_each_stage_runs_alone_and_is_queued(stage):
    exercise_stage(stage, Config())
    assert stage in compiling._STAGES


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
    assert not list(tmp_path.glob("cache/transmit-*/pulse.*.nbc"))  # the last in the queue


FIRST_JOBS = """
import pickle, sys
from notchcast import Config, jobs

jobs.warm_up()
loaded = set(sys.modules)
for parcel in pickle.load(sys.stdin.buffer):
    jobs.prepare(Config(), parcel)
print(*set(sys.modules) - loaded, *loaded & {"numba.np.arraymath"})
"""


def test_a_worker_imports_nothing_for_its_first_jobs_and_no_compiler():
    engine, rng = Engine(Config()), np.random.default_rng(0)
    for pulse in range(600):
        engine.step(
            Observation(pulse, busy=np.arange(16) == pulse // 2.7 % 5 + rng.random() // 0.9)
        )
    parcels = [engine.request(), engine.request()]
    assert {parcel.stage for parcel in parcels} == {"occupancy", "transmit"}
    jobs.warm_up()  # so that its kernels are in the cache
    command = [sys.executable, "-c", FIRST_JOBS]
    assert subprocess.check_output(command, input=pickle.dumps(parcels)).split() == []
