"""A waveform for each mask, with its energy moved into the free band. The worker runs this.

Both kinds start from a chirp that spends the whole pulse in the free sub-channels, and descend on

    log(peak power between the samples / mean power) + μ·(range sidelobes' energy).

The usual kind varies every sample, within the space that `leaks` leaves, so it is as deep as any
other pulse. Constant modulus varies the phases alone, and adds the log of its leak to the cost.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np
from scipy import fft

from notchcast.config import Config
from notchcast.engine.parcel import Arrays
from notchcast.engine.transmit.band import bins_per_channel, cell_edges, free_runs, mask_rules
from notchcast.engine.transmit.bank import COLUMNS
from notchcast.engine.transmit.descent import descend
from notchcast.engine.transmit.leaks import find_leaks, keep_runs
from notchcast.engine.transmit.meter import Meter
from notchcast.engine.transmit.peaks import at_full_scale, crest_cost, crests
from notchcast.engine.transmit.protection import Protection, marks_of
from notchcast.engine.transmit.waveform import fade
from notchcast_kernels.arrays import C64, F32, F64, I64, U8

Norm = tuple[int, int]  # of the peak: its order, as doublings, and the points a sample that it sees

# A stage is a norm, and the steps taken on it.
_QUICK, _THOROUGH = ((2, 3, 30), (4, 3, 40), (6, 4, 50)), ((3, 4, 50), (5, 6, 70), (7, 6, 60))
_SIDELOBE_WEIGHT = 0.3  # μ, which is lowered for a design that keeps too little
_ATTEMPTS = ((_SIDELOBE_WEIGHT, _QUICK), (0.15, _THOROUGH), (0.03, _THOROUGH))
_ENOUGH = 0.82  # of a full-scale pulse's energy
_EDGE_WEIGHT = 30.0  # on energy at half the sample rate, which no converter can reproduce
_END_WEIGHT, _END_SAMPLES = 10.0, 6  # soft ends do not ring into a pulse that follows at once

_PHASE_STEPS, _PHASE_ROUNDS = 800, 6  # bound the worker's time; a further round is for protection
_PHASE_NORM = 4, 3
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
    if config.waveform.constant_modulus:
        designs, depths_db = _design_phases(config, waveform, masks, protected)
    else:
        designs = _design_samples(config, masks)
        depths_db = np.full(len(masks), config.notch.depth_db)
    between = crests(designs) if waveform["built_in"] else np.ones(len(masks))
    return dict(zip(COLUMNS, (masks, designs, between, depths_db), strict=True))


def skipping_chirp(edges: F64, runs: I64, samples: int) -> C64:
    """It sweeps each run in turn, and turns back a little short of the ends, where it spreads."""
    low, high = edges[runs[:, 0]], edges[runs.sum(axis=1)]
    short = np.minimum(samples**0.5 / 4, (high - low) / 4)
    widths = high - low - 2 * short
    swept = (np.arange(samples) + 0.5) * (widths.sum() / samples)
    run = np.searchsorted(ends := np.cumsum(widths), swept)
    bins = swept + (high - short - ends)[run]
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
    end_weights = (1 - fade(size, min(_END_SAMPLES, size / 16))) * (_END_WEIGHT / size)

    def project(which: I64, rows: C64) -> C64:
        spectra = fft.fft(rows)[:, None]
        kept = [keep_runs(leaks, row, runs[i]) for i, row in zip(which, spectra, strict=True)]
        return fft.ifft(np.vstack(kept), overwrite_x=True)

    def cost(which: I64, norm: Norm, weight: float, floats: F32) -> tuple[F32, F32]:
        rows = floats.view(np.complex64)
        value, slope = _shape_cost(config, rows, norm, weight)
        value += np.vecdot(rows, at_ends := rows * end_weights).real
        return value, project(which, slope + 2 * at_ends).view(np.float32)

    which, ends = np.arange(len(masks)), fade(size, 0.5 * size**0.5)
    designs = project(which, np.array([skipping_chirp(edges, each, size) for each in runs]) * ends)
    for weight, stages in _ATTEMPTS:
        floats = designs[which].view(np.float32)
        for doublings, points, steps in stages:
            floats = descend(partial(cost, which, (doublings, points), weight), floats, steps)
        rows = project(which, floats.view(np.complex64))  # the steps' rounding has leaked
        designs[which] = at_full_scale(rows)
        if not len(which := which[np.mean(np.abs(designs[which]) ** 2, axis=1) < _ENOUGH]):
            break
    return designs


def _design_phases(
    config: Config, waveform: Arrays, masks: U8, protected: Iterable[U8]
) -> tuple[C64, F64]:
    size, each = config.waveform.samples, list(protected)
    meters = [Meter(config, cells) for cells in each]
    if waveform["built_in"]:
        edges, shape_weight = cell_edges(config), _SHAPE_WEIGHT
        guesses = [skipping_chirp(edges, _runs(config, mask), size) for mask in masks]
    else:
        shape_weight = 0.0
        guesses = [*map(partial(filtered_phases, waveform["samples"][0]), meters, masks)]
    stopbands, spared = (
        np.array([*map(Meter.stopband, meters, masks)]),
        [m.protected for m in meters],
    )
    weights = (stopbands + _PROTECTED_WEIGHT * np.array(spared)).astype(np.float32)
    phases, depths_db = np.angle(guesses), np.full(len(masks), np.nan)
    for _ in range(_PHASE_ROUNDS):
        if not len(which := np.flatnonzero(np.isnan(depths_db))):
            break
        cost = partial(_phase_cost, config, weights[which], shape_weight)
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


def _phase_cost(config: Config, weights: F32, shape_weight: float, phases: F32) -> tuple[F32, F32]:
    rows = _unit(phases)
    spectra = fft.fft(rows, weights.shape[1], norm="ortho")
    leaking = spectra * weights
    leak = np.vecdot(spectra, leaking).real + np.float32(1e-12)  # no notch leaks 0
    slope = fft.ifft(leaking, norm="ortho")[:, : rows.shape[1]] * (2 / leak)[:, None]
    value = np.log(leak)
    if shape_weight:
        shape, shape_slope = _shape_cost(config, rows, _PHASE_NORM, _SIDELOBE_WEIGHT)
        value, slope = value + shape_weight * shape, slope + shape_weight * shape_slope
    return value, (rows.conj() * slope).imag.copy()


def _shape_cost(config: Config, rows: C64, norm: Norm, sidelobe_weight: float) -> tuple[F32, C64]:
    """The cost that both kinds share, and its gradient."""
    size, energy = rows.shape[1], np.vecdot(rows, rows).real[:, None]
    spectra = fft.fft(rows, 2 * size)
    density = np.abs(spectra) ** 2 / energy  # its mean is 1
    lobes = fft.rfft(density, norm="forward")  # the matched filter's output, with a peak of 1
    lobes[:, : round(size / bins_per_channel(config))] = 0  # nearer ones are the mask's own
    pull = fft.irfft(lobes, norm="forward") * sidelobe_weight
    spread = np.vecdot(pull, density) / (2 * size)
    edge = slice(size - (guard := round(size**0.5 / 4)), size + guard + 1)
    at_edge = density[:, edge].sum(axis=1) * (_EDGE_WEIGHT / (2 * size))
    pull[:, edge] += _EDGE_WEIGHT / 2
    slope = 4 * fft.ifft(spectra * pull)[:, :size] - rows * (4 * spread + 2 * at_edge)[:, None]
    crest, crest_slope = crest_cost(rows, *norm)
    return crest + spread + at_edge, crest_slope + slope * (1 / energy)


def _unit(phases: np.ndarray) -> C64:
    """exp(jφ), several times faster than NumPy's complex exponential."""
    rows, phases = np.empty(phases.shape, np.complex64), phases.astype(np.float32, copy=False)
    rows.real, rows.imag = np.cos(phases), np.sin(phases)
    return rows
