"""The waveform in force, ready to be notched by any mask."""

import hashlib

import numpy as np

from notchcast.config import Config
from notchcast.config.waveform_file import as_waveform, load_waveform
from notchcast.engine.transmit.beams import taper
from notchcast.engine.transmit.leaks import edge_ramp, find_leaks, keep_runs, read_only, to_time
from notchcast.engine.transmit.table import build_table
from notchcast.errors import InputError
from notchcast_kernels.arrays import C64, I64, U8
from notchcast_kernels.state import view
from notchcast_kernels.transmit.spectrum import Leaks, RunTable, sum_runs

_LIT = 0.02  # of the best lone sub-channel's energy; with only dimmer ones the radar is blind
NO_TABLE = read_only(
    RunTable(np.zeros((0, 0, 0), np.float32), np.zeros(0, np.float32), np.zeros(0, np.float32))
)


def configured_waveform(config: Config) -> C64:
    file = config.waveform.file
    return load_waveform(file, config.band.sample_rate_hz) if file else chirp(config)


def chirp(config: Config) -> C64:
    """From −B/2 to B/2."""
    sweep, samples = config.band.bandwidth_hz / config.band.sample_rate_hz, config.waveform.samples
    phase = np.pi * sweep * (np.arange(samples) - samples / 2) ** 2 / samples
    return np.exp(1j * phase).astype(np.complex64)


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
        "levels": np.array(
            [round(float(np.abs(samples).max()), 6), np.sum(np.abs(samples) ** 2)], np.float64
        ),
    }
    arrays["lit"] = lit = np.ones(config.band.channels, np.uint8)
    if config.notch.method == "article" or config.waveform.constant_modulus:
        return arrays
    if table := build_table(config, samples):
        arrays |= table._asdict()
    else:
        leaks = find_leaks(config, np.arange(1, len(lit) + 1))
        arrays |= leaks._asdict() | {"spectra": np.fft.fft(samples)}
    source = Source(config, arrays)
    alone = np.array([np.linalg.norm(source.within(np.array([[m, 1]]))) for m in range(len(lit))])
    lit[:] = alone**2 >= _LIT * alone.max() ** 2
    return arrays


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
        return to_time(keep_runs(self._leaks, self._spectra, runs, self._ramp))
