"""From a column of times to seconds on a clock that runs evenly."""

import numpy as np

from notchcast.errors import InputError
from notchcast_kernels.arrays import F64

_HOUR_S, _DAY_S = 3600.0, 86400.0
_SPREADSHEET_DAYS = 25e3, 60e3  # 1968 to 2064
_UNIX_S = 9e8, 4e9  # 1998 to 2096
_LONGEST_STEP_S = 900.0  # across which a change of the clock can be told from rows out of order


def unit_by_size(title: str, times: F64) -> str:
    """Only the size of a Unix time tells its unit, and only the first rows may have a say."""
    opening = np.resize(times[np.isfinite(times)], 9)
    size, step = abs(np.median(opening)), np.median(np.abs(np.diff(opening)))
    # Seconds of the day are as large, but step in round decimals, which minutes in days are not.
    in_days = step < 1e-3 or (_is_whole(step * 1440) and not _is_whole(step * 1000))
    if _SPREADSHEET_DAYS[0] < size < _SPREADSHEET_DAYS[1] and in_days:
        raise InputError(
            f"{title!r} may be a spreadsheet's count of days; give --time-unit d or --time-unit s"
        )
    return "ns" if size > 1e17 else "us" if size > 1e14 else "ms" if size > 1e11 else "s"


def is_unix(time_s: F64) -> bool:
    return bool(_UNIX_S[0] < np.nanmedian(time_s) < _UNIX_S[1])


def unwind(time_s: F64, notes: list[str]) -> F64:
    """Count on through midnight, and through the hour that repeats when summer time ends."""
    of_day = (time_s >= 0) & (time_s <= _DAY_S)
    change = np.diff(time_s)
    wraps = of_day[1:] & of_day[:-1] & (np.abs(change) > 20 * _HOUR_S)
    time_s = time_s - _DAY_S * np.append(0, np.cumsum(np.where(wraps, np.sign(change), 0)))

    order = -1 if np.nansum(np.sign(np.diff(time_s))) < 0 else 1
    onward = time_s[::order]
    step_s = np.diff(onward) + _HOUR_S  # if the clock was set back here
    falls = step_s < _LONGEST_STEP_S
    on_the_hour = onward[:-1] % _HOUR_S + step_s >= _HOUR_S
    if not falls.any() or not on_the_hour[falls].all():
        return time_s
    notes.append("The clock is set back an hour, as when summer time ends; the time counts on.")
    return (onward + _HOUR_S * np.append(0, np.cumsum(falls)))[::order]


def _is_whole(value: float) -> bool:
    return abs(value - round(value)) < 0.01
