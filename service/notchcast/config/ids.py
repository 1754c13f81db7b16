"""Short names for settings. Captures hold them, so a config must keep its names for good.

To add a key, change nothing here: it counts only where it differs from its default.
"""

import hashlib
from typing import Any

from notchcast.config import Config

# These always count, and in this order. The list is closed.
_FIRST_KEYS = {
    "band": "bandwidth_hz sample_rate_hz center_hz channels",
    "array": "elements spacing_wavelengths positions_wavelengths gains_db phases_deg taper "
    "convention look_deg",
    "waveform": "samples constant_modulus",
    "notch": "method collision_cost depth_db null_sigmas max_look_loss_db barrage "
    "min_free_channels backoff_db protected_bands_hz protected_sectors_deg",
    "sensing": "noise_power rule false_alarm_rate prior_busy averages margin_db",
    "prediction": "lead model seed",
    "bearings": "model drop_after_misses",
    "positions": "train coast_pulses first_coast_pulses first_sigma_deg",
}
_PATHS = ("file", "files")  # a waveform is named by its samples, wherever they are kept


def config_id(config: Config) -> str:
    """Of the settings that shape decisions: the first half of a decision's `setup`."""
    values = config.signal_path()
    first = {t: {key: values[t][key] for key in keys.split()} for t, keys in _FIRST_KEYS.items()}
    return _digest(repr(first), _later_keys(config, *values))[:4].hex()


def settings_digest(config: Config) -> bytes:
    """Of the settings that a prepared waveform depends on. Later transmit keys are assumed to."""
    array, waveform, notch = config.array, config.waveform, config.notch
    band = ", ".join(f"{key}={getattr(config.band, key)!r}" for key in _FIRST_KEYS["band"].split())
    pulse = waveform.samples, waveform.constant_modulus, array.elements, array.taper
    if array.planar:  # whose named tapers follow the layout
        pulse = *pulse[:-1], (array.taper, array.places_wavelengths())  # type: ignore[assignment]
    notches = notch.method, notch.depth_db, notch.protected_bands_hz
    first = f"((Band({band}), {', '.join(map(repr, pulse))}), {notches!r})"
    return _digest(first, _later_keys(config, "band", "array", "waveform", "notch"))


def _later_keys(config: Config, *tables: str) -> dict[str, Any]:
    """The keys of these tables that are not among the first, and not at their defaults."""
    found = {}
    for table in tables:
        section, first = getattr(config, table), _FIRST_KEYS.get(table, "").split()
        for key, field in type(section).model_fields.items():
            if key in first or key in _PATHS:
                continue
            default = field.get_default(call_default_factory=True, validated_data=dict(section))
            if getattr(section, key) != default:
                found[f"{table}.{key}"] = section.model_dump(mode="json")[key]
    return found


def _digest(first: str, later: dict[str, Any]) -> bytes:
    return hashlib.sha256((first + "".join(map(repr, sorted(later.items())))).encode()).digest()[:8]
