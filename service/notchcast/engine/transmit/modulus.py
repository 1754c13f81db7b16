"""Constant-modulus notches: a design from the bank, or a first guess until there is one."""

import numpy as np

from notchcast.config import Config
from notchcast.engine.parcel import Arrays
from notchcast.engine.transmit.band import cell_edges, free_runs, mask_rules
from notchcast.engine.transmit.bank import COLUMNS, Bank
from notchcast.engine.transmit.designer import design, filtered_phases, skipping_chirp
from notchcast.engine.transmit.meter import Meter
from notchcast.engine.transmit.peaks import crests
from notchcast.engine.transmit.protection import Protection, marked
from notchcast.engine.transmit.synthesis import Plan, Synthesiser
from notchcast.engine.transmit.transmission import Transmission
from notchcast.errors import InputError
from notchcast_kernels.arrays import U8
from notchcast_kernels.transmit.bank import find_design
from notchcast_kernels.transmit.flags import MODULUS_FALLBACK, PROTECTION_UNMET

_QUICK_POINTS = 4  # a sample, to find a peak while a pulse waits; it gives away 0.7 dB

_MOST_PATTERNS = 256  # of protected cells; the start waits for a design for each


class ConstantModulus(Synthesiser):
    def __init__(self, config: Config) -> None:
        self.bank = Bank(config, sightings=1)  # a first guess is shallow, so no mask should wait
        patterns, self._moves = Protection(config).patterns(), bool(config.band.tuning_range_hz)
        self._patterns = {cells.tobytes(): row for row, cells in enumerate(patterns)}
        self._meter, self._depth_db = Meter(config, patterns[0]), config.notch.depth_db
        self.protect(patterns[0])
        self._edges, self._rules = cell_edges(config), mask_rules(config, in_band=True)

    @staticmethod
    def prepare(config: Config, waveform: Arrays) -> Arrays:
        """A design for the protected bands alone, wherever a carrier can put them."""
        patterns = Protection(config).patterns()
        if (count := len(patterns)) > _MOST_PATTERNS:
            raise InputError(
                f"waveform.constant_modulus would need {count} designs for the protected bands, "
                f"and the limit is {_MOST_PATTERNS}; narrow band.tuning_range_hz, or lower channels"
            )
        masks, designs = patterns[:, :-1].copy(), np.repeat(waveform["samples"], count, axis=0)
        unusable: list[np.ndarray] = [masks, designs, np.ones(count), np.full(count, np.nan)]
        rows = dict(zip(COLUMNS, unusable, strict=True))
        if (usable := ~masks.all(axis=1)).any():
            for name, made in design(config, waveform, masks[usable], patterns[usable]).items():
                rows[name][usable] = made
        return rows

    def protect(self, cells: U8) -> None:
        self._protected = cells.copy()
        self._protecting_row = self._patterns.get(cells.tobytes(), -1)
        self._meter.protect(cells)

    def load(self, waveform: Arrays) -> None:
        super().load(waveform)
        self._built_in = bool(waveform["built_in"])
        self._protecting = {name: waveform[name] for name in COLUMNS}

    def make(self, sent: Transmission, plan: Plan) -> None:
        """Give `sent` its mask's design. Failing that, a design's first guess; and if that
        does not spare the protected bands, the design for them alone."""
        if sent.notched.tobytes() == self._protected[:-1].tobytes():
            rows, slot = self._protecting, self._protecting_row
        else:
            mask = marked(sent.notched, self._protected) if self._moves else sent.notched
            rows, slot = self.bank.rows, find_design(self.bank.view, mask)
        if _take(rows, slot, sent, plan):
            return
        sent.flags |= MODULUS_FALLBACK
        if self._built_in:
            runs = free_runs(self._rules, sent.notched)
            sent.samples = skipping_chirp(self._edges, runs, self._samples.shape[1])
        else:
            sent.samples = filtered_phases(self._samples[0], self._meter, sent.notched)
        sent.depth_db, protected_db = self._meter.depths_db(sent.samples, sent.notched)
        if protected_db >= self._depth_db:
            plan.crest = float(crests(sent.samples, _QUICK_POINTS)) if self._built_in else 1.0
        elif not _take(self._protecting, self._protecting_row, sent, plan):
            sent.flags |= PROTECTION_UNMET


def _take(rows: Arrays, slot: int, sent: Transmission, plan: Plan) -> bool:
    mask, waveform, crest, depth_db = (rows[name][slot] for name in COLUMNS)
    if usable := slot >= 0 and not np.isnan(depth_db):
        sent.notched, sent.samples = (mask != 0).view(np.uint8), waveform.copy()
        sent.depth_db, plan.crest = float(depth_db), float(crest)
    return usable
