"""Whole-sub-channel notches: a waveform is the sum of one piece per run of free spectrum."""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import C64, F32, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.transmit.borrowing import borrowing
from notchcast_kernels.transmit.vectors import (
    load,
    load_rest,
    store,
    store_rest,
    total,
    width,
    zeros,
)

WORK_ROWS = 5  # a run's real and imaginary parts, its fade, and the two parts' shares of patterns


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


@borrowing
@kernel
def project_runs(leaks: Leaks, spectra: C64, runs: I64, ramp: float, work: F32, out: C64) -> None:
    """Write x − UᵀUx to each run's bins of `out`, row by row, and leave its other bins alone.

    x is the run's bins of `spectra`, faded over `ramp` bins at each end; U is its leaky patterns.
    `work` has `WORK_ROWS` padded rows.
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
            _remove_patterns(leaks.patterns[offset:], patterns, bins, work)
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
def _remove_patterns(patterns: F32, count: int, bins: int, work: F32) -> None:
    real, imag, real_shares, imag_shares = work[0], work[1], work[3], work[4]
    store_rest(real, bins, zeros(real))  # a vector may pass a pattern's end
    store_rest(imag, bins, zeros(imag))
    for p in range(count):
        along_real = along_imag = zeros(real)
        for at in range(0, bins, width(real)):
            pattern = load_rest(patterns, p * bins + at)
            along_real = along_real + pattern * load(real, at)
            along_imag = along_imag + pattern * load(imag, at)
        real_shares[p], imag_shares[p] = total(along_real), total(along_imag)
    for at in range(0, bins, width(real)):
        left_real, left_imag = load(real, at), load(imag, at)
        for p in range(count):
            pattern = load_rest(patterns, p * bins + at)
            left_real = left_real - pattern * real_shares[p]
            left_imag = left_imag - pattern * imag_shares[p]
        store(real, at, left_real)
        store(imag, at, left_imag)


@kernel
def sum_runs(table: RunTable, runs: I64, count: int, out: C64) -> None:
    """The notched waveform, from at most two stored rows a run.

    All of them are read side by side, since the wait is for memory.
    """
    pieces = table.pieces
    longest, cells = pieces.shape[0] - 2, pieces.shape[1]
    for at in range(0, len(out), width(out)):
        samples, part = zeros(out), 2 * at
        for run in range(count):
            first, length = runs[run, 0], runs[run, 1]
            if length <= longest:
                samples = samples + load_rest(pieces[length - 1, first], part)
            elif length == cells:
                samples = load_rest(table.whole, part)
            else:
                laps = first + length >= cells
                stop = first + length - laps * cells
                start, end = pieces[longest, first], pieces[longest + 1, stop]
                samples = samples + load_rest(start, part) + load_rest(end, part)
                if laps:
                    samples = samples + load_rest(table.lap, part)
        store_rest(out, at, samples)
