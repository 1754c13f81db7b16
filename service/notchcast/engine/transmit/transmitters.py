"""The engine's last stage: a transmitter for each waveform, all prepared before the first pulse."""

import hashlib

from notchcast.config import Config
from notchcast.engine.decision import Decision
from notchcast.engine.parcel import Parcel
from notchcast.engine.stage import Stage
from notchcast.engine.transmit.transmitter import Transmitter
from notchcast.errors import InputError


class Transmitters(Stage):
    FLAGS = Transmitter.FLAGS

    def __init__(self, config: Config) -> None:
        self.each: list[Transmitter] = []
        for index in range(count := len(config.matrix_shapes)):
            try:
                beside = self.each[0] if index else None
                self.each.append(Transmitter(config.for_waveform(index), beside))
            except InputError as error:
                raise InputError(f"waveform {index}: {error}") if count > 1 else error from None
        self.arrays = self.each[0].arrays  # the others share them
        self.center_hz, self.shapes = config.band.center_hz, config.matrix_shapes
        self._turns = [*range(count)]
        self._note_mimo()

    def id_with(self, waveform: Parcel | None) -> str:
        """Of all the waveforms in force, as it would be with this one installed."""
        ids = [transmitter.waveform_id for transmitter in self.each]
        if waveform:
            ids[waveform.waveform_index] = waveform.arrays["digest"].tobytes().hex()
        return ids[0] if len(ids) == 1 else hashlib.sha256("".join(ids).encode()).hexdigest()[:8]

    def observe(self, decision: Decision) -> None:
        self.each[decision.waveform_index].observe(decision)

    def learn(self, decision: Decision) -> None:
        if self._weights_differ:
            self.each[0].forget_answer()
        else:
            self.each[decision.waveform_index].learn(decision)

    def before_restore(self) -> None:
        for transmitter in self.each:
            transmitter.before_restore()

    def request(self) -> Parcel | None:
        for index in self._turns:
            if wanted := self.each[index].request():
                self._turns.append(self._turns.pop(self._turns.index(index)))  # to the back
                return wanted.for_waveform(index)
        return None

    def install(self, parcel: Parcel) -> None:
        if parcel.waveform_index >= len(self.each):
            raise InputError(f"there is no waveform {parcel.waveform_index} in the config")
        self.each[parcel.waveform_index].install(parcel.for_waveform(0))
        self._note_mimo()

    def _note_mimo(self) -> None:
        """A MIMO matrix has nulls of its own, so a plane cannot keep one pulse's for the next."""
        self._weights_differ = len(self.each) > 1 and any(each.mimo for each in self.each)
