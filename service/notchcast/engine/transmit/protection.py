"""The cells that protected bands take, which change with the carrier."""

import numpy as np

from notchcast.config import Config
from notchcast.errors import InputError
from notchcast_kernels.arrays import U8
from notchcast_kernels.transmit.mask import protect_cells

_TOUCH = 1e-9  # of the bandwidth: a band that ends on an edge spares the next sub-channel
_NOTCHED, _PROTECTED, _GAP_PROTECTED = 1, 2, 4  # the bits of a marked mask


class Protection:
    def __init__(self, config: Config) -> None:
        band, spans_hz = config.band, config.notch.protected_bands_hz
        nyquist_hz, touch_hz = band.sample_rate_hz / 2, band.bandwidth_hz * _TOUCH
        lowest_hz, highest_hz = np.add(band.carriers_hz, [-nyquist_hz, nyquist_hz])
        self._band, self._spans_hz = band, np.array(spans_hz, float).reshape(-1, 2)
        for span, ends_hz in zip(spans_hz, self._spans_hz, strict=True):
            if span[1] - span[0] > 4 * touch_hz:
                ends_hz += touch_hz, -touch_hz
            if ends_hz[1] < lowest_hz or ends_hz[0] > highest_hz:
                raise InputError(
                    f"notch.protected_bands_hz: {list(span)} is outside what the radar sends, "
                    f"{lowest_hz:.10g} to {highest_hz:.10g} Hz; "
                    "give radio frequencies, carrier included"
                )
        edges_hz = np.linspace(-0.5, 0.5, band.channels + 1) * band.bandwidth_hz
        self._edges_hz = np.concatenate([[-nyquist_hz], edges_hz, [nyquist_hz]])

    def retune(self, center_hz: float, cells: U8) -> bool:
        """Rewrite `cells` for this carrier. Returns whether they changed."""
        return protect_cells(self._spans_hz, self._edges_hz, center_hz, cells)

    def cells(self, center_hz: float | None = None) -> U8:
        """(M + 1,) with the gap outside the band last; by default at the config's carrier."""
        cells = np.zeros(self._band.channels + 1, np.uint8)
        if len(self._spans_hz):  # else there is no kernel to compile
            self.retune(center_hz or self._band.center_hz, cells)
        return cells

    def patterns(self) -> U8:
        """A row for each set of cells that some carrier gives, starting with the config's."""
        crossings_hz = np.subtract.outer(self._spans_hz, self._edges_hz)
        steps_hz = np.unique(crossings_hz.clip(*self._band.carriers_hz))
        carriers_hz = [self._band.center_hz, *steps_hz, *(steps_hz[1:] + steps_hz[:-1]) / 2]
        distinct = {cells.tobytes(): cells for cells in map(self.cells, carriers_hz)}
        return np.array([*distinct.values()])


def marked(notched: U8, protected: U8) -> U8:
    """A mask whose notches also say what is protected, for a design that depends on that."""
    return notched * (_NOTCHED + _PROTECTED * protected[:-1] + _GAP_PROTECTED * protected[-1])


def marks_of(masks: U8) -> U8:
    """The protected cells of each of these marked masks."""
    gap = (masks & _GAP_PROTECTED).any(axis=1)
    return np.column_stack([masks & _PROTECTED != 0, gap]).view(np.uint8)
