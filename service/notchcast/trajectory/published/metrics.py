"""The article's four scores."""

import numpy as np

from notchcast_kernels.arrays import F64

METRICS = ("rmse", "mae", "mape", "correlation")


def score(forecast: F64, truth: F64) -> dict[str, float | None]:
    """Of one coordinate, where the truth is known. None stands for a score that is undefined.

    With e = ŷ − y:  RMSE = √mean(e²),  MAE = mean |e|,  MAPE = 100·mean |e / y| where y ≠ 0.
    """
    known = np.isfinite(truth)
    forecast, truth = forecast[known], truth[known]
    if not truth.size:
        return dict.fromkeys(METRICS)
    errors, nonzero = np.abs(forecast - truth), truth != 0
    shares = np.abs(errors[nonzero] / truth[nonzero])
    varies = np.ptp(truth) > 0 and np.ptp(forecast) > 0
    return {
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "mae": float(errors.mean()),
        "mape": float(100 * shares.mean()) if shares.size else None,
        "correlation": float(np.corrcoef(forecast, truth)[0, 1]) if varies else None,
    }
