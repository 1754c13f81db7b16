"""Starting, resting, and the commands that read a file."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

import numpy as np

from bench.pages import table
from bench.wire import SIZES, Target
from notchcast import Config
from notchcast.tools.launch import Service, write_config


def seconds_to_ready(size, **environment):
    with tempfile.TemporaryDirectory() as folder:
        file, start_s = write_config(Config.parse(SIZES[size]), Path(folder)), perf_counter()
        service = Service(file, env=os.environ | environment)
        took_s = perf_counter() - start_s
        service.stop()
    return took_s


def first_and_typical_us():
    """The first pulse once connected, one in a steady stream, and one that wakes the service."""

    def after_a_pause():
        sleep(0.05)
        return target.ping()

    with Target({}, ["matrix"], settled=False) as target:
        first_us, steady_us = target.ping(), median(target.ping() for _ in range(500))
        return first_us, steady_us, median(after_a_pause() for _ in range(10))


def idle_share_and_memory_mb(size):
    with Target(SIZES[size], ["matrix"], settled=False) as target:
        target.drive(500, 100)

        def cpu_s():
            stats = (Path(f"/proc/{pid}/stat").read_text().split() for pid in target.pids())
            return sum(int(stat[13]) + int(stat[14]) for stat in stats) / os.sysconf("SC_CLK_TCK")

        before_s = cpu_s()
        sleep(10)
        return (cpu_s() - before_s) / 10, sum(target.resident_mb())


def start():
    with tempfile.TemporaryDirectory() as empty:
        rows = [
            (
                "Start to ready, cold",
                f"{seconds_to_ready('reference', NUMBA_CACHE_DIR=empty):.0f} s",
            )
        ]
    for size in "reference", "large":
        warm_s = median(seconds_to_ready(size) for _ in range(5))
        share, memory_mb = idle_share_and_memory_mb(size)
        rows.append((f"Start to ready, warm, {size}", f"{warm_s:.1f} s"))
        rows.append(
            (
                f"With no pulses, both processes, {size}",
                f"{share:.1%} of a core, {memory_mb:.0f} MB",
            )
        )
    first, steady, woken = np.median([first_and_typical_us() for _ in range(9)], axis=0)
    rows.append(("The first pulse", f"{first:.0f} µs, {first / steady:.1f}× a typical one"))
    rows.append(("A pulse that wakes both ends, after 50 ms", f"{woken:.0f} µs"))
    return table(["Measure", "Result"], rows)


def command_s(*words):
    def once():
        start_s = perf_counter()
        subprocess.run([sys.executable, "-m", "notchcast", *words], check=True, capture_output=True)
        return perf_counter() - start_s

    return f"{min(once(), once()):.2f}"


def write_inputs(folder, rows):
    random = np.random.default_rng(rows)
    heading = np.cumsum(0.1 * np.sin(np.arange(rows) / 40) + random.normal(0, 0.01, rows))
    steps = np.column_stack([30 * np.cos(heading), 30 * np.sin(heading), np.sin(heading)])
    track = np.column_stack([np.arange(rows), steps.cumsum(0) + random.normal(0, 1, (rows, 3))])
    np.savetxt(folder / "track.csv", track, "%.2f", ",", header="t,x,y,z", comments="")
    series = [0.3]
    for _ in range(rows - 1):
        series.append(3.9 * series[-1] * (1 - series[-1]))
    np.savetxt(folder / "series.csv", series)
    np.savetxt(folder / "waterfall.csv", random.normal(-95, 2, (rows, 128)), "%.1f", ",")


def commands():
    rows = {"forecast": ["track.csv"], "chaos": ["series.csv"], "replay": ["waterfall.csv"]}
    with tempfile.TemporaryDirectory() as folder:
        for length in 4000, 40_000:
            write_inputs(Path(folder), length)
            for command, row in rows.items():
                row.append(command_s(command, Path(folder, row[0]), "--json"))
    timed = [(f"`{command} {file}`", *times) for command, (file, *times) in rows.items()]
    return table(
        ["Command", "4000 rows, s", "40,000 rows, s"],
        [("`--help`", command_s("--help"), ""), *timed],
    )
