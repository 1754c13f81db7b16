"""Array weights under a growing set of null constraints.

The field toward u + jv (a direction's cosines along x and z) is aᵀw, with
a_q = g_q·exp(−j2π·(x_q·u + z_q·v)). It is zero where w is orthogonal to conj(a). Those vectors are
made orthonormal one by one, and w is kept for every count of them, so undoing a null costs nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import C128, F64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import lanes
from notchcast_kernels.state import Fixed, Scratch
from notchcast_kernels.transmit.rows import inner, padded_length, peak_and_energy, power, rescale

OVERSHOOT = 1.9  # over-relaxes alternating projections, which converge for anything under 2
_SKEW = 1e-7  # from orthogonal, which float32 weights would hide; beyond it, project twice
_PEAK_ROUNDS, _MOST_PEAK_ROUNDS = 3, 16  # every pulse pays the few; the rest may save a null
_FILL_ROUNDS, _MOST_FILL_ROUNDS = 4, 40  # within 0.5 dB of the best gain, and within 0.1
_PUSH = 0.2  # of the plain beam, a round: from 0.1 to 0.3 converges alike
_PHASE_ROUNDS = 400  # bounds the time spent on nulls that phase alone cannot make
_PHASE_TOLERANCE = 5e-6  # on the amplitudes, −106 dB: below the deepest null that can be asked for


class Aperture(NamedTuple):
    """The complex rows of scratch are padded with zeros, from Q to whole turns of lanes."""

    x: Fixed[F64]  # (Q,) in wavelengths
    z: Fixed[F64]
    gains: Fixed[C128]  # (Q,) g, with Σ|g|² = 1
    taper: Fixed[F64]  # (Q,) with a peak of 1
    phase_only: bool
    protected: int  # the first rows of the basis null the protected sectors, and never change
    basis: Scratch[C128]  # (rows, Q) orthonormal
    totals: Scratch[C128]  # (rows + 1, Q) sums of its first r rows, to test a new one at once
    weights: Scratch[C128]  # (rows + 3, Q); row r meets the first r nulls; two are spare
    look: Scratch[C128]  # (Q,) conj(a) of the look direction, scaled for a plain beam's gain of 1
    along: Scratch[C128]  # (rows,) how much of each basis row a vector holds


@kernel
def steer(aperture: Aperture, toward: complex, out: C128) -> None:
    """conj(a), good to 1e-10. A series vectorises, where a call for each sine does not."""
    gains = aperture.gains
    for q in range(len(gains)):
        turns = aperture.x[q] * toward.real + aperture.z[q] * toward.imag
        x = (turns - np.rint(turns)) * (math.pi / 2)  # a quarter of the phase
        y = x * x
        sin = 1 / 120 - y * (1 / 5040 - y * (1 / 362880 - y * (1 / 39916800)))
        cos = 1 / 720 - y * (1 / 40320 - y * (1 / 3628800 - y * (1 / 479001600)))
        sin, cos = x * (1 - y * (1 / 6 - y * sin)), 1 - y * (1 / 2 - y * (1 / 24 - y * cos))
        half = complex(cos * cos - sin * sin, 2 * sin * cos)
        out[q] = half * half * gains[q].conjugate()


@kernel
def project(aperture: Aperture, first: int, stop: int, x: C128, out: C128) -> None:
    """x − Σ b·bᴴx, over the basis rows b from `first` to `stop`."""
    basis, along = aperture.basis, aperture.along
    for row in range(np.uintp(first), np.uintp(stop)):  # so that none may count from the end
        along[row] = inner(basis[row], x)
    for q in lanes(padded_length(x)):
        by_real = by_imag = 0j
        for row in range(np.uintp(first), np.uintp(stop)):
            b = basis[row, q]
            by_real += b * along[row].real
            by_imag += b * along[row].imag
        out[q] = x[q] - (by_real + by_imag * 1j)


@kernel
def add_null(aperture: Aperture, rows: int, toward: complex, slack: float) -> int:
    """Null a direction, unless the first `rows` already hold it below `slack`. Returns the rows."""
    b, total = aperture.basis[rows], aperture.totals[rows]
    steer(aperture, toward, b)
    left = 1.0
    for _ in range(2):  # rounding grows fast among close directions
        project(aperture, 0, rows, b, b)
        left = math.sqrt(inner(b, b).real)
        if left < slack:
            return rows
        if magnitude(inner(total, b)) <= _SKEW * left:
            break
    for q in lanes(padded_length(b)):
        unit = b[q] * (1 / left)
        b[q], aperture.totals[rows + 1, q] = unit, total[q] + unit
    return rows + 1


@kernel
def solve_weights(aperture: Aperture, first: int, rows: int, floor: float) -> float:
    """Find weights[rows] from weights[first]. Returns the size of their look gain."""
    w = aperture.weights[rows]
    project(aperture, first, rows, aperture.weights[first], w)
    if aperture.phase_only and not _by_phase_alone(aperture, rows, floor):
        return 0.0
    return magnitude(inner(aperture.look, w))


@kernel
def _by_phase_alone(aperture: Aperture, rows: int, floor: float) -> bool:
    """Alternate between the taper's amplitudes and the nulls, with momentum. True if they meet."""
    w, previous, taper = aperture.weights[rows], aperture.weights[-1], aperture.taper
    streak, last_error = 0, 0.0
    for _ in range(_PHASE_ROUNDS):
        error = 0.0
        for q in range(len(taper)):
            error += (magnitude(w[q]) - taper[q]) ** 2
        if error < _PHASE_TOLERANCE**2:
            return True
        if magnitude(inner(aperture.look, w)) < floor * floor:  # too far below to be worth trying
            break
        streak, last_error = (streak + 1 if error < last_error else 0), error
        momentum = streak / (streak + 3)  # Nesterov's, restarted whenever the error rises
        for q in range(len(taper)):
            ahead = w[q] + momentum * (w[q] - previous[q]) if streak else w[q]
            previous[q], w[q] = w[q], ahead * (taper[q] / (magnitude(ahead) + 1e-30))
        project(aperture, 0, rows, w, w)
    return False


