"""Asking the operating system for a quiet place to run, and telling systemd how things stand."""

import ctypes
import gc
import os
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import perf_counter_ns

from notchcast.config.service import Realtime

_MCL_CURRENT, _MCL_FUTURE = 1, 2  # from sys/mman.h
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_TURN_NS = 10_000  # short beside a round trip
_WAIT_PER_TURN = 100  # Linux leaves an idle thread a third of this share
_DEEPEST_FOLDER_BYTES = 70  # leaves room for two names in the 103 of a socket's path


def tune(realtime: Realtime) -> dict[str, str]:
    """Apply the settings to this thread and those it starts. Returns why any could not be had."""
    gc.collect()
    gc.freeze()  # a full collection of what start-up made would take tens of milliseconds
    settings: dict[str, Callable[[], None]] = {
        "cpus": lambda: _pin(set(realtime.cpus)),
        "fifo_priority": lambda: _run_first(realtime.fifo_priority or 0),
        "lock_memory": _lock_memory,
    }
    denied = {}
    for setting, apply in settings.items():
        try:
            if getattr(realtime, setting):
                apply()
        except (OSError, AttributeError) as error:  # AttributeError: not on this platform
            denied[f"realtime.{setting}"] = str(error)
    return denied


def keep_freed_memory(matrix_bytes: int) -> None:
    """By default glibc hands a freed matrix back to the kernel, and the next one faults it in."""
    kept_bytes = min(max(4 * matrix_bytes, 2**21), 2**25)
    with suppress(AttributeError):  # another C library
        for option in _M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD:
            ctypes.CDLL(None).mallopt(option, kept_bytes)


def lower_priority(realtime: Realtime, pid: int | None = None) -> None:
    """Keep a process, by default this one, out of the pulses' way. Linux asks for each thread."""
    pid, others = pid or os.getpid(), set(range(os.cpu_count() or 1)) - set(realtime.cpus)
    for thread in [int(task.name) for task in Path(f"/proc/{pid}/task").glob("*")] or [pid]:
        with suppress(OSError, AttributeError):
            if realtime.idle_worker:
                os.setpriority(os.PRIO_PROCESS, thread, 19)
            policy = os.SCHED_IDLE if realtime.idle_worker else os.SCHED_BATCH
            os.sched_setscheduler(thread, policy, os.sched_param(0))
        with suppress(OSError, AttributeError):
            if realtime.cpus:
                os.sched_setaffinity(thread, others)


def give_way_often() -> None:
    """Have this thread offer its core between calls.

    A process that polls yields to it, whatever its priority, and would lose a whole time slice.
    Behind one that does not yield, its turns grow longer, so that it still gets its share.
    """
    due_ns = 0

    def offer(*_: object) -> None:
        nonlocal due_ns
        if (before_ns := perf_counter_ns()) >= due_ns:
            os.sched_yield()
            now_ns = perf_counter_ns()
            due_ns = now_ns + _TURN_NS + (now_ns - before_ns) // _WAIT_PER_TURN

    sys.setprofile(offer)


def socket_folder() -> tempfile.TemporaryDirectory[str]:
    """A private folder for ipc sockets, even if the usual place for one is too deep, or gone."""
    for parent in None, "/tmp", "/dev/shm":
        with suppress(OSError):
            if len(os.fsencode(parent or tempfile.gettempdir())) <= _DEEPEST_FOLDER_BYTES:
                return tempfile.TemporaryDirectory(prefix="notchcast-", dir=parent)
    raise OSError("no temporary folder can be written; set TMPDIR to one with a short path")


def _pin(cpus: set[int]) -> None:
    os.sched_setaffinity(0, cpus)
    if missing := cpus - os.sched_getaffinity(0):
        raise OSError(f"cores {sorted(missing)} are not available")


def _run_first(priority: int) -> None:
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))


def _lock_memory() -> None:
    if ctypes.CDLL(None, use_errno=True).mlockall(_MCL_CURRENT | _MCL_FUTURE):
        raise OSError(f"{os.strerror(ctypes.get_errno())}; raise the memlock limit")


def under_systemd() -> bool:
    return "NOTIFY_SOCKET" in os.environ


def notify_systemd(state: bytes) -> None:
    """sd_notify(3). Does nothing outside systemd, and never waits."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, suppress(OSError):
            abstract = address.startswith("@")
            manager.sendto(state, socket.MSG_DONTWAIT, "\0" + address[1:] if abstract else address)
