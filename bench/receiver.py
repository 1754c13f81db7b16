"""What the receiver loses, finds and takes, with pulses from the engine and simulated echoes."""

import time
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft, optimize, stats

from bench.pages import main, table
from notchcast import Config, Engine, prepare
from notchcast.receiver import detect, range_doppler
from notchcast.rig.echoes import Scene, Target, amplified, interference
from notchcast.rig.scenarios import SCENARIOS, Scenario, emitters

PULSES, WINDOW, LEARNING = 64, 4096, 200
CLUTTER_DB, INR_DB, PROBE_DB, FAINT_DB, FALSE_ALARMS = 55, 30, 30, 10, 1e-7
FIRST_SEED = 7000
CLEAR_ROWS = 6  # from zero Doppler: nearer ones belong to the clutter
INTERFERERS = {
    "Static": Scenario(emitters=[emitters.Hops(channels=[5], width=2)]),
    "Sweeping": SCENARIOS["sweep"],
    "Hopping": SCENARIOS["hops"],
    "Random": Scenario(emitters=[emitters.Hops(period=1000)]),  # longer than it is watched
    "Paired": SCENARIOS["two"],
    "Random, a third of the band": SCENARIOS["stochastic"],
}
HALF = "Half of the band hopping"
_ALL = INTERFERERS | {HALF: Scenario(emitters=[emitters.Hops(period=11, width=8)])}


class Pulses(NamedTuple):
    sent: np.ndarray
    busy: np.ndarray
    config: Config

    @property
    def energy(self):
        return float(np.sum(np.abs(self.sent) ** 2))

    def target(self, delay, row, integrated_db):
        return Target(delay, row / len(self.sent), integrated_db - decibels(self.energy))

    def echoes(self, targets, rng, signal="tones", window=WINDOW, times=None, **clutter):
        scene = Scene(window, targets, **{"clutter_db": CLUTTER_DB} | clutter)
        others = interference(self.busy, window, self.config.band, signal, INR_DB, rng)
        return scene.echoes(self.sent, rng, times) + others


@cache
def transmit(name, samples=1024, oversampling=1.0, designed=False, pulses=PULSES):
    """An interval from an engine that has learned the interferer, and `designed` its pulses."""
    band = {"sample_rate_hz": 100e6 * oversampling}
    config = Config.parse({"band": band, "waveform": {"samples": samples}})
    engine, sent = Engine(config), []
    episode = _ALL[name].draw(LEARNING + pulses + 1, config.band.channels, FIRST_SEED)
    for pulse in range(LEARNING + pulses):
        sent.append(engine.step(episode.observation(pulse)).matrix.mean(axis=0))
        if designed and (wanted := engine.request()):
            engine.install(prepare(config, wanted))
    return Pulses(np.array(sent[-pulses:]), episode.sensed()[-pulses:], config)


def decibels(ratio):
    return 10 * np.log10(ratio)


def matched_filter(echoes, sent, busy=None):
    bins = fft.next_fast_len(echoes.shape[1])
    compressed = fft.ifft(fft.fft(echoes, bins) * fft.fft(sent, bins).conj())
    return fft.fft(compressed[:, : echoes.shape[1] - sent.shape[1] + 1], axis=0)


def scattered(pulses, levels_db, rng, window=WINDOW):
    """A target on a cell in each equal stretch of the delays, in random order."""
    stretch = (window - pulses.sent.shape[1] + 1) // len(levels_db)
    delays = rng.permutation(len(levels_db)) * stretch + rng.integers(stretch, size=len(levels_db))
    rows = rng.integers(CLEAR_ROWS, len(pulses.sent) - CLEAR_ROWS + 1, len(levels_db))
    return [pulses.target(*each) for each in zip(delays, rows, levels_db, strict=True)]


def cell(cells, target):
    return round(target.doppler * len(cells)) % len(cells), round(target.delay)


def without(cells, targets):
    """Powers, with NaN at each target and in the cells next to it."""
    powers = np.abs(cells) ** 2
    for row, column in (cell(cells, target) for target in targets):
        powers[np.arange(row - 1, row + 2) % len(cells), max(column - 1, 0) : column + 2] = np.nan
    return powers


def losses_db(cells, targets, pulses):
    """Ideal integration in clear air, less each peak over the floor at the delays around it."""
    rest, losses = without(cells, targets)[CLEAR_ROWS : 1 - CLEAR_ROWS], []
    for target in targets:
        row, column = cell(cells, target)
        floor = np.nanmean(rest[:, max(column - 20, 0) : column + 21])
        ideal_db = target.snr_db + decibels(pulses.energy)
        losses.append(ideal_db - decibels(abs(cells[row, column]) ** 2 / floor))
    return np.array(losses)


