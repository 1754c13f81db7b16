"""Bearing tracks. `association.observe` decides; `track.learn` does everything that can wait."""

from notchcast_kernels.flags import Flags

FLAGS = Flags()
UNTRACKED_BEARINGS = FLAGS.add(
    "untracked_bearings",
    "The latest bearings were more than can be tracked, so some are neither listed nor nulled.",
)
