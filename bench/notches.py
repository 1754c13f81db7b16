"""Depth and energy of the notches, and what they gain, measured on the published matrix."""

import time
from functools import cache

import numpy as np
from scipy.signal import resample

from bench.pages import main, table
from notchcast.config import Config
from notchcast.engine.geometry import steering
from notchcast.engine.transmit import Transmitter, prepare
from notchcast.rig.scenarios import SCENARIOS
from notchcast.rig.simulation import compare
from notchcast.rig.simulation.comparison import POLICIES
from notchcast.tools.launch import running_service
from notchcast_kernels.transmit.flags import NULL_NARROWED

SIZES = {"small": (5, 8, 256, 2), "reference": (16, 16, 1024, 2), "large": (64, 64, 4096, 8)}
PULSES = 200
DESIGNS = 8
BUSY, MASKS = (1, 3, 8, 12), 200
SWEEP_PULSES, SWEEP_SEEDS = 400, (101, 102, 103)
SIGMA_DEG = 0.25
NO_TRACKS = np.zeros((0, 4))


def configure(size: str, constant_modulus: bool = False) -> Config:
    channels, elements, samples, _ = SIZES[size]
    waveform = {"samples": samples, "constant_modulus": constant_modulus}
    return Config.parse(
        {"band": {"channels": channels}, "array": {"elements": elements}, "waveform": waveform}
    )


