"""Constant-modulus notches: a design from the bank, or a first guess until there is one."""

import numpy as np

from notchcast.config import Config
from notchcast.engine.parcel import Arrays
from notchcast.engine.transmit.band import cell_edges, free_runs, mask_rules, protected_cells
from notchcast.engine.transmit.bank import COLUMNS, Bank
from notchcast.engine.transmit.designer import design, filtered_phases, skipping_chirp
from notchcast.engine.transmit.meter import Meter
from notchcast.engine.transmit.peaks import crests
from notchcast.engine.transmit.synthesis import Plan, Synthesiser
from notchcast.engine.transmit.transmission import Transmission
from notchcast_kernels.transmit.bank import find_design
from notchcast_kernels.transmit.flags import MODULUS_FALLBACK, PROTECTION_UNMET

_QUICK_POINTS = 4  # a sample, to find a peak while a pulse waits; it gives away 0.7 dB


class ConstantModulus(Synthesiser):
    def __init__(self, config: Config) -> None:
        self.bank = Bank(config, sightings=1)  # a first guess is shallow, so no mask should wait
        self._meter, self._depth_db = Meter(config), config.notch.depth_db
        self._edges, self._rules = cell_edges(config), mask_rules(config, in_band=True)

    @staticmethod
    def prepare(config: Config, waveform: Arrays) -> Arrays:
        """One design, for the protected bands alone."""
        masks = protected_cells(config)[None, :-1]
        if not masks.all():
            return design(config, waveform, masks)
        unusable = masks, waveform["samples"], np.ones(1), np.full(1, np.nan)
        return dict(zip(COLUMNS, unusable, strict=True))

    def load(self, waveform: Arrays) -> None:
        super().load(waveform)
        self._built_in = bool(waveform["built_in"])
        self._protecting = {name: waveform[name] for name in COLUMNS}

    def make(self, sent: Transmission, plan: Plan) -> None:
        """Give `sent` its mask's design. Failing that, a design's first guess; and if that
        does not spare the protected bands, the design for them alone."""
        if sent.notched.tobytes() == self._protecting["masks"].tobytes():
            rows, slot = self._protecting, 0
        else:
            rows, slot = self.bank.rows, find_design(self.bank.view, sent.notched)
        if slot >= 0 and _take(rows, slot, sent, plan):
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
        elif not _take(self._protecting, 0, sent, plan):
            sent.flags |= PROTECTION_UNMET


def _take(rows: Arrays, slot: int, sent: Transmission, plan: Plan) -> bool:
    mask, waveform, crest, depth_db = (rows[name][slot] for name in COLUMNS)
    if usable := not np.isnan(depth_db):
        sent.notched, sent.samples = mask.copy(), waveform.copy()
        sent.depth_db, plan.crest = float(depth_db), float(crest)
    return usable
