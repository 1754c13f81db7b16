"""Full scale, and the samples that a converter plays."""

import numpy as np

from notchcast_kernels.arrays import C64, F32, I16, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.transmit.borrowing import borrowing
from notchcast_kernels.transmit.rows import combination, peak_and_energy, rescale, times_j
from notchcast_kernels.transmit.vectors import load_rest, store, store_rest, width

HEADROOM = 1 - 5e-7  # on each factor, so that float32 rounding never lifts a sample above 1
_ROUNDING = 3e-7  # a peak this little above 1 is a full-scale sample
INT16_GAIN = 32766  # rounding I and Q adds up to 0.71 to a magnitude


@kernel
def fit_full_scale(
    samples: C64, weight_peak: float, ceiling: float, crest: float, out: C64
) -> tuple[float, float]:
    """Apply scale = min(ceiling, 1 / peak), to samples whose weights were divided by their peak.

    The peak is `crest` times the largest sample. Returns the scale, and the energy before it.
    """
    peak, energy = peak_and_energy(samples)
    peak *= weight_peak * crest
    scale = ceiling if peak * ceiling <= 1 + _ROUNDING else 1 / peak
    rescale(samples, scale * weight_peak * HEADROOM, out)
    return scale, energy


@borrowing
@kernel
def outer(weights: C64, waveform: C64, out: C64) -> None:
    """ψ[q, n] = w[q]·s[n]"""
    for q in range(len(weights)):
        weight, row = weights[q], out[q]
        for at in range(0, len(row), width(row)):
            samples = load_rest(waveform, at)
            store_rest(row, at, samples * weight.real + times_j(samples) * weight.imag)


@borrowing
@kernel
def mix_rows(factors: C64, rows: C64, starts: I64, panels: C64, out: C64, places: I64) -> None:
    """out[places] = factors @ rows, for a vector of columns from each of `starts`.

    Each of two `panels` has room for one vector of every row, since in place they would compete for
    the cache. The next is filled while this one is multiplied, which hides the wait for memory.
    """
    panel, following = panels[0], panels[1]
    for r in range(len(rows)):
        store(panel[r], 0, load_rest(rows[r], starts[0]))
    for turn in range(len(starts)):
        at, next_at = starts[turn], starts[min(turn + 1, len(starts) - 1)]
        for q in range(len(places)):
            for r in range(q, len(rows), len(places)):
                store(following[r], 0, load_rest(rows[r], next_at))
            store_rest(out[places[q]], at, combination(factors[q], panel, 0, len(rows), 0))
        panel, following = following, panel


@kernel
def quantise(floats: F32, out: I16) -> None:
    for i in range(len(floats)):
        out[i] = np.int32(np.rint(floats[i] * np.float32(INT16_GAIN)))
