"""A first look at the echoes: how strong their clutter and interference are."""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from notchcast.receiver.clutter import BinFit, Modes, measured
from notchcast.receiver.interference import levels, middle_power
from notchcast.receiver.spectra import Grid, pooled, power, spread
from notchcast_kernels.arrays import C64, F32, I64

DESIGN_RANGE = 1e7  # the first mode over the noise, for clutter of 55 dB
LOUD = 0.25  # of the noise in a sample: with more, targets pass for interference in some bins
_PASSES = 6  # at most; each tells interference from clutter about 12 dB better
_SETTLED = 3.0  # of `_excess`, since the fit adds only a seventh to the noise
_OVERRATED = 0.1  # of the levels used: if all were so much too high, weak modes went unseen
_GLANCE = 8  # pulses, enough to show a loud target
_QUIET = 0.1  # the share of the delays that the edges leak least into
_AROUND = 0.125  # of a pulse: the delays that a peak is compared with
_POINTED = 6.0  # times their mean, which clutter that leaks at the edges does not reach


class Group(NamedTuple):
    """Pulses that are cancelled together, and what is known before their echoes."""

    pulses: C64
    sent: C64  # their spectra
    nominal: Modes
    suspected: F32  # a first guess at `Survey.level`
    alone: bool  # whether they are the whole interval


class Survey(NamedTuple):
    modes: Modes
    level: F32  # by pulse and cell: interference and noise, over the noise
    noise: float
    unfitted: F32  # by pulse and cell: the share of the noise that the clutter's fit leaves


def survey(heard: C64, group: Group, gains: F32, grid: Grid, first: bool) -> tuple[Survey, I64]:
    """Fit the clutter, measure the interference in what is left, and fit again with less of it.

    The `first` survey also gives the delays of targets that seem loud enough to have misled it.
    """
    sent, nominal, level = group.sent, group.nominal, group.suspected
    matched, lit = sent.conj() * heard, pooled(gains, grid.cells)
    trial = Modes(nominal.shapes, np.full_like(nominal.powers, DESIGN_RANGE))
    few = slice(None, None, max(len(heard) // _GLANCE, 1))
    for _ in range(_PASSES):
        used, weights = level, spread(np.reciprocal(level), grid.bins)
        fit = BinFit(trial, gains * weights)
        profiles, unfitted = fit.profiles(matched * weights), fit.unfitted(grid.cells)
        residual = heard - fit.seen(profiles, sent)
        glance: C64 = residual[few] * sent[few].conj()
        level, noise = levels(middle_power(residual, grid), unfitted, lit)
        ratios, trusted = level / used, lit / used
        if _excess(ratios, trusted) < _SETTLED and np.average(ratios, weights=trusted) > _OVERRATED:
            break
    modes = measured(nominal, fit, profiles, noise, grid) if len(nominal.powers) else nominal
    loud = _loud(glance / spread(level[few], grid.bins), grid) if first else np.zeros(0, int)
    return Survey(modes, level, noise, unfitted), loud


def _excess(ratios: F32, gains: F32) -> float:
    """How much noisier a fit is when its weights are wrong by these ratios. 0 if all are equal."""
    shares = gains / (gains.sum(axis=0) + 1e-30)
    excess = (shares * ratios).sum(axis=0) * (shares / ratios).sum(axis=0) - 1
    return float(np.average(excess, weights=gains.sum(axis=0)))


def _loud(matched: C64, grid: Grid) -> I64:
    """Half of `LOUD` will do, since a target between two delays shows no more."""
    by_delay = power(fft.ifft(matched)).sum(axis=0)
    around = ndimage.uniform_filter1d(by_delay, int(_AROUND * grid.samples) + 1, mode="wrap")
    least = LOUD / 2 * grid.window * np.quantile(by_delay, _QUIET)
    return np.flatnonzero((by_delay > np.maximum(_POINTED * around, least))[: grid.delays])
