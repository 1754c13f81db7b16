"""A direct-conversion receiver's spike at DC, which is scaled down to the floor bin by bin.

So a carrier only a few bins away still counts in full. One at DC counts if it is stronger than any
offset, or comes on suddenly.
"""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64
from notchcast_kernels.jit import is_finite, kernel

REACH = 4  # bins to either side: the first that is clear of the usual windows' main lobes
_FEWEST_BINS = 32  # in fewer, the spike is as wide as an emitter
_MEMORY_PULSES = 32  # an offset drifts with temperature and gain
_PEAK = 3.0  # over the bins three away, to count as a spike
_EMITTER = 10.0  # times the floor, which one bin of noise seldom reaches
_SUDDEN = 30.0  # times a known spike, which even one that fades like noise does not reach
_LARGEST_OFFSET = 100.0  # times the whole band's noise power: more would waste the converter's bits
_LARGEST_STEP, _LOBE_STEP = 5.0, 1.5  # a passing emitter teaches no more than these ratios


class Spike(NamedTuple):
    mean: F64  # of the bins around DC, as a ratio to the noise level
    pulses: F64
    excess: F64  # the share of each bin's power that is taken off


def new_spike() -> Spike:
    return Spike(np.zeros(2 * REACH + 1), np.zeros(1), np.zeros(2 * REACH + 1))


@kernel
def follow(spike: Spike, spectrum: F32, level: float, floor: float) -> None:
    """`floor` is the shape near DC. A pulse with an emitter beside it teaches only a start."""
    first, mean, last = spectrum.size // 2 - REACH, spike.mean, 2 * REACH
    if spectrum.size < _FEWEST_BINS:
        return
    left, right = spectrum[first], spectrum[first + last]
    if (max(left, right) if spike.pulses[0] else min(left, right)) > _EMITTER * floor * level:
        return
    at_dc = spectrum[first + REACH] / level
    if spike.pulses[0] == _MEMORY_PULSES and at_dc > _SUDDEN * max(mean[REACH], floor):
        return
    pulses = spike.pulses[0] = min(spike.pulses[0] + 1, _MEMORY_PULSES)
    has_grown = at_dc > 2 * mean[REACH]  # its lobes grow only with it
    step = _LARGEST_STEP if has_grown else _LOBE_STEP
    for i in range(last + 1):
        power = spectrum[first + i] / level
        if pulses > 1:
            power = min(power, step * max(mean[i], floor))
        if power * _LARGEST_STEP < mean[i]:  # a spike is steady, so that was an emitter
            mean[i] = max(mean[i] / 2, min(mean[i], floor))
        elif is_finite(power):
            mean[i] += (power - mean[i]) / pulses
    peak = mean[REACH]
    is_spike = peak > _PEAK * max(max(mean[1], mean[last - 1]), floor)
    is_spike &= mean[REACH - 1] + mean[REACH + 1] < 2 * peak < 2 * _LARGEST_OFFSET * spectrum.size
    beside = max(floor, min(mean[0], mean[last]))
    for i in range(last + 1):
        lobe = max(
            min(mean[i], _PEAK * mean[last - i], peak), beside
        )  # a spike is the same on both sides
        kept = beside / lobe * (1 + 2 * beside / lobe)  # all of a bin that is under twice the rest
        spike.excess[i] = 1 - kept if is_spike and kept < 1 else 0.0
