"""Predicting which sub-channels will be busy. A sensed value is 1, 0, or -1 for not sensed."""

LEARNING, COASTING = 1, 2  # bits of the flags that every model returns
STARTUP_PULSES = 10  # a model reacts to what was sensed until it has seen this many
