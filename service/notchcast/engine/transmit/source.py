"""The waveform in force, ready to be notched by any mask."""

import hashlib

import numpy as np

from notchcast.config import Config
from notchcast.config.waveform_file import as_waveform, load_waveform
from notchcast.engine.transmit.beams import taper
from notchcast.engine.transmit.leaks import edge_ramp, find_leaks, keep_runs, read_only
from notchcast.engine.transmit.table import build_table
from notchcast.errors import InputError
from notchcast_kernels.arrays import C64, I64, U8
from notchcast_kernels.notch.spectrum import Leaks, RunTable, sum_runs
from notchcast_kernels.state import view

_LIT = 0.02  # of the best sub-channel's energy; a radar with only dimmer ones left is blind
NO_TABLE = read_only(
    RunTable(np.zeros((0, 0, 0), np.float32), np.zeros(0, np.float32), np.zeros(0, np.float32))
)


def configured_waveform(config: Config) -> C64:
    """The config's file, or a chirp from −B/2 to B/2."""
    band, samples = config.band, config.waveform.samples
    if config.waveform.file:
        return load_waveform(config.waveform.file, band.sample_rate_hz)
    sweep = band.bandwidth_hz / band.sample_rate_hz
    chirp = np.exp(1j * np.pi * sweep * (np.arange(samples) - samples / 2) ** 2 / samples)
    return chirp.astype(np.complex64)


def prepare_source(config: Config, waveform: np.ndarray) -> dict[str, np.ndarray]:
    """Everything slow about a new waveform, as the arrays that `Source` takes."""
    waveform = as_waveform(waveform)
    _check_shape(config, waveform.shape)
    digest = hashlib.sha256(waveform.tobytes()).digest()[:4]
    samples, covariance = np.atleast_2d(waveform), np.zeros((0, 0), np.complex64)
    if len(samples) > 1:
        samples = samples * taper(config.array).astype(np.float32)[:, None]
        covariance = samples @ samples.conj().T / np.vdot(samples, samples).real
    arrays = {
        "digest": np.frombuffer(digest, np.uint8),
        "samples": samples,
        "covariance": covariance,
        "levels": np.array([np.abs(samples).max(), np.sum(np.abs(samples) ** 2)], np.float64),
    }
    if config.notch.method == "article":
        return arrays | {"lit": np.ones(config.band.channels, np.uint8)}
    spectra = np.fft.fft(samples)
    arrays["lit"] = _lit_channels(config, spectra)
    if table := build_table(config, samples):
        return arrays | table._asdict()
    leaks = find_leaks(config, np.arange(1, config.band.channels + 1))
    return arrays | leaks._asdict() | {"spectra": spectra}


def _check_shape(config: Config, shape: tuple[int, ...]) -> None:
    elements, samples = config.array.elements, config.waveform.samples
    if shape not in ((samples,), (elements, samples)):
        hint = "; transpose it" if len(shape) == 2 and shape[1] == elements else ""
        raise InputError(
            f"the waveform has shape {shape}, but array.elements = {elements} and "
            f"waveform.samples = {samples} need ({samples},) or ({elements}, {samples}){hint}"
        )
    if len(shape) == 2 and config.waveform.constant_modulus:
        raise InputError("waveform.constant_modulus needs one waveform, not a MIMO matrix")


def _lit_channels(config: Config, spectra: C64) -> U8:
    """Sub-channels in which the radar would still send something, with all the others notched."""
    leaks = find_leaks(config, np.array([1]))
    lone: I64 = np.array([(m, 1) for m in range(config.band.channels)])
    power = (np.abs(keep_runs(leaks, spectra, lone)) ** 2).sum(axis=0)
    energy = np.array(
        [power.take(np.arange(k, k + n), mode="wrap").sum() for k, n in leaks.spans[:-1, 1, :2]]
    )
    return (energy >= _LIT * energy.max()).astype(np.uint8)


class Source:
    def __init__(self, config: Config, arrays: dict[str, np.ndarray]) -> None:
        self.id = arrays["digest"].tobytes().hex()
        self.samples: C64 = arrays["samples"]  # (1, N), or (Q, N) for MIMO
        self.covariance: C64 = arrays["covariance"]
        self.lit: U8 = arrays["lit"]
        self.peak, self.energy = arrays["levels"].tolist()
        self.table: RunTable | None = None
        self._cells, self._ramp = config.band.channels + 1, edge_ramp(config)
        if "pieces" in arrays:
            self.table = view(read_only(RunTable(*(arrays[name] for name in RunTable._fields))))
        elif "spans" in arrays:
            self._leaks = read_only(Leaks(*(arrays[name] for name in Leaks._fields)))
            self._spectra = np.require(arrays["spectra"], requirements="W")

    def within(self, runs: I64) -> C64:
        """Fresh samples, with nothing outside these runs of cells."""
        if self.table is not None:
            samples = np.empty(self.samples.shape, np.complex64)
            sum_runs(self.table, runs, len(runs), samples.view(np.float32).ravel())
            return samples
        if len(runs) == 1 and runs[0, 1] == self._cells:
            return self.samples.copy()
        return np.fft.ifft(keep_runs(self._leaks, self._spectra, runs, self._ramp))
