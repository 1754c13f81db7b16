"""Holds a pulse's claims to its own samples, wherever the design alone does not vouch for them.

The design bounds a leak by a share of the pulse's whole energy. Depth counts from the passband and
from the look direction, which is the same thing only if the energy is spread evenly. A tone, a MIMO
matrix that beams elsewhere, the article's formulas and coarse rounding all break that.
"""

import math
from copy import copy
from dataclasses import replace

import numpy as np
from scipy import fft
from scipy.linalg import blas

from notchcast.config import Config
from notchcast.engine.geometry import directions, element_gains, element_positions, phasors
from notchcast.engine.transmit.band import cell_of
from notchcast.engine.transmit.protection import Protection
from notchcast.engine.transmit.sectors import null_grid, protected_grid
from notchcast.engine.transmit.transmission import Transmission
from notchcast_kernels.arrays import C64, C128, F64
from notchcast_kernels.tracks import BEARING_DEG, ELEVATION_DEG, SIGMA_DEG
from notchcast_kernels.transmit import flags
from notchcast_kernels.transmit.samples import INT16_GAIN

_PAD = 8  # spectrum points a bin
_BETWEEN_POINTS_DB = 0.25  # a peak can hide between them: cos(π / 2·_PAD) is 0.17 dB
_COARSER_DB = 2.0  # and more between a plane's directions, which must be sparser than a line's
_ROWS_AT_ONCE = 8  # share an FFT's plan and vector lanes, and still fit the cache
_ROUNDING_POWER = 1 / 6 / INT16_GAIN**2  # of I and Q together, against full scale
_NOISE_CREST = 16.0  # white noise's spectrum passes this over its mean once in 9 million points
_BEAM_CREST = 3.0  # at worst, every element is half a count off in step
_NEGLIGIBLE = 0.1  # of the allowed leak's power, which the design's own margin covers
_LEAST_COUNTS = 4  # RMS; a weaker pulse may round to nothing
_MOST_SPECTRAL_GAIN, _MOST_BEAM_GAIN = 2.0, 1.25  # noise gives about 1 of each


