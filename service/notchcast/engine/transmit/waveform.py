"""The waveform before any notch."""

import hashlib

import numpy as np

from notchcast.config import Config
from notchcast.config.waveform_file import as_waveform, load_waveform
from notchcast.engine.transmit.band import cell_of
from notchcast.engine.transmit.beams import taper
from notchcast.engine.transmit.peaks import at_full_scale
from notchcast.errors import InputError
from notchcast_kernels.arrays import C64, F32, F64

_DARK = 1e-3  # of the highest density: less is too little to matter
_LEAST_FADE = 8  # samples, over which an end no longer rings


def configured_waveform(config: Config) -> C64:
    file = config.waveform.file
    return load_waveform(file, config.band.sample_rate_hz) if file else chirp(config)


def chirp(config: Config) -> C64:
    """From −B/2 to B/2."""
    sweep, samples = config.band.bandwidth_hz / config.band.sample_rate_hz, config.waveform.samples
    phase = np.pi * sweep * (np.arange(samples) - samples / 2) ** 2 / samples
    return np.exp(1j * phase).astype(np.complex64)


def fade(samples: int, length: float) -> F32:
    """A gain that rises over the first `length` samples, and falls over the last."""
    rise = np.sin(np.pi / 2 * np.minimum(1, (np.arange(samples) + 0.5) / length)) ** 2
    return (rise * rise[::-1]).astype(np.float32)


def chirp_fade(config: Config) -> F32:
    """For the chirp that is to be notched. Sudden ends peak 1 dB higher between the samples, and
    4 dB if they lie at half the sample rate, where the sweep's two ends alias into each other."""
    band, samples = config.band, config.waveform.samples
    spare_bins = samples * (1 - band.bandwidth_hz / band.sample_rate_hz) / 2
    return fade(samples, min(samples / 4, max(_LEAST_FADE, 2 * samples**0.5 - spare_bins / 4)))


def rounded_chirp(config: Config) -> C64:
    """What is sent with no notch: whichever fade keeps the most energy within full scale."""
    size = config.waveform.samples
    lengths = min(_LEAST_FADE, size / 8), size**0.5, 1.5 * size**0.5
    tried = at_full_scale(np.array([chirp(config) * fade(size, length) for length in lengths]))
    return tried[np.linalg.norm(tried, axis=1).argmax()]


def measure_waveform(config: Config, waveform: np.ndarray) -> dict[str, np.ndarray]:
    """The arrays that every prepared waveform has. Its synthesiser adds its own."""
    waveform = as_waveform(waveform)
    _check_shape(config, waveform.shape)
    digest = hashlib.sha256(waveform.tobytes()).digest()[:4]
    samples, covariance = np.atleast_2d(waveform), np.zeros((0, 0), np.complex64)
    if len(samples) > 1:
        samples = samples * taper(config.array).astype(np.float32)[:, None]
        covariance = samples @ samples.conj().T / np.vdot(samples, samples).real
    built_in = not config.waveform.file and np.array_equal(waveform, chirp(config))
    peak = round(float(np.abs(samples).max()), 6)  # so that float32's nearest to 1 counts as 1
    return {
        "digest": np.frombuffer(digest, np.uint8),
        "samples": samples,  # (1, N), or (Q, N) for MIMO
        "covariance": covariance,
        "levels": np.array([peak, np.sum(np.abs(samples) ** 2)], np.float64),  # and energy
        "unevenness": unevenness(config, samples, covariance),
        "built_in": np.array([built_in]),
        "margins": np.ones(config.band.channels + 1),  # none: full scale is at the samples
        "lit": np.ones(config.band.channels, np.uint8),
    }


def unevenness(config: Config, samples: C64, covariance: C64) -> F64:
    """How far the energy gathers: into lines, outside the band, and into beams (0 unless MIMO).

    Each is about 1 for noise, whose highest bin is ln N times the mean. The second is the density
    outside the band over that of the dimmest sub-channel, which may be all the passband there is.
    """
    length, channels = samples.shape[1], config.band.channels
    power = np.abs(np.fft.fft(samples.astype(np.complex128))) ** 2 + 1e-30
    line_gain = np.max(power.max(axis=1) / power.mean(axis=1)) / np.log(length)
    cells = cell_of(config, np.arange(length))
    energies = np.bincount(cells, power.sum(axis=0), channels + 1)
    densities = energies / np.bincount(cells, minlength=channels + 1).clip(1)
    outside_gain = densities[-1] / (densities[:-1].min() + _DARK * densities.max())
    return np.array([line_gain, outside_gain, len(covariance) * np.sum(np.abs(covariance) ** 2)])


def _check_shape(config: Config, shape: tuple[int, ...]) -> None:
    elements, samples = config.matrix_shape
    if shape not in ((samples,), (elements, samples)):
        hint = "; transpose it" if len(shape) == 2 and shape[1] == elements else ""
        raise InputError(
            f"the waveform has shape {shape}, but array.elements = {elements} and "
            f"waveform.samples = {samples} need ({samples},) or ({elements}, {samples}){hint}"
        )
    if len(shape) == 2 and config.waveform.constant_modulus:
        raise InputError("waveform.constant_modulus needs one waveform, not a MIMO matrix")
