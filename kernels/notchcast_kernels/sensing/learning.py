"""What the detector learns from a spectrum, once the decision has left."""

import math

from notchcast_kernels.arrays import F32
from notchcast_kernels.jit import kernel
from notchcast_kernels.sensing import decibels, noise, scatter, shape, spike
from notchcast_kernels.sensing.cells import part
from notchcast_kernels.sensing.cluster import LOWEST_SHARE, lowest_cluster, reach
from notchcast_kernels.sensing.detector import Detector

_FAR_BELOW = 4.0  # a floor this far under a stated noise level contradicts it
_FIT_PULSES = 16  # between fits of the shape, once it is that old
_SHAKEN_PULSES = 8.0  # what a shape is still worth after a fall: it may have been a barrage's


@kernel
def learn(detector: Detector, spectrum: F32) -> bool:
    """Learn from the spectrum that `sense` last took. Returns whether the shape is due a fit."""
    cells, form, tracked = detector.cells, detector.shape, detector.noise
    strongest, total = cells.peak[0], 0.0
    if strongest == 0:  # a blanked receiver says nothing about its noise
        return False
    for channel in range(detector.busy.size):
        total += cells.channel_power[channel] * math.sqrt(channel + 1)
    detector.in_decibels[0] = decibels.suspect(detector.decibels, spectrum)
    fresh, detector.checksum[0] = total != detector.checksum[0], total
    scatter.learn(detector.scatter, cells, detector.quiet, form.channel_least)
    floor, variance = band_floor(detector)
    if detector.stated[0]:
        ratio = max(_FAR_BELOW, 1 + 100 * variance)  # a floor from few bins scatters widely
        detector.contradicted[0] = 0 < floor * ratio < tracked.level[0]
    elif noise.track(tracked, floor, variance, strongest):
        detector.spike.pulses[0] = min(detector.spike.pulses[0], 1)  # an offset ignores the gain
        if not detector.shape_given:  # which would never learn, and so regain its worth
            for channel in range(detector.busy.size):
                form.pulses[channel] = min(form.pulses[channel], _SHAKEN_PULSES)
    level, ratio = tracked.level[0], reach(variance)
    at_level = detector.stated[0] or level / ratio < floor < level * ratio
    if detector.shape_given or not (level > 0 and floor > 0 and at_level):
        return False
    spike.follow(detector.spike, spectrum, level, form.floor[form.cells[0] * 7 // 16])
    jumped = shape.follow(form, cells, level, detector.variances, fresh)
    detector.shape_pulses[0] += 1
    pulses = detector.shape_pulses[0]
    return jumped or pulses < _FIT_PULSES or pulses % _FIT_PULSES == 0


@kernel
def fit(detector: Detector) -> float:
    """Returns the factor for `noise.rescale`. Inside `learn`, this would compile a second time."""
    variance, stated = detector.scatter.bin_variance[0], detector.stated[0] > 0
    return shape.fit(detector.shape, detector.cells, variance, stated)


@kernel
def band_floor(detector: Detector) -> tuple[float, float]:
    """The level that this pulse's passband suggests, and its relative variance."""
    cells, form, blocks = detector.cells, detector.shape, detector.blocks
    used, is_learned = form.cells[0], not (detector.shape_given or detector.stated[0])
    wanted = min(used, blocks.size if cells.bins[0] >= 8 * blocks.size else blocks.size // 2)
    size = 0
    for block in range(wanted):
        total = expected = bins = 0.0
        for cell in part(block, wanted, used):
            total += cells.energy[cell]
            least = min(form.floor[cell], form.background[cell])  # a young floor errs upward
            expected += cells.finite[cell] * (least if is_learned else form.floor[cell])
            bins += cells.finite[cell]
        if expected > shape.ROLLED_OFF * bins:
            blocks[size] = total / expected
            size += 1
    variance = min(detector.scatter.bin_variance[0] * wanted / cells.bins[0], 1.0)
    if size == 0:
        return detector.noise.level[0], variance
    floor, _ = lowest_cluster(blocks, size, variance)
    level, ratio, unmoved = detector.noise.level[0], reach(variance), 0
    if floor * ratio < level and is_learned:
        for block in range(size):
            unmoved += level / ratio < blocks[block] < level * ratio
        if unmoved > LOWEST_SHARE * size:  # the rest held emitters: the shape must fall instead
            floor = level
    return floor, variance / max(1, LOWEST_SHARE * size)