def pulses(size: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """A fifth of the band busy, and new tracks 15° to 70° either side of the beam."""
    channels, _, _, emitters = SIZES[size]
    rng, drawn = np.random.default_rng(2024), []
    for n in range(PULSES):
        p_busy = rng.permutation(np.arange(channels) < round(channels / 5)).astype(float)
        bearings = rng.uniform(15, 70, emitters) * rng.choice([-1, 1], emitters)
        columns = np.broadcast_arrays(n * emitters + np.arange(emitters), bearings, SIGMA_DEG, 1)
        drawn.append((p_busy, np.column_stack(columns)))
    return drawn


@cache
def _channel_of_bin(channels: int, bins: int) -> np.ndarray:
    return np.fft.ifftshift(np.arange(bins) * channels // bins)


def fft_notch(matrix: np.ndarray, p_busy: np.ndarray) -> np.ndarray:
    """The usual way, in complex64: zero the busy bins. It places no nulls and does not scale."""
    spectra = np.fft.fft(matrix)
    spectra *= (p_busy < 0.5)[_channel_of_bin(len(p_busy), matrix.shape[1])]
    return np.fft.ifft(spectra, out=spectra)


def depths_db(row: np.ndarray, notched: np.ndarray) -> tuple[float, float]:
    """The worst point and the mean of the notches, below the passband's mean, padded 16 times."""
    power = np.abs(np.fft.fft(row.astype(complex), 16 * len(row))) ** 2
    stop = (notched > 0)[_channel_of_bin(len(notched), len(power))]
    worst, mean = 10 * np.log10(power[~stop].mean() / [power[stop].max(), power[stop].mean()])
    return worst, mean


def serve(config: Config, transmitter: Transmitter) -> None:
    while request := transmitter.request():
        transmitter.install(prepare(config, request))


def spectrum(size: str) -> dict[str, str]:
    transmitter, rows = Transmitter(configure(size)), []
    chirp = transmitter.first_samples[None]
    for p_busy, _ in pulses(size):
        sent = transmitter.decide(p_busy, NO_TRACKS, None)
        row, zeroed = sent.matrix()[0], fft_notch(chirp, p_busy)[0]
        power = np.mean(np.abs(row) ** 2) / (1 - p_busy.mean())
        depths = depths_db(row, p_busy)[0], depths_db(zeroed, p_busy)[0]
        rows.append((*depths, power / sent.scale**2, power))
    (ours, theirs, _, _), (_, _, kept, sent_power) = np.min(rows, axis=0), np.mean(rows, axis=0)
    return {
        "Worst point in any notch, dB": f"{ours:.1f}",
        "The same for zeroed FFT bins, dB": f"{theirs:.1f}",
        "Free band's energy kept, before scaling": f"{kept:.1%}",
        "The same after scaling to full scale": f"{sent_power:.1%}",
    }


def beams(size: str) -> dict[str, str]:
    config = configure(size)
    transmitter = Transmitter(config)

    def depth_db(matrix: np.ndarray, angles_deg: np.ndarray) -> float:
        field = np.linalg.norm(steering(config.array, [0, *angles_deg.ravel()]) @ matrix, axis=1)
        return 20 * np.log10(field[0] / field[1:].max(initial=1e-30))

    clear = transmitter.decide(np.zeros(config.band.channels), NO_TRACKS, None)
    plain = np.abs(clear.samples).mean()
    on, pairs, across, nulled, look = [], [], [], [], []
    for p_busy, tracks in pulses(size):
        sent = transmitter.decide(p_busy, tracks, None)
        matrix, bearings = sent.matrix(), tracks[sent.nulled == 1, 1]
        on.append(depth_db(matrix, bearings))
        nulled.append(sent.nulled.mean())
        unnotched = transmitter.decide(0 * p_busy, tracks, None).matrix()
        look.append(-20 * np.log10(np.abs(unnotched.mean(axis=0)).mean() / plain))
        if not sent.flags & NULL_NARROWED:
            across.append(depth_db(matrix, bearings[:, None] + np.linspace(-2, 2, 21) * SIGMA_DEG))
        pair = tracks[[0, 0]] + [[0, 0, 0, 0], [0.5, 2, 0, 0]]
        sent = transmitter.decide(p_busy, pair, None)
        pairs.append(depth_db(sent.matrix(), pair[sent.nulled == 1, 1]))
    return {
        "Bearings nulled": f"{np.mean(nulled):.1%}",
        "Shallowest null, dB": f"{min(on):.0f}",
        "Shallowest of two 2° apart, dB": f"{min(pairs):.0f}",
        "Pulses with no null narrowed": f"{len(across) / PULSES:.1%}",
        "Their worst point across ±2σ, dB": f"{min(across):.1f}",
        "Look loss to nulls, as sent: mean, most, dB": f"{np.mean(look):.2f}, {max(look):.2f}",
    }


def constant_modulus(size: str) -> dict[str, str]:
    config = configure(size, constant_modulus=True)
    transmitter, rows = Transmitter(config), []
    for p_busy, _ in pulses(size)[:DESIGNS]:
        transmitter.decide(p_busy, NO_TRACKS, None)
        serve(config, transmitter)
        rows.append(depths_db(transmitter.decide(p_busy, NO_TRACKS, None).matrix()[0], p_busy))
    worst, mean = np.min(rows, axis=0)
    return {"Constant modulus: least mean depth, worst point, dB": f"{mean:.1f}, {worst:.1f}"}


def depths() -> str:
    columns = [spectrum(size) | beams(size) | constant_modulus(size) for size in SIZES]
    return table(["", *SIZES], ([name, *(each[name] for each in columns)] for name in columns[0]))


def peak_db(row: np.ndarray) -> float:
    """Between the samples, with silence on either side."""
    return 20 * np.log10(np.abs(resample(np.pad(row, len(row)), 48 * len(row))).max())


def sidelobe_db(row: np.ndarray, beyond: int) -> float:
    lobes = np.abs(np.fft.ifft(np.abs(np.fft.fft(row, 2 * len(row))) ** 2))[: len(row)]
    return 20 * np.log10(lobes[beyond:].max() / lobes[0])


def energy_with(busy: int) -> dict[str, str]:
    config, rng = configure("reference"), np.random.default_rng(314 + busy)
    channels, transmitter = config.band.channels, Transmitter(config)
    drawn = [rng.permutation(channels) < busy for _ in range(MASKS)]
    masks = np.unique(drawn, axis=0).astype(float)

    def send() -> np.ndarray:
        return np.array([transmitter.decide(mask, NO_TRACKS, None).matrix()[0] for mask in masks])

    notched, _, started_s = send(), send(), time.process_time()
    serve(config, transmitter)
    each_ms, designed = 1e3 * (time.process_time() - started_s) / len(masks), send()
    before, after = (np.mean(np.abs(rows) ** 2, axis=1) for rows in (notched, designed))
    lobes = [np.median([sidelobe_db(row, channels) for row in x]) for x in (notched, designed)]
    depth_db = min(depths_db(row, mask)[0] for row, mask in zip(designed, masks, strict=True))
    highest_db = max(map(peak_db, [*notched, *designed]))
    return {
        "Energy of a plain chirp, excised on receive": f"{1 - busy / channels:.2f}",
        "Notched: mean": f"{before.mean():.2f}",
        "Designed: mean, least": f"{after.mean():.2f}, {after.min():.2f}",
        "Worst point in a design's notches, dB": f"{depth_db:.0f}",
        "Highest peak of either, dB over full scale": f"{highest_db:.2f}",
        "Median far sidelobe: notched, designed, dB": f"{lobes[0]:.0f}, {lobes[1]:.0f}",
        "CPU time for a design, ms": f"{each_ms:.0f}",
    }


def energy() -> str:
    columns = [energy_with(busy) for busy in BUSY]
    rows = ([name, *(each[name] for each in columns)] for name in columns[0])
    return table(["Busy, of 16", *map(str, BUSY)], rows)


def sir() -> str:
    """The matched filter's output on the triangular sweep, through a real service."""
    rows, config = [], Config.parse({"band": {"channels": 5}})
    with running_service(config) as service, service.client() as client:
        for interferer, name in ("Tones", "sweep"), ("OFDM", "ofdm"):
            runs, scenario = [], SCENARIOS[name]
            for seed in SWEEP_SEEDS:
                client.command("reset")
                run = compare(client, scenario, SWEEP_PULSES, rate_hz=1e4, seed=seed, patient=True)
                runs.append(run.summary())
            for label, key in ("SIR", "sir_db"), ("with noise", "sinr_db"):
                ratios_db = np.array([[run[policy][key] for policy in POLICIES] for run in runs])
                cells = [*ratios_db.mean(axis=0), min(ratios_db[:, 2] - ratios_db[:, 1])]
                rows.append([f"{interferer}, {label}", *(f"{cell:.1f}" for cell in cells)])
    return table(["dB", *POLICIES.values(), "Least gain"], rows)


if __name__ == "__main__":
    main("notches", depths, energy, sir)
