"""What the service says about one pulse, gathered from its topics and decoded on demand."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from notchcast_protocol.fields import NOT_SENSED

PAYLOAD_FRAMES = {"state": 0, "matrix": 1, "factors": 2, "int16": 1}  # after the topic and its map
DECISION_TOPICS = tuple(PAYLOAD_FRAMES)
TOPICS = (*DECISION_TOPICS, "heartbeat", "refusal", "welcome")

Value = TypeVar("Value")


class _Key(Generic[Value]):
    """An attribute that reads the key of its own name from the topics' maps."""

    def __init__(self, convert: Callable[[Any], Value] = lambda value: value) -> None:
        self._convert = convert

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, decision: "Decision", owner: type) -> Value:
        if decision is None:
            return self
        if self._name not in decision.fields:
            raise AttributeError(f"no {self._name} in the topics {tuple(decision.payloads)}")
        return self._convert(decision.fields[self._name])


_floats = partial(np.array, dtype=np.float64)
_bits = partial(np.array, dtype=np.uint8)


class Decision:
    """docs/protocol.md describes each attribute. Sample arrays are read-only."""

    __slots__ = ("fields", "payloads")

    pulse = _Key[int]()
    observed_pulse = _Key[int]()
    run = _Key[int | None]()
    t_ns = _Key[int | None]()
    valid = _Key[bool]()
    flags = _Key[tuple[str, ...]](tuple)
    setup = _Key[str]()
    covers = _Key[tuple[int, ...]](tuple)
    shape = _Key[tuple[int, ...]](tuple)
    center_hz = _Key[float]()
    waveform_index = _Key[int]()
    made_for = _Key[tuple[Any, ...]](tuple)
    scale = _Key[float]()
    energy_kept = _Key[float]()
    look_gain = _Key(lambda pair: complex(*pair))
    depth_db = _Key[float]()
    busy = _Key(lambda bits: np.array([NOT_SENSED if b is None else b for b in bits], np.int8))
    p_busy = _Key(_floats)
    p_busy_ahead = _Key(_floats)
    p_busy_range = _Key(_floats)
    notched = _Key(_bits)
    doa_deg = _Key(_floats)
    doa_elevation_deg = _Key(_floats)
    doa_sigma_deg = _Key(_floats)
    track_ids = _Key(partial(np.array, dtype=np.int64))
    nulled = _Key(_bits)
    positions_m = _Key(lambda rows: _floats(rows).reshape(-1, 3))

    def __init__(self) -> None:
        self.fields: dict[str, Any] = {}
        self.payloads: dict[str, Sequence[Any]] = {}

    def add(self, topic: str, fields: dict[str, Any], payloads: Sequence[Any]) -> None:
        # A topic that cannot carry the decision must not be vouched for by one that can.
        weaker = fields["valid"] is False or (topic == "int16" and self.fields.get("valid"))
        self.fields = self.fields | fields if weaker else fields | self.fields
        self.payloads[topic] = payloads

    @property
    def weights(self) -> NDArray[np.complex64] | None:
        return self._samples("factors", 0, "<c8") if "factors" in self.payloads else None

    @property
    def waveform(self) -> NDArray[np.complex64] | None:
        return self._samples("factors", 1, "<c8") if "factors" in self.payloads else None

    @property
    def matrix(self) -> NDArray[np.complex64]:
        if "matrix" not in self.payloads and "factors" in self.payloads:
            return np.outer(self._samples("factors", 0, "<c8"), self._samples("factors", 1, "<c8"))
        return self._samples("matrix", 0, "<c8").reshape(self.fields["shape"])

    @property
    def matrix_int16(self) -> NDArray[np.int16]:
        return self._samples("int16", 0, "<i2").reshape(*self.fields["shape"], 2)

    def _samples(self, topic: str, index: int, dtype: str) -> NDArray[Any]:
        if topic not in self.payloads:
            raise AttributeError(f"subscribe to the {topic} topic to get its samples")
        return np.frombuffer(memoryview(self.payloads[topic][index]).toreadonly(), dtype)

    def __repr__(self) -> str:
        return f"Decision(pulse={self.pulse}, valid={self.valid}, flags={self.flags})"
