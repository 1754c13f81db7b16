"""The clutter's fit over a window that begins and ends in the middle of its echoes.

On the circle of an FFT, the samples that were not heard are one gap. Weighting the samples by
`trust`, which is 0 there, is the same as filling the gap with the fit itself:

    filled = trust · heard + (1 − trust) · fit(filled)

Conjugate gradients solve this, but alone they take hundreds of rounds. However, if `trust` has
few harmonics, the normal equations are banded in frequency, and Cholesky's method solves them
directly. Doing so on a short circle around the gap, for the strong modes, leaves about three.
"""

from functools import cache

import numpy as np
from scipy import fft
from scipy.linalg import eigh_tridiagonal
from scipy.linalg.lapack import cpbtrf, cpbtrs

from notchcast.receiver.clutter import BinFit, Modes
from notchcast.receiver.spectra import fast_length, mixed, power, ramp
from notchcast_kernels.arrays import C64, F32

_HARMONICS = 22  # time grows as their square, and the distrusted stretch shrinks as their inverse
_TIME_BANDWIDTH = 2.2  # of the kernel that smooths the gap, which is then 55 dB deep
_WIDENING = 0.8  # of the gap, in that kernel's half-widths
_CIRCLE = 2.85  # in gaps: on a shorter one, the echoes of the two edges meet
_STRONG = 1e-3  # of the first mode's power
_OVERLAP = 64  # bins solved twice and blended, since a band matrix cannot close a circle
_LOADING = 3e-6  # keeps single precision from losing a pivot
_ROUNDS = 3


