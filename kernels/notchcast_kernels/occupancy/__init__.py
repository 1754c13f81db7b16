"""Predicting which sub-channels will be busy. A sensed value is 1, 0, or -1 for not sensed."""

from notchcast_kernels.flags import Flags

FLAGS = Flags()
LEARNING = FLAGS.add(
    "learning", "Too little has been seen to predict, so the decision reacts to what was sensed."
)
COASTING = FLAGS.add(
    "coasting", "No sub-channel was sensed on this pulse, so the prediction rests on earlier ones."
)

SETTLING_PULSES = 8  # after a restart, what was learned is only looking for its phase
LONGEST_COAST = 256  # unobserved pulses that a predictor steps through: it bounds one pulse's work
TINY = 1e-12  # added to whatever fades toward zero, which would otherwise end in slow denormals
