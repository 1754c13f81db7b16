"""Calls from Python beside their peers: bench/calls, through pytest-benchmark."""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from bench.pages import table


def figure(value):
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def calls():
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.json")
        options = (
            "-q",
            "--benchmark-quiet",
            "--benchmark-max-time=0.3",
            f"--benchmark-json={results}",
        )
        command = [sys.executable, "-m", "pytest", Path(__file__).parents[1] / "calls", *options]
        subprocess.run(command, check=True, stdout=sys.stderr)
        benchmarks = json.loads(results.read_text())["benchmarks"]
    groups = defaultdict(lambda: defaultdict(list))
    for result in benchmarks:
        if who := result["extra_info"].get("who"):  # the others time one stage, for profiling
            groups[result["group"]][who].append(1e6 * result["stats"]["median"])
    rows = []
    for group, turns in groups.items():
        times_us = {who: median(medians) for who, medians in turns.items()}
        own_us = times_us.pop("notchcast")
        peers = (f"{who} {figure(us)} ({figure(us / own_us)}×)" for who, us in times_us.items())
        rows.append((group, f"**{figure(own_us)}**", ", ".join(peers)))
    return table(["Call", "notchcast, µs", "Peers, µs"], rows)
