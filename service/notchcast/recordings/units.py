"""Whether readings are dB, linear power or 0/1, and their conversion to linear power."""

from collections.abc import Callable

import numpy as np

from notchcast.errors import InputError
from notchcast.recordings.reading import Units
from notchcast_kernels.arrays import F64

NAMES: dict[Units, str] = {"db": "dB", "linear": "linear power", "bits": "0/1"}
MAX_DB = 300.0  # no receiver reads more, and a float32 holds the power
_USUAL_DB = 200.0

RowError = Callable[[int, str], InputError]


def guess_units(values: F64, notes: list[str]) -> Units:
    values = values[np.isfinite(values)]
    if np.isin(values, (-1, 0, 1)).all():
        return "bits"
    if values.min() < 0:
        return "db"
    # Noise in dB that came this near to zero would also have gone below it.
    low, quartile = np.percentile(values, [2, 25])
    if values.max() > _USUAL_DB or quartile < 3 or low < quartile / 4:
        return "linear"
    notes.append("No reading is negative. They were taken as dB; if not, give --units linear.")
    return "db"


def to_power(values: F64, units: Units, error: RowError) -> F64:
    if units == "db":
        return from_db(values, error)
    if units == "linear":
        _refuse(values, values < 0, "is negative, so not linear power; give --units db", error)
        return values
    other = np.isfinite(values) & ~np.isin(values, (-1, 0, 1))
    _refuse(values, other, "is not 0 or 1; give --units db or --units linear", error)
    return np.where(values < 0, np.nan, values)


def from_db(values: F64, error: RowError) -> F64:
    _refuse(values, values > MAX_DB, "is too large to be a reading in dB", error)
    return np.exp(values * (np.log(10) / 10))


def _refuse(values: F64, wrong: np.ndarray, cause: str, error: RowError) -> None:
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise error(row, f"{values[row, column]:g} {cause}")
