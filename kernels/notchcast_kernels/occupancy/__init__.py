"""Predicting which sub-channels will be busy. A sensed value is 1, 0, or -1 for not sensed."""

LEARNING, COASTING = 1, 2  # bits of the flags that every model returns
SETTLING_PULSES = 8  # after a restart, what was learned is only looking for its phase
TINY = 1e-12  # added to whatever fades toward zero, which would otherwise end in slow denormals
