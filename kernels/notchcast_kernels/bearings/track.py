"""The life of one track between decisions: learn from its bearing, move on, plan the next answer.

Every expert is linear in the next measurement, or nearly. So the plan for a pulse is made before
that pulse arrives, and deciding is one multiplication (see `Outlook`).
"""

import math

from notchcast_kernels.arrays import F64
from notchcast_kernels.bearings import bank, gate, learner, samples, sphere
from notchcast_kernels.bearings.records import (
    ERROR_ROUNDS,
    FILTERS,
    HISTORY,
    SAMPLES,
    UNKNOWN_MOTION_VARIANCE,
    Globe,
    Outlook,
    Track,
    Tracks,
)
from notchcast_kernels.bearings.table import fill_row, raise_row
from notchcast_kernels.jit import kernel

_LEAST_ORDINARY_VARIANCE = 0.005**2  # keeps the gate open on exact bearings
# The search for a second bearing widens with each pulse, but not so far as to take any bearing.
_FASTEST_DEG, _FARTHEST_DEG = 0.25, 20.0
_CLIP = 6.0  # variances, so that an outlier hardly widens the gate
# A track is lost once it has been both this uncertain and unseen for this long.
_LOST_VARIANCE = 45.0**2
_LOST_ROUNDS = 256
_MOST_NOISE = 15.0**2  # a track with more, and no stated sigma to match, lives on false bearings


@kernel
def learn(tracks: Tracks, step: float, ahead: float, interval: float) -> None:
    """Take in what the last pulse measured, move on by `step`, and plan to look `ahead` from there.

    `interval` is the usual one between pulses.
    """
    scene = tracks.scene[0]
    late = scene.late
    scene.step, scene.ahead, scene.late = max(step, -late), ahead, 0.0  # filters cannot go back
    used, scene.slots_used = int(scene.slots_used), 0.0
    for slot in range(used):
        track, rise = tracks.slots[slot], tracks.rises[slot]
        if track.hits == 0.0:
            continue
        scene.slots_used = slot + 1
        if rise.hits and abs(rise.expected) > sphere.MOST_LATITUDE_DEG:
            _return_to_equator(track, rise, tracks.globes[slot])
        for angle in range(2 if rise.hits else 1):
            if not _follow(tracks, rise if angle else track, late, interval):
                track.hits = 0.0


@kernel
def forecast(tracks: Tracks, ahead: F64, out: F64) -> None:
    """Fill `out` with the table at each of the rising times `ahead`."""
    outlook, late = tracks.work[0].outlook, tracks.scene[0].late
    farthest = max(late + ahead[-1], 0.0)
    for row in range(out.shape[1]):
        slot = tracks.shown[row]
        for angle in range(2 if tracks.rises[slot].hits else 1):
            track = tracks.rises[slot] if angle else tracks.slots[slot]
            if track.sample_count > 1.0:
                learner.roll(tracks, track, _rounds_to_roll(tracks, track, farthest))
            for step in range(out.shape[0]):
                _look_ahead(tracks, track, max(late + ahead[step], 0.0), outlook)
                if angle:
                    raise_row(track, outlook, tracks.globes[slot], out[step], row)
                else:
                    fill_row(track, outlook, out[step], row)


@kernel
def _follow(tracks: Tracks, track: Track, late: float, interval: float) -> bool:
    """`learn`, for one angle. False if it is lost."""
    scene, planned = tracks.scene[0], track.clock
    track.clock += late if track.sample_count else 0.0
    if track.seen and track.sample_count and track.clock <= track.samples[0].time:
        track.seen = track.slid_deg = 0.0
        return False  # wild times have left its clock too large to tell two pulses apart
    due = _absorb(tracks, track, interval) if track.seen else 0
    track.clock += scene.step
    if track.hits > 1.0:
        _run_bank(tracks, track, due, planned)
    else:
        track.round_pulses = interval
    track.seen = track.slid_deg = 0.0
    _expect(tracks, track)
    unseen = (track.clock - track.samples[0].time) / track.round_pulses
    lost = unseen > _LOST_ROUNDS and not track.expected_variance < _LOST_VARIANCE
    if lost or track.noise > _MOST_NOISE + 4.0 * track.usual_stated_variance:
        return False
    _look_ahead(tracks, track, scene.ahead, track.outlook)
    return True


@kernel
def _absorb(tracks: Tracks, track: Track, interval: float) -> int:
    """Learn from a measurement. Returns how many of the latest samples the bank must now take."""
    bearing = track.expected + track.innovation
    gate.review(track)
    samples.keep(track, bearing + track.slid_deg)
    track.age += 1.0
    square = min(track.innovation**2, _CLIP * track.ordinary_variance) + samples.LEAST_NOISE
    track.mean_square += (square - track.mean_square) / ERROR_ROUNDS if track.age > 3.0 else 0.0
    if track.acceptance == 0.0:
        track.held += 1.0
        return 0
    turned = track.outside_gate > 0.0 and track.held > 0.0
    if turned:
        track.sample_count = track.held + 1.0
    elif track.outside_gate and track.resumed:  # it moved during a gap of unknown length
        _restate(track, 1.0, track.innovation)
        track.samples[0].bearing = bearing + track.slid_deg
    track.held = track.resumed = 0.0
    samples.measure_noise(track)
    new_cadence = samples.settle_cadence(track, interval)
    if new_cadence or track.hits <= 2.0:
        learner.start(track, tracks.machine.ridge)
    else:
        learner.judge(track, bearing)
        learner.train(tracks, track, bearing)
        learner.remember(track, bearing)
        for i in range(HISTORY if track.slid_deg else 0):  # so that its rounds stay even
            track.history[i] += track.slid_deg
        track.learner_clock = track.clock
    # A young track is fitted afresh, because its noise is better known with every sample.
    return int(track.sample_count) if turned or new_cadence or track.age <= SAMPLES else 1


