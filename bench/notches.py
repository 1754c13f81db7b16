"""Depth, energy, speed and start-up of the notches, measured on the published matrix.

OPENBLAS_NUM_THREADS=1 python -m bench.notches
"""

import multiprocessing
import resource
import time
import timeit
from collections.abc import Callable
from functools import cache
from itertools import cycle, islice

import numpy as np

from notchcast.config import Config
from notchcast.engine.geometry import steering
from notchcast.engine.transmit import Transmitter, prepare
from notchcast_kernels.transmit.flags import NULL_NARROWED

SIZES = {"small": (5, 8, 256, 2), "reference": (16, 16, 1024, 2), "large": (64, 64, 4096, 8)}
PULSES = 200
DESIGNS = 8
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


def spectrum(size: str) -> dict[str, str]:
    transmitter, rows = Transmitter(configure(size)), []
    chirp = transmitter.decide(np.zeros(SIZES[size][0]), NO_TRACKS, None).matrix()[:1]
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

    on, pairs, across, nulled, look = [], [], [], [], []
    for p_busy, tracks in pulses(size):
        sent = transmitter.decide(p_busy, tracks, None)
        matrix, bearings = sent.matrix(), tracks[sent.nulled == 1, 1]
        on.append(depth_db(matrix, bearings))
        nulled.append(sent.nulled.mean())
        unnotched = transmitter.decide(0 * p_busy, tracks, None).matrix()
        look.append(-20 * np.log10(np.abs(unnotched.mean(axis=0)).mean()))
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
        if request := transmitter.request():
            transmitter.install(prepare(config, request))
        rows.append(depths_db(transmitter.decide(p_busy, NO_TRACKS, None).matrix()[0], p_busy))
    worst, mean = np.min(rows, axis=0)
    return {"Constant modulus: least mean depth, worst point, dB": f"{mean:.1f}, {worst:.1f}"}


def speed(size: str) -> dict[str, str]:
    transmitter, inputs = Transmitter(configure(size)), pulses(size)
    sent = transmitter.decide(*inputs[0], None)
    matrix, fresh = sent.matrix(), cycle(inputs)

    def per_pulse_us(job: Callable[..., object]) -> float:
        def run() -> None:
            for p_busy, tracks in islice(fresh, 5):
                job(p_busy, tracks)

        return np.median(timeit.repeat(run, number=1, repeat=120)).item() / 5 * 1e6

    ours = per_pulse_us(lambda p_busy, tracks: transmitter.decide(p_busy, tracks, None).matrix())
    theirs = per_pulse_us(lambda p_busy, _: fft_notch(matrix, p_busy))
    return {
        "Notches, nulls and matrix, µs": f"{ours:.1f}",
        "Of which writing the matrix, µs": f"{per_pulse_us(lambda *_: sent.matrix()):.1f}",
        "NumPy's FFT notch, µs": f"{theirs:.1f} ({theirs / ours:.0f} ×)",
    }


def _peak_memory_mb(size: str) -> float:
    Transmitter(configure(size))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def start_up(size: str) -> dict[str, str]:
    started = time.perf_counter()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        memory_mb = pool.apply(_peak_memory_mb, [size])
    return {
        "Start-up in a new process, s": f"{time.perf_counter() - started:.1f}",
        "Its peak memory, MB": f"{memory_mb:.0f}",
    }


def main() -> None:
    print(f"| | {' | '.join(SIZES)} |\n|---{'|--:' * len(SIZES)}|")
    for measure in start_up, spectrum, beams, constant_modulus, speed:
        columns = [measure(size) for size in SIZES]
        for name in columns[0]:
            print(f"| {name} | {' | '.join(column[name] for column in columns)} |")


if __name__ == "__main__":
    main()
