"""The default notch: a design, else a sum of stored pieces, else a projection."""

import numpy as np

from notchcast.config import Config
from notchcast.engine.parcel import Arrays
from notchcast.engine.transmit.band import free_runs, mask_rules
from notchcast.engine.transmit.bank import Bank
from notchcast.engine.transmit.leaks import edge_ramp, find_leaks, keep_runs, read_only, to_time
from notchcast.engine.transmit.peaks import find_margins
from notchcast.engine.transmit.synthesis import Plan, Synthesiser
from notchcast.engine.transmit.table import build_table
from notchcast.engine.transmit.transmission import Transmission
from notchcast.engine.transmit.waveform import chirp_fade, rounded_chirp
from notchcast_kernels.arrays import C64, I64, U8
from notchcast_kernels.state import view
from notchcast_kernels.transmit.bank import find_design
from notchcast_kernels.transmit.spectrum import Leaks, RunTable, sum_runs

_LIT = 0.02  # of the best lone sub-channel's energy; with only dimmer ones the radar is blind
_RECURRING = 2  # sightings of a mask, after which it is worth a design


class DeepNotch(Synthesiser):
    def __init__(self, config: Config) -> None:
        self._rules, self._ramp = mask_rules(config), edge_ramp(config)
        self._no_designs = self._chirp_designs = Bank(config, None)
        if config.waveform.redesign and not config.waveform.file:
            self._chirp_designs = Bank(config, _RECURRING)

    @staticmethod
    def prepare(config: Config, waveform: Arrays) -> Arrays:
        channels, notch, samples = config.band.channels, DeepNotch(config), waveform["samples"]
        whole, ends = samples, np.ones(1, np.float32)
        if waveform["built_in"]:
            whole, ends = rounded_chirp(config)[None], chirp_fade(config)
        if table := build_table(config, samples, whole, ends):
            arrays = table._asdict()
        else:
            leaks = find_leaks(config, np.arange(1, channels + 1))
            arrays = leaks._asdict() | {"samples": whole, "spectra": np.fft.fft(samples * ends)}
        notch.load(waveform | arrays)
        if waveform["built_in"]:
            arrays["margins"] = find_margins(config, notch._notched)
        sizes = [np.linalg.norm(notch._within(np.array([[m, 1]]))) for m in range(channels)]
        energies = np.square(sizes)
        return arrays | {"lit": (energies >= _LIT * energies.max()).astype(np.uint8)}

    def load(self, waveform: Arrays) -> None:
        self.bank = self._chirp_designs if waveform["built_in"] else self._no_designs
        super().load(waveform)
        self.table = None
        if "pieces" in waveform:
            self.table = view(read_only(RunTable(*(waveform[name] for name in RunTable._fields))))
        else:
            self._leaks = read_only(Leaks(*(waveform[name] for name in Leaks._fields)))
            self.spectra = np.require(waveform["spectra"], requirements="W")

    def protect(self, cells: U8) -> None:
        self._rules.protected[:] = cells

    def make(self, sent: Transmission, plan: Plan) -> None:
        if (slot := find_design(self.bank.view, sent.notched)) < 0:
            sent.samples, plan.crest = (
                self._notched(sent.notched),
                self._margins[np.count_nonzero(sent.notched)],
            )
        else:
            rows = self.bank.rows
            sent.samples, plan.crest = rows["designs"][slot].copy(), rows["crests"][slot]

    def projected(self, spectra: C64, notched: U8) -> C64:
        """With no table: the samples of these spectra, which may be any mix of `spectra`'s rows."""
        return to_time(keep_runs(self._leaks, spectra, free_runs(self._rules, notched), self._ramp))

    def _notched(self, notched: U8) -> C64:
        return self._within(free_runs(self._rules, notched))

    def _within(self, runs: I64) -> C64:
        """Fresh samples, with nothing outside these runs of cells."""
        if self.table is not None:
            samples = np.empty(self._samples.shape, np.complex64)
            sum_runs(self.table, runs, len(runs), samples.ravel())
            return samples
        if len(runs) == 1 and runs[0, 1] == len(self._rules.protected):  # every cell
            return self._samples.copy()
        return to_time(keep_runs(self._leaks, self.spectra, runs, self._ramp))
