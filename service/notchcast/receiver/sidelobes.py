"""Sidelobes and smear, removed by subtracting each target's whole response.

A window would cost up to 3 dB, and could not reach the sidelobes of notches that move. So each
peak is fitted as a point, between the cells. Its exact response is subtracted, and its main lobe
alone is put back. This is the CLEAN of radio astronomy.
"""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
from scipy import fft

from notchcast.receiver.canceller import Canceller
from notchcast.receiver.doppler import SlowTime
from notchcast.receiver.points import PointFitter
from notchcast.receiver.spectra import Grid, power
from notchcast.receiver.survey import LOUD, Group
from notchcast_kernels.arrays import C64, F32, I64

_PEAK = 30.0  # times the noise, 15 dB: a weaker target's sidelobes are under the noise's peaks
_SETTLED = 100.0  # times the noise: a smaller correction leaves an error that is under it
_LEAST_TAKEN = 0.01  # of a target's power, by the fit at the edges; more if pulses' bands differ
_HARMLESS = 10.0  # times the noise: a ghost that is under its peaks
_CERTAIN = 0.01  # of a loud peak: until the refit without it, weaker ones may be its ghosts
_WORSE = 2.0  # a round that raises the highest peak so much is undone, and is the last
_REFITS = 4
_ROUNDS = 12
_MOST_CANDIDATES = 1024
_NOISE_CELLS = 4096  # their median is right to 0.1 dB
_DEPTH = 1e-10  # of the strongest peak: rounding errors are no targets


class _Map(NamedTuple):
    cells: C64  # for every delay on the circle
    energy: float  # a unit target's peak
    noise: float
    peaks: I64  # rows and columns, the strongest first
    heights: F32  # their powers

    @property
    def highest(self) -> float:
        """As a target's power."""
        return float(self.heights.max(initial=0)) / self.energy**2


def clean_map(echoes: list[C64], groups: list[Group], slow_time: SlowTime, grid: Grid) -> C64:
    """From each group's echoes. A target's peak is its amplitude."""

    def mapped(residual: C64, least_noise: float = 0) -> _Map:
        cells = slow_time.transform(fft.ifft(residual))
        energy = sum(canceller.energy for canceller in cancellers)
        return _Map(cells, energy, *_peaks(power(cells), grid, least_noise))

    cancellers = [Canceller(*each, grid, first=True) for each in zip(echoes, groups, strict=True)]
    residual = np.concatenate([canceller.spectra for canceller in cancellers])
    now, suspects = mapped(residual), np.concatenate([each.loud for each in cancellers])
    if rough := bool(suspects.size):  # the rest of such a map is clutter
        now = now._replace(heights=now.heights * np.isin(now.peaks[:, 1], suspects))
    if rough or len(now.peaks):
        fitter, loud = PointFitter(cancellers, slow_time), LOUD * len(residual) * grid.window
        top = float(now.heights.max(initial=0))
        least, refits, moved = _CERTAIN * top * (rough or top > loud * now.noise), 0, 0.0
        for _ in range(_ROUNDS):
            before = now, fitter, deepcopy(fitter.points)
            correction = fitter.refine(residual)
            fresh = now.peaks[now.heights > max(correction, least)]
            added = fitter.add(fresh, now.cells, residual, grid.delays)
            least, moved = 0, moved + correction + added
            if refit := refits < _REFITS and (rough or moved > loud * now.noise):
                cancellers = [
                    Canceller(_without(heard, channel * group.sent), group, grid, first=False)
                    for heard, group, channel in zip(echoes, groups, fitter.channels(), strict=True)
                ]
                fitter = PointFitter(cancellers, slow_time, fitter.points)
                residual = np.concatenate([canceller.spectra for canceller in cancellers])
                now, refits, moved = mapped(residual), refits + 1, 0
            else:
                taken = max(correction, added) * max(fitter.smear**2, _LEAST_TAKEN)
                fitter.subtract(residual, exact=taken > _HARMLESS * now.noise)
                now = mapped(residual, _DEPTH * top)
            if not rough and now.highest > _WORSE * before[0].highest > 0:
                now, fitter, fitter.points = before
                break
            rough = False
            settled = not refit and max(correction, added / _SETTLED) < _SETTLED * now.noise
            if settled and not ((added or correction > now.noise) and len(now.peaks)):
                break
        fitter.restore(now.cells)
    return now.cells[:, : grid.delays] * (1 / now.energy)


def _without(echoes: C64, spectra: C64) -> C64:
    return echoes - fft.ifft(spectra, overwrite_x=True)[:, : echoes.shape[1]]


def _peaks(powers: F32, grid: Grid, least_noise: float) -> tuple[float, I64, F32]:
    heard = powers[:, : max(grid.delays, _NOISE_CELLS // len(powers))].ravel()  # the gap has none
    noise = max(float(np.median(heard[:: len(heard) // _NOISE_CELLS | 1])) / np.log(2), least_noise)
    found = np.flatnonzero(powers > np.float32(_PEAK * noise))
    if len(found) > _MOST_CANDIDATES:
        found = found[np.argpartition(-powers.take(found), _MOST_CANDIDATES)[:_MOST_CANDIDATES]]
    found = found[np.argsort(-powers.take(found))]
    return noise, np.column_stack(np.unravel_index(found, powers.shape)), powers.take(found)
