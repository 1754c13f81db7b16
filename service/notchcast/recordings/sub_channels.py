"""A recording's bins, grouped into sub-channels."""

import numpy as np

from notchcast.recordings.reading import Band
from notchcast_kernels.arrays import F64

_SILENCE = 1e-300


def to_db(power: F64) -> F64:
    return 10 * np.log10(np.maximum(power, _SILENCE))


class SubChannels:
    """Equal parts of a band. Each holds the bins centred in it, or else the bin that covers it."""

    def __init__(self, count: int, bins: int, band: Band | None) -> None:
        band = band.without_gaps() if band else Band(np.arange(0.5, bins, dtype=float), 1.0)
        edges = np.linspace(*band.edges_hz, count + 1)
        # A centre on an edge goes to the upper sub-channel, however the file rounded it.
        bounds = np.searchsorted(band.centers_hz, edges - 0.01 * band.bin_hz)
        members = [np.arange(bounds[m], bounds[m + 1]) for m in range(count)]
        self._covered = np.ones(count, bool)
        for m in np.flatnonzero(np.diff(bounds) == 0):
            distances = np.abs(band.centers_hz - (edges[m] + edges[m + 1]) / 2)
            members[m] = distances.argmin(keepdims=True)
            self._covered[m] = distances.min() <= 0.51 * band.bin_hz
        self.members = members
        self._sizes = np.array([len(member) for member in members])
        self.even = bins >= count and np.ptp(self._sizes) <= 1  # as the service would split them
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._bins = slice(None) if np.diff(bounds).all() else np.concatenate(members)

    def mean(self, power: F64) -> F64:
        """(rows, bins) to (rows, sub-channels), over the bins that have a reading."""
        power = power[:, self._bins]
        means = np.add.reduceat(power, self._starts, axis=1) / self._sizes
        if np.isnan(means).any():
            known = ~np.isnan(power)
            sums = np.add.reduceat(np.where(known, power, 0), self._starts, axis=1)
            with np.errstate(invalid="ignore"):
                means = sums / np.add.reduceat(known, self._starts, axis=1, dtype=int)
        return np.where(self._covered, means, np.nan)
