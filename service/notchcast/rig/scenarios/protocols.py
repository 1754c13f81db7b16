"""Radio links, with the timing and the hops of their public descriptions."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from notchcast.rig.scenarios import hopping
from notchcast.rig.scenarios.emitters import Probability
from notchcast.rig.scenarios.timed import Emission, Moments, Seconds, Span, Timed

_BEACON_DELAYS = 16  # equally likely, as are the backoffs of Wi-Fi's least contention window
_BLE_CARRIERS, _BLE_BELOW_ADVERTISING = 40, 11  # advertising has carriers 0, 12 and 39
_TSCH_SLOT_S, _TSCH_OFFSET_S = 0.01, 0.00212  # the default timeslot template
_GSM_FRAME_S, _GSM_TIMESLOTS = 0.12 / 26, 8
_DRONE_CARRIERS, _DRONE_ROUNDS = 80, 3


class Tdd(Timed):
    """A base station's downlink. The default is LTE's configuration 2 (3GPP TS 36.211, 4.2)."""

    kind: Literal["tdd"] = "tdd"
    span: Span = (0.25, 0.5)
    pattern: str = Field(
        default="DSUDD", pattern="^[DSU]+$", description="Downlink, special and uplink slots."
    )
    slot_s: Seconds = Field(default=0.001, description="The length of each.")
    special: Probability = Field(default=10 / 14, description="The downlink's share of an S.")
    traffic: Probability = Field(default=1, description="Chance that a slot is used.")

    def _slot_s(self) -> float:
        return self.slot_s

    def _chances(self) -> list[float]:
        return [1 - self.traffic, self.traffic]

    def _emit(self, at: Moments, choice: int) -> Emission:
        shares = np.array([{"D": 1, "S": self.special, "U": 0}[slot] for slot in self.pattern])
        return Emission(at.into_s < choice * shares[at.slot % len(shares)] * self.slot_s)


class WifiBeacon(Timed):
    """Due every 100 time units of 1024 µs. One that waits for the air does not delay the next."""

    kind: Literal["wifi_beacon"] = "wifi_beacon"
    span: Span = (0.625, 0.875)
    interval_s: Seconds = Field(default=0.1024, description="Between the times that it is due.")
    packet_s: Seconds = Field(default=0.002, description="The length of a beacon.")
    delay_s: float = Field(default=0, ge=0, description="The longest random wait for the air.")

    def _slot_s(self) -> float:
        return self.interval_s

    def _chances(self) -> list[float]:
        return [1 / _BEACON_DELAYS] * _BEACON_DELAYS if self.delay_s else [1.0]

    def _emit(self, at: Moments, choice: int) -> Emission:
        sent_s = at.into_s - self.delay_s * choice / (_BEACON_DELAYS - 1)
        return Emission((sent_s >= 0) & (sent_s < self.packet_s))


class BluetoothLe(Timed):
    """One connection, with a drawn hop increment or access address."""

    kind: Literal["ble"] = "ble"
    algorithm: Literal[1, 2] = Field(default=1, description="Of channel selection.")
    interval_s: Seconds = Field(default=0.0075, description="Between connection events.")
    event_s: Seconds = Field(default=0.00225, description="The length of each.")
    used: set[Annotated[int, Field(ge=0, lt=hopping.BLE_DATA_CHANNELS)]] = Field(
        default=set(range(hopping.BLE_DATA_CHANNELS)), min_length=2, description="Its channel map."
    )

    def _slot_s(self) -> float:
        return self.interval_s

    def _emit(self, at: Moments, choice: int) -> Emission:
        used = np.array(sorted(self.used))
        if self.algorithm == 1:
            channel = hopping.ble_algorithm_1(at.slot, 5 + at.key % 12, used)  # 5 to 16
        else:
            channel = hopping.ble_algorithm_2(at.slot, at.key, used)
        carrier = channel + 1 + (channel >= _BLE_BELOW_ADVERTISING)
        return Emission.hopping(at.into_s < self.event_s, carrier, _BLE_CARRIERS)


class Tsch(Timed):
    """IEEE 802.15.4's slotted hopping: sequence[(slot number + channel offset) mod 16]."""

    kind: Literal["tsch"] = "tsch"
    slotframe: int = Field(default=7, ge=1, le=65535, description="Slots of 10 ms in a frame.")
    cells: list[tuple[NonNegativeInt, Annotated[int, Field(ge=0, le=15)]]] = Field(
        default=[(0, 0), (2, 5), (3, 9)], description="Each used slot, with its channel offset."
    )
    packet_s: Seconds = Field(default=0.004256, description="By default the longest.")

    @model_validator(mode="after")
    def _cells_fit(self) -> Self:
        if len({slot for slot, _ in self.cells if slot < self.slotframe}) < len(self.cells):
            raise ValueError(f"each cell needs a slot of its own, from 0 to {self.slotframe - 1}")
        return self

    def _slot_s(self) -> float:
        return _TSCH_SLOT_S

    def _emit(self, at: Moments, choice: int) -> Emission:
        cells, sequence = dict(self.cells), hopping.TSCH_SEQUENCE
        offsets = np.array([cells.get(slot, -1) for slot in range(self.slotframe)])
        offset, sent_s = offsets[at.slot % self.slotframe], at.into_s - _TSCH_OFFSET_S
        on = (offset >= 0) & (sent_s >= 0) & (sent_s < self.packet_s)
        return Emission.hopping(on, sequence[(at.slot + offset) % len(sequence)], len(sequence))


class Gsm(Timed):
    """A transceiver that hops on every frame of 4.615 ms."""

    kind: Literal["gsm"] = "gsm"
    carriers: int = Field(default=23, ge=1, le=64, description="They share the span equally.")
    sequence: int = Field(default=0, ge=0, le=63, description="Its HSN; 0 is cyclic.")
    timeslots: int = Field(default=8, ge=1, le=8, description="In use, from a frame's start.")

    def _slot_s(self) -> float:
        return _GSM_FRAME_S

    def _emit(self, at: Moments, choice: int) -> Emission:
        on = at.into_s < _GSM_FRAME_S * self.timeslots / _GSM_TIMESLOTS
        carrier = hopping.gsm(at.slot, self.sequence, self.carriers)
        return Emission.hopping(on, carrier, self.carriers)


class DroneLink(Timed):
    """After ExpressLRS at 2.4 GHz: three shuffles of 80 carriers, each led by the middle one."""

    kind: Literal["drone_link"] = "drone_link"
    interval_s: Seconds = Field(default=0.002, description="Between packets.")
    packet_s: Seconds = Field(default=0.0015, description="The length of each.")
    packets: int = Field(default=4, ge=1, le=1000, description="On each hop.")

    def _slot_s(self) -> float:
        return self.interval_s

    def _emit(self, at: Moments, choice: int) -> Emission:
        hops = np.tile(
            np.roll(np.arange(_DRONE_CARRIERS), _DRONE_CARRIERS // 2), (_DRONE_ROUNDS, 1)
        )
        hops[:, 1:] = np.random.default_rng(at.key).permuted(hops[:, 1:], axis=1)
        carrier = hops.ravel()[at.slot // self.packets % hops.size]
        return Emission.hopping(at.into_s < self.packet_s, carrier, _DRONE_CARRIERS)