def faint_losses_db(targets, pulses, seed, world, told):
    """For targets too faint to be fitted as points: the same echoes, with and without them."""
    empty, cells = (
        range_doppler(
            pulses.echoes(each, np.random.default_rng(seed), **world), pulses.sent, **told
        )
        for each in ([], targets)
    )
    for target in targets:
        empty[cell(cells, target)] -= cells[cell(cells, target)]
    return losses_db(empty, targets, pulses)


def ghost_db(cells, targets):
    """The highest cell that is no target, over the mean."""
    rest = without(cells, targets)
    return decibels(np.nanmax(rest) / np.nanmean(rest[CLEAR_ROWS : 1 - CLEAR_ROWS]))


def found(cells, targets):
    """Whether each target is detected, and the number of other detections."""
    places = np.array([each[:2] for each in detect(cells, FALSE_ALARMS)]).reshape(-1, 2)
    near = np.array([(np.abs(places - cell(cells, t)) <= 1).all(axis=1) for t in targets])
    return near.any(axis=1), int(np.count_nonzero(~near.any(axis=0)))


def weakest_db():
    """The integrated SNR that clear air detects 99 times in 100, knowing the noise."""
    threshold = -2 * np.log(FALSE_ALARMS)
    return decibels(optimize.brentq(lambda x: stats.ncx2.cdf(threshold, 2, 2 * x) - 0.01, 1, 100))


