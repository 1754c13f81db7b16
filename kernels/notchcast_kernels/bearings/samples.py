"""A track's last few measurements, and what they say of its noise and its cadence."""

from notchcast_kernels.bearings.records import SAMPLES, SETTLED_AGE, Track
from notchcast_kernels.jit import kernel

LEAST_NOISE = 1e-7**2  # keeps the filters invertible on exact bearings
SMOOTH_SHARE = 0.2  # of the recent rounds that were best explained by motion without noise
_NOISE_MEMORY = 100  # samples: steady, yet it follows a sensor that changes
_LEAP = 7.0**2  # a stated variance this far above the usual is no mere scatter
_MOST_OVERSTATED = 6.0  # stated over measured variance, for the two to be the same thing
_CLIP = 10.0  # variances: about three sigmas, so that an outlier adds little
_QUIET_SHARE, _QUIET_RUN = 0.04, 8  # so many under a fifth of a sigma are no accident
_SAME_DEG, _COARSEST_DEG = 1e-9, 1.001  # a sensor may round to whole degrees


@kernel
def keep(track: Track, bearing: float) -> None:
    samples = track.samples
    for i in range(SAMPLES - 1, 0, -1):
        samples[i] = samples[i - 1]
    if track.hits > 1.0 and _SAME_DEG < abs(bearing - samples[0].bearing) <= _COARSEST_DEG:
        track.resolution = abs(bearing - samples[0].bearing)
    _follow_stated_variance(track)
    samples[0].time, samples[0].bearing = track.clock, bearing
    samples[0].relative_noise = relative_noise(track)
    track.sample_count = min(track.sample_count + 1.0, SAMPLES)


@kernel
def drop_newest(track: Track, count: int) -> None:
    for i in range(SAMPLES - count):
        track.samples[i] = track.samples[i + count]
    track.sample_count -= count


@kernel
def _follow_stated_variance(track: Track) -> None:
    """A geometric mean, which one poor bearing hardly moves. `noise` is that of a usual bearing."""
    if track.stated_variance == 0.0 or track.usual_stated_variance == 0.0:
        track.usual_stated_variance = track.stated_variance
        return
    ratio = track.stated_variance / track.usual_stated_variance
    change = ratio ** (1.0 / min(track.hits, _NOISE_MEMORY))
    if _heeds_stated_variance(track):
        track.noise *= change
        for i in range(SAMPLES):
            track.samples[i].relative_noise /= change
    track.usual_stated_variance *= change


@kernel
def _heeds_stated_variance(track: Track) -> bool:
    """Sigmas far above the measured noise, or on smoothed bearings, describe something else.

    A young track cannot tell yet. But a sigma that leaps is always a warning.
    """
    stated, usual = track.stated_variance, track.usual_stated_variance
    if stated == 0.0 or usual == 0.0:
        return False
    plausible = usual < _MOST_OVERSTATED * track.noise and track.smoothness <= SMOOTH_SHARE
    return (plausible and track.age >= SETTLED_AGE) or stated > _LEAP * usual


@kernel
def relative_noise(track: Track) -> float:
    """A stated sigma says how one bearing compares with the rest; the level itself is measured."""
    if not _heeds_stated_variance(track):
        return 1.0
    return min(max(track.stated_variance / track.usual_stated_variance, 1e-4), 1e8)


@kernel
def measure_noise(track: Track) -> None:
    """Average the square of a third divided difference, in which smooth motion cancels.

    With cᵢ = 1 / Πⱼ (tᵢ − tⱼ), the variance of Σ cᵢ·θᵢ is the noise variance times Σ cᵢ².
    """
    samples, count = track.samples, min(int(track.sample_count), 4)
    if count < 3:
        return
    difference = gain = 0.0
    for i in range(count):
        product = 1.0
        for j in range(count):
            product *= 1.0 if i == j else samples[i].time - samples[j].time
        difference += (samples[i].bearing - samples[0].bearing) / product
        gain += samples[i].relative_noise / (product * product)
    variance = max(difference * difference / gain, LEAST_NOISE)
    if (
        abs(samples[0].bearing - samples[1].bearing) < _SAME_DEG
    ):  # so the sensor rounds: a uniform error
        variance = max(variance, track.resolution**2 / 12)
    if count == 4:
        _average_noise(track, variance)
    elif track.noise_count == 0.0:  # curvature is still in it, but it is all there is
        track.noise = variance


@kernel
def _average_noise(track: Track, variance: float) -> None:
    """A long average, with outliers clipped. It starts again after a run of far quieter samples."""
    track.noise_count = min(track.noise_count + 1.0, _NOISE_MEMORY)
    if track.noise_count > 4.0:  # until then, too rough to clip by
        variance = min(variance, max(_CLIP * track.noise, 2.0 * track.mean_square))
    quiet = variance < _QUIET_SHARE * track.noise
    track.quiet_count = track.quiet_count + 1.0 if quiet else 0.0
    track.quiet_sum = track.quiet_sum + variance if quiet else 0.0
    track.noise += (variance - track.noise) / track.noise_count
    if track.quiet_count == _QUIET_RUN:  # they were picked for being small, so double them
        track.noise, track.noise_count = 2.0 * track.quiet_sum / _QUIET_RUN, 4.0
        track.mean_square *= 0.1  # or it would hold the gate open
        track.quiet_count = track.quiet_sum = 0.0


@kernel
def settle_cadence(track: Track, interval: float) -> bool:
    """Make a round the shortest recent gap, if it is now far from all of them. True if changed."""
    shortest, longest = 1e15 * interval, 0.0
    for i in range(1, int(track.sample_count)):
        gap = track.samples[i - 1].time - track.samples[i].time
        shortest, longest = min(shortest, gap), max(longest, gap)
    shortest = max(round(shortest / interval), 1) * interval  # whole pulses, whatever their jitter
    # A few misses lengthen the gaps too, so only a far longer one is a new cadence.
    unfit = shortest >= 4.0 * track.round_pulses or longest < track.round_pulses - 0.5 * interval
    young = track.age <= SAMPLES and shortest != track.round_pulses
    if longest > 0.0 and (young or (unfit and track.sample_count == SAMPLES)):
        track.round_pulses = shortest
        return True
    return False
