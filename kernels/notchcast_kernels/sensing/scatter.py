"""How much a sub-channel's reading scatters under noise alone, which sets its threshold.

Two means a, b of k samples each have E[((a − b)/(a + b))²] = 1/(2k + 1), at any level. That
measures averaging and windowing together.
"""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.sensing.cells import Cells
from notchcast_kernels.sensing.shape import ROLLED_OFF
from notchcast_kernels.state import Fixed

_WINDOW_PENALTY = 3.0  # a window multiplies a mean's variance: Hann 1.9, Blackman–Harris 2.8
_PRIOR_PAIRS, _MEMORY_PAIRS = 12.0, 4096.0  # the start yields quickly; a receiver seldom changes
_OWN_PULSES = 256.0
_FEWEST_PAIRS = 4  # in which a common change can be told from chance
_PAIR_LAG = 7  # pulses, at most: consecutive spectra may share samples
_TRIMMED = 1.04  # it is measured on quiet readings alone, which lack the tail
_HEAVY_TAIL = 1.5  # a few strong bins among weak ones pass a threshold more often than a Gamma


class Scatter(NamedTuple):
    bin_variance: F64  # bins × the relative variance of their mean: 1 for one unwindowed FFT
    pairs: F64  # the weight behind it
    own: F64  # each sub-channel's own variance, used in a roll-off, where bins may move as one
    own_pulses: F64
    earlier: F64  # each sub-channel's power on a recent pulse; 0 if it was not quiet
    pulses: I64
    least_variance: Fixed[float]
    most_variance: Fixed[float]


def new_scatter(channels: int, averages: float | None) -> Scatter:
    most_variance = _WINDOW_PENALTY / (averages or 1)
    return Scatter(
        bin_variance=np.full(1, most_variance),
        pairs=np.full(1, _PRIOR_PAIRS),
        own=np.full(channels, 1 / (averages or 1)),
        own_pulses=np.full(channels, 2.0),
        earlier=np.zeros(channels),
        pulses=np.zeros(1, np.int64),
        least_variance=min(1 / (averages or 1e6), most_variance),  # unknown: next to no limit
        most_variance=most_variance,
    )


@kernel
def fill_variances(scatter: Scatter, cells: Cells, least_floor: F64, out: F64) -> None:
    """The relative variance of each sub-channel's reading."""
    common, most = _TRIMMED * scatter.bin_variance[0], scatter.most_variance / _WINDOW_PENALTY
    for channel in range(out.size):
        own = _HEAVY_TAIL * scatter.own[channel] * (least_floor[channel] < ROLLED_OFF)
        out[channel] = min(max(common / cells.channel_count[channel], own), most)


@kernel
def _learn_own(scatter: Scatter, channel: int, reading: float) -> None:
    """Outliers count for little, or an emitter that a cautious start let pass would prolong it."""
    own, weight = scatter.own[channel], min(scatter.own_pulses[channel] + 1 / 2, _OWN_PULSES)
    spread = 4 * ((reading - 1) / (reading + 1)) ** 2  # close to the variance, and bounded
    counted = min(spread, 4 * own) if spread < 9 * own else 2 * own
    scatter.own[channel] = max(own + (counted - own) / weight, 1e-6)
    scatter.own_pulses[channel] = weight


@kernel
def _common_change(earlier: F64, power: F64, quiet: F64) -> tuple[float, float]:
    """The ratio by which the quiet sub-channels have all moved, as under a weak burst over the
    whole band, and the share of their scatter that is left once it is taken out."""
    total = pairs = 0.0
    for channel in range(quiet.size):
        if quiet[channel] > 0 and earlier[channel] > 0:
            total += power[channel] / (power[channel] + earlier[channel])
            pairs += 1
    if pairs < _FEWEST_PAIRS or not 0 < total < pairs:
        return 1.0, 1.0
    return total / (pairs - total), 1 - 1 / pairs


@kernel
def learn(scatter: Scatter, cells: Cells, quiet: F64, least_floor: F64) -> None:
    """A quiet sub-channel is paired with its earlier self or, if the same spectrum came again,
    with one that is clear of its window's main lobe."""
    power, earlier, common = cells.channel_power, scatter.earlier, scatter.bin_variance[0]
    change, left = _common_change(earlier, power, quiet)
    total, pairs = 0.0, 0
    renews = scatter.pulses[0] % _PAIR_LAG == 0 or scatter.pulses[0] < _PAIR_LAG
    for channel in range(quiet.size):
        a, b = power[channel] * (quiet[channel] > 0), earlier[channel] * change
        if a == earlier[channel]:
            b = power[channel - 2] * (quiet[channel - 2] > 0) if channel >= 2 else 0.0
        if a > 0 and least_floor[channel] < ROLLED_OFF:
            _learn_own(scatter, channel, quiet[channel])
        elif a > 0 and b > 0:
            total += ((a - b) / (a + b)) ** 2 * (2 * cells.channel_count[channel] + common) / left
            pairs += 1
        if renews:
            earlier[channel] = a
    scatter.pulses[0] += 1
    common += (total - pairs * common) / (scatter.pairs[0] + pairs)
    # The weight grows slowly, so that the cautious start, and what it let pass, are soon forgotten.
    scatter.pairs[0] = min(scatter.pairs[0] + pairs / 3, _MEMORY_PAIRS)
    scatter.bin_variance[0] = min(max(common, scatter.least_variance), scatter.most_variance)
