"""The hard cases."""

from notchcast_kernels.flags import Flags

FLAGS = Flags()
BARRAGE = FLAGS.add(
    "barrage", "No band was free; the one least likely to be hit is kept, unless muted."
)
MUTED = FLAGS.add("muted", "The matrix is zeros, because of barrage and notch.barrage = 'mute'.")
MAIN_BEAM = FLAGS.add("main_beam", "A bearing is too near the look direction to null.")
TOO_MANY_BEARINGS = FLAGS.add(
    "too_many_bearings", "There are more bearings than the array can afford to null."
)
NULL_NARROWED = FLAGS.add(
    "null_narrowed", "A null is on its bearing, but narrower than the track's uncertainty."
)
PROTECTION_COSTS_LOOK = FLAGS.add(
    "protection_costs_look", "Protected sectors cost more than notch.max_look_loss_db."
)
PROTECTION_UNMET = FLAGS.add(
    "protection_unmet", "The matrix is zeros: no useful pulse spares all that is protected."
)
BACKOFF_EXCEEDED = FLAGS.add(
    "backoff_exceeded", "The pulse is scaled below notch.backoff_db, or it would have clipped."
)
MODULUS_FALLBACK = FLAGS.add(
    "modulus_fallback", "This mask has no constant-modulus design yet; see depth_db and notched."
)
SHALLOW = FLAGS.add(
    "shallow", "This topic's samples measure less deep than notch.depth_db; see its depth_db."
)
ROUNDED_AWAY = FLAGS.add(
    "rounded_away", "The pulse is too weak for int16, whose samples are zeros and not valid."
)

SILENT = MUTED | PROTECTION_UNMET | ROUNDED_AWAY
