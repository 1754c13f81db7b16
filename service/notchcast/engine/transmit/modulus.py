"""Constant-modulus notches: designed by the worker, one mask at a time, and kept in a bank.

A design is s = exp(jφ), with φ chosen by L-BFGS to minimise log Σ W(f)·|S(f)|² over the notches.
"""

import numpy as np
from numpy.typing import NDArray

from notchcast.config import Config
from notchcast.engine.transmit.band import cell_of, protected_cells
from notchcast.engine.transmit.synthesis import Arrays, Plan, Synthesiser
from notchcast.engine.transmit.transmission import Transmission
from notchcast.engine.transmit.waveform import chirp
from notchcast_kernels.arrays import C64, F64, U8
from notchcast_kernels.transmit.flags import MODULUS_FALLBACK, PROTECTION_UNMET

_BANK_BYTES = 2 << 20  # the whole bank travels with each request, and into captures
_BATCH = 4  # masks to a request: none is served until all are designed
_PAD, _FINE_PAD = 4, 16  # spectrum points a bin: in a design's many steps, and to measure it
_COARSE_LOSS_DB = 0.7  # by which a spectrum at _PAD can miss a peak: cos(π / 2·_PAD)
_FINE_LOSS_DB = 0.05  # and one at _FINE_PAD
_STEPS, _ROUNDS = 600, 6  # bound the worker's time; a further round is only for protection
_PROTECTED_WEIGHT = 30.0  # a shallow notch is only reported, but a shallow protection silences


class Meter:
    """Measures the worst point in a set of cells, against the mean of the free sub-channels."""

    def __init__(self, config: Config, pad: int) -> None:
        self._cells = cell_of(config, np.arange(config.waveform.samples * pad) / pad)
        self.protected = self._with_edges(protected_cells(config))

    def passband(self, notched: U8) -> NDArray[np.bool_]:
        return np.append(notched == 0, False)[self._cells]

    def stopband(self, notched: U8) -> NDArray[np.bool_]:
        return self._with_edges(np.append(notched, 0)) | self.protected

    def depths_db(self, waveform: np.ndarray, notched: U8) -> tuple[float, float]:
        """Of every notch, and of the protected bands alone."""
        power = np.abs(np.fft.fft(waveform, len(self._cells))) ** 2
        level = power[self.passband(notched)].mean()
        worst = [
            power[points].max(initial=0) for points in (self.stopband(notched), self.protected)
        ]
        every, protected = -10 * np.log10(np.maximum(np.array(worst) / level, 1e-15))
        return float(every), float(protected)

    def _with_edges(self, cells: np.ndarray) -> NDArray[np.bool_]:
        points = cells[self._cells] != 0
        return points | np.roll(points, 1) | np.roll(points, -1)


def design(config: Config, waveform: C64, notched: U8) -> tuple[C64, float]:
    """A waveform and its depth, which is NaN if it cannot spare the protected bands."""
    from scipy.optimize import minimize

    meter, fine = Meter(config, _PAD), Meter(config, _FINE_PAD)
    stopband, size = meter.stopband(notched), len(waveform)
    weight = stopband + _PROTECTED_WEIGHT * meter.protected

    def leak(phase: F64) -> tuple[float, F64]:
        s = np.exp(1j * phase)
        terms = s.conj() * np.fft.ifft(np.fft.fft(s, len(weight)) * weight)[:size]
        total = terms.real.sum() + 1e-12  # no notch leaks 0, which has no log
        return np.log(total), 2 * terms.imag / total

    phase = _first_guess(waveform, np.array_equal(waveform, chirp(config)), meter, notched)
    for _ in range(_ROUNDS):
        options = {"maxiter": _STEPS, "ftol": 0, "gtol": 1e-9}
        phase = minimize(leak, phase, jac=True, method="L-BFGS-B", options=options).x
        designed = np.exp(1j * phase).astype(np.complex64)
        depth_db, protected_db = fine.depths_db(designed, notched)
        if protected_db - _FINE_LOSS_DB >= config.notch.depth_db:
            return designed, depth_db - _FINE_LOSS_DB
        power = np.abs(np.fft.fft(designed, len(weight))) ** 2 * meter.protected
        weight *= 1 + 4 * meter.protected + 40 * power / power.max()  # most where it is worst
    return designed, np.nan


