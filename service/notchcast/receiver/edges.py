"""The clutter's fit over a window that begins and ends in the middle of its echoes.

On the circle of an FFT, the samples that were not heard are one gap. Weighting the samples by
`trust`, which is 0 there, is the same as filling the gap with the fit itself:

    filled = trust · heard + (1 − trust) · fit(filled)

Conjugate gradients solve this, but alone they take hundreds of rounds. However, if `trust` has
few harmonics, the normal equations are banded in frequency, and Cholesky's method solves them
directly. Doing so on a short circle around the gap, for the strong modes, leaves three to nine.
"""

from functools import cache

import numpy as np
from scipy import fft
from scipy.linalg import eigh_tridiagonal
from scipy.linalg.lapack import cpbtrf, cpbtrs

from notchcast.receiver.clutter import BinFit, Modes
from notchcast.receiver.spectra import fast_length, mixed, power, ramp
from notchcast_kernels.arrays import C64, F32
from notchcast_kernels.receiver.bins import fill_band

_HARMONICS = 18  # time grows as their square, and the distrusted stretch shrinks as their inverse
_TIME_BANDWIDTH = 2.2  # of the kernel that smooths the gap, which is then 55 dB deep
_WIDENING = 0.8  # of the gap, in that kernel's half-widths
_CIRCLE = 2.85  # in gaps: on a shorter one, the echoes of the two edges meet
_STRONG = 3.0  # over the noise: a mode that leaks less at the edges is left to the rounds
_OVERLAP = 64  # bins solved twice and blended, since a band matrix cannot close a circle
_STRETCH = 520  # bins
_LOADING = 5e-6  # keeps single precision from losing a pivot
_SETTLED = 0.15  # of the noise near the gap: a round that removes less is the last
_ROUNDS = 12


