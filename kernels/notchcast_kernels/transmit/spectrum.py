"""Whole-sub-channel notches: a waveform is the sum of one piece per run of free spectrum."""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import C64, F32, I64
from notchcast_kernels.jit import kernel


class Leaks(NamedTuple):
    """For each run, the few patterns of its FFT bins that leak between the bins outside it."""

    spans: I64  # (cells, cells + 1, 4) by first cell and length: first bin, bins, offset, patterns
    patterns: F32  # each run's (patterns, bins) orthonormal rows, flat, from its offset
    centring: C64  # (N,) exp(−jπk/N), which makes the patterns real


class RunTable(NamedTuple):
    """Pieces prepared in the time domain, as interleaved floats. W is the longest run stored.

    A run of n ≤ W cells from cell a is pieces[n − 1, a]. A longer one, up to but not including cell
    b, is pieces[W, a] + pieces[W + 1, b], plus `lap` if it passes the last cell.
    """

    pieces: F32  # (W + 2, cells, floats)
    lap: F32
    whole: F32  # the waveform with no notch


@kernel
def project_runs(leaks: Leaks, spectra: C64, runs: I64, ramp: float, work: F32, out: C64) -> None:
    """Write x − UᵀUx to each run's bins of `out`, row by row, and leave its other bins alone.

    x is the run's bins of `spectra`, faded over `ramp` bins at each end; U is its leaky patterns.
    """
    centring, real, imag, fade = leaks.centring, work[0], work[1], work[2]
    for run in range(len(runs)):
        span = leaks.spans[runs[run, 0], runs[run, 1]]
        first, bins, offset, patterns = span[0], span[1], span[2], span[3]
        for k in range(bins):
            fade[k] = min(1.0, min(k + 1, bins - k) / ramp)
        wrap = min(bins, spectra.shape[1] - first)  # the run's later bins start again from bin 0
        for row in range(len(spectra)):
            _centre(spectra[row, first:], centring, fade, real[:wrap], imag)
            _centre(spectra[row], centring[wrap:], fade[wrap:], real[wrap:bins], imag[wrap:])
            for pattern in range(patterns):
                start = offset + pattern * bins
                _remove_pattern(leaks.patterns[start : start + bins], real, imag)
            _uncentre(real[:wrap], imag, centring, out[row, first:])
            _uncentre(real[wrap:bins], imag[wrap:], centring[wrap:], out[row])


@kernel
def _centre(spectrum: C64, centring: C64, fade: F32, real: F32, imag: F32) -> None:
    for k in range(len(real)):
        x = spectrum[k] * centring[k]
        real[k], imag[k] = x.real * fade[k], x.imag * fade[k]


@kernel
def _uncentre(real: F32, imag: F32, centring: C64, spectrum: C64) -> None:
    for k in range(len(real)):
        spectrum[k] = np.complex64(complex(real[k], imag[k])) * centring[k].conjugate()


@kernel
def _remove_pattern(pattern: F32, real: F32, imag: F32) -> None:
    along_real = along_imag = np.float32(0)
    for k in range(len(pattern)):
        along_real += pattern[k] * real[k]
        along_imag += pattern[k] * imag[k]
    for k in range(len(pattern)):
        real[k] -= pattern[k] * along_real
        imag[k] -= pattern[k] * along_imag


@kernel
def sum_runs(table: RunTable, runs: I64, count: int, out: F32) -> None:
    """The notched waveform, from at most two stored rows a run."""
    pieces = table.pieces
    longest, cells = pieces.shape[0] - 2, pieces.shape[1]
    for i in range(len(out)):
        out[i] = 0
    for run in range(count):
        first, length = runs[run, 0], runs[run, 1]
        if length == cells:
            _add(table.whole, out)
        elif length <= longest:
            _add(pieces[length - 1, first], out)
        else:
            start, end = pieces[longest, first], pieces[longest + 1, (first + length) % cells]
            for i in range(len(out)):  # together, since the wait is for memory
                out[i] += start[i] + end[i]
            if first + length >= cells:
                _add(table.lap, out)


@kernel
def _add(piece: F32, out: F32) -> None:
    for i in range(len(out)):
        out[i] += piece[i]
