"""Whole-sub-channel notches: a waveform is the sum of one piece per run of free spectrum."""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import C64, F32, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import lanes, total

WORK_ROWS = 4  # a run's bins, their factors on the way in and out, and its shares of the patterns


class Leaks(NamedTuple):
    """For each run, the few patterns of its FFT bins that leak between the bins outside it."""

    spans: I64  # (cells, cells + 1, 4) by first cell and length: first bin, bins, offset, patterns
    patterns: F32  # each run's (patterns, bins) orthonormal rows, flat, from its offset
    centring: C64  # (N,) exp(−jπk/N), which makes the patterns real


class RunTable(NamedTuple):
    """Pieces prepared in the time domain. W is the longest run stored.

    A run of n ≤ W cells from cell a is pieces[n − 1, a]. A longer one, up to but not including cell
    b, is pieces[W, a] + pieces[W + 1, b], plus `lap` if it passes the last cell.
    """

    pieces: C64  # (W + 2, cells, samples)
    lap: C64
    whole: C64  # the waveform with no notch


@kernel
def project_runs(leaks: Leaks, spectra: C64, runs: I64, ramp: float, work: C64, out: C64) -> None:
    """Write x − UᵀUx to each run's bins of `out`, row by row, and leave its other bins alone.

    x is the run's bins of `spectra`, faded over `ramp` bins at each end; U is its leaky patterns.
    `work` has `WORK_ROWS` rows of N.
    """
    x, inward, outward, shares = work[0], work[1], work[2], work[3]
    for run in range(len(runs)):
        span = leaks.spans[runs[run, 0], runs[run, 1]]
        first, bins, offset, patterns = span[0], span[1], span[2], span[3]
        for k in range(bins):
            inward[k] = leaks.centring[k] * np.float32(min(1.0, min(k + 1, bins - k) / ramp))
            outward[k] = leaks.centring[k].conjugate()
        wrap = min(bins, spectra.shape[1] - first)  # the run's later bins start again from bin 0
        for row in range(len(spectra)):
            _multiply(spectra[row, first:], inward[:wrap], x)
            _multiply(spectra[row], inward[wrap:bins], x[wrap:])
            _remove_patterns(leaks.patterns[offset:], shares[:patterns], x[:bins])
            _multiply(x, outward[:wrap], out[row, first:])
            _multiply(x[wrap:], outward[wrap:bins], out[row])


@kernel
def _multiply(x: C64, factors: C64, out: C64) -> None:
    for k in lanes(len(factors)):
        out[k] = x[k] * factors[k]


@kernel
def _remove_patterns(patterns: F32, shares: C64, x: C64) -> None:
    """Shares are found in pairs, since a lone sum would wait for each addition."""
    bins = len(x)
    for p in range(0, len(shares), 2):
        q, along_p, along_q = min(p + 1, len(shares) - 1), 0j, 0j
        for k in lanes(bins):
            each = x[k]
            along_p += each * patterns[k + p * bins]
            along_q += each * patterns[k + q * bins]
        shares[p], shares[q] = total(along_p), total(along_q)
    for k in lanes(bins):
        left = x[k]
        for p in range(len(shares)):
            left -= shares[p] * patterns[k + p * bins]
        x[k] = left


@kernel
def sum_runs(table: RunTable, runs: I64, count: int, out: C64) -> None:
    """The notched waveform, from at most two stored rows a run.

    All of them are read side by side, since the wait is for memory.
    """
    pieces = table.pieces
    longest, cells = pieces.shape[0] - 2, pieces.shape[1]
    if count and runs[0, 1] == cells:
        for n in lanes(len(out)):
            out[n] = table.whole[n]
        return
    for n in lanes(len(out)):
        samples = 0j
        for run in range(count):
            first, length = runs[run, 0], runs[run, 1]
            if length <= longest:
                samples += pieces[length - 1, first, n]
            else:
                laps = first + length >= cells
                stop = first + length - laps * cells
                samples += pieces[longest, first, n] + pieces[longest + 1, stop, n]
                if laps:
                    samples += table.lap[n]
        out[n] = samples