@kernel
def _return_to_equator(track: Track, rise: Track, globe: Globe) -> None:
    """Turn the globe. Around the track, that shifts latitudes and shrinks steps in longitude."""
    longitude, latitude = track.expected, rise.expected
    sphere.turn(globe, longitude, latitude)
    scale = math.cos(math.radians(latitude))
    _restate(track, scale, longitude * (1.0 - scale))
    _restate(rise, 1.0, -latitude)
    track.innovation *= scale
    track.slid_deg *= scale
    rise.expected, rise.bank_next = 0.0, rise.bank_next - latitude
    rise.learner_next -= latitude


@kernel
def _restate(track: Track, scale: float, offset_deg: float) -> None:
    """Make a track's past scale·θ + offset, and keep what it has learned of the motion."""
    for age in range(SAMPLES):
        track.samples[age].bearing = scale * track.samples[age].bearing + offset_deg
    state = track.filters.state
    for lane in range(FILTERS):
        state[0, lane], state[1, lane] = scale * state[0, lane] + offset_deg, scale * state[1, lane]
    for i in range(HISTORY):
        track.history[i] = scale * track.history[i] + offset_deg


@kernel
def _run_bank(tracks: Tracks, track: Track, due: int, time: float) -> None:
    """Bring the bank from `time` to now, with its `due` samples. Many start it again."""
    for age in range(due - 1, -2, -1):
        sample = track.samples[max(age, 0)]
        noise = track.noise * sample.relative_noise
        until = sample.time if age >= 0 else track.clock
        bearing = sample.bearing
        if age == 0 and due == 1:
            until, bearing = time, bearing - track.slid_deg
        if age == due - 1 and due > 1:
            then = track.samples[age - 1]
            rate = (then.bearing - sample.bearing) / (then.time - sample.time) * track.round_pulses
            bank.start(tracks, track, bearing, noise, rate)
        else:
            if until > time:
                bank.advance(tracks, track, (until - time) / track.round_pulses)
            if age >= 0:
                bank.correct(tracks, track, bearing, noise)
        time = until


@kernel
def _expect(tracks: Tracks, track: Track) -> None:
    """Say what the coming pulse should measure. The learner is fed the rounds that went unseen."""
    if track.hits == 1.0:
        pulses = track.clock / track.round_pulses
        track.expected_variance = track.noise + UNKNOWN_MOTION_VARIANCE * pulses
        reach = min(_FASTEST_DEG * pulses, _FARTHEST_DEG)
        track.ordinary_variance = bank.FIRST_RATE_VARIANCE + 2.0 * track.noise + reach**2
        return
    track.bank_next, track.expected_variance, rate = bank.expect(track)
    ordinary = max(track.expected_variance + track.noise, track.mean_square)
    track.ordinary_variance = max(ordinary, _LEAST_ORDINARY_VARIANCE)
    track.learner_clock = max(track.learner_clock, track.clock - 2 * HISTORY * track.round_pulses)
    weight, rounds = learner.share(track), _rounds_to_roll(tracks, track, tracks.scene[0].ahead)
    for _ in range(2 * HISTORY + 1):  # bounded, as a wild clock can round each step away
        since = (track.clock - track.learner_clock) / track.round_pulses
        learner.roll(tracks, track, rounds if since < 1.5 else 0)
        if since < 1.5:  # to the nearest round, this pulse is its next
            break
        banked = track.bank_next - rate * (since - 1.0)
        learner.remember(track, banked + weight * (track.learner_next - banked))
        track.learner_clock += track.round_pulses
    learned = track.learner_next - rate * (1.0 - since)
    track.expected = track.bank_next + weight * (learned - track.bank_next)
    track.rate = rate + weight * (track.learner_next - track.history[HISTORY - 1] - rate)


@kernel
def _rounds_to_roll(tracks: Tracks, track: Track, ahead: float) -> int:
    rounds = min(ahead / track.round_pulses, learner.reach(tracks))
    return math.ceil(rounds) + 1 if learner.share(track) > 0.0 else 0


@kernel
def _look_ahead(tracks: Tracks, track: Track, ahead: float, out: Outlook) -> None:
    rounds = ahead / track.round_pulses
    if track.sample_count < 2.0:
        out.coasted = out.measured = track.expected
        out.measured_variance = track.noise + UNKNOWN_MOTION_VARIANCE * rounds
        out.coasted_variance = track.expected_variance + UNKNOWN_MOTION_VARIANCE * rounds
        out.gain = 1.0
        return
    bank.look_ahead(tracks, track, rounds, out)
    if learner.share(track) > 0.0 and rounds <= learner.reach(tracks):
        learner.blend(tracks, track, rounds, out)
