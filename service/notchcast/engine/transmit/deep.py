"""The default notch: a sum of pieces from a table, or a projection if that would be too large."""

import numpy as np

from notchcast.config import Config
from notchcast.engine.transmit.band import free_runs, mask_rules
from notchcast.engine.transmit.leaks import edge_ramp, find_leaks, keep_runs, read_only, to_time
from notchcast.engine.transmit.synthesis import Arrays, Plan, Synthesiser
from notchcast.engine.transmit.table import build_table
from notchcast.engine.transmit.transmission import Transmission
from notchcast_kernels.arrays import C64, I64
from notchcast_kernels.state import view
from notchcast_kernels.transmit.spectrum import Leaks, RunTable, sum_runs

_LIT = 0.02  # of the best lone sub-channel's energy; with only dimmer ones the radar is blind


class DeepNotch(Synthesiser):
    def __init__(self, config: Config) -> None:
        self._rules, self._ramp = mask_rules(config), edge_ramp(config)

    @staticmethod
    def prepare(config: Config, samples: C64) -> Arrays:
        channels, notch = config.band.channels, DeepNotch(config)
        if table := build_table(config, samples):
            arrays = table._asdict()
        else:
            leaks = find_leaks(config, np.arange(1, channels + 1))
            arrays = leaks._asdict() | {"spectra": np.fft.fft(samples)}
        notch.load(arrays | {"samples": samples})
        sizes = [np.linalg.norm(notch._within(np.array([[m, 1]]))) for m in range(channels)]
        energies = np.square(sizes)
        return arrays | {"lit": (energies >= _LIT * energies.max()).astype(np.uint8)}

    def load(self, waveform: Arrays) -> None:
        self._samples, self.table = waveform["samples"], None
        if "pieces" in waveform:
            self.table = view(read_only(RunTable(*(waveform[name] for name in RunTable._fields))))
        else:
            self._leaks = read_only(Leaks(*(waveform[name] for name in Leaks._fields)))
            self._spectra = np.require(waveform["spectra"], requirements="W")

    def make(self, sent: Transmission, plan: Plan) -> None:
        sent.samples = self._within(free_runs(self._rules, sent.notched))

    def _within(self, runs: I64) -> C64:
        """Fresh samples, with nothing outside these runs of cells."""
        if self.table is not None:
            samples = np.empty(self._samples.shape, np.complex64)
            sum_runs(self.table, runs, len(runs), samples.view(np.float32).ravel())
            return samples
        if len(runs) == 1 and runs[0, 1] == len(self._rules.protected):  # every cell
            return self._samples.copy()
        return to_time(keep_runs(self._leaks, self._spectra, runs, self._ramp))
