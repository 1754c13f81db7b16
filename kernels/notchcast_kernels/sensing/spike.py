"""A direct-conversion receiver's spike at DC, which is scaled down to the floor bin by bin.

So a carrier only a few bins away still counts in full, and one at DC counts if it is stronger.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64
from notchcast_kernels.jit import kernel

REACH = 4  # bins to either side: the first that is clear of the usual windows' main lobes
_FEWEST_BINS = 32  # in fewer, the spike is as wide as an emitter
_MEMORY_PULSES = 32  # an offset drifts with temperature and gain
_PEAK = 3.0  # over the bins three away, to count as a spike
_LARGEST_STEP = 5.0  # a passing emitter teaches no more than this ratio


class Spike(NamedTuple):
    mean: F64  # of the bins around DC, as a ratio to the noise level
    pulses: F64
    excess: F64  # the share of each bin's power that is taken off


def new_spike() -> Spike:
    return Spike(np.zeros(2 * REACH + 1), np.zeros(1), np.zeros(2 * REACH + 1))


@kernel
def follow(spike: Spike, spectrum: F32, level: float, floor: float) -> None:
    """`floor` is the shape at DC. A pulse with an emitter all over it teaches nothing."""
    first, mean, last = spectrum.size // 2 - REACH, spike.mean, 2 * REACH
    if spectrum.size < _FEWEST_BINS:
        return
    if min(spectrum[first], spectrum[first + last]) > 2 * _LARGEST_STEP * floor * level:
        return
    pulses = spike.pulses[0] = min(spike.pulses[0] + 1, _MEMORY_PULSES)
    for i in range(last + 1):
        power = spectrum[first + i] / level
        if pulses > 1:
            power = min(power, _LARGEST_STEP * max(mean[i], floor))
        if math.isfinite(power):
            mean[i] += (power - mean[i]) / pulses
    peak = mean[REACH]
    is_spike = peak > _PEAK * max(max(mean[1], mean[last - 1]), floor)
    is_spike &= 2 * peak > mean[REACH - 1] + mean[REACH + 1]
    for i in range(last + 1):
        lobe = min(mean[i], _PEAK * mean[last - i], peak)  # a spike is the same on both sides
        spike.excess[i] = 1 - floor / lobe if is_spike and lobe > 2 * floor else 0.0
