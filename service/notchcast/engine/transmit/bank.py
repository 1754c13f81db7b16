"""The designs in hand, and which to ask for next.

They come a page at a time, and each page is a kind of parcel. So installing copies one page, and
the latest parcel of each kind is the whole bank. Use is counted only to choose what to ask for: the
parcel says what is evicted, so the counts are in no snapshot and a replay does without them.
"""

import numpy as np

from notchcast.config import Config
from notchcast.engine.parcel import Arrays, Parcel
from notchcast_kernels.arrays import I64, U8
from notchcast_kernels.state import view
from notchcast_kernels.transmit.bank import FILLED, MISSES, RIPE, WANTED_AT, WAYS, Designs

DESIGNS = "designs"  # then the page's number
COLUMNS = ("masks", "designs", "crests", "depths_db")  # a row for each design

_MOST_DESIGNS, _MOST_BYTES = 1024, 16 << 20  # the bank goes into each capture's snapshot
_PAGE_DESIGNS, _PAGE_BYTES = 32, 256 << 10  # copied in tens of microseconds
_SETS = 512  # a power of two; with WAYS, room to count four times the masks that the bank holds
_HALF_LIFE_MISSES = 1 << 14  # of every count, so that yesterday's masks give way
_MISSES_A_SLOT = 2  # a mask must be one miss in this many banks' worth, or designs would cover few
_EVICTION_RATIO = 2  # a newcomer must be this much commoner, or equals would keep swapping


def capacity(config: Config) -> int:
    return min(_MOST_DESIGNS, _MOST_BYTES // (8 * config.waveform.samples))


class Bank:
    def __init__(self, config: Config, sightings: int | None) -> None:
        """A mask is wanted after this many `sightings`. With None, the bank holds nothing."""
        channels, samples = config.band.channels, config.waveform.samples
        slots, sets = (capacity(config), _SETS) if sightings else (0, 0)
        self._sightings = sightings or 1
        self._page = max(1, min(_PAGE_DESIGNS, _PAGE_BYTES // (8 * samples)))
        self._waveform: Arrays = {}
        self.rows: Arrays = {
            "masks": np.zeros((slots, channels), np.uint8),
            "designs": np.zeros((slots, samples), np.complex64),
            "crests": np.ones(slots),
            "depths_db": np.zeros(slots),
        }
        self._state = Designs(
            np.random.default_rng(0).integers(1, 1 << 52, channels + 1),  # a key fits int64
            keys=np.zeros(slots, np.int64),
            uses=np.zeros(slots, np.int64),
            crests=self.rows["crests"],
            samples=self.rows["designs"],
            margins=np.ones(channels + 1),
            missed_keys=np.zeros((sets, WAYS), np.int64),
            missed_counts=np.zeros((sets, WAYS), np.int64),
            missed_masks=np.zeros((sets, WAYS, channels), np.uint8),
            totals=np.array([0, 0, self._sightings, 0], np.int64),
        )
        self.view = view(self._state)
        self._own = self.rows, self.view

    def load(self, waveform: Arrays) -> None:
        """Start again, for this prepared waveform."""
        self.rows, self.view = self._own
        self._waveform = {name: waveform[name] for name in ("digest", "samples", "built_in")}
        self._state.margins[:] = waveform["margins"]
        self._state.keys[:] = self._state.totals[FILLED] = 0
        self.forget_misses()

    def share(self, other: "Bank") -> None:
        """Until `load`, have the other's designs, and those to come, but leave its counts alone."""
        theirs = {name: getattr(other._state, name) for name in ("keys", "crests", "samples")}
        totals = self._state.totals.copy()
        totals[FILLED] = len(self._state.keys)
        self.rows, self.view = other.rows, view(self._state._replace(totals=totals, **theirs))

    def forget_misses(self) -> None:
        self._state.missed_counts[...] = self._state.totals[[MISSES, RIPE]] = 0
        self._state.totals[WANTED_AT] = self._sightings

    def request(self) -> Parcel | None:
        """The commonest masks with no design, for the page that has the least used slot."""
        state, totals = self._state, self._state.totals
        if totals[MISSES] >= _HALF_LIFE_MISSES:
            state.uses[:] //= 2
            state.missed_counts[...] //= 2
            totals[MISSES], totals[WANTED_AT] = totals[MISSES] // 2, self._sightings
        if not totals[RIPE]:
            return None
        least = self._sightings + totals[MISSES] // (_MISSES_A_SLOT * len(state.keys))
        prices = np.where(state.keys, _EVICTION_RATIO * state.uses + 1, 0) + least
        totals[WANTED_AT] = prices.min()
        first = int(prices.argmin()) // self._page * self._page
        slots = first + np.argsort(prices[first : first + self._page], kind="stable")
        counts = state.missed_counts.ravel()
        wanted = np.flatnonzero(counts >= totals[WANTED_AT])
        totals[RIPE] = len(wanted) > 0
        wanted = wanted[np.argsort(-counts[wanted])][: len(slots)]
        wanted = wanted[counts[wanted] >= prices[slots[: len(wanted)]]]
        if not len(wanted):
            return None
        kept = slots[len(wanted) :]
        kept = kept[state.keys[kept] != 0]
        arrays = {name: rows[kept] for name, rows in self.rows.items()} | {
            "wanted": state.missed_masks.reshape(len(counts), -1)[wanted],
            "uses": np.concatenate([state.uses[kept], counts[wanted]]),
            "first": np.array([first]),
        }
        counts[wanted] = 0
        return Parcel(f"{DESIGNS}{first // self._page}", self._waveform | arrays)

    def install(self, page: Arrays) -> None:
        state, first, keys = self._state, int(page["first"][0]), self._keys(page["masks"])
        state.keys[first : first + self._page] = 0  # as in a snapshot, where this parcel stands
        if not len(state.keys) or page["digest"].tobytes() != self._waveform["digest"].tobytes():
            return  # designed for a waveform that has since been replaced
        slots = slice(first, first + len(keys))
        for name, rows in self.rows.items():
            rows[slots] = page[name]
        state.keys[slots], state.uses[slots] = keys, page["uses"]
        state.totals[FILLED] = max(state.totals[FILLED], slots.stop)
        sets = keys % _SETS  # they were missed again while the worker was busy
        which, ways = np.nonzero(state.missed_keys[sets] == keys[:, None])
        state.missed_counts[sets[which], ways] = 0

    def _keys(self, masks: U8) -> I64:
        return masks @ self._state.salts[:-1] + self._state.salts[-1]