class Gap:
    """The `length` samples before sample `end`, on a circle of `bins`."""

    def __init__(self, end: int, length: int, bins: int) -> None:
        self.bins = bins
        self.short = min(bins, 16 * fast_length(round(_CIRCLE * length / 16) + 1))
        half = length / 2 + _WIDENING * _TIME_BANDWIDTH * self.short / (_HARMONICS + 1)
        share, orders = min(2 * half / self.short, 0.9), np.arange(_HARMONICS + 1)
        # About the middle of the short circle, where the gap is put.
        centre = (self.short - length) // 2 + (length - 1) / 2
        shift = np.exp(-2j * np.pi * orders * centre / self.short)
        self.harmonics = ((orders == 0) - share * np.sinc(share * orders)) * _kernel() * shift
        trust = np.cos(2 * np.pi * np.outer(np.arange(self.short) - centre, orders) / self.short)
        trust = trust @ ((self.harmonics / shift).real * np.where(orders, 2, 1))
        trust[np.abs(np.arange(self.short) - centre) < length / 2] = 0
        self._trust = trust.clip(0, 1).astype(np.float32)
        self._start = (end - length - (self.short - length) // 2) % bins
        self.doubt = np.sqrt(1 - self._trust)

    @property
    def trust(self) -> F32:
        """On the whole circle."""
        ones = np.ones(self.bins - self.short, np.float32)
        return np.roll(np.concatenate([self._trust, ones]), self._start)

    def cut(self, whole: C64) -> C64:
        """The short circle's samples, times `doubt`."""
        part = np.empty((len(whole), self.short), np.complex64)
        for there, here in self._pieces():
            np.multiply(whole[:, there], self.doubt[here], out=part[:, here])
        return part

    def paste(self, part: C64) -> C64:
        """The transpose of `cut`."""
        whole = np.zeros((len(part), self.bins), np.complex64)
        for there, here in self._pieces():
            np.multiply(part[:, here], self.doubt[here], out=whole[:, there])
        return whole

    def _pieces(self) -> list[tuple[slice, slice]]:
        turn = min(self.bins - self._start, self.short)
        return [
            (slice(self._start, self._start + turn), slice(turn)),
            (slice(self.short - turn), slice(turn, None)),
        ]


def fit_across(gap: Gap, heard: C64, sent: C64, modes: Modes) -> C64:
    """The modes' profiles, from spectra in which the noise is white."""
    fit, matched = BinFit(modes, power(sent)), sent.conj()
    pulses = fft.ifft(sent)[:, : gap.short]
    shortcut = _BandedFit(gap, pulses, modes.above(_STRONG * modes.powers.max()))
    profiles = fit.profiles(matched * heard)
    error = gap.cut(fft.ifft(fit.seen(profiles, sent) - heard, overwrite_x=True))
    direction, before = np.zeros_like(error), np.inf
    for _ in range(_ROUNDS):
        guess = shortcut.filling(error)
        size = _dot(error, guess)
        if not size > 0:
            break
        direction *= size / before
        direction += guess
        spectra = fft.fft(gap.paste(direction), overwrite_x=True)
        spectra *= matched
        change = fit.profiles(spectra)
        effect = direction - gap.cut(fft.ifft(fit.seen(change, sent), overwrite_x=True))
        step, before = size / _dot(direction, effect), size
        profiles += step * change
        effect *= step
        error -= effect
    return profiles


class _BandedFit:
    """The weighted fit on the short circle. Its unknowns are ordered by bin, then by mode."""

    def __init__(self, gap: Gap, pulses: C64, modes: Modes) -> None:
        self._doubt, self._shapes = gap.doubt, modes.shapes
        self._sent = fft.fft(pulses, gap.short)
        self._matched = self._sent.conj()
        overlap = min(_OVERLAP, gap.short)
        rise = np.sin(np.pi / 2 * ramp(overlap))
        self._blend = np.concatenate([rise, np.ones(gap.short - overlap, np.float32), rise[::-1]])
        self._bins = np.arange(len(self._blend)) % gap.short
        loading, failed = _LOADING * float(power(self._sent).mean(axis=0).max()), True
        while failed:
            band = self._normal_matrix(gap.harmonics, modes, loading)
            self._factor, failed = cpbtrf(band, lower=True, overwrite_ab=True)
            loading *= 10

    def _normal_matrix(self, harmonics: C64, modes: Modes, loading: float) -> C64:
        """In LAPACK's lower band storage."""
        bins, count, pairs = len(self._bins), len(modes.powers), modes.pairs
        sent = self._sent.take(self._bins, axis=1)
        matched = self._matched.take(np.arange(bins + _HARMONICS), axis=1, mode="wrap")
        blocks = np.empty((count, len(harmonics), count, bins), np.complex64)
        for apart, harmonic in enumerate(harmonics.astype(np.complex64)):
            sums = mixed(pairs, matched[:, apart : apart + bins] * sent)
            np.multiply(sums.reshape(count, count, bins), harmonic, out=blocks[:, apart])
        width = len(harmonics) * count
        band = np.zeros((bins, count, width), np.complex64)
        for mode, columns in enumerate(blocks.reshape(count, width, bins)):
            band[:, mode, : width - mode] = columns[mode:].T
        band[..., 0] += 1 / modes.powers + loading
        return band.reshape(-1, width).T

    def filling(self, error: C64) -> C64:
        """What must be added in the gap to remove `error`."""
        spectra = fft.fft(error * self._doubt, overwrite_x=True)
        spectra *= self._matched
        sums = mixed(self._shapes.T, spectra)[:, self._bins] * self._blend
        solved, _ = cpbtrs(self._factor, sums.T.ravel(), lower=True)
        twice = solved.reshape(sums.T.shape).T * self._blend
        profiles, again = twice[:, : len(self._doubt)].copy(), twice[:, len(self._doubt) :]
        profiles[:, : again.shape[1]] += again
        spectra = mixed(self._shapes, profiles)
        spectra *= self._sent
        filling = fft.ifft(spectra, overwrite_x=True)
        filling *= self._doubt
        filling += error
        return filling


@cache
def _kernel() -> F32:
    """The harmonics of the most concentrated positive kernel: a Slepian sequence, squared."""
    n = np.arange(_HARMONICS + 1)
    diagonal = (_HARMONICS / 2 - n) ** 2 * np.cos(2 * np.pi * _TIME_BANDWIDTH / len(n))
    slepian = eigh_tridiagonal(diagonal, n[1:] * n[:0:-1] / 2)[1][:, -1]
    return np.correlate(slepian, slepian, "full")[_HARMONICS:]


def _dot(left: C64, right: C64) -> float:
    return float(np.vecdot(left, right).real.sum(dtype=float))
