"""Gradient-boosted trees, trained offline: what a user would try first on a recording."""

import numpy as np
from scipy.signal import fftconvolve
from sklearn.ensemble import HistGradientBoostingClassifier

LATEST, BEST_LAGS, LONGEST_LAG = 16, 80, 4095


def best_lags(sensed):
    """Those beyond the latest pulses with the highest autocovariance, over all sub-channels."""
    known = sensed >= 0
    mean = (sensed == 1).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    centered = np.where(known, sensed - mean, 0.0)
    covariance = fftconvolve(centered, centered[::-1], axes=0).sum(axis=1)[len(sensed) - 1 :]
    return LATEST + 1 + np.argsort(-covariance[LATEST + 1 : LONGEST_LAG + 1])[:BEST_LAGS]


def predict(sensed, split):
    """Row n is the prediction for pulse n, by one model of all sub-channels, fitted before `split`.

    A cell's features are its own past, its place, and the whole band on the latest pulse.
    """
    pulses, channels = sensed.shape
    past = np.vstack([np.full((LONGEST_LAG, channels), -1, np.int8), sensed])
    lags = [*range(1, LATEST + 1), *best_lags(sensed[:split])]
    columns = [past[LONGEST_LAG - lag :][:pulses] for lag in lags]
    if channels > 1:
        latest = columns[0]
        columns += [np.roll(latest, shift, axis=1) for shift in (-3, -2, -1, 1, 2, 3)]
        columns += [np.arange(channels), (latest == 1).sum(axis=1, keepdims=True)]
    features = np.stack(np.broadcast_arrays(*columns), axis=-1, dtype=np.float32)
    known = sensed[:split] >= 0
    model = HistGradientBoostingClassifier(
        learning_rate=0.05, max_iter=500, early_stopping=True, random_state=0
    ).fit(features[:split][known], sensed[:split][known])
    p_busy = np.full(sensed.shape, np.nan)
    later = features[split:].reshape(-1, len(columns))
    p_busy[split:] = model.predict_proba(later)[:, 1].reshape(-1, channels)
    return p_busy
