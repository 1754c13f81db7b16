"""Whether prediction helps, judged on what the transmitter would really send."""

from typing import Any

import numpy as np

from notchcast.config import Config
from notchcast.engine.transmit.protection import Protection
from notchcast.rig.replay.running import FEWEST_PULSES, LEAST_GAIN, PairedLosses
from notchcast_kernels.arrays import F64, I8
from notchcast_protocol import NOT_SENSED

RIVALS = {"none": "notching nothing", "fixed": "a fixed notch", "react": "sense-and-react"}
_WORTH_A_SETTING = 0.02  # of the rival's loss


def pulse_losses(notched: np.ndarray, busy: I8, cost: float) -> F64:
    collided, wasted = (busy == 1) & ~notched, (busy == 0) & notched
    return cost * collided.sum(axis=1) + wasted.sum(axis=1)


class Verdict:
    def __init__(self, config: Config) -> None:
        self._notch = config.notch
        self._protected = Protection(config).cells()[:-1] != 0
        self._sent = {name: PairedLosses() for name in RIVALS}
        self._unlimited = {name: PairedLosses() for name in RIVALS}
        self._any_busy = False
        self._barrage_loss = self._width_loss = 0.0  # what each of the two limits adds

    def add(self, masks: dict[str, np.ndarray], sent: np.ndarray, busy: I8) -> None:
        """`masks` is what each strategy would notch, and `sent` what the transmitter did."""
        busy = np.where(self._protected, NOT_SENSED, busy)  # no strategy has a choice there
        cost, wanted = self._notch.collision_cost, masks["predict"] | self._protected
        sent_losses, wanted_losses = (pulse_losses(mask, busy, cost) for mask in (sent, wanted))
        for name in RIVALS:
            rival = pulse_losses(masks[name], busy, cost)
            self._sent[name].add(sent_losses, rival)
            self._unlimited[name].add(wanted_losses, rival)
        added, whole_band = sent_losses - wanted_losses, wanted.all(axis=1)
        self._barrage_loss += added[whole_band].sum()
        self._width_loss += added[~whole_band].sum()
        self._any_busy |= np.any(busy == 1).item()

    def summary(self, pulses: int) -> dict[str, Any]:
        name = min(RIVALS, key=lambda name: self._sent[name].rival_loss)
        sent, unlimited = self._sent[name], self._unlimited[name]
        helps, verdict = self._judge(pulses, name)
        limited = unlimited.significant and unlimited.gain >= sent.gain + _WORTH_A_SETTING
        if limited and helps is not None:
            verdict += f" {self._remedy(sent.rival_loss)}, it would lose {unlimited.gain:.0%} less."
        return {
            "prediction_helps": helps,
            "verdict": verdict,
            "rival": name,
            "gain": sent.gain,
            "gain_without_limits": unlimited.gain,
        }

    def _judge(self, pulses: int, name: str) -> tuple[bool | None, str]:
        sent, unlimited, rival = self._sent[name], self._unlimited[name], RIVALS[name]
        if pulses < FEWEST_PULSES:
            count = f"{pulses} scored, and it takes {FEWEST_PULSES} pulses"
            return None, f"Too short to judge: {count}."
        if not self._any_busy:
            return False, "Prediction does not help here: no sub-channel in use is ever busy."
        # What the limits cost is no matter of chance, so a lead without them is evidence too.
        if sent.significant or (unlimited.significant and sent.gain >= LEAST_GAIN):
            lead = f"as sent, it loses {sent.gain:.0%} less than {rival}, the next best"
            return True, f"Prediction helps: {lead}."
        if sent.gain > 0:
            lead = f"as sent, its lead of {sent.gain:.0%} over {rival} is too small to rely on"
            return False, f"Prediction does not clearly help here: {lead}."
        return False, f"Prediction does not help here: as sent, {rival} does as well or better."

    def _remedy(self, rival_loss: float) -> str:
        settings, least = [], _WORTH_A_SETTING / 2 * rival_loss
        if self._barrage_loss >= least and self._notch.barrage == "keep":
            settings.append('notch.barrage = "mute" (skip a pulse when the whole band is busy)')
        if self._width_loss >= least and self._notch.min_free_channels > 1:
            settings.append("notch.min_free_channels = 1")
        return (
            f"With {' and '.join(settings)}" if settings else "With a waveform that fills the band"
        )