class Gap:
    """The `length` samples before sample `end`, on a circle of `bins`."""

    def __init__(self, end: int, length: int, bins: int) -> None:
        self.bins = bins
        self.short = min(bins, 64 * fast_length(round(_CIRCLE * length / 64 + 0.5)))
        half = length / 2 + _WIDENING * _TIME_BANDWIDTH * self.short / (_HARMONICS + 1)
        share, orders = min(2 * half / self.short, 0.9), np.arange(_HARMONICS + 1)
        # About the middle of the short circle, where the gap is put.
        centre = (self.short - length) // 2 + (length - 1) / 2
        shift = np.exp(-2j * np.pi * orders * centre / self.short)
        weights = ((orders == 0) - share * np.sinc(share * orders)) * _kernel()
        self.harmonics = (weights * shift).astype(np.complex64)
        trust = fft.irfft(weights * shift, self.short, norm="forward")
        self.heard = np.abs(np.arange(self.short) - centre) >= length / 2
        trust *= self.heard
        if self.short < bins:  # no echo of what is doubted may wrap around the short circle
            trust[: length // 2 + 1] = trust[-(length // 2) - 1 :] = 1
        self._trust = trust.clip(0, 1).astype(np.float32)
        self._start = (end - length - (self.short - length) // 2) % bins
        self._delays = np.arange(self.short) - length // 2  # those that echo where doubted
        self.doubt = np.sqrt(1 - self._trust)

    @property
    def trust(self) -> F32:
        """On the whole circle."""
        ones = np.ones(self.bins - self.short, np.float32)
        return np.roll(np.concatenate([self._trust, ones]), self._start)

    def cut(self, spectra: C64) -> C64:
        """The short circle's part of signals on the whole one: spectra in, samples out."""
        return fft.ifft(spectra).take(self._start + np.arange(self.short), axis=1, mode="wrap")

    def shortened(self, profiles: C64) -> C64:
        """Spectra on the whole circle to spectra on the short one, for the delays that matter."""
        part = np.empty((len(profiles), self.short), np.complex64)
        part[:, self._delays] = fft.ifft(profiles)[:, (self._start + self._delays) % self.bins]
        return fft.fft(part, overwrite_x=True)

    def lengthened(self, profiles: C64) -> C64:
        """The transpose of `shortened`."""
        whole = np.zeros((len(profiles), self.bins), np.complex64)
        whole[:, (self._start + self._delays) % self.bins] = fft.ifft(profiles)[:, self._delays]
        return fft.fft(whole, overwrite_x=True)


class _NearGap:
    """From profiles to the doubted samples of their echoes and back, on the short circle."""

    def __init__(self, gap: Gap, sent: C64) -> None:
        self.sent = fft.fft(fft.ifft(sent)[:, : gap.short])
        self.matched, self._doubt = self.sent.conj(), gap.doubt.repeat(2)

    def echoes(self, shapes: F32, profiles: C64) -> C64:
        spectra = mixed(shapes, profiles)
        spectra *= self.sent
        samples = fft.ifft(spectra, overwrite_x=True)
        samples.view(np.float32)[:] *= self._doubt
        return samples

    def sums(self, shapes: F32, samples: C64) -> C64:
        doubted = (samples.view(np.float32) * self._doubt).view(np.complex64)
        spectra = fft.fft(doubted, overwrite_x=True)
        spectra *= self.matched
        return mixed(shapes.T, spectra)


def fit_across(gap: Gap, heard: C64, sent: C64, modes: Modes, noise: float) -> C64:
    """The modes' profiles, from spectra in which the noise is white."""
    fit, near = BinFit(modes, power(sent)), _NearGap(gap, sent)
    profiles = fit.profiles(sent.conj() * heard)
    misfit = gap.cut(fit.seen(profiles, sent) - heard)
    leaked = float(np.mean(power(misfit).mean(axis=0) * gap.heard)) / power(heard).mean() * gap.bins
    strong = modes.above(min(_STRONG / max(leaked, 1e-30), modes.powers.max() / 2))
    banded, error = _BandedFit(gap, near, strong), misfit * gap.doubt
    direction, before = np.zeros_like(error), np.inf
    for _ in range(_ROUNDS):
        guess = near.echoes(strong.shapes, banded.solved(near.sums(strong.shapes, error)))
        guess += error
        size = _dot(error, guess)
        direction *= size / before
        direction += guess
        change = fit.solved(gap.lengthened(near.sums(modes.shapes, direction)))
        effect = near.echoes(modes.shapes, gap.shortened(change))
        np.subtract(direction, effect, out=effect)
        if not (curvature := _dot(direction, effect)) > 0 < size:
            break  # only rounding errors are left
        step, before = size / curvature, size
        profiles += step * change
        if step * size < _SETTLED * noise * error.size:
            break
        effect *= step
        error -= effect
    return profiles


class _BandedFit:
    """The weighted fit on the short circle. Its unknowns are ordered by bin, then by mode."""

    def __init__(self, gap: Gap, near: _NearGap, modes: Modes) -> None:
        overlap = min(_OVERLAP, gap.short)
        rise = np.sin(np.pi / 2 * ramp(overlap))
        self._blend = np.concatenate([rise, np.ones(gap.short - overlap, np.float32), rise[::-1]])
        self._bins = np.arange(len(self._blend)) % gap.short
        loading, failed = _LOADING * float(power(near.sent).mean()), True
        while failed:
            band = _normal_matrix(near, modes.pairs, gap.harmonics, len(modes.powers), overlap)
            band[..., 0] += 1 / modes.powers + loading
            columns = band.reshape(-1, band.shape[2]).T
            self._factor, failed = cpbtrf(columns, lower=True, overwrite_ab=True)
            loading *= 10

    def solved(self, sums: C64) -> C64:
        blended = (sums[:, self._bins] * self._blend).T
        solved, _ = cpbtrs(self._factor, blended.ravel(), lower=True)
        twice, bins = solved.reshape(blended.shape).T * self._blend, sums.shape[1]
        profiles, again = twice[:, :bins].copy(), twice[:, bins:]
        profiles[:, : again.shape[1]] += again
        return profiles


def _normal_matrix(near: _NearGap, pairs: F32, harmonics: C64, modes: int, overlap: int) -> C64:
    """(bin, mode, rows from the diagonal down). A stretch at a time, to stay in the cache."""
    bins = near.sent.shape[1] + overlap
    band = np.empty((bins, modes, len(harmonics) * modes), np.complex64)
    for start in range(0, bins, _STRETCH):
        count = min(_STRETCH, bins - start)
        sent = near.sent.take(start + np.arange(count + _HARMONICS), axis=1, mode="wrap")
        sent, matched = sent[:, :count].copy(), sent.conj()
        blocks = [mixed(pairs, matched[:, n : n + count] * sent) for n in range(len(harmonics))]
        fill_band(np.stack(blocks), harmonics, band[start : start + count])
    return band


@cache
def _kernel() -> F32:
    """The harmonics of the most concentrated positive kernel: a Slepian sequence, squared."""
    n = np.arange(_HARMONICS + 1)
    diagonal = (_HARMONICS / 2 - n) ** 2 * np.cos(2 * np.pi * _TIME_BANDWIDTH / len(n))
    slepian = eigh_tridiagonal(diagonal, n[1:] * n[:0:-1] / 2)[1][:, -1]
    return np.correlate(slepian, slepian, "full")[_HARMONICS:]


def _dot(left: C64, right: C64) -> float:
    return float(np.vecdot(left, right).real.sum(dtype=float))
