"""A waveform for each mask, with its energy moved into the free band. The worker runs this.

Both kinds start from a chirp that spends the whole pulse in the free sub-channels, and descend on
the cost in `shape`. The usual kind varies every bin, within the space that `leaks` leaves, so it is
as deep as any other pulse. Constant modulus varies the phases alone, and adds the log of its leak.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np
from scipy import fft

from notchcast.config import Config
from notchcast.engine.parcel import Arrays
from notchcast.engine.transmit.band import cell_edges, free_runs, mask_rules
from notchcast.engine.transmit.bank import COLUMNS
from notchcast.engine.transmit.descent import descend
from notchcast.engine.transmit.leaks import find_leaks, keep_runs
from notchcast.engine.transmit.meter import Meter
from notchcast.engine.transmit.peaks import at_full_scale, crests
from notchcast.engine.transmit.protection import Protection, marks_of
from notchcast.engine.transmit.shape import Aim, Shape
from notchcast.engine.transmit.waveform import fade
from notchcast_kernels.arrays import C64, F32, F64, I64, U8

# A stage is an aim, and the steps taken on it. The lowest norm goes far in few steps. Each later
# attempt is for the designs that still keep too little, and lets their sidelobes give way.
_ATTEMPTS = (
    ((Aim(1, 2, 0.3), 25), (Aim(3, 2, 0.5), 12), (Aim(6, 4, 0.5), 13)),
    ((Aim(4, 3, 0.15), 15), (Aim(6, 4, 0.15), 25)),
    ((Aim(3, 4, 0.03), 50), (Aim(5, 6, 0.03), 70), (Aim(7, 6, 0.03), 60)),
)
_BATCH_SAMPLES = 8192  # shares NumPy's overhead, and yet no call keeps a core from the pulses long
_ENOUGH = 0.82  # of a full-scale pulse's energy
_LOST_BINS = 15  # of a run, to its notches' depth; so one that narrow gets little of the pulse
_END_WEIGHT, _END_SAMPLES = 10.0, 6  # soft ends do not ring into a pulse that follows at once

_PHASE_STEPS, _PHASE_ROUNDS = 800, 6  # bound the worker's time; a further round is for protection
_PHASE_AIM = Aim(4, 3, 0.3)
_SILENCE = 32  # samples after a pulse with sudden ends, in which its ringing dies away
_SHAPE_WEIGHT = 2.0  # a dB of peak is worth this many of depth
_PROTECTED_WEIGHT = 30.0  # a shallow notch is only reported, but a shallow protection silences


def design_page(config: Config, request: Arrays) -> Arrays:
    """Add the designs that `Bank.request` asked for to those that its page keeps."""
    masks, protected = request["wanted"], Protection(config).cells()
    moves = config.band.tuning_range_hz
    new = design(config, request, masks, marks_of(masks) if moves else [protected] * len(masks))
    page = {name: np.concatenate([request[name], new[name]]) for name in COLUMNS}
    return page | {name: request[name] for name in ("digest", "first", "uses")}


def design(config: Config, waveform: Arrays, masks: U8, protected: Iterable[U8]) -> Arrays:
    """The bank's columns. A depth is NaN where a design cannot spare its `protected` cells."""
    size, each = max(_BATCH_SAMPLES // config.waveform.samples, 1), list(protected)
    designs = np.empty((len(masks), config.waveform.samples), np.complex64)
    depths_db = np.full(len(masks), config.notch.depth_db)
    for batch in (slice(first, first + size) for first in range(0, len(masks), size)):
        if config.waveform.constant_modulus:
            made = _design_phases(config, waveform, masks[batch], each[batch])
            designs[batch], depths_db[batch] = made
        else:
            designs[batch] = _design_samples(config, masks[batch])
    between = np.array([*map(crests, designs)]) if waveform["built_in"] else np.ones(len(masks))
    return dict(zip(COLUMNS, (masks, designs, between, depths_db), strict=True))


def skipping_chirp(edges: F64, runs: I64, samples: int) -> C64:
    """It sweeps each run in turn, and turns back a little short of the ends, where it spreads."""
    low, high = edges[runs[:, 0]], edges[runs.sum(axis=1)]
    short = np.minimum(samples**0.5 / 2, (high - low) / 4).clip(_LOST_BINS / 2)
    widths = np.maximum(high - low - 2 * short, 1)
    swept = (np.arange(samples) + 0.5) * (widths.sum() / samples)
    run = np.searchsorted(ends := np.cumsum(widths), swept)
    bins = swept + ((low + high + widths) / 2 - ends)[run]
    return _unit((2 * np.pi / samples * np.cumsum(bins)) % (2 * np.pi))


def filtered_phases(samples: C64, meter: Meter, notched: U8) -> C64:
    """Where a user's own waveform starts from."""
    passband = meter.passband(notched) & ~meter.stopband(notched)
    return _unit(np.angle(fft.ifft(fft.fft(samples, len(passband)) * passband)[: len(samples)]))


def _runs(config: Config, notched: U8) -> I64:
    return free_runs(mask_rules(config, in_band=True), notched)


def _design_samples(config: Config, masks: U8) -> C64:
    size, runs = config.waveform.samples, [_runs(config, mask) for mask in masks]
    leaks, edges = find_leaks(config, np.unique(np.vstack(runs)[:, 1])), cell_edges(config)
    shape = Shape(config, _END_WEIGHT * (1 - fade(size, min(_END_SAMPLES, size / 16))))

    def project(which: I64, spectra: C64) -> C64:
        rows = zip(which.tolist(), spectra[:, None], strict=True)
        return np.concatenate([keep_runs(leaks, row, runs[i]) for i, row in rows])

    def cost(which: I64, aim: Aim, floats: F32) -> tuple[F32, F32]:
        value, slope = shape.cost(floats.view(np.complex64), aim)
        return value, project(which, slope).view(np.float32)

    which = np.arange(len(masks))
    designs = np.array([skipping_chirp(edges, each, size) for each in runs]) * fade(size, size**0.5)
    for stages in _ATTEMPTS:
        floats = project(which, fft.fft(designs[which], norm="ortho")).view(np.float32)
        for aim, steps in stages:
            floats = descend(partial(cost, which, aim), floats, steps)
        spectra = project(which, floats.view(np.complex64))  # the steps' rounding has leaked
        designs[which] = [*map(at_full_scale, fft.ifft(spectra))]
        if not len(which := which[np.mean(np.abs(designs[which]) ** 2, axis=1) < _ENOUGH]):
            break
    return designs


def _design_phases(config: Config, waveform: Arrays, masks: U8, each: list[U8]) -> tuple[C64, F64]:
    """`each` has the protected cells of each mask."""
    size = config.waveform.samples
    meters = [Meter(config, cells) for cells in each]
    if waveform["built_in"]:
        edges, shape_weight = cell_edges(config), _SHAPE_WEIGHT
        guesses = [skipping_chirp(edges, _runs(config, mask), size) for mask in masks]
    else:
        shape_weight = 0.0
        guesses = [*map(partial(filtered_phases, waveform["samples"][0]), meters, masks)]
    stopbands = np.array([*map(Meter.stopband, meters, masks)], np.float32)
    weights = stopbands + _PROTECTED_WEIGHT * np.array([m.protected for m in meters], np.float32)
    shape = Shape(config, np.zeros(fft.next_fast_len(size + _SILENCE), np.float32))
    phases, depths_db = np.angle(guesses), np.full(len(masks), np.nan)
    for _ in range(_PHASE_ROUNDS):
        if not len(which := np.flatnonzero(np.isnan(depths_db))):
            break
        cost = partial(_phase_cost, shape, weights[which], shape_weight)
        phases[which] = np.angle(_unit(descend(cost, phases[which], _PHASE_STEPS)))
        for i, row in zip(which, _unit(phases[which]), strict=True):
            meter, fine = meters[i], Meter(config, each[i], fine=True)
            depth_db, protected_db = fine.depths_db(row, masks[i])
            if protected_db >= config.notch.depth_db:
                depths_db[i] = depth_db
            else:  # weigh protection more, and most where it is worst
                power = np.abs(fft.fft(row, weights.shape[1])) ** 2 * meter.protected
                weights[i] *= 1 + 4 * meter.protected + 40 * power / power.max()
                weights[i] /= weights[i].max()
        shape_weight /= 4
    return _unit(phases), depths_db


def _phase_cost(shape: Shape, weights: F32, shape_weight: float, phases: F32) -> tuple[F32, F32]:
    rows = _unit(phases)
    spectra = fft.fft(rows, weights.shape[1], norm="ortho")
    leaking = spectra * weights
    leak = np.vecdot(spectra, leaking).real + np.float32(1e-12)  # no notch leaks 0
    slope = fft.ifft(leaking, norm="ortho")[:, : rows.shape[1]] * (2 / leak)[:, None]
    value = np.log(leak)
    if shape_weight:
        cost, pull = shape.cost(fft.fft(rows, shape.size, norm="ortho"), _PHASE_AIM)
        value += shape_weight * cost
        slope += shape_weight * fft.ifft(pull, norm="ortho")[:, : rows.shape[1]]
    return value, (rows.conj() * slope).imag.copy()


def _unit(phases: np.ndarray) -> C64:
    """exp(jφ), several times faster than NumPy's complex exponential."""
    rows, phases = np.empty(phases.shape, np.complex64), phases.astype(np.float32, copy=False)
    rows.real, rows.imag = np.cos(phases), np.sin(phases)
    return rows