def _first_guess(waveform: C64, is_chirp: bool, meter: Meter, notched: U8) -> F64:
    """A chirp skips the notches, which keeps range sidelobes low. Other waveforms are filtered."""
    size, passband = len(waveform), meter.passband(notched) & ~meter.stopband(notched)
    if not is_chirp:
        filtered = np.fft.ifft(np.fft.fft(waveform, len(passband)) * passband)
        return np.angle(filtered[:size]).astype(np.float64)
    free = np.flatnonzero(np.fft.fftshift(passband)) / len(passband) - 0.5
    return 2 * np.pi * np.cumsum(free[np.arange(size) * len(free) // size])


def extend_bank(config: Config, request: Arrays) -> Arrays:
    """Add the designs that `ConstantModulus.request` asked for. The oldest make room."""
    waveform, wanted = request["samples"][0], request["wanted"]
    designs, depths_db = zip(*(design(config, waveform, mask) for mask in wanted), strict=True)
    room, bank = max(16, _BANK_BYTES // waveform.nbytes), {"digest": request["digest"]}
    for name, new in ("masks", wanted), ("designs", designs), ("depths_db", depths_db):
        rows = np.concatenate([request[name], np.array(new)])
        bank[name] = np.concatenate([rows[:1], rows[1:][-room:]])
    return bank


class ConstantModulus(Synthesiser):
    """The designs in hand. What it wants next is no part of any decision, so of no checkpoint."""

    def __init__(self, config: Config) -> None:
        self._meter, self._depth_db = Meter(config, _PAD), config.notch.depth_db
        self._chirp = chirp(config)
        self._wanted: dict[bytes, U8] = {}

    @staticmethod
    def prepare(config: Config, samples: C64) -> Arrays:
        """A bank with one design, for the protected bands alone. It is never dropped."""
        mask = protected_cells(config)[:-1]
        first, depth_db = (samples[0], np.nan) if mask.all() else design(config, samples[0], mask)
        return {"masks": mask[None], "designs": first[None], "depths_db": np.array([depth_db])}

    def load(self, waveform: Arrays) -> None:
        self._waveform = {name: waveform[name] for name in ("digest", "samples")}
        self._samples = waveform["samples"][0]
        self._is_chirp = np.array_equal(self._samples, self._chirp)
        self.install(waveform)

    def install(self, designs: Arrays) -> None:
        if designs["digest"].tobytes() != self._waveform["digest"].tobytes():
            return  # designed for a waveform that has since been replaced
        self._rows = {name: designs[name] for name in ("masks", "designs", "depths_db")}
        keys = designs["masks"].view(f"V{designs['masks'].shape[1]}").ravel().tolist()
        self._index = dict(zip(keys, range(len(keys)), strict=True))
        self._wanted = {key: mask for key, mask in self._wanted.items() if key not in self._index}

    def request(self) -> Arrays | None:
        if not self._wanted:
            return None
        wanted, self._wanted = np.array([*self._wanted.values()]), {}
        return self._waveform | self._rows | {"wanted": wanted}

    def make(self, sent: Transmission, plan: Plan) -> None:
        """Give `sent` its mask's design. Failing that, a design's first guess; and if that
        does not spare the protected bands, the design for them alone."""
        row = self._index.get(key := sent.notched.tobytes())
        if row is None and len(self._wanted) < _BATCH:
            self._wanted[key] = sent.notched.copy()
        if row is not None and self._take(row, sent):
            return
        sent.flags |= MODULUS_FALLBACK
        phase = _first_guess(self._samples, self._is_chirp, self._meter, sent.notched)
        sent.samples = np.exp(1j * phase).astype(np.complex64)
        depths_db = self._meter.depths_db(sent.samples, sent.notched)
        sent.depth_db = depths_db[0] - _COARSE_LOSS_DB
        if depths_db[1] - _COARSE_LOSS_DB < self._depth_db and not self._take(0, sent):
            sent.flags |= PROTECTION_UNMET

    def _take(self, row: int, sent: Transmission) -> bool:
        mask, waveform, depth_db = (rows[row] for rows in self._rows.values())
        if usable := not np.isnan(depth_db):
            sent.notched, sent.samples = mask.copy(), waveform.copy()
            sent.depth_db = float(depth_db)
        return usable
