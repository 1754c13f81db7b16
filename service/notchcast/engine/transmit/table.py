"""Each run's piece of the waveform, prepared ahead so that a pulse only adds a few rows.

Preparing also allows rounds of clipping and projecting, which take out the overshoot at a notch's
edges. Long runs are not stored: a run is its first W cells, plus a step for each further cell,
which is the piece of W cells ending there less that of its first W − 1. Sums of steps are stored.
"""

import math

import numpy as np

from notchcast.config import Config
from notchcast.engine.transmit.band import bins_per_channel, free_runs, mask_rules
from notchcast.engine.transmit.leaks import edge_ramp, find_leaks, keep_runs, read_only, to_time
from notchcast.engine.transmit.waveform import fade
from notchcast_kernels.arrays import C64, F32
from notchcast_kernels.state import view
from notchcast_kernels.transmit.spectrum import Leaks, RunTable, sum_runs
from notchcast_kernels.transmit.weights import OVERSHOOT

_MAX_BYTES = 32 << 20  # a table travels from the worker, and into captures
_SMALL_BYTES = 3 << 20  # a table this small stores every run, which needs no fade
_WIDE_BINS = 512  # narrower pieces cannot follow the pulse's start and end
_FADE_CYCLES = 10  # of a wide piece's bandwidth; at sharper ends the pieces' ringing adds up
_CLIP_ROUNDS = 8  # two FFTs of every piece each, which the start waits for
_CLIP_LEVELS = (1.04, 1.08, 1.16, 1.32, 1.64)  # of the waveform's peak: the first that keeps enough
_ENOUGH = 0.875  # of the free band's energy: clipping trades some of it for a lower peak
_ENOUGH_OF_PLAIN = 0.96  # of what is kept without clipping, where that is less
_TRIAL_MASKS = 48  # the energy kept varies with the mask, so a level is judged on their mean


def build_table(config: Config, samples: C64, whole: C64, ends: F32) -> RunTable | None:
    """The table for (rows, N) samples under the gain `ends`, or None if it would be too large.

    `whole` is what is sent with no notch.
    """
    channels, bins = config.band.channels, bins_per_channel(config)
    row_bytes = (channels + 1) * samples.nbytes
    longest = min(channels, max(3, math.ceil(_WIDE_BINS / bins) + 1, _SMALL_BYTES // row_bytes))
    if (longest + 2) * row_bytes > _MAX_BYTES:
        return None
    size, gain = samples.shape[1], ends
    if longest < channels:
        gain = np.minimum(ends, fade(size, size * _FADE_CYCLES / (longest * bins)))
    leaks, spectra = find_leaks(config, np.arange(1, longest + 1)), np.fft.fft(samples * gain)
    plain = [
        _pieces(leaks, np.tile(spectra, (channels + 1, 1, 1)), length, edge_ramp(config))
        for length in range(1, longest + 1)
    ]
    energy = float(np.vdot(samples, samples).real)
    enough = min(_ENOUGH, _ENOUGH_OF_PLAIN * _energy_sent(config, _assemble(plain, whole)) / energy)
    for level in np.multiply(_CLIP_LEVELS, np.abs(samples).max()).tolist():
        clipped = [_lower_peaks(leaks, row, n, level) for n, row in enumerate(plain, start=1)]
        if _energy_sent(config, table := _assemble(clipped, whole)) >= enough * energy:
            break
    return table


def _pieces(leaks: Leaks, spectra: np.ndarray, length: int, ramp: float = 1.0) -> C64:
    """From spectra[a], the pulse in the run of `length` cells from cell a."""
    for first, rows in enumerate(spectra):
        rows[...] = keep_runs(leaks, rows, np.array([[first, length]]), ramp)
    return to_time(spectra)


def _lower_peaks(leaks: Leaks, pieces: C64, length: int, level: float) -> C64:
    for _ in range(_CLIP_ROUNDS):
        excess = 1 - level / np.maximum(np.abs(pieces), level)
        if not excess.any():
            break
        pieces = _pieces(leaks, np.fft.fft(pieces * (1 - OVERSHOOT * excess)), length)
    return pieces


def _assemble(pieces: list[C64], samples: C64) -> RunTable:
    """From pieces[length − 1][first cell]."""
    longest, wide, narrow = len(pieces), pieces[-1], pieces[-2:][0]
    steps = np.roll(wide - narrow, longest - 1, axis=0)  # steps[j] extends a run over cell j
    through = np.cumsum(steps, axis=0)
    ends, lap = through - steps, through[-1]
    starts = wide - np.roll(ends, -longest, axis=0)
    starts[-longest:] -= lap
    rows = np.array([*pieces, starts, ends]).reshape(longest + 2, len(wide), -1)
    return RunTable(rows, lap.flatten(), samples.ravel())


def _energy_sent(config: Config, table: RunTable) -> float:
    """The energy over the free share of the band, for masks with a fifth of the band busy."""
    channels, rng = config.band.channels, np.random.default_rng(0)
    rules, rows, out = mask_rules(config), view(read_only(table)), np.empty_like(table.whole)
    rules.protected[:] = 0
    busy = np.arange(channels) < max(1, round(channels / 5))
    total = 0.0
    for _ in range(_TRIAL_MASKS):
        runs = free_runs(rules, rng.permutation(busy).astype(np.uint8))
        sum_runs(rows, runs, len(runs), out)
        total += float(np.vdot(out, out).real)
    return total / (_TRIAL_MASKS * max(0.5, 1 - busy.mean()))
