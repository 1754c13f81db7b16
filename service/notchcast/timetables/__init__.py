"""The search for emitters that repeat by their own clock. It is slow work, done by `prepare`."""

import numpy as np

from notchcast.config import Config
from notchcast.engine.parcel import Parcel
from notchcast.timetables.counted import is_counted
from notchcast.timetables.samples import Samples
from notchcast.timetables.search import search
from notchcast.timetables.timetable import Timetable
from notchcast_kernels.timetables.records import BURST, FIT, LOCK, MOST_BURSTS, SLOTS

_WANDER = 1e-7  # of a clock's rate on each pulse: 10 ppm in a second at 10 kHz, as a random walk
_STRAY = 0.02  # of a burst's width
_DELAY_PULSES = 2000
_CLOCK_SIGMA = 3e-5  # between two clocks' rates
_NEW_PRESENCE = 0.99


def prepare(config: Config, parcel: Parcel) -> Parcel:
    """A full page of the log only comes back. Pages with the engine's timetables are searched."""
    given, channels = parcel.arrays, config.band.range_cells
    if "fits" not in given:
        return parcel
    pages = [page for name, page in given.items() if name.startswith("page")]
    samples = Samples.from_log(np.concatenate(pages)[-int(given["pulses"]) :], channels)
    timed, fits = bool(given["timed"]), given["fits"].view(FIT)
    emitters = np.flatnonzero((fits["period"] > 0) & ~np.roll(fits["gated"], 1))
    slots = {_unpacked(given, slot): slot for slot in emitters.tolist()}
    usable = [t for t, slot in slots.items() if fits["timed"][slot] == timed]
    found, away = search(samples, usable, timed)
    found = [t for t in found if timed or not is_counted(t)]
    # One that is not there now may come back, so it stays while there is room.
    absent = [(slot, t) for t, slot in slots.items() if t in away or t not in usable]
    entries = _with_room([(t.slot, t) for t in found] + absent)

    new_fits, locks = np.zeros(SLOTS, FIT), np.zeros(SLOTS, LOCK)
    kept, firsts, count = np.full(SLOTS, -1), np.zeros((SLOTS, channels + 1), np.int64), 0
    for slot, (kept[slot], timetable) in enumerate(entries):
        unseen = new_fits["period"][slot - 1] if new_fits["gated"][slot - 1] else timetable.period
        new_fits[slot], locks[slot] = _packed(timetable, samples, timed, unseen)
        firsts[slot] = count + np.searchsorted(timetable.channels, np.arange(channels + 1))
        count += len(timetable.bursts)
    bursts = np.concatenate([np.zeros(0, BURST), *(t.bursts for _, t in entries)])
    arrays = {"edition": given["edition"], "kept": kept, "firsts": firsts}
    arrays["background"] = samples.latest(2048).busy_rates()
    records = {"fits": new_fits, "locks": locks, "bursts": bursts}
    return Parcel(parcel.kind, arrays | {name: r.view(np.uint8) for name, r in records.items()})


def _with_room(wanted: list[tuple[int, Timetable]]) -> list[tuple[int, Timetable]]:
    """Those that fit, each followed by its gate. With each is the slot that it had, or −1."""
    entries: list[tuple[int, Timetable]] = []
    for slot, t in wanted:
        more = [*entries, (slot, t)] + ([(slot + (slot >= 0), t.gate)] if t.gate else [])
        if len(more) <= SLOTS and sum(len(each.bursts) for _, each in more) <= MOST_BURSTS:
            entries = more
    return entries


def _unpacked(given: dict[str, np.ndarray], slot: int) -> Timetable:
    fit, firsts = given["fits"].view(FIT)[slot], given["firsts"][slot]
    return Timetable(
        period=fit["period"],
        origin=fit["origin"],
        rate_sigma=fit["rate_sigma"],
        pulses=int(fit["pulses"]),
        channels=np.arange(len(firsts) - 1).repeat(np.diff(firsts)),
        bursts=given["bursts"].view(BURST)[firsts[0] : firsts[-1]],
        gate=_unpacked(given, slot + 1) if fit["gated"] else None,
        slot=slot if fit["locked"] else -1,
    )


def _packed(
    timetable: Timetable, samples: Samples, timed: bool, unseen: float
) -> tuple[tuple, tuple]:
    t, now, interval = timetable, samples.times[-1], samples.interval
    # No more than would let it be followed from one burst to the next, and over a search's delay.
    wander = min(
        _WANDER**2 / interval, _STRAY**2 * t.width**2 / max(unseen, _DELAY_PULSES * interval) ** 3
    )
    fit = t.period, t.origin, timed, True, bool(t.gate), t.pulses, t.width, t.rate_sigma, wander
    if t.origin_sigma:  # its phase was found again
        return fit, (now, 0, 0, t.origin_sigma**2, 0, _CLOCK_SIGMA**2, _NEW_PRESENCE)
    age, variance = now - t.origin, t.rate_sigma**2
    lock = now, 0, 0, variance * age**2, variance * age, variance + wander * age, _NEW_PRESENCE
    return fit, lock
