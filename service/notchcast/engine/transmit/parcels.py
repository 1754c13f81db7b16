"""The slow half: pure functions that the worker process runs."""

import numpy as np

from notchcast.config import Config
from notchcast.config.ids import settings_digest
from notchcast.engine.parcel import Parcel
from notchcast.engine.transmit.article import Article
from notchcast.engine.transmit.band import check_sizes
from notchcast.engine.transmit.bank import DESIGNS
from notchcast.engine.transmit.deep import DeepNotch
from notchcast.engine.transmit.designer import design_page
from notchcast.engine.transmit.modulus import ConstantModulus
from notchcast.engine.transmit.waveform import measure_waveform

WAVEFORM = "waveform"


def synthesiser_for(config: Config) -> type[Article | ConstantModulus | DeepNotch]:
    if config.notch.method == "article":
        return Article
    return ConstantModulus if config.waveform.constant_modulus else DeepNotch


def prepare(config: Config, parcel: Parcel) -> Parcel:
    """From {"samples": array}, or a `Transmitter.request`, to what `Transmitter.install` takes."""
    config, index = config.for_waveform(parcel.waveform_index), parcel.waveform_index
    parcel = parcel.for_waveform(0)
    check_sizes(config)
    if parcel.kind.startswith(DESIGNS):
        arrays = design_page(config, parcel.arrays)
    else:
        arrays = measure_waveform(config, parcel.arrays["samples"])
        arrays |= synthesiser_for(config).prepare(config, arrays)
    settings = np.frombuffer(settings_digest(config), np.uint8)
    return Parcel(parcel.kind, arrays | {"settings": settings}).for_waveform(index)
