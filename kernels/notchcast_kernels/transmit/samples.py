"""Full scale, and the samples that a converter plays."""

import numpy as np

from notchcast_kernels.arrays import C64, F32, I16, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import MOST_LANES, lanes
from notchcast_kernels.transmit.rows import peak_and_energy, rescale

HEADROOM = 1 - 5e-7  # on each factor, so that float32 rounding never lifts a sample above 1
_ROUNDING = 3e-7  # a peak this little above 1 is a full-scale sample
INT16_GAIN = 32766  # rounding I and Q adds up to 0.71 to a magnitude
PANEL_COLUMNS = 2 * MOST_LANES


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

    A panel has room for those columns of every row, since in place they would compete for the
    cache. One is filled while another is multiplied, which hides the wait for memory, and a third
    takes the product.
    """
    panel, following, product = panels[0], panels[1], panels[2, 0]
    _fill_panel(rows, starts[0], 0, 1, panel)
    for turn in range(len(starts)):
        at, next_at = starts[turn], starts[min(turn + 1, len(starts) - 1)]
        for q in range(len(places)):
            _fill_panel(rows, next_at, q, len(places), following)
            _mix_panel(factors[q], panel, product)
            for n in lanes(min(PANEL_COLUMNS, out.shape[1] - at)):
                out[places[q], n + at] = product[n]
        panel, following = following, panel


@kernel
def _fill_panel(rows: C64, at: int, first: int, step: int, panel: C64) -> None:
    for r in range(first, len(rows), step):
        for n in lanes(min(PANEL_COLUMNS, rows.shape[1] - at)):
            panel[r, n] = rows[r, n + at]


@kernel
def _mix_panel(factors: C64, panel: C64, out: C64) -> None:
    """Both halves at once, since with four sums the processor waits for none."""
    for n in lanes(MOST_LANES):
        a = b = c = d = 0j
        for r in range(len(factors)):
            factor, left, right = factors[r], panel[r, n], panel[r, n + MOST_LANES]
            a, b = a + left * factor.real, b + left * factor.imag
            c, d = c + right * factor.real, d + right * factor.imag
        out[n], out[n + MOST_LANES] = a + b * 1j, c + d * 1j


@kernel
def quantise(floats: F32, out: I16) -> None:
    for i in range(len(floats)):
        out[i] = np.int32(np.rint(floats[i] * np.float32(INT16_GAIN)))
