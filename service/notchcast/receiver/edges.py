"""The clutter's fit over a window that begins and ends in the middle of its echoes.

Weighting the samples by the gap's `trust` is the same as filling the gap with the fit itself:

    filled = trust · heard + (1 − trust) · fit(filled)

Only what lies near the gap decides the filling, so conjugate gradients find it on a short circle.
"""

import numpy as np
from scipy import fft

from notchcast.receiver.banded import BandedFit
from notchcast.receiver.clutter import BinFit, Modes
from notchcast.receiver.gap import Gap
from notchcast.receiver.interference import whitening_filters
from notchcast.receiver.spectra import Grid, mixed, power, scaled
from notchcast_kernels.arrays import C64, F32

_FILTER_SHARE = 0.25  # of the cells: the whitening filters' order
_FILTER_LENGTH = 0.1  # of a pulse, at most: the window's start is lost while they fill
_ROUNDS = 16  # at most, in a pass
# With pulses as unlike as random codes, the fit rings right round the short circle, and another
# pass mends that. One follows each that leaves this many tolerances where the circle closes.
_RINGING = 5000, 30, 30, 30
_STRICTER = 4  # than the pass before, since each starts its rounds afresh
_MOST_CHANGE = 2.0  # of the energy heard: a filling with more continues no clutter
_SEAM = 1 / 16  # of the short circle


class EdgeFit:
    """`sent` is the spectra of `pulses`, and `level` the interference over the noise, by cell."""

    def __init__(self, pulses: C64, sent: C64, modes: Modes, level: F32, grid: Grid) -> None:
        order = min(int(_FILTER_SHARE * grid.cells), int(_FILTER_LENGTH * grid.samples))
        taps = whitening_filters(level, order)
        self._gap = gap = Gap(order, grid.bins - grid.window + order, grid.bins)
        self._filters, self._sent, self._shapes = fft.fft(taps, grid.bins), sent, modes.shapes
        self._length = grid.samples + order  # of a whitened pulse
        self._white = sent * self._filters
        self._matched, self._fit = self._white.conj(), BinFit(modes, power(self._white))
        self._near = fft.fft(pulses, gap.short) * fft.fft(taps, gap.short)
        self._near_matched = self._near.conj()
        prior = (1 / modes.powers).astype(np.float32)
        self._prior = prior[:, None] + modes.loading(power(self._near))
        self._banded = BandedFit(self._near, gap.harmonics, prior)
        self.taper = 1 - gap.pasted(1 - np.sqrt(gap.trust))  # evens out what the fit leaves

    def clutter(self, heard: C64, tolerance: float, runaway: bool = False) -> C64:
        """Its spectra, continued across the gap. They are right under `taper`.

        A `runaway` fit is held back from the start, and any other once it proves to be one.
        """
        gap, fit, heard = self._gap, self._fit, heard * self._filters
        profiles, filling = fit.profiles(heard * self._matched), np.zeros((1, 1), np.complex64)
        before, most = np.inf, _MOST_CHANGE * _dot(heard, heard) / heard.shape[1]
        for harmless in _RINGING:
            misfit = fit.seen(profiles, self._white)
            misfit -= heard
            misfit = gap.cut(fft.ifft(misfit, overwrite_x=True))
            added = scaled(misfit.copy(), 1 - gap.trust)
            added -= filling
            pull = self._sums(added.copy())
            if not runaway:
                change = self._echoes(self._solved(pull.copy(), tolerance))
                runaway = _dot(change, change) > most
            if runaway:
                change = self._echoes(self._solved(pull - self._torn(misfit - filling), tolerance))
            seam = change[:, : int(_SEAM * gap.short)]
            if (ringing := _dot(seam, seam)) > before:
                break  # the echoes are not what the modes describe
            added += scaled(change, 1 - gap.trust)
            spectra = fft.fft(gap.pasted(added), overwrite_x=True)
            spectra *= self._matched
            profiles += fit.profiles(spectra)
            if ringing < harmless * tolerance:
                break
            filling, before, tolerance = filling + added, ringing, tolerance / _STRICTER
        return fit.seen(profiles, self._sent)

    def _solved(self, pull: C64, tolerance: float) -> C64:
        """The change of the profiles.

        The first rounds remove what gathers in a few cells, and later ones what spreads like
        noise. So round n is the last if it removes less energy than n² times `tolerance`.
        """
        change, direction, before = np.zeros_like(pull), np.zeros_like(pull), np.inf
        for done in range(1, _ROUNDS + 1):
            guess = self._banded.solved(pull)
            if not (size := _dot(pull, guess)) > 0:
                break
            direction = guess + size / before * direction
            effect = self._sums(scaled(self._echoes(direction), self._gap.trust))
            effect += self._prior * direction
            step, before = size / _dot(direction, effect), size
            change += step * direction
            pull -= step * effect
            if step * size < tolerance * done**2 * self._gap.short:
                break
        return change

    def _torn(self, misfit: C64) -> C64:
        """The pull of the tear where the short circle closes, which the whole circle lacks.

        It is usually best left in. But a target's misfit reaches the tear, as does that of pulses
        with zeros in their spectra, and its pull moves profiles that no trusted sample holds back.
        """
        by_delay = fft.ifft(self._sums(misfit))
        by_delay[:, : -self._length] = 0
        return fft.fft(by_delay)

    def _echoes(self, profiles: C64) -> C64:
        return fft.ifft(self._fit.seen(profiles, self._near), overwrite_x=True)

    def _sums(self, samples: C64) -> C64:
        """The transpose of `_echoes`. It overwrites its argument."""
        spectra = fft.fft(samples, overwrite_x=True)
        spectra *= self._near_matched
        return mixed(self._shapes.T, spectra)


def _dot(left: C64, right: C64) -> float:
    return float(np.vecdot(left, right).real.sum(dtype=float))
