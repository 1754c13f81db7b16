"""Full scale, and the samples that a converter plays."""

import numpy as np

from notchcast_kernels.arrays import C64, F32, I16
from notchcast_kernels.jit import kernel

HEADROOM = 1 - 5e-7  # on each factor, so that float32 rounding never lifts a sample above 1
_ROUNDING = 3e-7  # a peak this little above 1 is a full-scale sample
INT16_GAIN = 32766  # rounding I and Q adds up to 0.71 to a magnitude


@kernel
def peak_and_energy(floats: F32) -> tuple[float, float]:
    """max |x| and Σ|x|² of interleaved complex samples."""
    top, energy = np.int32(0), np.float32(0)
    for n in range(len(floats) // 2):
        power = floats[2 * n] * floats[2 * n] + floats[2 * n + 1] * floats[2 * n + 1]
        energy += power
        # Powers order as their bits do, and only an integer maximum is vectorised.
        top = np.int32(max(top, np.float32(power).view(np.int32)))
    return np.sqrt(np.float64(np.int32(top).view(np.float32))), np.float64(energy)


@kernel
def fit_full_scale(
    floats: F32, weight_peak: float, ceiling: float, crest: float
) -> tuple[float, float]:
    """Apply scale = min(ceiling, 1 / peak), to samples whose weights were divided by their peak.

    The peak is `crest` times the largest sample. Returns the scale, and the energy before it.
    """
    peak, energy = peak_and_energy(floats)
    peak *= weight_peak * crest
    scale = ceiling if peak * ceiling <= 1 + _ROUNDING else 1 / peak
    gain = np.float32(scale * weight_peak * HEADROOM)
    for i in range(len(floats)):
        floats[i] *= gain
    return scale, energy


@kernel
def outer(weights: C64, waveform: C64, out: C64) -> None:
    """ψ[q, n] = w[q]·s[n]"""
    for q in range(len(weights)):
        weight, row = weights[q], out[q]
        for n in range(len(waveform)):
            row[n] = weight * waveform[n]


@kernel
def quantise(floats: F32, out: I16) -> None:
    for i in range(len(floats)):
        out[i] = np.int32(np.rint(floats[i] * np.float32(INT16_GAIN)))
