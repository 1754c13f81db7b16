"""Which sub-channels of a recording are busy.

A recording does not say its noise level or how much was averaged, and a real receiver's floor is
not flat. So the Neyman–Pearson threshold is set from the noise that the recording itself shows.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammainccinv, gammaincinv

from notchcast.recordings.reading import Band
from notchcast_kernels.arrays import F64

FALSE_ALARM_RATE = 1e-6
LEAST_MARGIN_DB = 3.0  # interference as strong as the noise
_DEEPEST_DIP_DB = 10.0
_SILENCE = 1e-300

# Noise averaged over k independent bins is gamma distributed with shape k. The spread below its
# median, which interference cannot reach, gives k, and so the threshold above the median.
_SHAPES = np.geomspace(1e4, 1, 64)
_LOW_QUANTILE = 0.16
_MEDIANS = gammaincinv(_SHAPES, 0.5)
_SPREADS_DB = 10 * np.log10(_MEDIANS / gammaincinv(_SHAPES, _LOW_QUANTILE))
_MARGINS_DB = 10 * np.log10(gammainccinv(_SHAPES, FALSE_ALARM_RATE) / _MEDIANS)
_UNAVERAGED_MARGIN_DB = _MARGINS_DB[-1]


class Noise(NamedTuple):
    level_db: float  # the median of an idle sub-channel's mean power per bin
    threshold_db: float


def measure_noise(levels_db: F64) -> Noise | None:
    """Of (rows, sub-channels). A receiver's filter dips at its edges, and a dip is not the floor.

    So where both edges lie a little below most sub-channels, the floor is that of the rest. If they
    lie far below, there is interference on most of the band.
    """
    known = np.isfinite(levels_db)
    if not known.any():
        return None
    noise = _lowest_cluster(levels_db[known])
    if _is_noise_free(levels_db[levels_db <= noise.threshold_db]):
        return noise
    levels_db = np.sort(levels_db[:, known.any(axis=0)], axis=0)  # NaN sorts last
    floors_db = levels_db[np.isfinite(levels_db).sum(axis=0) // 50, np.arange(levels_db.shape[1])]
    usual_db = np.percentile(floors_db, 50, method="lower")
    dips = floors_db < usual_db - LEAST_MARGIN_DB / 2
    if not (dips[0] and dips[-1]):
        return noise
    levels_db = levels_db[:, ~dips]
    passband = _lowest_cluster(levels_db[np.isfinite(levels_db)])
    return passband if passband.level_db - noise.level_db < _DEEPEST_DIP_DB else noise


def _lowest_cluster(levels_db: F64) -> Noise:
    """Start among the weakest levels, and grow the cluster up to its own threshold."""
    levels_db = np.sort(levels_db)
    noise = Noise(levels_db[0], levels_db[len(levels_db) // 20] + LEAST_MARGIN_DB)
    for _ in range(16):
        idle = levels_db[: np.searchsorted(levels_db, noise.threshold_db, side="right")]
        low, median = idle[int(_LOW_QUANTILE * len(idle))], idle[(len(idle) - 1) // 2]
        # A few levels may lie close together by chance, so their spread is an underestimate.
        spread_db = (median - low) * (1 + 3 / np.sqrt(len(idle)))
        doubt_db = 0 if _is_noise_free(idle) else _UNAVERAGED_MARGIN_DB / len(idle)
        margin_db = max(LEAST_MARGIN_DB + doubt_db, np.interp(spread_db, _SPREADS_DB, _MARGINS_DB))
        noise = Noise(float(median), float(median + margin_db))
    return noise


def _is_noise_free(idle_db: F64) -> bool:
    return len(idle_db) > 1 and bool(np.ptp(idle_db) < 1e-9)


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
