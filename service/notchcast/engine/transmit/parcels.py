"""The slow half: pure functions that the worker process runs."""

import numpy as np

from notchcast.config import Config
from notchcast.config.ids import settings_digest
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
