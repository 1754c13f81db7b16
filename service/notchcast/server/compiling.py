"""A cold start on several cores: each process compiles whole stages into the cache.

A pipe holds a byte for each stage, and a process that is free reads the next. Nothing depends on
the other processes: what they leave undone, the service compiles when it builds its engine.
"""

import os
import pickle
import subprocess
import sys
from contextlib import ExitStack, suppress
from threading import Thread

from notchcast.config import Config
from notchcast.engine.warmup import exercise_stage

# They take about 12, 8, 6, 8 and 5 s, so that in this order two processes finish together.
_STAGES = "occupancy", "bearings", "positions", "sensing", "transmit"
_MOST_PROCESSES = 3  # each takes some 400 MB, and with more the longest stage is the limit


def compile_stages(config: Config) -> None:
    queue, filling = os.pipe()
    os.write(filling, bytes(range(len(_STAGES))))
    os.close(filling)
    with ExitStack() as stack:
        stack.callback(os.close, queue)
        others = []
        with suppress(OSError):
            for _ in range(min(_cores(), _MOST_PROCESSES) - 1):
                others.append(_start_compiler(config, queue, stack))
        _take_stages(config, queue)
        for other in others:
            other.wait()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _start_compiler(config: Config, queue: int, stack: ExitStack) -> subprocess.Popen[bytes]:
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(queue)],
        bufsize=0,
        stdin=subprocess.PIPE,  # its end tells the process that the service has gone
        stderr=subprocess.DEVNULL,  # the service meets the same error, and reports it
        pass_fds=[queue],
        process_group=0,
    )
    assert stack.enter_context(process).stdin
    pickle.dump(config, process.stdin)  # type: ignore[arg-type]
    return process


def _take_stages(config: Config, queue: int) -> None:
    while turn := os.read(queue, 1):
        exercise_stage(_STAGES[turn[0]], config)


def _exit_with_the_service() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    service_config = pickle.load(sys.stdin.buffer)
    Thread(target=_exit_with_the_service, daemon=True).start()
    _take_stages(service_config, int(sys.argv[1]))
    os._exit(0)  # the service is waiting, and Python's own exit is slow
