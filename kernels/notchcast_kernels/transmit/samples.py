"""Full scale, and the samples that a converter plays."""

import numpy as np

from notchcast_kernels.arrays import C64, F32, I16, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import lanes
from notchcast_kernels.transmit.rows import peak_and_energy, rescale

HEADROOM = 1 - 5e-7  # on each factor, so that float32 rounding never lifts a sample above 1
_ROUNDING = 3e-7  # a peak this little above 1 is a full-scale sample
INT16_GAIN = 32766  # rounding I and Q adds up to 0.71 to a magnitude
PANEL_COLUMNS = 32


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


@kernel
def outer(weights: C64, waveform: C64, out: C64) -> None:
    """ψ[q, n] = w[q]·s[n]"""
    for q in range(len(weights)):
        weight = weights[q]
        for n in lanes(len(waveform)):
            out[q, n] = waveform[n] * weight


@kernel
def mix_rows(factors: C64, rows: C64, starts: I64, panels: C64, out: C64, places: I64) -> None:
    """out[places] = factors @ rows, for `PANEL_COLUMNS` from each of `starts`.

    Each of two `panels` has room for those columns of every row, since in place they would compete
    for the cache. The next is filled while this one is multiplied, which hides the wait for memory.
    """
    panel, following, pairs = panels[0], panels[1], (len(places) + 1) // 2
    _fill_panel(rows, starts[0], 0, 1, panel)
    for turn in range(len(starts)):
        for pair in range(pairs):
            _fill_panel(rows, starts[min(turn + 1, len(starts) - 1)], pair, pairs, following)
            p, q, at = 2 * pair, min(2 * pair + 1, len(places) - 1), starts[turn]
            _mix_two(factors[p], factors[q], panel, out[places[p], at:], out[places[q], at:])
        panel, following = following, panel


@kernel
def _fill_panel(rows: C64, at: int, first: int, step: int, panel: C64) -> None:
    for r in range(first, len(rows), step):
        for n in lanes(min(PANEL_COLUMNS, rows.shape[1] - at)):
            panel[r, n] = rows[r, n + at]


@kernel
def _mix_two(first: C64, second: C64, panel: C64, first_out: C64, second_out: C64) -> None:
    """Two rows share each load, and their four sums keep the processor from waiting on any."""
    for n in lanes(min(PANEL_COLUMNS, len(first_out))):
        a = b = c = d = 0j
        for r in range(len(first)):
            x = panel[r, n]
            a, b = a + x * first[r].real, b + x * first[r].imag
            c, d = c + x * second[r].real, d + x * second[r].imag
        first_out[n], second_out[n] = a + b * 1j, c + d * 1j


@kernel
def quantise(floats: F32, out: I16) -> None:
    for i in range(len(floats)):
        out[i] = np.int32(np.rint(floats[i] * np.float32(INT16_GAIN)))
