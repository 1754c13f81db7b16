"""Samples as pulses. Each `pulse_samples` of them become one windowed spectrum."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from notchcast.errors import InputError
from notchcast.recordings.periodogram import LEAKAGE, periodograms
from notchcast.recordings.pulse_length import EXCERPT, SHORTEST, USUAL, choose_pulse_samples
from notchcast.recordings.reading import (
    BLOCK_CELLS,
    DEFAULT_CHANNELS,
    Band,
    Hints,
    Reading,
    Rows,
    Timing,
)
from notchcast.recordings.samples import Run, Samples

_EXCERPTS = 16


def read(path: Path, samples: Samples, hints: Hints) -> Reading:
    longest = max(run.length for run in samples.runs)
    if longest < SHORTEST:
        raise InputError(f"{path}: {longest} samples are too few for a spectrum")
    excerpts = _excerpts(samples, min(EXCERPT, longest))
    zero = _zero(excerpts, samples.datatype.lsb)
    size, note = _pulse_samples([each - zero for each in excerpts], hints, longest)
    runs = [whole for run in samples.runs if (whole := _whole_pulses(run, size)).length]
    if not runs:
        raise InputError(f"{path}: no {size} samples are unbroken; give fewer --pulse-samples")
    block, done = size * max(1, BLOCK_CELLS // size), 0

    def rows() -> Iterator[Rows]:
        nonlocal done
        for run in runs:
            for at in range(0, run.length, block):
                count = min(block, run.length - at)
                power = periodograms(samples.read(run.start + at, count) - zero, size)
                stamps = np.arange(len(power), dtype=float) + (run.place + at) // size
                place = run.place + at + size * np.arange(len(power))
                times_s = place / rate_hz if rate_hz else None
                done = run.start + at + count
                yield Rows(stamps, power, np.empty((len(power), 0, 3)), times_s)

    is_complex, rate_hz = samples.datatype.is_complex, samples.rate_hz
    bins = size if is_complex else size // 2
    offsets = np.arange(bins) - (size // 2 if is_complex else 0) + 0.5
    band = Band(samples.center_hz + offsets * rate_hz / size, rate_hz / size) if rate_hz else None
    return Reading(
        path,
        f"{samples.format}, {samples.datatype.name}",
        rows(),
        lambda: done / (runs[-1].start + runs[-1].length),
        Timing(size / rate_hz if rate_hz else None),
        [note],
        bins=bins,
        band=band,
        units="dB of full scale",
        # Rounding a clean tone puts its error into a few spurs, not evenly over the band.
        rounding_power=samples.datatype.lsb**2 / 4,
        leakage=LEAKAGE,
        pulse_samples=size,
    )


def _pulse_samples(excerpts: list[np.ndarray], hints: Hints, longest: int) -> tuple[int, str]:
    """And a note that says so."""
    size, why = min(hints.pulse_samples or USUAL, longest), ""
    if not hints.pulse_samples and size == USUAL:
        size = choose_pulse_samples(excerpts, hints.channels or DEFAULT_CHANNELS)
        why = ", as the interference changes too fast for a longer one" * (size < USUAL)
    return size, f"A pulse is {size} samples{why}; --pulse-samples changes that."


def _whole_pulses(run: Run, size: int) -> Run:
    """Pulses keep their places in the receiver's stream, so that a loss shifts no pattern."""
    skipped = min(-run.place % size, run.length)
    return Run(run.start + skipped, (run.length - skipped) // size * size, run.place + skipped)


def _excerpts(samples: Samples, size: int) -> list[np.ndarray]:
    """Spread through the file, each (antennas, size)."""
    counts = np.array([run.length // size for run in samples.runs])
    firsts, total = np.cumsum(counts) - counts, counts.sum()
    taken = np.linspace(0, total - 1, min(total, _EXCERPTS)).astype(int)
    runs = np.searchsorted(firsts, taken, side="right") - 1
    starts = np.array([run.start for run in samples.runs])[runs] + (taken - firsts[runs]) * size
    return [samples.read(start, size) for start in starts.tolist()]


def _zero(excerpts: list[np.ndarray], lsb: float) -> np.ndarray:
    """Writers disagree on the zero of an integer (127, 127.5 or 128). More is a signal."""
    if not lsb:
        return np.zeros((), excerpts[0].dtype)
    mean = np.hstack(excerpts).mean(axis=1, keepdims=True)
    return mean.view(np.float32).clip(-1.5 * lsb, 1.5 * lsb).view(mean.dtype)
