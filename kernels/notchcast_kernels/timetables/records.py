"""What the search and the pulse path share. It needs no Numba, so that the worker starts quickly.

Times are in seconds or, without timestamps, in pulses. They count from the start of the log.
"""

import numpy as np

SLOTS = 6  # emitters; each that is locked costs a look-up for every sub-channel on every pulse
MOST_BURSTS = 8192  # in all, which bounds a snapshot

# One sub-channel, busy once in each period. A timetable's are sorted by sub-channel, then start.
BURST = np.dtype(
    [
        ("start", "f8"),  # from 0 to the period
        ("length", "f4"),
        ("start_sigma", "f4"),
        ("end_sigma", "f4"),
        ("level", "f4"),  # the chance of sensing it busy
    ],
    align=True,
)

# What the search fitted. The phase at time t is (t − origin) mod period.
FIT = np.dtype(
    [
        ("period", "f8"),  # 0 in a free slot
        ("origin", "f8"),
        ("timed", "?"),  # whether the unit is seconds
        ("locked", "?"),  # whether `origin` is of this log
        ("gated", "?"),  # whether it is on only within the next slot's bursts too
        ("pulses", "i8"),  # that it rests on
        ("width", "f8"),  # of a typical burst
        ("rate_sigma", "f8"),  # of the period, as a share of it
        ("wander", "f8"),  # how fast the variance of that grows
    ],
    align=True,
)

# How far the emitter has strayed from its fit: a Kalman filter of offset and rate.
LOCK = np.dtype(
    [
        (name, "f8")
        for name in ("time", "offset", "rate", "offset_var", "covariance", "rate_var", "presence")
    ]
)

# A row of the log is the time's bits, then a word for each 32 sub-channels: busy, and above, idle.
WORD_CHANNELS = 32
