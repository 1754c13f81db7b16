"""Each run's piece of the waveform, prepared ahead so that a pulse only adds a few rows.

Preparing also allows rounds of clipping and projecting, which take out the overshoot at a notch's
edges. Long runs are not stored: a run is its first W cells, plus, for each further cell, the piece of
W cells that ends there less the piece of W − 1 cells that starts with it. Those sums are stored.
"""

import math

import numpy as np

from notchcast.config import Config
from notchcast.engine.transmit.band import bins_per_channel
from notchcast.engine.transmit.leaks import edge_ramp, find_leaks, keep_runs
from notchcast_kernels.arrays import C64, I64
from notchcast_kernels.notch.spectrum import Leaks, RunTable

_MAX_BYTES = 32 << 20
_SMALL_BYTES = 3 << 20  # a table this small stores every run
_WIDE_BINS = 256  # narrower pieces cannot follow the pulse's sharp start and end
_CLIP_ROUNDS = 8
_CLIP_LEVEL = 1.03  # of the waveform's peak: lower trades energy for little more range
_OVERSHOOT = 1.9
_CLIP_KEEPS = 0.9  # of a table's energy, or the waveform is not one that clipping suits


def build_table(config: Config, samples: C64) -> RunTable | None:
    """The table for (rows, N) samples, or None if it would be too large."""
    channels = config.band.channels
    row_bytes = (channels + 1) * samples.nbytes
    longest = max(3, math.ceil(_WIDE_BINS / bins_per_channel(config)) + 1)
    longest = min(channels, max(longest, _SMALL_BYTES // row_bytes))
    if (longest + 2) * row_bytes > _MAX_BYTES:
        return None
    pieces = np.zeros((longest + 2, channels + 1, *samples.shape), np.complex64)
    leaks = find_leaks(config, np.arange(1, longest + 1))
    level = _CLIP_LEVEL * float(np.abs(samples).max())
    for length in range(1, longest + 1):
        spectra = np.broadcast_to(np.fft.fft(samples), pieces.shape[1:]).copy()
        pieces[length - 1] = _lower_peaks(
            leaks, _pieces(leaks, spectra, length, edge_ramp(config)), length, level
        )
    lap = _add_long_runs(pieces, longest) if longest < channels else np.zeros_like(samples)
    return RunTable(
        pieces.view(np.float32).reshape(longest + 2, channels + 1, -1),
        lap.view(np.float32).ravel(),
        samples.view(np.float32).ravel(),
    )


def _pieces(leaks: Leaks, spectra: C64, length: int, ramp: float = 1.0) -> C64:
    """From spectra[a], the pulse in the run of `length` cells from cell a."""
    for first, rows in enumerate(spectra):
        run: I64 = np.array([[first, length]])
        rows[...] = keep_runs(leaks, rows, run, ramp)
    return np.fft.ifft(spectra)


def _lower_peaks(leaks: Leaks, pieces: C64, length: int, level: float) -> C64:
    for _ in range(_CLIP_ROUNDS):
        excess = 1 - level / np.maximum(np.abs(pieces), level)
        if not excess.any():
            break
        pieces = _pieces(leaks, np.fft.fft(pieces * (1 - _OVERSHOOT * excess)), length)
    return pieces


def _add_long_runs(pieces: C64, longest: int) -> C64:
    """Fill the start and end rows. Returns the sum of one whole lap of steps."""
    wide, narrow, starts, ends = pieces[longest - 1], pieces[longest - 2], *pieces[longest:]
    steps = np.roll(wide - narrow, longest - 1, axis=0)  # steps[j] extends a run over cell j
    ends[1:] = np.cumsum(steps[:-1], axis=0, dtype=np.complex128)
    lap = ends[-1] + steps[-1]
    starts[...] = wide - np.roll(ends, -longest, axis=0)
    starts[-longest:] -= lap
    return lap
