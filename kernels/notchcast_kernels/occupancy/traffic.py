"""Real traffic, where periods are faint, packets come early or late, and emitters share a band.

A network weighs what each of the comb's teeth points at, with the latest pulses and some experts'
opinions. It learns which teeth belong to one emitter, and whether that has come or is still due.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy import chains, network
from notchcast_kernels.occupancy.comb import TEETH
from notchcast_kernels.occupancy.expert import Expert, Scene
from notchcast_kernels.occupancy.history import DEPTH, U32
from notchcast_kernels.occupancy.repeats import HIT
from notchcast_kernels.state import Scratch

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
    words: Scratch[U32]  # (3, TEETH + LATEST) the bits that each of the three votes is on
    shares: Scratch[F32]  # (TEETH,) of a vote
    gains: Scratch[F32]  # (TEETH + LATEST,) of the inputs


def _new(channels: int, lead: int, seed: int) -> Traffic:
    return Traffic(
        network=network.new_network(channels, lead, seed),
        words=np.zeros((3, TEETH + LATEST), np.uint32),
        shares=np.zeros(TEETH, np.float32),
        gains=np.ones(TEETH + LATEST, np.float32),
    )


@kernel
def _predict(model: Traffic, scene: Scene, ahead: int, heard: tuple[F64, ...], out: F64) -> None:
    history, prior = scene.history, heard[0]
    slot, latest, channels = history.now[0] % (ahead + 1), history.latest, out.size
    inputs, band = model.network.inputs[slot], 0.0
    newest = -history.now[0] % DEPTH
    _weigh_teeth(scene.tooth_weights, model.shares, model.gains)
    for channel in range(channels):
        band += (latest[channel] > 0) / channels
    for channel in range(channels):
        if channel % 32 == 0:
            _gather(model.words, scene.tooth_lags, history.bits[channel // 32], newest, ahead)
        mean = max(scene.chains.rates[chains.MEAN, channel], RAREST)
        _read_past(model, np.uint32(1 << channel % 32), np.float32(mean), inputs[channel])
        inputs[channel, BAND] = (channel > 0 and latest[channel - 1] > 0) - mean
        inputs[channel, BAND + 1] = (channel + 1 < channels and latest[channel + 1] > 0) - mean
        inputs[channel, BAND + 2] = band - mean
        inputs[channel, BAND + 3], inputs[channel, BAND + 4] = 2.0 * mean - 1.0, 1.0
    for expert in range(1, len(heard)):
        opinion = heard[expert]
        for channel in range(channels):
            excess = opinion[channel] - max(prior[channel], RAREST)
            inputs[channel, OPINIONS + expert - 1] = 2.0 * excess
    network.predict(model.network, slot, prior, out)


@kernel
def _weigh_teeth(weights: F32, shares: F32, gains: F32) -> None:
    total = highest = np.float32(HIT**2)  # so that a flat comb says nothing
    for tooth in range(weights.size):
        total += weights[tooth]
        highest = max(highest, weights[tooth])
    least, full = np.float32(RAREST**2) * total, np.float32(FULL_HEIGHT**2) * highest
    for tooth in range(weights.size):
        weight = weights[tooth] if weights[tooth] > least else np.float32(0.0)
        shares[tooth], gains[tooth] = weight / total, math.sqrt(min(weight, full) / full)


@kernel
def _gather(words: U32, lags: I64, bits: U32, newest: int, ahead: int) -> None:
    """Of 32 sub-channels at once."""
    for tooth in range(TEETH):
        column = np.uint64((newest + lags[tooth] - ahead - 1) % DEPTH)
        for vote in range(3):
            words[vote, tooth] = bits[column + np.uint64(2 - vote)]
    for lag in range(LATEST):
        words[1, TEETH + lag] = bits[newest + lag]


@kernel
def _read_past(model: Traffic, bit: np.uint32, mean: np.float32, inputs: F32) -> None:
    """One sub-channel's bits and votes, less its mean. A root spreads out the small votes."""
    words, shares, gains = model.words, model.shares, model.gains
    for i in range(gains.size):
        inputs[i] = gains[i] * (np.float32(np.uint32(words[1, i] & bit) != 0) - mean)
    for vote in range(3):
        total = np.float32(0.0)
        for tooth in range(TEETH):
            total += shares[tooth] * np.float32(np.uint32(words[vote, tooth] & bit) != 0)
        inputs[VOTES + vote] = np.float32(2.0) * (math.sqrt(total) - math.sqrt(mean))


@kernel
def _learn(model: Traffic, scene: Scene, judged: bool) -> None:
    if judged:
        now, slots = scene.history.now[0], model.network.answers.shape[0]
        network.learn(model.network, (now + 1) % slots, scene.history.runs[now % DEPTH])


EXPERT = Expert("traffic", _predict, _learn, _new, prior=HEARD)
