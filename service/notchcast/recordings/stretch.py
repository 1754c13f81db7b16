"""Consecutive pulses of a recording."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from notchcast.recordings.times import Times
from notchcast_kernels.arrays import F64, I8, I64
from notchcast_protocol import NOT_SENSED, Observation


class Stretch(NamedTuple):
    pulses: I64  # ascending; a gap is lost pulses
    spectra: F64 | None  # (pulses, bins) of linear power, if the file has them
    levels_db: F64  # (pulses, sub-channels); no columns without a spectrum
    busy: I8  # likewise: 1, 0, or -1 where there is no reading
    bearings: F64  # (pulses, emitters, 3): degrees, their sigma, linear power; NaN if not seen
    has_bearings: np.ndarray  # (pulses,) whether bearings were looked for
    times: Times | None = None  # of these pulses, and of those around them

    def including(self, pulses: I64) -> "Stretch":
        """With each of these pulses that it lacks, as one on which nothing was sensed."""
        pulses = np.union1d(self.pulses, pulses)
        rows = np.searchsorted(pulses, self.pulses)

        def spread(values: np.ndarray, blank: float) -> Any:
            padded = np.full((len(pulses), *values.shape[1:]), blank, values.dtype)
            padded[rows] = values
            return padded

        if len(pulses) == len(rows):
            return self
        return Stretch(
            pulses,
            None if self.spectra is None else spread(self.spectra, np.nan),
            spread(self.levels_db, np.nan),
            spread(self.busy, NOT_SENSED),
            spread(self.bearings, np.nan),
            spread(self.has_bearings, False),
            self.times,
        )

    def observations(self, send_spectra: bool = False, lead: int = 1) -> Iterator[Observation]:
        """With the busy sub-channels found here, or with spectra for the engine to judge."""
        name, sensed = "busy", self.busy if self.busy.size else [None] * len(self.pulses)
        if send_spectra and self.spectra is not None:
            name, sensed = "spectrum", self.spectra.astype(np.float32)
        seen = ~np.isnan(self.bearings[..., 0])
        # Sigmas and powers are sent only if every bearing of the pulse has one.
        whole = np.all(~np.isnan(self.bearings) | ~seen[..., None], axis=1)
        looked = self.has_bearings.tolist()
        own_ns, decided_ns = (
            self.times.of(self.pulses + n) if self.times else [] for n in (0, lead)
        )
        for row, pulse in enumerate(self.pulses.tolist()):
            fields: dict[str, Any] = {name: sensed[row]}
            if own_ns:
                fields["time_ns"] = own_ns[row]
                fields["pulse_times_ns"] = (decided_ns[row],) if decided_ns[row] else None
            if looked[row]:
                fields["doa_deg"], sigma_deg, power = self.bearings[row, seen[row]].T
                fields["doa_sigma_deg"] = sigma_deg if whole[row, 1] else None
                fields["doa_power"] = power if whole[row, 2] else None
            yield Observation(pulse, **fields)
