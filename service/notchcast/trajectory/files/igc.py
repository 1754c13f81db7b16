"""A flight recorder's IGC file, whose fixes have two altitudes, either of which may fail."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from aerofiles.igc.reader import LowLevelReader

from notchcast.errors import InputError
from notchcast.trajectory.files.formats import read_text, require_within_limit
from notchcast.trajectory.files.records import Fixes
from notchcast_kernels.arrays import F64

_STUCK_FIXES, _STUCK_M = 10, 50.0  # a barometer that misses such a climb is dead; GNSS wanders less
_WEATHER_M = 300.0  # how far from sea level the weather can put a pressure altitude of 0


def igc_fixes(path: Path) -> Fixes:
    lines = [line for line in map(str.strip, read_text(path).splitlines()) if line.startswith("B")]
    require_within_limit(len(lines))
    if not lines:
        raise InputError("no fixes (B records) in this IGC file")
    time_s, latitude, longitude, pressure_m, gnss_m = np.array(list(map(_fix, lines))).T
    read = np.isfinite(time_s)
    dead = np.zeros(len(lines), bool)
    dead[read] = _is_dead(pressure_m[read], gnss_m[read])
    note = f"The altitude is the {'GNSS' if dead[read].all() else 'pressure'} altitude, in m"
    if 0 < dead.sum() < read.sum():
        note += f", but GNSS on {dead.sum()} fixes where the pressure sensor is dead"
    height_m = np.where(dead, gnss_m, pressure_m)  # pressure is the smoother
    return Fixes(time_s, np.column_stack([latitude, longitude, height_m]), True, [f"{note}."])


def _fix(line: str) -> tuple[float, ...]:
    try:
        fix = LowLevelReader.decode_B_record(line) if len(line) >= 35 else None
    except ValueError:
        fix = None
    if fix is None or fix["time"] is None:
        return (np.nan,) * 5
    seconds = 3600 * fix["time"].hour + 60 * fix["time"].minute + fix["time"].second
    gnss_m = fix["gps_alt"] if fix["validity"] == "A" and fix["gps_alt"] else np.nan
    return seconds, fix["lat"], fix["lon"], fix["pressure_alt"], gnss_m


def _is_dead(pressure_m: F64, gnss_m: F64) -> np.ndarray:
    """A dead sensor repeats one value, often 0, so each run of equal values is judged by GNSS."""
    starts = np.flatnonzero(np.diff(pressure_m, prepend=np.nan)).tolist()
    if len(starts) == 1 and (len(pressure_m) >= _STUCK_FIXES or pressure_m[0] == 0):
        return np.full(len(pressure_m), np.isfinite(gnss_m).any())
    dead = np.zeros(len(pressure_m), bool)
    for start, end in pairwise([*starts, len(dead)]):
        zero = pressure_m[start] == 0
        if zero or end - start >= _STUCK_FIXES:
            known = gnss_m[start:end][np.isfinite(gnss_m[start:end])]
            low, high = np.quantile(known, [0.1, 0.9]) if known.size else (0.0, 0.0)
            fell = abs(pressure_m[max(start - 1, 0)]) > _STUCK_M
            dead[start:end] = high - low > _STUCK_M or (zero and (fell or low > _WEATHER_M))
    return dead
