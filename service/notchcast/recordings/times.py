"""A file's own times, where they can be trusted to say when each row was sensed."""

from typing import NamedTuple

import numpy as np

from notchcast.recordings.reading import Rows, Timing
from notchcast_kernels.arrays import F64, I64

_MOST_STALLED = 0.01  # of the steps: more that do not move on are a coarse or batched clock
_BATCHED = 0.2  # a median step this far below the mean shows rows stamped as they were written
_OUTAGES = 2  # the longest steps, which say nothing of the rest
_COARSE = 0.01  # of a step: finer rounding does no harm
_LONGEST_STEP_S = 1e5  # keeps nanoseconds within 64 bits


class Times(NamedTuple):
    """Of some pulses. Lost ones are spread evenly between them."""

    pulses: I64
    time_ns: I64

    def extended(self, later: "Times") -> "Times":
        """`later` starts where these end."""
        return Times(*(np.append(own, more[1:]) for own, more in zip(self, later, strict=True)))

    def of(self, pulses: I64) -> list[int | None]:
        """None beyond the last."""
        before = (np.searchsorted(self.pulses, pulses, side="right") - 1).clip(0)
        after = np.minimum(before + 1, len(self.pulses) - 1)
        share = (pulses - self.pulses[before]) / (self.pulses[after] - self.pulses[before]).clip(1)
        past_ns = np.rint(share * (self.time_ns[after] - self.time_ns[before])).astype(np.int64)
        known = (self.pulses[0] <= pulses) & (pulses <= self.pulses[-1])
        time_ns = (self.time_ns[before] + past_ns).tolist()
        return [ns if is_known else None for ns, is_known in zip(time_ns, known, strict=True)]


class Timekeeper:
    """Times that rise from 0: a row with none, or one that steps back, comes at the usual pace."""

    def __init__(self, timing: Timing, first: Rows) -> None:
        self._timing = timing
        steps_s = np.diff(times_s := self._times_s(first))
        steps_s = steps_s[np.isfinite(steps_s)]
        self.trusted = not timing.late and _are_trustworthy(steps_s)
        self._usual_s = float(np.median(steps_s)) if self.trusted else 0.0
        self._time_s, self._latest = (
            times_s[0],
            Times(np.full(1, -1), np.full(1, -round(1e9 * min(self._usual_s, _LONGEST_STEP_S)))),
        )

    def follow(self, pulses: I64, rows: Rows) -> Times:
        """Of these rows, and of the one before."""
        times_s, before = self._times_s(rows), self._latest
        elapsed = np.diff(pulses, prepend=before.pulses[-1])
        steps_s = np.diff(times_s, prepend=self._time_s)
        steps_s = np.where(steps_s > 0, steps_s, elapsed * self._usual_s).clip(max=_LONGEST_STEP_S)
        steps_ns = np.maximum(np.rint(1e9 * steps_s).astype(np.int64), elapsed)
        self._time_s = times_s[-1]
        self._latest = Times(
            np.append(before.pulses[-1], pulses), np.append(before.time_ns[-1], steps_ns).cumsum()
        )
        return self._latest

    def _times_s(self, rows: Rows) -> F64:
        if rows.times_s is not None:
            return rows.times_s
        unit_s = None if self._timing.counts else self._timing.unit_s
        return rows.stamps * (unit_s or np.nan)


def _are_trustworthy(steps_s: F64) -> bool:
    if len(steps_s) <= _OUTAGES or np.mean(steps_s <= 0) > _MOST_STALLED:
        return False
    usual_s = float(np.percentile(steps_s, 50, method="lower"))
    return usual_s > _BATCHED * np.sort(steps_s)[:-_OUTAGES].mean() and not any(
        _differ_by_rounding(steps_s / digit_s)
        for digit_s in 10.0 ** np.arange(-9, 1)
        if _COARSE <= digit_s / usual_s < 1.5
    )


def _differ_by_rounding(digits: F64) -> bool:
    """Whether nearly all steps, in units of a last digit, are one of two neighbouring numbers."""
    whole = np.rint(digits)
    off = whole - np.percentile(whole, 50, method="lower")
    near = np.abs(off) <= 1
    return bool(
        np.all(np.abs(digits - whole) < 0.05) and near.mean() > 0.9 and np.ptp(off[near]) == 1
    )
