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
NOISE_RAISED = FLAGS.add(
    "noise_raised",
    "A lasting rise of the whole band has become the noise level. It could be a weak barrage.",
)
NO_POWER = FLAGS.add("no_power", "Every bin was zero, as from a blanked or dead receiver.")
LOOKS_LIKE_DB = FLAGS.add(
    "looks_like_db", "The bins scatter as decibels do, not as power does. Send `10 ** (dB / 10)`."
)