def ofdm_bound_db(pulses, rng):
    """The loss of a filter that knows the interference's spectrum, and has no clutter to cancel."""
    taper, band = np.hanning(WINDOW), pulses.config.band
    alone = np.eye(band.channels)[np.zeros(200, int)]
    draws = interference(alone, WINDOW, band, "ofdm", INR_DB, rng) * taper
    lowest = np.mean(np.abs(fft.fft(draws)) ** 2, axis=0) / np.sum(taper**2)
    each = [np.roll(lowest, n * WINDOW // band.channels) for n in range(band.channels)]
    gains = np.abs(fft.fft(pulses.sent, WINDOW)) ** 2
    return decibels(gains.sum() / np.sum(gains / (1 + pulses.busy @ np.array(each))))


def _kinds():
    yield from ((name, transmit(name)) for name in INTERFERERS)
    for name in "Static", "Hopping", "Paired":
        if (designed := transmit(name, designed=True)).energy > 1.01 * transmit(name).energy:
            yield f"{name}, redesigned pulses", designed


def interferers():
    rows, levels_db = [], [PROBE_DB] * 3 + [weakest_db() + 3] * 5
    for seed, (name, pulses) in enumerate(_kinds(), FIRST_SEED):
        rng, trials = np.random.default_rng(seed), []
        for _ in range(20):
            targets = scattered(pulses, levels_db, rng)
            echoes = pulses.echoes(targets, rng)
            cells = range_doppler(echoes, pulses.sent, pulses.busy)
            hits, false = found(cells, targets)
            plain = matched_filter(echoes, pulses.sent)
            clear = matched_filter(Scene().echoes(pulses.sent, rng), pulses.sent)
            losses = losses_db(cells, targets, pulses)[:3]
            counts = hits[3:].sum(), found(plain, targets)[0][3:].sum(), false
            peaks = ghost_db(cells, targets), ghost_db(clear, [])
            trials.append([losses.mean(), losses.max(), *peaks, *counts])
        mean, worst, ghost, peak, *counts = np.transpose(trials)
        figures = mean.mean(), worst.max(), ghost.max(), peak.max()
        rows.append([name, *(f"{x:.1f}" for x in figures), *(int(x.sum()) for x in counts)])
    headings = "Loss, dB", "Worst", "Highest ghost, dB", "Noise's highest", "Found of 100"
    return table(["Interferer", *headings, "By a matched filter", "False alarms"], rows)


def neighbours():
    rows = []
    for seed, (name, pulses) in enumerate(_kinds(), FIRST_SEED + 100):
        rng, hits, ghosts, excess = np.random.default_rng(seed), 0, [], []
        for _ in range(5):
            delay, row = rng.uniform(0, WINDOW - 1050), rng.uniform(8, PULSES - 8)
            pair = [pulses.target(delay, row, 62), pulses.target(delay + 20, row, 22)]
            cells = range_doppler(pulses.echoes(pair, rng), pulses.sent, pulses.busy)
            seen, false = found(cells, pair)
            hits += seen.all()
            ghosts.append(false)
            probes = scattered(pulses, [PROBE_DB + 5] * 4, rng)
            cells = range_doppler(pulses.echoes(probes, rng, "ofdm"), pulses.sent, pulses.busy)
            excess.append(losses_db(cells, probes, pulses))
        bound_db = ofdm_bound_db(pulses, rng)
        rows.append([name, hits, max(ghosts), f"{np.mean(excess):.1f}", f"{bound_db:.1f}"])
    headings = "Pairs found of 5", "Most ghosts", "Loss to OFDM, dB", "Knowing its spectrum"
    return table(["Interferer", *headings], rows)


def conditions():
    usual, rng = transmit("Hopping"), np.random.default_rng(FIRST_SEED + 200)
    stagger = np.cumsum(rng.uniform(0.8, 1.2, PULSES))
    stagger = (stagger - stagger[0]) * (PULSES - 1) / np.ptp(stagger)
    mixed = usual.sent.copy()
    mixed[::2] = np.pad(transmit("Hopping", 512).sent[::2], ((0, 0), (0, 512)))
    codes = np.exp(2j * np.pi * rng.random(usual.sent.shape))
    cases = {
        "1024 samples": (usual, {}, {}),
        "256 samples": (transmit("Hopping", 256), {}, {}),
        "2048 samples": (transmit("Hopping", 2048), {}, {}),
        "512 and 1024 in turn": (usual._replace(sent=mixed), {}, {}),
        HALF: (transmit(HALF), {}, {}),
        "The same, redesigned pulses": (transmit(HALF, designed=True), {}, {}),
        "A new phase code on each pulse": (transmit("Static")._replace(sent=codes), {}, {}),
        "Sampled at 1.5 × the bandwidth": (transmit("Hopping", 1024, 1.5), {}, {}),
        "Amplifier 3 dB into saturation": (usual._replace(sent=amplified(usual.sent, 3)), {}, {}),
        "Intervals uneven by ±20%": (usual, {"times": stagger}, {"pulse_times": stagger}),
        "No clutter": (usual, {"clutter_db": None}, {}),
        "Clutter of 65 dB": (usual, {"clutter_db": 65}, {}),
        "Spread 0.01": (usual, {"clutter_spread": 0.01}, {"clutter_spread": 0.01}),
        "Spread 0.007, not told": (usual, {"clutter_spread": 0.007}, {}),
    }
    rows = []
    for name, (pulses, world, told) in cases.items():
        last, losses, ghosts = WINDOW - pulses.sent.shape[1], [], []
        delays = 0, pulses.sent.shape[1] // 4, last // 2, last
        for _ in range(8):
            places = [(d, rng.choice([-1, 1]) * rng.integers(10, 31)) for d in delays]
            faint = [pulses.target(*place, FAINT_DB) for place in places]
            losses.append(faint_losses_db(faint, pulses, rng.integers(1 << 32), world, told))
            targets = [pulses.target(*place, PROBE_DB + 5) for place in places]
            cells = range_doppler(pulses.echoes(targets, rng, **world), pulses.sent, **told)
            ghosts.append(ghost_db(cells, targets))
        rows.append([name, *(f"{x:.1f}" for x in (*np.mean(losses, axis=0), max(ghosts)))])
    return table(["Loss, dB", "At delay 0", "N/4", "The middle", "The last", "Highest ghost"], rows)


def speed():
    usual, hardest = [25, 18], transmit("Paired", designed=True)
    hopping, long = transmit("Hopping"), transmit("Hopping", pulses=10 * PULSES)
    cases = {
        **{f"64 × 4096. {name}": (pulses, usual, {}) for name, pulses in _kinds()},
        "The same, with targets of 35 dB": (hardest, [35, 35], {}),
        "The same, with targets of 62 and 22 dB": (hardest, [62, 22], {}),
        "64 × 4096. Hopping, with targets of 62 and 22 dB": (hopping, [62, 22], {}),
        "64 × 4096. Hopping, no clutter": (hopping, usual, {"clutter_db": None}),
        f"64 × 4096. {HALF}": (transmit(HALF), usual, {}),
        "The same, redesigned pulses": (transmit(HALF, designed=True), usual, {}),
        "64 × 40960. Hopping": (hopping, usual, {"window": 10 * WINDOW}),
        "640 × 4096. Hopping": (long, usual, {}),
    }
    rng, rows = np.random.default_rng(FIRST_SEED + 300), []
    for name, (pulses, levels_db, world) in cases.items():
        echoes = pulses.echoes(scattered(pulses, levels_db, rng), rng, **world)
        arguments = echoes, pulses.sent, pulses.busy
        cells = range_doppler(*arguments)
        jobs = (range_doppler, arguments), (matched_filter, arguments), (detect, [cells])
        rows.append([name, *(f"{_median_ms(*job):.1f}" for job in jobs)])
    return table(["ms of one core", "`range_doppler`", "Matched filter and FFT", "`detect`"], rows)


def _median_ms(function, arguments):
    times_s = []
    for _ in range(7):
        start_s = time.process_time()
        function(*arguments)
        times_s.append(time.process_time() - start_s)
    return 1e3 * np.median(times_s)


if __name__ == "__main__":
    main("receiver", interferers, neighbours, conditions, speed)
