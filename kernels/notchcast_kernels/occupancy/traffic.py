"""Real traffic, where periods are faint, packets come early or late, and emitters share a band.

A network weighs what each of the comb's teeth points at, with the latest pulses and some experts'
opinions. It learns which teeth belong to one emitter, and whether that has come or is still due.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import convert, greatest, lanes, total, unpack, where
from notchcast_kernels.occupancy import chains, network
from notchcast_kernels.occupancy.comb import TEETH
from notchcast_kernels.occupancy.expert import Expert, Scene
from notchcast_kernels.occupancy.history import U32, row_of, word_span
from notchcast_kernels.occupancy.repeats import HIT
from notchcast_kernels.state import Fixed, Scratch

LATEST = 20  # pulses: as many as fill the inputs
FULL_HEIGHT = 1 / 3  # of the highest tooth's score; a lower tooth is turned down, as likely chance
RAREST = 1e-3  # a mean or a tooth's share below this would lead to denormals
# None of those that lock on a pattern: it would learn to trust them, and repeat their rare slips.
HEARD = "run_length chain mean oselm drift"

# Where each kind of input starts, after the teeth and the latest pulses.
VOTES = TEETH + LATEST  # of the teeth: on the pulse before the one predicted, on it, and after it
BAND = VOTES + 3  # the two neighbours and the whole band, the sub-channel's mean, and 1
OPINIONS = BAND + 5


class Traffic(NamedTuple):
    network: network.Network
    shares: Scratch[F32]  # (TEETH,) of a vote
    gains: Scratch[F32]  # (TEETH,) of the inputs
    busy: Scratch[F32]  # (M + 2,) as last sensed, between two zeros
    lead: Fixed[int]


def _new(channels: int, lead: int, seed: int) -> Traffic:
    return Traffic(
        network=network.new_network(channels, lead, seed),
        shares=np.zeros(TEETH, np.float32),
        gains=np.zeros(TEETH, np.float32),
        busy=np.zeros(channels + 2, np.float32),
        lead=lead,
    )


@kernel
def _prepare(model: Traffic, scene: Scene, now: int) -> None:
    """The teeth, their votes and all but the newest pulse: nine tenths of the network's work."""
    slot, channels = now % (model.lead + 1), scene.history.latest.size
    inputs = model.network.inputs[slot]
    _weigh_teeth(scene.tooth_weights, model.shares, model.gains)
    for word in range(scene.history.bits.shape[0]):
        bits = scene.history.bits[word]
        for channel in lanes(*word_span(word, channels)):
            mean = _mean(scene, channel)
            _read_teeth(model, scene.tooth_lags, bits, now + model.lead, channel, mean, inputs)
            for lag in range(1, LATEST):
                was_busy = unpack(bits[row_of(-now) + lag], channel)
                inputs[TEETH + lag, channel] = where(was_busy, 1.0 - mean, 0.0 - mean)
    network.clear(model.network, slot)
    network.hear(model.network, slot, 0, TEETH)
    network.hear(model.network, slot, TEETH + 1, BAND)


@kernel
def _predict(model: Traffic, scene: Scene, ahead: int, heard: tuple[F64, ...], out: F64) -> None:
    slot, prior, busy, count = scene.history.now[0] % (ahead + 1), heard[0], model.busy, 0
    inputs = model.network.inputs[slot]
    for channel in lanes(out.size):
        busy[channel + 1] = is_busy = scene.history.latest[channel] > 0
        count += total(is_busy)
        for expert in range(1, len(heard)):
            excess = heard[expert][channel] - max(prior[channel], RAREST)
            inputs[OPINIONS + expert - 1, channel] = 2.0 * excess
    for channel in lanes(out.size):
        mean = _mean(scene, channel)
        inputs[TEETH, channel] = busy[channel + 1] - mean
        inputs[BAND, channel] = busy[channel] - mean
        inputs[BAND + 1, channel] = busy[channel + 2] - mean
        inputs[BAND + 2, channel] = count / out.size - mean
        inputs[BAND + 3, channel], inputs[BAND + 4, channel] = 2.0 * mean - 1.0, 1.0
    network.hear(model.network, slot, TEETH, TEETH + 1)
    network.hear(model.network, slot, BAND, network.INPUTS)
    network.predict(model.network, slot, prior, out)


@kernel
def _mean(scene: Scene, channel: int) -> np.float32:
    return convert(max(scene.chains.rates[chains.MEAN, channel], RAREST), np.float32)


@kernel
def _weigh_teeth(weights: F32, shares: F32, gains: F32) -> None:
    flat, sums, peaks = np.float32(HIT**2), 0.0, 0.0  # so that a flat comb says nothing
    for tooth in lanes(TEETH):
        sums, peaks = sums + weights[tooth], max(peaks, weights[tooth])
    whole, full = flat + total(sums), FULL_HEIGHT**2 * max(flat, greatest(peaks))
    for tooth in lanes(TEETH):
        weight = where(weights[tooth] > RAREST**2 * whole, weights[tooth], 0.0)
        shares[tooth], gains[tooth] = weight / whole, math.sqrt(min(weight, full) / full)


@kernel
def _read_teeth(
    model: Traffic, lags: I64, bits: U32, target: int, channel: int, mean: np.float32, inputs: F32
) -> None:
    """A sub-channel's bits and votes, less its mean. A root spreads out the small votes."""
    before = on = after = convert(0.0, np.float32)
    for tooth in range(TEETH):
        column, share = row_of(lags[tooth] - target - 1), model.shares[tooth]
        is_busy = unpack(bits[column + 1], channel)
        inputs[tooth, channel] = model.gains[tooth] * where(is_busy, 1.0 - mean, 0.0 - mean)
        before = where(unpack(bits[column + 2], channel), before + share, before)
        on = where(is_busy, on + share, on)
        after = where(unpack(bits[column], channel), after + share, after)
    for vote, votes in enumerate((before, on, after)):
        inputs[VOTES + vote, channel] = 2.0 * (math.sqrt(votes) - math.sqrt(mean))


@kernel
def _learn(model: Traffic, scene: Scene, judged: bool) -> None:
    if judged:
        now, slots = scene.history.now[0], model.network.answers.shape[0]
        network.learn(model.network, (now + 1) % slots, scene.history.runs[row_of(now)])


EXPERT = Expert("traffic", _predict, _learn, _new, prior=HEARD, prepare=_prepare)
