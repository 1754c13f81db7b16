"""One pulse's notches. `notch_pulse` is the whole of the usual case, in one call."""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import C64, F64, U8
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import convert, lanes, total
from notchcast_kernels.transmit.bank import Designs, find_design
from notchcast_kernels.transmit.beams import Beams, direction
from notchcast_kernels.transmit.flags import SILENT
from notchcast_kernels.transmit.mask import MaskRules, choose_mask, find_runs
from notchcast_kernels.transmit.nulls import place_nulls
from notchcast_kernels.transmit.rows import inner, peak_and_energy
from notchcast_kernels.transmit.samples import HEADROOM, fit_full_scale
from notchcast_kernels.transmit.spectrum import RunTable, sum_runs


class Planner(NamedTuple):
    mask: MaskRules
    beams: Beams


@kernel
def notch_pulse(
    planner: Planner,
    table: RunTable,
    designs: Designs,
    chances: F64,
    tracks: F64,
    look_deg: float,
    look_elevation_deg: float,
    carrier_ratio: float,
    ceiling: float,
    notched: U8,
    nulled: U8,
    weights: C64,
    waveform: C64,
) -> tuple[int, int, complex, float, float]:
    """Fill the last four arguments. Returns flags, null rows, look gain, scale and energy.

    The energy is before the scale, relative to the plain beam. An empty `waveform` leaves it to the
    caller, who then gets the weights' own scale and energy. `carrier_ratio` is this pulse's carrier
    over the config's. `chances` is p_busy, and then the risks, if they are not the same.
    """
    beams = planner.beams
    place_nulls(beams, tracks, direction(beams, look_deg, look_elevation_deg), carrier_ratio, 1.0)
    for k in lanes(len(nulled)):
        nulled[k] = beams.answer.nulled[k]
    p_busy, risk = chances[: len(notched)], chances[-len(notched) :]
    raised = beams.answer.flags[0] | choose_mask(planner.mask, p_busy, risk, notched)

    aperture, rows = beams.aperture, beams.answer.rows[0]
    plain, w = aperture.weights[0], aperture.weights[rows]
    peak, power = peak_and_energy(w)
    for q in range(len(weights)):
        weights[q] = w[q] * (HEADROOM / peak)
    gain, kept = inner(aperture.look, w), power / inner(plain, plain).real
    if raised & SILENT or not len(waveform):
        return raised, rows, gain, 1 / peak, kept

    slot = find_design(designs, notched)
    if slot < 0:
        notches, runs = 0, planner.mask.runs
        for m in lanes(len(notched)):
            notches += convert(notched[m], np.int32)
        sum_runs(table, runs, find_runs(planner.mask.protected, notched, runs), waveform)
        samples, crest = waveform, designs.margins[total(notches)]
    else:
        samples, crest = designs.samples[slot], designs.crests[slot]
    scale, energy = fit_full_scale(samples, peak, ceiling, crest, waveform)
    return raised, rows, gain, scale, kept * energy