@kernel
def lower_peak(aperture: Aperture, rows: int, wanted: float) -> bool:
    """Clip weights[rows] at full scale and null again, a few times, keeping the look gain.

    Goes on for longer if that gain, once they are scaled to fit, is under `wanted`. True if not.
    """
    w = aperture.weights[rows]
    gain = now = magnitude(inner(aperture.look, w))
    fits = False
    for done in range(1, _MOST_PEAK_ROUNDS + 1):
        for q in lanes(padded_length(w)):
            to_full_scale = 1 / math.sqrt(max(power(w[q]), 1.0))
            w[q] *= 1 + (to_full_scale - 1) * OVERSHOOT
        project(aperture, 0, rows, w, w)
        if done >= _PEAK_ROUNDS:
            now = magnitude(inner(aperture.look, w))
            fits = min(gain, now / peak_and_energy(w)[0]) >= wanted
            if fits or now < wanted:
                break
    rescale(w, gain / now, w)
    return fits


@kernel
def fill_peak(aperture: Aperture, rows: int, wanted: float) -> bool:
    """As `lower_peak`, for a plane, where many more nulls leave clipping alone a decibel short.

    ADMM for the most look gain under the nulls, with each element bounded by its taper, or by
    what the nulls first asked of it up to full scale. It starts again from the plain beam.
    """
    w, plain, taper = aperture.weights[rows], aperture.weights[0], aperture.taper
    excess, bounds = aperture.weights[-1], aperture.weights[-2]
    gain = now = solve_weights(aperture, 0, rows, wanted)
    if not gain > 0:  # the beam is in a null
        return False
    for q in range(len(taper)):
        excess[q], bounds[q] = 0.0, max(taper[q], min(magnitude(w[q]), 1.0))
    fits = False
    for done in range(1, _MOST_FILL_ROUNDS + 1):
        for q in range(len(taper)):
            pushed = w[q] + excess[q] + _PUSH * plain[q]
            clipped = pushed * min(1.0, bounds[q].real / (magnitude(pushed) + 1e-30))
            w[q] = clipped - excess[q]
            excess[q] -= clipped
        project(aperture, 0, rows, w, w)
        for q in range(len(taper)):
            excess[q] += w[q]
        if done >= _FILL_ROUNDS:
            now = magnitude(inner(aperture.look, w))
            fits = min(gain, now / peak_and_energy(w)[0]) >= wanted
            if fits:
                break
    rescale(w, gain / now, w)
    return fits


@kernel
def magnitude(z: complex) -> float:
    """|z|, without the cost of guarding against overflow."""
    return math.sqrt(power(z))
