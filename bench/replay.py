"""Replay's verdicts on public recordings, and how its time and memory grow with a file."""

import gzip
import json
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from bench.pages import main, table

CHANNELS, PULSES = 16, 10_000
RECORDINGS = (
    "ath9k_rfelten_dump.csv",
    "insectt_periodic1.csv",
    "insectt_ble42.csv",
    "rtl_power_fm_90sweeps.csv",
    "tdlte_strong.sigmf-meta",
    "tdlte_weak.sigmf-meta",
    "ble_aoa_inhand_a.csv",
)


def hopping(pulses: int) -> np.ndarray:
    return np.arange(pulses) * 7 % CHANNELS


def levels_db(pulses: int, bins: int) -> np.ndarray:
    busy = np.repeat(np.eye(CHANNELS)[hopping(pulses)], bins // CHANNELS, axis=1)
    return 30 * busy - 95 + np.random.default_rng(0).normal(size=busy.shape)


def rtl_power(folder: Path, pulses: int) -> Path:
    path = folder / "sweeps.csv"
    times = np.datetime_as_string(np.datetime64("2021-03-04T10:00:00") + np.arange(pulses))
    with path.open("w") as file:
        for when, sweep in zip(times, levels_db(pulses, 128).round(2), strict=True):
            for hop, cells in enumerate(sweep.reshape(4, -1).tolist()):
                low = 90_000_000 + 2_000_000 * hop
                row = [*when.split("T"), low, low + 2_000_000, 62500.0, 64, *cells, cells[-1]]
                print(*row, sep=", ", file=file)
    return path


def waterfall_csv(folder: Path, pulses: int) -> Path:
    path = folder / "waterfall.csv"
    np.savetxt(path, np.column_stack([np.arange(pulses), levels_db(pulses, 64)]), "%.2f", ",")
    return path


def waterfall_csv_gz(folder: Path, pulses: int) -> Path:
    path = folder / "waterfall.csv.gz"
    path.write_bytes(gzip.compress(waterfall_csv(folder, pulses).read_bytes(), 1))
    return path


def waterfall_npy(folder: Path, pulses: int) -> Path:
    path = folder / "waterfall.npy"
    np.save(path, levels_db(pulses, 256).astype(np.float32))
    return path


def sigmf_ci16(folder: Path, pulses: int) -> Path:
    centers = (np.arange(CHANNELS) + 0.5) / CHANNELS - 0.5
    tones = 8000 * np.exp(2j * np.pi * np.outer(centers, np.arange(1024)))
    noise = np.random.default_rng(0).normal(0, 30, (CHANNELS, 2048))
    (tones.view(float) + noise).astype("<i2")[hopping(pulses)].tofile(folder / "iq.sigmf-data")
    path, fields = folder / "iq.sigmf-meta", {"core:datatype": "ci16_le", "core:sample_rate": 1e6}
    path.write_text(json.dumps({"global": fields, "captures": [], "annotations": []}))
    return path


def bearing_csv(folder: Path, pulses: int) -> Path:
    path = folder / "bearings.csv"
    degrees = 40 * np.sin(np.arange(pulses) / 50) + np.random.default_rng(0).normal(0, 0.1, pulses)
    np.savetxt(path, np.column_stack([np.arange(pulses), degrees]), "%g", ",", header="pulse,doa")
    return path


def krakensdr(folder: Path, pulses: int) -> Path:
    path = folder / "kraken.csv"
    rest = "5.1, -40.0, 433000000, UCA, 436, A, 0, 0, 0, 0, GPS, R, R, R, R" + ", 1.25" * 360
    rows = (f"{1_700_000_000_000 + 436 * n}, {n % 360}, {rest} \n" for n in range(pulses))
    path.write_text("".join(rows))
    return path


FORMATS = (
    rtl_power,
    waterfall_csv,
    waterfall_csv_gz,
    waterfall_npy,
    sigmf_ci16,
    bearing_csv,
    krakensdr,
)


def summary_of(path: Path) -> dict:
    from notchcast import Config
    from notchcast.rig.replay import Job, replay

    return replay(Job(path), Config()).summary


def measure(path: Path, warm_up: Path) -> tuple[float, float]:
    """CPU seconds once everything is loaded, and the process's peak memory in MB."""
    summary_of(warm_up)
    start_s = time.process_time()
    summary_of(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time() - start_s, peak / (2**20 if sys.platform == "darwin" else 2**10)


def scaling() -> str:
    rows = []
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:  # each has its own peak memory
        for write in FORMATS:
            with tempfile.TemporaryDirectory() as scratch:
                sizes = (50, PULSES, 10 * PULSES)
                tiny, *paths = fresh.submit(write_sizes, write, Path(scratch), sizes).result()
                (short_s, short_mb), (long_s, long_mb) = fresh.map(measure, paths, [tiny] * 2)
            growth = f"{long_s / short_s:.1f}", f"{long_mb / short_mb:.2f}"
            rows.append([write.__name__, f"{1e5 * long_s / PULSES:.0f}", f"{long_mb:.0f}", *growth])
    return table(["Format", "µs a pulse", "Peak MB", "Time grew ×", "Memory grew ×"], rows)


def write_sizes(write, scratch: Path, sizes: tuple[int, ...]) -> list[Path]:
    return [write(Path(tempfile.mkdtemp(dir=scratch)), size) for size in sizes]


def verdicts(data: Path) -> str:
    def row(name: str) -> list[object]:
        summary = summary_of(data / name)
        scores = summary["spectrum"] or summary["bearings"]
        figure = "loss_per_pulse" if summary["spectrum"] else "mean_deg"
        values = [scores["strategies"].get(s) for s in ("none", "fixed", "react", "predict")]
        values.append(scores.get("transmitted"))
        cells = (f"{value[figure]:.3g}" if value else "" for value in values)
        helps = {True: "yes", False: "no", None: "too short"}[scores["prediction_helps"]]
        return [name, summary["recording"]["pulses"], *cells, helps]

    headings = ["Recording", "Pulses", "No notch", "Fixed", "React", "Predict", "As sent", "Helps"]
    return table(headings, map(row, RECORDINGS))


if __name__ == "__main__":
    main("replay", verdicts, scaling)
