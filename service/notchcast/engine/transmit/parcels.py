"""The slow half: pure functions that the worker process runs."""

import hashlib

import numpy as np

from notchcast.config import Config
from notchcast.engine.parcel import Parcel
from notchcast.engine.transmit.band import check_sizes
from notchcast.engine.transmit.modulus import extend_bank, first_bank
from notchcast.engine.transmit.source import prepare_source

WAVEFORM, DESIGNS = "waveform", "constant_modulus"


def prepare(config: Config, parcel: Parcel) -> Parcel:
    """From {"samples": array}, or a `Transmitter.request`, to what `Transmitter.install` takes."""
    check_sizes(config)
    if parcel.kind == DESIGNS:
        arrays = extend_bank(config, parcel.arrays)
    else:
        arrays = prepare_source(config, parcel.arrays["samples"])
        if config.waveform.constant_modulus:
            arrays |= first_bank(config, arrays["samples"][0])
    settings = np.frombuffer(settings_digest(config), np.uint8)
    return Parcel(parcel.kind, arrays | {"settings": settings})


def settings_digest(config: Config) -> bytes:
    """Of the settings that a prepared parcel depends on."""
    array, waveform, notch = config.array, config.waveform, config.notch
    settings = (
        (config.band, waveform.samples, waveform.constant_modulus, array.elements, array.taper),
        (notch.method, notch.depth_db, notch.protected_bands_hz),
    )
    return hashlib.sha256(repr(settings).encode()).digest()[:8]
