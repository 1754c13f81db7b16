"""A carrier that moves and a bank of waveforms, scored against the truth and on the samples."""

from time import process_time

import numpy as np

from bench.notches import depths_db
from bench.pages import main, table
from notchcast import Config, Engine, Observation

CHANNELS, BANDWIDTH_HZ, CENTER_HZ = 16, 100e6, 10e9
RETUNE = 0.3  # of the band, each way
PULSES, SEEDS, DWELLS = 1500, range(201, 207), (1, 16, 128)
LEARNING_PULSES = 200  # of a pattern; a fixed emitter is scored from when it is first seen
BINS = 1024
LENGTHS = (256, 1024, 4096)
PROTECTED_HZ = (10.021e9, 10.0275e9)


def configure(retune: float = RETUNE, **tables) -> Config:
    ends_hz = [CENTER_HZ + side * retune * BANDWIDTH_HZ for side in (-1, 1)]
    return Config.parse(tables | {"band": tables.get("band", {}) | {"tuning_range_hz": ends_hz}})


def carriers_hz(pulses: int, dwell: int, rng, retune: float = RETUNE) -> np.ndarray:
    shares = rng.uniform(-retune, retune, pulses // dwell + 1).repeat(dwell)
    return CENTER_HZ + BANDWIDTH_HZ * shares[:pulses]


def emitters_hz(kind: str, rng) -> tuple[np.ndarray, np.ndarray]:
    """The lower and upper edges, (pulses, emitters), on no grid. NaN while one is off."""
    count = {"three fixed": 3, "a list of 7 hops": 7}.get(kind, 1)
    low = np.tile(CENTER_HZ + BANDWIDTH_HZ * rng.uniform(-0.75, 0.65, count), (PULSES + 1, 1))
    phase = np.arange(PULSES + 1)[:, None] % 7
    if kind == "on 2 pulses in 7":
        low[phase[:, 0] > 1] = np.nan
    elif kind == "a list of 7 hops":
        low[phase != np.arange(7)] = np.nan
    return low, low + BANDWIDTH_HZ / CHANNELS * rng.uniform(0.05, 2.5, count)


def touched(low_hz: np.ndarray, high_hz: np.ndarray, center_hz: np.ndarray) -> np.ndarray:
    """(pulses, emitters, M)"""
    edges_hz = center_hz[:, None, None] + BANDWIDTH_HZ * np.linspace(-0.5, 0.5, CHANNELS + 1)
    return (edges_hz[..., :-1] < high_hz[..., None]) & (edges_hz[..., 1:] > low_hz[..., None])


def remembered(busy: np.ndarray, center_hz: np.ndarray) -> np.ndarray:
    """The peer: a fine map of radio frequency, each point as last sensed."""
    points_hz = CENTER_HZ + BANDWIDTH_HZ * np.linspace(-1, 1, 8192)
    channel = np.floor(((points_hz - center_hz[:, None]) / BANDWIDTH_HZ + 0.5) * CHANNELS)
    channel, latest = channel.astype(int), np.zeros(len(points_hz), bool)
    in_view, notched = (channel >= 0) & (channel < CHANNELS), np.zeros((PULSES, CHANNELS), bool)
    for n in range(PULSES):
        latest[in_view[n]] = busy[n, channel[n, in_view[n]]]
        notched[n, channel[n + 1, latest & in_view[n + 1]]] = True
    return notched


def decided(engine: Engine, busy: np.ndarray, center_hz: np.ndarray) -> np.ndarray:
    """The engine is told the carriers if it has a tuning range."""
    engine.reset()
    told = center_hz if engine.config.band.tuning_range_hz else [None] * len(center_hz)
    seen = (
        Observation(n, busy=busy[n], center_hz=told[n], next_center_hz=told[n + 1])
        for n in range(PULSES)
    )
    return np.array([engine.step(each).notched for each in seen], bool)


def emitters() -> str:
    tuned, untold, rows = Engine(configure()), Engine(), []
    for kind in "one fixed", "three fixed", "on 2 pulses in 7", "a list of 7 hops":
        for dwell in DWELLS:
            totals, scored = np.zeros((3, 2)), 0
            for seed in SEEDS:
                rng = np.random.default_rng([seed, dwell])
                center_hz = carriers_hz(PULSES + 1, dwell, rng)
                each = touched(*emitters_hz(kind, rng), center_hz)
                busy, known = each.any(axis=1), np.maximum.accumulate(each.any(axis=2))[:-1]
                due = (each[1:] & known[..., None]).any(axis=1)
                counts = known.any(axis=1)
                counts[: 0 if "fixed" in kind else LEARNING_PULSES] = False
                ways = [decided(tuned, busy, center_hz), remembered(busy, center_hz)]
                for total, notched in zip(
                    totals, [*ways, decided(untold, busy, center_hz)], strict=True
                ):
                    total += (
                        (due & ~notched)[counts].any(axis=1).sum(),
                        (notched & ~busy[1:])[counts].sum(),
                    )
                scored += counts.sum()
            rows.append([kind, dwell, *(f"{hit:.2%}, {idle:.2f}" for hit, idle in totals / scored)])
    ways = ["Told the carrier", "A map of what was last sensed", "Not told"]
    return table(["Emitters", "Pulses a dwell", *ways], rows)


def heard(low_hz: float, high_hz: float, center_hz: float, inr_db: float, rng) -> np.ndarray:
    """One Hann periodogram of a noise-like emitter, in noise."""
    hz = center_hz + np.fft.fftfreq(2 * BINS, 1 / BANDWIDTH_HZ)
    power = 1 + 10 ** (inr_db / 10) * ((hz >= low_hz) & (hz <= high_hz))
    samples = np.fft.ifft(np.sqrt(power) * (rng.standard_normal((2 * BINS, 2)) @ [1, 1j]))
    return np.fft.fftshift(np.abs(np.fft.fft(samples[:BINS] * np.hanning(BINS))) ** 2)


def spectra() -> str:
    engine, rows = Engine(configure(waveform={"redesign": False})), []
    for inr_db in 15, 25, 40:
        cells = []
        for dwell in DWELLS:
            totals, scored = np.zeros(2), 0
            for seed in SEEDS:
                rng = np.random.default_rng([inr_db, seed, dwell])
                hz = carriers_hz(PULSES + 1, dwell, rng)
                low_hz = CENTER_HZ + BANDWIDTH_HZ * rng.uniform(-0.6, 0.4)
                high_hz = low_hz + BANDWIDTH_HZ / CHANNELS * rng.uniform(0.05, 5)
                due = touched(np.array([[low_hz]]), np.array([[high_hz]]), hz)[:, 0]
                engine.reset()
                known = False
                for n in range(PULSES):
                    spectrum = heard(low_hz, high_hz, hz[n], inr_db, rng)
                    decision = engine.step(
                        Observation(n, spectrum=spectrum, center_hz=hz[n], next_center_hz=hz[n + 1])
                    )
                    if known := known or (due[n] & (decision.busy == 1)).any():
                        notched = decision.notched == 1
                        totals += (due[n + 1] & ~notched).any(), (notched & ~due[n + 1]).sum()
                        scored += 1
            cells.append("{:.2%}, {:.2f}".format(*totals / scored))
        rows.append([inr_db, *cells])
    return table(["Over the noise, dB", *(f"Dwells of {dwell}" for dwell in DWELLS)], rows)


def protected_db(decision, matrix: np.ndarray, sample_rate_hz: float) -> float:
    """The protected band's worst point, under the mean of the free sub-channels."""
    power = (np.abs(np.fft.fft(matrix[:2], 16 * matrix.shape[1])) ** 2).sum(axis=0)
    hz = np.fft.fftfreq(len(power), 1 / sample_rate_hz)
    channel = np.floor((hz / BANDWIDTH_HZ + 0.5) * CHANNELS)
    level = power[np.isin(channel, np.flatnonzero(decision.notched == 0))].mean()
    inside = (hz + decision.center_hz >= PROTECTED_HZ[0]) & (
        hz + decision.center_hz <= PROTECTED_HZ[1]
    )
    return 10 * np.log10(level / power[inside].max()) if inside.any() else np.inf


def protection() -> str:
    modes = {
        "Default": {},
        "Oversampled": {"band": {"sample_rate_hz": 150e6}},
        "The article's formulas": {"notch": {"method": "article"}},
        "Constant modulus": {"waveform": {"constant_modulus": True}},
    }
    rows, rng = [], np.random.default_rng(101)
    for name, tables in modes.items():
        tables["notch"] = tables.get("notch", {}) | {"protected_bands_hz": [PROTECTED_HZ]}
        engine, center_hz, depths = Engine(configure(**tables)), carriers_hz(200, 3, rng), []
        for n, hz in enumerate(center_hz):
            seen = Observation(n, busy=rng.random(CHANNELS) < 0.05, next_center_hz=hz)
            decision = engine.step(seen._replace(hold_pulses=8 * (n % 20 == 0)))
            if decision.valid:
                depths.append(
                    protected_db(decision, decision.matrix, engine.config.band.sample_rate_hz)
                )
        rows.append([name, f"{len(depths)} of {len(center_hz)}", f"{min(depths):.1f}"])
    return table(["Mode", "Valid pulses", "Worst point of the protected band, dB down"], rows)


def lengths() -> str:
    engine = Engine(Config.parse({"waveform": {"lengths": LENGTHS}}))
    rng, worst_db = np.random.default_rng(101), np.full(len(LENGTHS), np.inf)
    for n in range(300):
        if n % 10 == 0:
            engine.reset()
            busy = rng.permutation(CHANNELS) < 3
        decision = engine.step(Observation(n, busy=busy, waveform=(index := n % len(LENGTHS))))
        worst_db[index] = min(worst_db[index], depths_db(decision.waveform, decision.notched)[0])
    return table(["Samples", *LENGTHS], [["Worst point of a notch, dB down", *worst_db.round(1)]])


def cost() -> str:
    """CPU time, the least of several turns, so that a busy machine changes it little."""
    rng, runs = np.random.default_rng(101), {}
    for retune in 0, RETUNE, 3, 15, 31:
        engine = Engine(configure(retune) if retune else Config())
        hz = carriers_hz(501, 16, rng, retune).tolist() if retune else [None] * 501
        seen = [
            Observation(
                n, busy=np.arange(CHANNELS) == n % 7, center_hz=hz[n], next_center_hz=hz[n + 1]
            )
            for n in range(500)
        ]
        runs[retune] = engine, seen, []
    for _ in range(5):
        for engine, seen, times_s in runs.values():
            started_s = process_time()
            for each in seen:
                engine.step(each)
            times_s.append((process_time() - started_s) / len(seen))
    rows = [
        [
            f"±{retune:g}" if retune else "Fixed",
            engine.config.band.range_cells,
            f"{1e6 * min(times_s):.0f}",
        ]
        for retune, (engine, _, times_s) in runs.items()
    ]
    return table(["Tuning range, in bandwidths", "Cells", "CPU µs to decide and learn"], rows)


if __name__ == "__main__":
    main("tuning", emitters, spectra, protection, lengths, cost)
