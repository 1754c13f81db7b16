"""An interacting multiple model (IMM) filter that needs no units.

One filter follows one plane, whose points are complex numbers; the vertical is a plane with one
axis. Every mode has the same motion, with rates of its own:

    p' = v,    v' = a + drift,    a' = (jω − decay)·a + jerk,    ω = Im(v̄·a) / |v|²

Covariances are kept apart along and across the heading, because a late report errs along the track
and a turn across it. They are multiples of `scale`², which follows the innovations, and time is
counted in steps, the usual interval between fixes. So one tuning serves any noise and any clock.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import C128, F64
from notchcast_kernels.jit import kernel
from notchcast_kernels.state import Fixed, Scratch

Index = int | np.int64  # a constant is passed as np.int64, or Numba compiles a version for it

MODES = 4  # from straight flight to a hard manoeuvre
BLEND = MODES  # the row after the modes: their mixture, and the rates that they share
# Columns of a tuning, (MODES + 1, RATES). JERK and NOISE are pairs of variances: along, across.
JERK, NOISE, DRIFT, DECAY, LEAVE, RATES = 0, 2, 4, 5, 6, 7
ADAPT, TURN = 0, 1  # in the BLEND row, whose DECAY is that of a forecast's acceleration
PP, PV, PA, VV, VA, AA = range(6)  # the entries of a symmetric covariance
LEAST_SCALE_M = 1e-6  # exact fixes would shrink the scale to zero
_UNKNOWN = 1e6  # the variance of a velocity before the second fix
_FREEDOM = 7.0  # of the Student's t likelihood, whose tails keep one wild fix from ending a mode


class Imm(NamedTuple):
    axes: Fixed[int]
    mean: C128  # (MODES + 1, 3): position, velocity, acceleration
    cov: F64  # (MODES + 1, 2, 6)
    chance: F64  # (MODES,)
    heading: C128  # (1,) a unit vector
    scale: F64  # (1,) metres
    mixed_mean: Scratch[C128]
    mixed_cov: Scratch[F64]
    share: Scratch[F64]
    prior: Scratch[F64]


def new_imm(axes: int) -> Imm:
    return Imm(
        axes,
        mean=np.zeros((MODES + 1, 3), complex),
        cov=np.zeros((MODES + 1, 2, 6)),
        chance=np.zeros(MODES),
        heading=np.ones(1, complex),
        scale=np.full(1, LEAST_SCALE_M),
        mixed_mean=np.zeros((MODES + 1, 3), complex),
        mixed_cov=np.zeros((MODES + 1, 2, 6)),
        share=np.zeros(MODES),
        prior=np.zeros(MODES),
    )


def default_tuning() -> F64:
    """A ladder from straight flight to manoeuvres far larger than the noise."""
    tuning = np.zeros((MODES + 1, RATES))
    tuning[:MODES, JERK : JERK + 2] = [[1e-7], [1e-4], [3e-2], [10.0]]
    tuning[:MODES, NOISE : NOISE + 2] = 1.0
    tuning[:MODES, DRIFT] = 1e-6, 1e-3, 3e-2, 1.0
    tuning[:MODES, DECAY] = 0.3, 0.02, 0.05, 0.1
    tuning[:MODES, LEAVE] = 0.005, 0.02, 0.03, 0.05
    tuning[BLEND, [ADAPT, TURN, DECAY]] = 0.03, 1.0, 0.05
    return tuning


@kernel
def restart(imm: Imm, point: complex, velocity: complex) -> None:
    """Start at `point`. The velocity is a guess, which the next fix replaces."""
    mean, cov = imm.mean, imm.cov
    for mode in range(MODES + 1):
        mean[mode, 0], mean[mode, 1], mean[mode, 2] = point, velocity, 0.0
        for axis in range(2):
            for entry in range(6):
                cov[mode, axis, entry] = 0.0
            cov[mode, axis, PP], cov[mode, axis, VV] = 1.0, _UNKNOWN
    for mode in range(MODES):
        imm.chance[mode] = 1.0 / MODES


@kernel
def recover(imm: Imm, point: complex) -> bool:
    """Wild fixes can round a variance below zero, and NaN follows. If so, start again at rest."""
    size = imm.scale[0] + power(imm.mean[BLEND, 1]) + abs(imm.cov[BLEND, 0, PP])
    if size < 1e100:  # false for NaN, and far from any overflow
        return False
    restart(imm, point, 0j)
    imm.scale[0], imm.heading[0] = LEAST_SCALE_M, 1.0
    return True


@kernel
def stretch(imm: Imm, ratio: float) -> None:
    """Make the step `ratio` times as long."""
    mean, cov, square = imm.mean, imm.cov, ratio * ratio
    for mode in range(MODES + 1):
        mean[mode, 1] *= ratio
        mean[mode, 2] *= square
        for axis in range(2):
            cov[mode, axis, PV] *= ratio
            cov[mode, axis, PA] *= square
            cov[mode, axis, VV] *= square
            cov[mode, axis, VA] *= square * ratio
            cov[mode, axis, AA] *= square * square


@kernel
def update(imm: Imm, tuning: F64, point: complex, steps: float, fixes: int) -> None:
    """Take a fix made `steps` after the last one. `fixes` counts those since the restart."""
    prior, chance, share = imm.prior, imm.chance, imm.share
    for mode in range(MODES):
        prior[mode] = 0.0
        for source in range(MODES):
            leave = tuning[source, LEAVE]
            share[source] = chance[source] * (1 - leave if source == mode else leave / (MODES - 1))
            prior[mode] += share[source]
        _mix(imm, share, imm.mixed_mean, imm.mixed_cov, mode)
        _predict(imm, tuning, mode, steps)
    if fixes >= 2:
        _rescale(imm, tuning, point, max(tuning[BLEND, ADAPT], 1.0 / (fixes - 1)))
    total = 0.0
    for mode in range(MODES):
        likelihood = _correct(imm, tuning, mode, point)
        chance[mode] = prior[mode] * (likelihood if fixes >= 2 else 1.0) + 1e-200
        total += chance[mode]
    for mode in range(MODES):
        chance[mode] /= total
    _mix(imm, chance, imm.mean, imm.cov, np.int64(BLEND))
    velocity = imm.mean[BLEND, 1]
    speed = math.sqrt(power(velocity))
    if imm.axes == 2 and speed > 1e-3 * LEAST_SCALE_M:
        imm.heading[0] = velocity * (1.0 / speed)


@kernel
def extrapolate(imm: Imm, tuning: F64, steps: float) -> complex:
    """The position `steps` after the last fix."""
    position, velocity, acceleration = imm.mean[BLEND, 0], imm.mean[BLEND, 1], imm.mean[BLEND, 2]
    rate = complex(-tuning[BLEND, DECAY], tuning[BLEND, TURN] * _turn(velocity, acceleration))
    return position + steps * (velocity + steps * acceleration * _integrals(rate * steps)[2])


@kernel
def variance(imm: Imm, tuning: F64, axis: Index, steps: float, noisy: float) -> float:
    """About `extrapolate`, along (0) or across (1) the heading, in m².

    It is the platform's if `noisy` is 0, and that of a fix if it is 1.
    """
    cov, t = imm.cov, steps
    total = cov[BLEND, axis, VA] + t * cov[BLEND, axis, AA] / 4
    total = cov[BLEND, axis, VV] + cov[BLEND, axis, PA] + t * total
    total = cov[BLEND, axis, PP] + t * (2 * cov[BLEND, axis, PV] + t * total)
    for mode in range(MODES):
        motion = t * t * t * (tuning[mode, DRIFT] / 3 + t * t * tuning[mode, JERK + axis] / 20)
        total += imm.chance[mode] * (noisy * tuning[mode, NOISE + axis] + motion)
    return abs(total) * imm.scale[0] ** 2


@kernel
def power(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag


@kernel
def _turn(velocity: complex, acceleration: complex) -> float:
    """ω in radians a step. It fades where the platform all but stops, and has no heading."""
    across = (velocity.conjugate() * acceleration).imag
    return across / (power(velocity) + power(acceleration) + 1e-30)


@kernel
def _integrals(x: complex) -> tuple[complex, complex, complex]:
    """eˣ, (eˣ − 1) / x and (eˣ − 1 − x) / x²."""
    if power(x) < 0.1:  # the closed forms cancel near zero, so use the series
        second = 1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))
        first = 1 + x * second
        return 1 + x * first, first, second
    inverse = x.conjugate() * (1.0 / power(x))
    growth = math.exp(max(x.real, -30.0)) * complex(math.cos(x.imag), math.sin(x.imag))
    first = (growth - 1) * inverse
    return growth, first, (first - 1) * inverse


@kernel
def _mix(imm: Imm, share: F64, out_mean: C128, out_cov: F64, row: Index) -> None:
    """The mean and covariance of the modes, weighted by `share`."""
    mean, cov = imm.mean, imm.cov
    total, p, v, a = 0.0, 0j, 0j, 0j
    for mode in range(MODES):
        total += share[mode]
        p += share[mode] * (mean[mode, 0] - mean[0, 0])
        v += share[mode] * mean[mode, 1]
        a += share[mode] * mean[mode, 2]
    unit = 1.0 / total
    p, v, a = mean[0, 0] + p * unit, v * unit, a * unit
    out_mean[row, 0], out_mean[row, 1] = p, v
    out_mean[row, 2] = a if power(a) > 1e-60 else 0j  # it would decay into denormals
    onto_axis = imm.heading[0].conjugate() * (1.0 / imm.scale[0])
    for axis in range(imm.axes):
        pp = pv = pa = vv = va = aa = 0.0
        for mode in range(MODES):
            dp = ((mean[mode, 0] - p) * onto_axis).real
            dv = ((mean[mode, 1] - v) * onto_axis).real
            da = ((mean[mode, 2] - a) * onto_axis).real
            weight = share[mode] * unit
            pp += weight * (cov[mode, axis, PP] + dp * dp)
            pv += weight * (cov[mode, axis, PV] + dp * dv)
            pa += weight * (cov[mode, axis, PA] + dp * da)
            vv += weight * (cov[mode, axis, VV] + dv * dv)
            va += weight * (cov[mode, axis, VA] + dv * da)
            aa += weight * (cov[mode, axis, AA] + da * da)
        out_cov[row, axis, PP], out_cov[row, axis, PV], out_cov[row, axis, PA] = pp, pv, pa
        out_cov[row, axis, VV], out_cov[row, axis, VA], out_cov[row, axis, AA] = vv, va, aa
        onto_axis *= -1j


@kernel
def _predict(imm: Imm, tuning: F64, mode: int, t: float) -> None:
    """x ← F·x and P ← F·P·Fᵀ + Q, with F = [[1, t, f], [0, 1, g], [0, 0, h]]."""
    mean, cov = imm.mixed_mean, imm.mixed_cov
    v, a = mean[mode, 1], mean[mode, 2]
    rate = complex(-tuning[mode, DECAY], tuning[BLEND, TURN] * _turn(v, a))
    growth, first, second = _integrals(rate * t)
    mean[mode, 0] += t * (v + t * a * second)
    mean[mode, 1], mean[mode, 2] = v + t * a * first, a * growth
    f, g, h = t * t * second.real, t * first.real, growth.real
    for axis in range(imm.axes):
        pp, pv, pa = cov[mode, axis, PP], cov[mode, axis, PV], cov[mode, axis, PA]
        vv, va, aa = cov[mode, axis, VV], cov[mode, axis, VA], cov[mode, axis, AA]
        p_p, p_v, p_a = pp + t * pv + f * pa, pv + t * vv + f * va, pa + t * va + f * aa
        v_v, v_a = vv + g * va, va + g * aa
        jerk, drift = t * tuning[mode, JERK + axis], t * tuning[mode, DRIFT]
        cov[mode, axis, PP] = p_p + t * p_v + f * p_a + t * t * (drift / 3 + jerk * t * t / 20)
        cov[mode, axis, PV] = p_v + g * p_a + t * (drift / 2 + jerk * t * t / 8)
        cov[mode, axis, PA] = h * p_a + jerk * t * t / 6
        cov[mode, axis, VV] = v_v + g * v_a + drift + jerk * t * t / 3
        cov[mode, axis, VA] = h * v_a + jerk * t / 2
        cov[mode, axis, AA] = h * h * aa + jerk


@kernel
def _rescale(imm: Imm, tuning: F64, point: complex, rate: float) -> None:
    """Move `scale` towards the mean size of an innovation, counted in its standard deviations."""
    size, onto_axis = 0.0, imm.heading[0].conjugate()
    for axis in range(imm.axes):
        for mode in range(MODES):
            spread = imm.mixed_cov[mode, axis, PP] + tuning[mode, NOISE + axis]
            miss = ((point - imm.mixed_mean[mode, 0]) * onto_axis).real
            size += imm.prior[mode] * abs(miss) / math.sqrt(spread)
        onto_axis *= -1j
    size *= math.sqrt(math.pi / 2) / imm.axes  # a Gaussian's sigma, from its mean size
    imm.scale[0] = max(imm.scale[0] + rate * (size - imm.scale[0]), LEAST_SCALE_M)


@kernel
def _correct(imm: Imm, tuning: F64, mode: int, point: complex) -> float:
    """The Kalman update of one mode. Returns the likelihood of the fix."""
    old, cov = imm.mixed_cov, imm.cov
    p, v, a = imm.mixed_mean[mode, 0], imm.mixed_mean[mode, 1], imm.mixed_mean[mode, 2]
    innovation, direction = point - p, imm.heading[0]
    distance, volume = 0.0, 1.0
    for axis in range(imm.axes):
        pp, pv, pa = old[mode, axis, PP], old[mode, axis, PV], old[mode, axis, PA]
        noise = tuning[mode, NOISE + axis]
        inverse = 1.0 / (pp + noise)
        miss = (innovation * direction.conjugate()).real
        pull = direction * (miss * inverse)
        p, v, a = p + pp * pull, v + pv * pull, a + pa * pull
        cov[mode, axis, PP] = pp * noise * inverse
        cov[mode, axis, PV] = pv * noise * inverse
        cov[mode, axis, PA] = pa * noise * inverse
        cov[mode, axis, VV] = old[mode, axis, VV] - pv * pv * inverse
        cov[mode, axis, VA] = old[mode, axis, VA] - pv * pa * inverse
        cov[mode, axis, AA] = old[mode, axis, AA] - pa * pa * inverse
        distance += miss * miss * inverse
        volume *= inverse
        direction *= 1j
    imm.mean[mode, 0], imm.mean[mode, 1], imm.mean[mode, 2] = p, v, a
    tail = 1.0 / (1.0 + distance / (_FREEDOM * imm.scale[0] ** 2))
    return math.sqrt(volume) * (tail * tail) * (tail * tail)