class Gauge:
    """For one config and waveform. It never changes, so a transmission may keep it."""

    def __init__(self, config: Config) -> None:
        self._config, notch, samples = config, config.notch, config.waveform.samples
        self._positions, self._gains = element_positions(config.array), element_gains(config.array)
        self._sectors = self._steering(protected_grid(config))
        self._coarseness = 10 ** (_COARSER_DB / 10) if config.array.planar else 1.0
        self._protection = Protection(config)
        self._protects = bool(notch.protected_bands_hz or notch.protected_sectors_deg)
        points = np.add.outer([-0.999, 0, 0.999], np.arange(samples * _PAD)) / _PAD
        # Each point's cell, between those of its two sides: a notch includes its edges.
        cells = cell_of(config, points)
        self._starts = np.flatnonzero(np.diff(cells, prepend=-1).any(axis=0))  # of alike points
        self._cells, self._widths = (
            cells[:, self._starts],
            np.diff(self._starts, append=len(cells.T)),
        )
        self._spur_gain, self.doubts_spectrum, self.doubts_beam = 1.0, False, False
        self.unevenness: list[float] = []

    def for_waveform(self, line_gain: float, outside_gain: float, beam_gain: float) -> "Gauge":
        """See `unevenness`. A waveform that repeats gathers its rounding into lines as well."""
        gauge, config = copy(self), self._config
        gauge.unevenness = [line_gain, outside_gain, beam_gain]
        gauge._spur_gain = min(_NOISE_CREST * max(1.0, line_gain), config.waveform.samples)
        if config.notch.method == "article":  # which claims no depth but that of protection
            gauge.doubts_spectrum = bool(config.notch.protected_bands_hz)
            gauge.doubts_beam = bool(config.notch.protected_sectors_deg)
        elif not config.waveform.constant_modulus:  # whose designs are measured already
            gauge.doubts_spectrum = max(line_gain, outside_gain) > _MOST_SPECTRAL_GAIN
            is_mimo = beam_gain > 0
            gauge.doubts_beam = is_mimo and (gauge.doubts_spectrum or beam_gain > _MOST_BEAM_GAIN)
        return gauge

    def checked(self, sent: Transmission) -> Transmission:
        """`sent`, less any claim that its samples miss."""
        rows = columns = np.atleast_2d(sent.samples)
        if sent.weights is not None:
            columns = sent.weights[:, None]
        return self._corrected(sent, rows if self.doubts_spectrum else None, columns)

    def rounded(self, sent: Transmission) -> Transmission:
        """`sent`, less any claim that its int16 samples miss."""
        if sent.flags & flags.SILENT:
            return sent
        in_doubt, beam_in_doubt = self._rounding_doubts(sent)
        if not in_doubt:
            return sent
        if not (counts := sent.counts()).any():
            return sent.silenced(flags.ROUNDED_AWAY)
        matrix = counts.astype(np.float32).view(np.complex64)[..., 0]
        return self._corrected(sent, matrix, matrix if beam_in_doubt else None)

    def _rounding_doubts(self, sent: Transmission) -> tuple[bool, bool]:
        """Whether rounding might spoil any claim, and whether it might spoil the beam."""
        config, samples, weights = self._config, sent.samples, sent.weights
        power = float(np.vdot(samples, samples).real) / samples.size
        if weights is not None:
            power *= float(np.vdot(weights, weights).real) / len(weights)
        free_share = sent.notched.tobytes().count(0) / len(sent.notched)
        spares = sent.depth_db > 0 and (sent.nulled.size or free_share < 1)
        if not (spares or self._protects):
            return power <= (_LEAST_COUNTS / INT16_GAIN) ** 2, False
        hidden_gain = _NEGLIGIBLE * power * 10 ** (-config.notch.depth_db / 10) / _ROUNDING_POWER
        no_margin = self.doubts_spectrum or config.waveform.constant_modulus
        beam = self.doubts_beam or hidden_gain <= _BEAM_CREST
        return beam or no_margin or hidden_gain <= self._spur_gain * free_share, beam

    def _corrected(self, sent: Transmission, rows: C64 | None, columns: C64 | None) -> Transmission:
        """`rows` have the pulse's spectrum, and `columns` its beam, where each is in doubt."""
        notches_db, bands_db = (np.inf, np.inf) if rows is None else self._spectrum_db(sent, rows)
        nulls_db, sectors_db = (np.inf, np.inf) if columns is None else self._beam_db(sent, columns)
        wanted_db = self._config.notch.depth_db
        if min(bands_db, sectors_db) < wanted_db:
            return sent.silenced(flags.PROTECTION_UNMET)
        depth_db = max(0.0, min(notches_db, nulls_db if nulls_db < wanted_db else np.inf))
        if depth_db >= sent.depth_db:
            return sent
        shallow = flags.SHALLOW if depth_db < wanted_db else 0
        return replace(sent, depth_db=depth_db, flags=sent.flags | shallow)

    def _spectrum_db(self, sent: Transmission, rows: C64) -> tuple[float, float]:
        """The depths of the notches and the protected bands, in the power of all elements."""
        notched = np.append(sent.notched != 0, False)
        bands = self._protection.cells(sent.center_hz) != 0
        if not (notched.any() or bands.any()):
            return np.inf, np.inf
        power = _power_spectrum(rows)
        peaks, sums = np.maximum.reduceat(power, self._starts), np.add.reduceat(power, self._starts)
        free = np.append(sent.notched == 0, False)  # the article's method may leave none
        passband = (free if free.any() else ~bands)[self._cells[1]]
        level = sums[passband].sum() / self._widths[passband].sum()
        return (
            _depth_db(level, peaks[notched[self._cells].any(axis=0)]),
            _depth_db(level, peaks[bands[self._cells].any(axis=0)]),
        )

    def _beam_db(self, sent: Transmission, columns: C64) -> tuple[float, float]:
        """The depths of the nulls and the protected sectors."""
        config, tracks = self._config, sent.tracks[sent.nulled != 0]
        if not (len(tracks) or len(self._sectors)):
            return np.inf, np.inf
        centres = directions(config.array, tracks[:, BEARING_DEG], tracks[:, ELEVATION_DEG])
        look = directions(config.array, sent.look_deg, sent.look_elevation_deg)
        ratio = sent.center_hz / config.band.center_hz
        toward = [ratio * look, *ratio * centres]
        if not sent.flags & flags.NULL_NARROWED:
            spreads_deg = config.notch.null_sigmas * tracks[:, SIGMA_DEG]
            toward += [
                null_grid(config, *each, ratio) for each in zip(centres, spreads_deg, strict=True)
            ]
        exact = columns.astype(np.complex128)
        upper = blas.zherk(1.0, exact.T, trans=2) if exact.shape[1] > 1 else None
        aimed, sectors = (
            np.abs(a @ exact[:, 0]) ** 2 if upper is None else _powers_toward(upper, a)
            for a in (self._steering(np.vstack(toward)), self._sectors)
        )
        level = aimed[0] / self._coarseness
        return _depth_db(level, aimed[1:]), _depth_db(level, sectors)

    def _steering(self, toward: F64) -> C128:
        return self._gains * phasors(self._positions, toward)


def _powers_toward(upper: C128, steering: C128) -> F64:
    """Toward each direction, from the upper triangle of conj(XXᴴ), which takes half of the work."""
    covariance = upper.conj() + np.triu(upper, 1).T
    return np.sum(steering @ covariance * steering.conj(), axis=1).real


def _power_spectrum(rows: C64) -> F64:
    """Summed over the rows, at `_PAD` points a bin.

    It is the transform of 2N − 1 lags, so a row needs only 2N points, and the sum is interpolated.
    That spreads the passband's rounding error into the notches, which takes double precision.
    """
    length, power = rows.shape[1], np.zeros(4 * rows.shape[1])
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[first : first + _ROWS_AT_ONCE]
        spectra = np.zeros((len(some), 2 * length), np.complex128)
        spectra[:, :length] = some
        parts = fft.fft(spectra, overwrite_x=True).view(np.float64)
        power += np.einsum("qn,qn->n", parts, parts)
    lags = fft.rfft(power[::2] + power[1::2], norm="forward")[:length]
    return fft.irfft(lags, _PAD * length, norm="forward")


def _depth_db(level: float, leaks: np.ndarray) -> float:
    worst = float(leaks.max(initial=0))
    if worst <= 0:
        return math.inf
    return 10 * math.log10(max(level / worst, 1e-30)) - _BETWEEN_POINTS_DB
