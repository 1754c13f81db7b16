"""How many samples to take as a pulse.

A jammer that crosses the band many times in a pulse lifts every sub-channel alike, and looks
steady. A pulse that resolves it shows quiet cells between its passes. The choice rests on those
levels alone, and not on how well prediction then does.
"""

from typing import NamedTuple

import numpy as np

from notchcast.recordings.periodogram import LEAKAGE, periodograms

USUAL, SHORTEST = 1024, 16
EXCERPT = 32 * USUAL  # a lull that comes less often than this is of little use to a radar
_LULL_SHARE = 0.1
_HIDDEN_DB = 1.5  # a shorter pulse senses less and blurs more, so must show lulls this much deeper
_ALIKE_DB = 1.0


class Levels(NamedTuple):
    """Of the sub-channels, averaged in dB."""

    lull_db: float  # at their quietest
    mean_db: float  # lowest where the interference is confined to the fewest cells


def choose_pulse_samples(excerpts: list[np.ndarray], channels: int) -> int:
    """The usual length, unless it hides lulls. Each excerpt is (antennas, USUAL or more)."""
    first = excerpts[0]
    is_complex = np.iscomplexobj(first)
    fewest = max(SHORTEST, channels * (1 if is_complex else 2))  # a bin for each sub-channel
    sizes = [USUAL >> n for n in range(USUAL.bit_length()) if USUAL >> n >= fewest]
    # Noise too scatters more in a shorter pulse, so each level is taken against that of noise.
    parts = np.random.default_rng(0).standard_normal((4, *first.shape, 2), np.float32)
    noise = list((parts.view(np.complex64) if is_complex else parts)[..., 0])
    lull_db, mean_db = np.transpose(
        [np.subtract(_levels(excerpts, n, channels), _levels(noise, n, channels)) for n in sizes]
    )
    if lull_db[0] < lull_db.min() + _HIDDEN_DB:
        return USUAL
    return sizes[np.argmax(mean_db < mean_db.min() + _ALIKE_DB)]


def _levels(excerpts: list[np.ndarray], size: int, channels: int) -> Levels:
    each = []
    for excerpt in excerpts:
        power = periodograms(np.nan_to_num(excerpt, posinf=0, neginf=0), size)
        cells = np.add.reduceat(power, np.arange(channels) * power.shape[1] // channels, axis=1)
        if cells.mean() > 0:
            cells_db = 10 * np.log10(cells + LEAKAGE * cells.mean())
            each.append((np.quantile(cells_db, _LULL_SHARE, axis=0).mean(), cells_db.mean()))
    return Levels(*np.mean(each or [(0, 0)], axis=0))
