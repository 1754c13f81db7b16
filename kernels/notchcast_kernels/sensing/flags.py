"""What qualifies a reading."""

from notchcast_kernels.flags import Flags

FLAGS = Flags()
MISSING_BINS = FLAGS.add("missing_bins", "Some bins were NaN or infinite, and were left out.")
LEAKAGE = FLAGS.add(
    "leakage", "Some sub-channels held only a stronger one's leakage, and count as idle."
)
NOISE_UNCONFIRMED = FLAGS.add(
    "noise_unconfirmed",
    "Nothing has yet stood clear of the tracked noise level, so it could be that of a barrage.",
)
NOISE_UNTRUSTED = FLAGS.add(
    "noise_untrusted",
    "The floor has stayed above the tracked noise level (a barrage, or more gain), "
    "or lies far below the stated one.",
)
