"""A waveform with a row for each element: its rows are notched, and its columns nulled."""

import numpy as np
from scipy.linalg import lapack

from notchcast.config import Config
from notchcast.engine.transmit.band import cell_of
from notchcast.engine.transmit.deep import DeepNotch
from notchcast.engine.transmit.synthesis import Plan, Synthesiser
from notchcast.engine.transmit.transmission import Transmission
from notchcast_kernels.arrays import C64, I64, U8
from notchcast_kernels.state import aligned
from notchcast_kernels.transmit.samples import PANEL_COLUMNS, mix_rows

_MANY_NULLS = 0.3  # of the elements; with fewer, the rows that they save are not worth finding


class Mimo(Synthesiser):
    def __init__(self, config: Config, rows: Synthesiser) -> None:
        self._rows, self.silenced_by, self.steady_gain = rows, rows.silenced_by, rows.steady_gain
        elements, samples = config.matrix_shape
        self.bank, self._identity = rows.bank, np.eye(elements, dtype=np.complex64)
        self._panels = aligned(np.zeros((3, elements, PANEL_COLUMNS), np.complex64))
        self._starts = np.arange(0, samples, PANEL_COLUMNS)
        self._cells = cell_of(config, np.arange(samples))

    def protect(self, cells: U8) -> None:
        self._rows.protect(cells)

    def make(self, sent: Transmission, plan: Plan) -> None:
        rows, many = self._rows, plan.null_rows >= _MANY_NULLS * len(self._identity)
        if many and isinstance(rows, DeepNotch) and rows.table is None and sent.notched.any():
            sent.samples = self._nulled_first(rows, sent.notched, plan.nulls.astype(np.complex64))
        else:
            rows.make(sent, plan)
            sent.samples = self._nulled(sent.samples, plan.nulls.astype(np.complex64))
        sent.weights, sent.scale, sent.energy_kept = None, 1.0, 1.0

    def _nulled(self, samples: C64, nulls: C64) -> C64:
        if 2 * len(nulls) >= len(samples):  # one product is then less work than the two below
            return self.mixed(self._identity - nulls.T @ nulls.conj(), samples, self._starts)
        if len(nulls):
            toward_nulls = self.mixed(nulls.conj(), samples, self._starts)
            samples -= self.mixed(nulls.T, toward_nulls, self._starts)
        return samples

    def _nulled_first(self, notch: DeepNotch, notched: U8, nulls: C64) -> C64:
        """A projected notch commutes with the nulls, each of which ties one row to the others.

        So only the rows left free are notched and transformed, from only the bins that are kept.
        """
        tied, free, ties = _tie_rows(nulls)
        projector = self._identity[free] - nulls.T[free] @ nulls.conj()
        kept = np.logical_or.reduceat(np.append(notched == 0, True).take(self._cells), self._starts)
        made = notch.projected(self.mixed(projector, notch.spectra, self._starts[kept]), notched)
        samples = np.empty(notch.spectra.shape, np.complex64)
        samples[free] = made
        mix_rows(ties, made, self._starts, self._panels, samples, tied)
        return samples

    def mixed(self, factors: C64, rows: C64, starts: I64) -> C64:
        """factors @ rows, in a panel's columns from each of `starts`. The rest are not set."""
        factors = np.ascontiguousarray(factors)
        out = np.empty((len(factors), rows.shape[1]), np.complex64)
        mix_rows(factors, rows, starts, self._panels, out, np.arange(len(out)))
        return out


def _tie_rows(nulls: C64) -> tuple[I64, I64, C64]:
    """Under these nulls, x[tied] = ties @ x[free]. Pivoting keeps the ties near 1 in size."""
    count, order = len(nulls), list(range(nulls.shape[1]))
    factors, swaps, _ = lapack.cgetrf(nulls.conj().T)
    for place, other in enumerate(swaps.tolist()):
        order[place], order[other] = order[other], order[place]
    ties, _ = lapack.ctrtrs(factors[:count], factors[count:].T, lower=1, trans=1, unitdiag=1)
    return np.array(order[:count]), np.array(order[count:]), np.ascontiguousarray(-ties)
