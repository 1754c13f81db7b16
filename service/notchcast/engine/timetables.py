"""The pulse path's side of the emitters that repeat by their own clock."""

import numpy as np

from notchcast.engine.parcel import TIMETABLES, Parcel
from notchcast.engine.pulse_log import PulseLog
from notchcast.engine.searches import Searches
from notchcast.engine.timing import Timing
from notchcast_kernels.arrays import F64, I8
from notchcast_kernels.jit import specialised
from notchcast_kernels.state import learned_arrays, view
from notchcast_kernels.timetables import expert

_PHASE_LIFE_PULSES = 2**24  # no lock outlasts a longer silence, and times would lose precision


class Timetables:
    """Each pulse: `observe` after the blend has, perhaps `forecast`, then `learn`."""

    def __init__(self, lead: int, latest: I8, p_busy: F64) -> None:
        """The arrays are the ensemble's own. `latest` is above 0 where last sensed busy."""
        self._state = state = expert.new_expert(lead, latest, p_busy)
        self._expert, self._lead, self._p_busy = view(state), lead, p_busy
        self._log, self._searches = PulseLog(p_busy.size), Searches()
        self._timed = np.zeros(1, np.bool_)
        self._edition = np.zeros(1, np.int64)  # a search's result fits only the one that it saw
        self._any_locked, self._timing = False, Timing(1.0, float(lead))
        self._unlearned: tuple[I8, int, float, float] | None = None
        self.arrays = learned_arrays(state) | {"timed": self._timed, "edition": self._edition}
        self._predict = specialised(expert.predict, self._expert, p_busy, 0, 0.0, 0, 0.0)
        self._learn = specialised(
            expert.learn, self._expert, latest, 0, 0.0, 0.0, self._log.page, 0
        )

    def observe(self, pulses: int, busy: I8, timing: Timing | None) -> None:
        """Amend `p_busy`, `pulses` after the last observation."""
        self._timing = timing = timing or Timing(float(pulses), float(self._lead))
        elapsed, interval = timing.elapsed, timing.interval
        if not (
            0.0 < elapsed < _PHASE_LIFE_PULSES * interval
            and pulses < _PHASE_LIFE_PULSES
            and timing.timed is self._timed.item()
        ):
            self._restart(timing.timed)
            pulses, elapsed = 0, 0.0
        self._unlearned = busy, pulses, elapsed, interval
        if self._any_locked:
            guessed = 0 if timing.planned_ns else self._lead
            self._predict(
                self._expert, self._p_busy, pulses, elapsed + timing.ahead, guessed, interval
            )

    def forecast(self, rows: F64, first: int) -> None:
        """Amend the rows, which are from `first` pulses after the decided one, but not its own."""
        if self._any_locked:
            timing, unlearned = self._timing, self._unlearned
            afters = timing.times_ahead(first + len(rows)) + (unlearned[2] if unlearned else 0.0)
            planned = len(timing.planned_ns) or 1 - self._lead
            for row in range(first or 1, len(afters)):
                guessed = max(row + 1 - planned, 0)
                self._predict(
                    self._expert, rows[row - first], 0, afters.item(row), guessed, timing.interval
                )

    def learn(self) -> None:
        if not self._unlearned:
            return
        log, (busy, pulses, elapsed, interval), self._unlearned = self._log, self._unlearned, None
        self._any_locked = self._learn(
            self._expert, busy, pulses, elapsed, interval, log.page, log.row
        )
        log.row += 1
        if log.row == log.page_rows:
            log.turn_page()

    def pulses_to_search(self) -> int:
        return max(self._searches.check_at - self._log.written, 0)

    def request(self) -> Parcel | None:
        state, log = self._state, self._log
        if self.pulses_to_search():
            return None
        if page := log.unsent():
            return Parcel(TIMETABLES, page)
        if not (pulses := self._searches.due(log, state.error.item(), self._timed.item())):
            return None
        tables, pulses = state.tables, min(pulses, len(log))
        arrays = {"edition": self._edition, "timed": self._timed[0], "firsts": tables.firsts}
        arrays |= {"pulses": pulses, "fits": tables.fits.view(np.uint8)}
        arrays["bursts"] = tables.bursts[: tables.firsts.max()].view(np.uint8)
        return Parcel(TIMETABLES, {n: np.array(a) for n, a in arrays.items()} | log.pages(pulses))

    def install(self, parcel: Parcel) -> None:
        given, tables = parcel.arrays, self._state.tables
        if "page" in given:
            self._log.take_back(given)
        elif given["edition"][0] == self._edition[0]:
            self._edition += 1
            tables.background[:] = given["background"]
            tables.firsts[:], kept, bursts = given["firsts"], given["kept"], given["bursts"]
            tables.bursts.view(np.uint8)[: len(bursts)] = bursts  # records copy slowly, bytes fast
            for name, records in ("fits", tables.fits), ("locks", tables.locks):
                rows = records.view(np.uint8).reshape(len(kept), -1)
                rows[:] = np.where(kept[:, None] < 0, given[name].reshape(rows.shape), rows[kept])
            self._any_locked = True
            self._searches.barren = 0 if len(bursts) else self._searches.barren + 1

    def forget_log(self) -> None:
        """For when the arrays are about to be overwritten."""
        self._log.clear()
        self._searches, self._any_locked, self._unlearned = Searches(), True, None
        self._state.error[0] = 0

    def _restart(self, timed: bool) -> None:
        state, barren = self._state, self._searches.barren
        self.forget_log()
        self._searches = Searches(barren)
        self._edition += 1
        self._timed[0], state.tables.fits["locked"], state.targets[:] = timed, False, -1
        state.now[0] = state.pulse[0] = state.jitter_var[0] = 0
