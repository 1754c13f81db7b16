"""The band as cells of FFT bins, and the rules for notching them."""

import math

import numpy as np
from numpy.typing import NDArray

from notchcast.config import Config
from notchcast.engine.transmit.protection import Protection
from notchcast.errors import InputError
from notchcast_kernels.arrays import F64, I64, U8
from notchcast_kernels.transmit.mask import MaskRules, find_runs

_DB_PER_BIN = 5  # a lone free sub-channel has nothing left if it has fewer bins than depth / this
_MODULUS_OVERSAMPLING = 2  # which leaves a notch 9 dB deeper behind a limiter; 4 adds only 4 more
_MAX_CHANNELS_BY_SAMPLES = 1 << 22  # memory grows as their product


def notch_mask(p_busy: F64, collision_cost: float) -> NDArray[np.bool_]:
    """The decision rule: notch where p·cost, for a collision, exceeds 1 − p, for wasted band."""
    return p_busy > _threshold(collision_cost)


def _threshold(collision_cost: float) -> float:
    return 1 / (1 + collision_cost)


def bins_per_channel(config: Config) -> float:
    band = config.band
    return config.waveform.samples * band.bandwidth_hz / band.sample_rate_hz / band.channels


def cell_edges(config: Config) -> F64:
    """In bins from the carrier: the lower edges of the M + 1 cells, twice round the circle."""
    channels = config.band.channels
    edges = (np.arange(channels + 1) - channels / 2) * bins_per_channel(config)
    return np.concatenate([edges, edges + config.waveform.samples]).round(6)


def cell_of(config: Config, bins: np.ndarray) -> I64:
    """The cell that holds each of these frequencies, given in bins from the carrier."""
    edges = cell_edges(config)[: config.band.channels + 1]
    return (
        np.searchsorted(edges, (bins - edges[0]) % config.waveform.samples + edges[0], "right") - 1
    )


def mask_rules(config: Config, in_band: bool = False) -> MaskRules:
    """With `in_band`, no run passes the band's edge."""
    notch, channels, protected = config.notch, config.band.channels, Protection(config).cells()
    protected[-1] |= in_band
    return MaskRules(
        _threshold(notch.collision_cost),
        notch.min_free_channels,
        notch.barrage == "mute",
        protected,
        lit=np.ones(channels, np.uint8),
        runs=np.zeros((channels + 1, 2), np.int64),
    )


def free_runs(rules: MaskRules, notched: U8) -> I64:
    return rules.runs[: find_runs(rules.protected, notched, rules.runs)]


def rate_warning(config: Config) -> str | None:
    """What the sample rate is too low for, if anything."""
    least_hz = _MODULUS_OVERSAMPLING * config.band.bandwidth_hz
    if not config.waveform.constant_modulus or config.band.sample_rate_hz >= least_hz:
        return None
    return (
        "waveform.constant_modulus is constant only at the samples: between them the envelope "
        "swings by several dB, and a saturated amplifier then fills the notches to about 30 dB. "
        f"Raise band.sample_rate_hz to at least {least_hz:g}, and waveform.samples with it"
    )


def check_sizes(config: Config) -> None:
    """Refuse a band that cannot be notched as asked, and say what would work."""
    channels, samples, notch = config.band.channels, config.waveform.samples, config.notch
    if notch.min_free_channels > channels:
        raise InputError(f"notch.min_free_channels must be at most band.channels, {channels}")
    if notch.method == "article" and config.waveform.constant_modulus:
        raise InputError('waveform.constant_modulus needs notch.method = "deep"')
    if notch.method == "article" and not notch.protected_bands_hz:
        return
    if channels * samples > _MAX_CHANNELS_BY_SAMPLES:
        raise InputError(
            f"{channels} sub-channels allow at most "
            f"waveform.samples = {_MAX_CHANNELS_BY_SAMPLES // channels}"
        )
    room = round(bins_per_channel(config) * _DB_PER_BIN / notch.depth_db, 9)
    if room < 1:
        fewer = math.floor(channels * room)
        raise InputError(
            f"{channels} sub-channels are too narrow for a pulse of {samples} samples to be "
            f"notched {notch.depth_db:g} dB deep; raise waveform.samples to at least "
            f"{math.ceil(round(samples / room, 3))}"
            + (f", or lower band.channels to at most {fewer}" if fewer else "")
        )
