"""The projection that makes a notch deep between FFT bins, as well as on them.

A pulse made of K adjacent bins X_k has, between the bins outside them, the spectrum

    |X(f)| = |Σ_k X_k·exp(−jπk/N) · sin(πf) / (N·sin(π(f − k)/N))|.

That map has a low numerical rank: a dozen patterns of bins do all the leaking, whatever the
waveform. Removing them bounds the leak by a fixed share of the run's own energy.
"""

from functools import lru_cache
from typing import TypeVar

import numpy as np
from scipy import fft

from notchcast.config import Config
from notchcast.engine.transmit.band import bins_per_channel, cell_edges
from notchcast_kernels.arrays import C64, F32, I64
from notchcast_kernels.state import aligned
from notchcast_kernels.transmit.spectrum import WORK_ROWS, Leaks, RunTable, project_runs

Tables = TypeVar("Tables", Leaks, RunTable)

_MARGIN = 3  # in power, for the other runs' leaks and for peaks between the sampled frequencies


def find_leaks(config: Config, lengths: I64) -> Leaks:
    """The leaky patterns of every run of these numbers of cells."""
    cells, samples, edges = config.band.channels + 1, config.waveform.samples, cell_edges(config)
    limit = 10 ** (-config.notch.depth_db / 10) / (samples * _MARGIN)
    starts, spans = np.arange(cells), np.zeros((cells, cells + 1, 4), np.int64)
    first = np.ceil(edges[:cells]).astype(np.int64) + 1
    spans[:, :, 0] = first[:, None] % samples
    found: dict[int, tuple[int, int, int]] = {}
    patterns, offset = [np.empty(0, np.float32)], 0
    for length in lengths:
        bins = np.floor(edges[starts + length]).astype(np.int64) - first
        for alike in (starts + length < cells, starts + length >= cells):  # without, with the gap
            if not alike.any() or (size := int(bins[alike].min())) < 1:
                continue
            if size not in found:
                rows = _leaky_patterns(size, samples, limit)
                found[size] = (size, offset, len(rows))
                patterns.append(rows.ravel())
                offset += rows.size
            if found[size][2] < size:  # else nothing would be left but rounding error
                spans[alike, length, 1:] = found[size]
    centring = np.exp(-1j * np.pi * np.arange(samples) / samples).astype(np.complex64)
    return read_only(Leaks(spans, np.concatenate(patterns), centring))


@lru_cache(maxsize=128)  # every run of up to 64 sub-channels, which each design job asks for again
def _leaky_patterns(bins: int, samples: int, limit: float) -> F32:
    """The fewest orthonormal rows without which a unit of energy leaks under `limit` anywhere."""
    farthest = max(1, (samples - bins) // 2)
    # In bins: the leak peaks midway between two, and changes fastest next to the run.
    beyond = np.union1d([0.15, 0.3, 0.7], np.floor(np.geomspace(1, farthest, 20)) - 0.5)[:, None]
    leak = np.sin(np.pi * beyond) / np.sin(np.pi * (np.arange(bins) + 1 + beyond) / samples)
    patterns, strengths, mix = np.linalg.svd(np.vstack([leak, leak[:, ::-1]]).T / samples, False)
    left = np.cumsum(((strengths[:, None] * mix) ** 2)[::-1], axis=0).max(axis=1)
    return patterns.T[: np.count_nonzero(left > limit)].astype(np.float32)


def edge_ramp(config: Config) -> float:
    """Bins over which a run fades in. A softer edge rings less, which lowers the peak.

    A third of a lone sub-channel at most is faded, and no more than a chirp's own edge, about √N.
    """
    return max(1.0, min(bins_per_channel(config) / 6, config.waveform.samples**0.5 / 2))


def keep_runs(leaks: Leaks, spectra: np.ndarray, runs: I64, ramp: float = 1.0) -> C64:
    """The spectra, (rows, N), with nothing left outside these runs."""
    kept = np.zeros(spectra.shape, np.complex64)
    work = aligned(np.empty((WORK_ROWS, spectra.shape[1]), np.complex64))
    project_runs(leaks, spectra, runs, ramp, work, kept)
    return kept


def to_time(spectra: np.ndarray) -> C64:
    """In the place of `spectra`, if it can."""
    return fft.ifft(spectra, overwrite_x=True).astype(np.complex64, copy=False)


def read_only(arrays: Tables) -> Tables:
    """Parcels may arrive read-only or not. Either must reach a kernel as the same type."""
    views: list[np.ndarray] = [array.view() for array in arrays]
    for array in views:
        array.flags.writeable = False
    return type(arrays)(*views)
