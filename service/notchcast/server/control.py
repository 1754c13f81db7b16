"""The control socket's commands. None takes a path, and none waits for the worker."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import numpy as np
import zmq

from notchcast.engine import transmit
from notchcast.engine.engine import FLAGS, Engine
from notchcast.engine.parcel import Parcel
from notchcast.errors import InputError
from notchcast.server.endpoints import Endpoints
from notchcast.server.errands import Errands, Ticket
from notchcast.server.pulses import Pulses
from notchcast_protocol import ObservationError
from notchcast_protocol.codec import decode_map
from notchcast_protocol.decision import DECISION_TOPICS
from notchcast_protocol.fields import integer
from notchcast_protocol.limits import PULSE_MASK

Answer = dict[str, Any] | None  # None: the worker's reply will bring the answer


def new_control_socket(endpoints: Endpoints, engine: Engine) -> zmq.Socket:
    return endpoints.socket(zmq.ROUTER, hwm=16, maxmsgsize=2**24 + 2 * engine.config.matrix_bytes)


class Control:
    def __init__(
        self, socket: zmq.Socket, engine: Engine, pulses: Pulses, errands: Errands
    ) -> None:
        self.socket, self._engine, self._pulses, self._errands = socket, engine, pulses, errands
        self._description = _describe(engine)
        self._commands: dict[str, Callable[[Ticket, dict[str, Any]], Answer]] = {
            "status": lambda *_: self.status(),
            "describe": lambda *_: self._description | {"setup": engine.setup},
            "reset": self._reset,
            "trial": self._trial,
            "checkpoint": lambda ticket, _: errands.checkpoint(ticket),
            "waveform": self._waveform,
            "record": self._record,
            "stop_recording": self._stop_recording,
        }

    def serve(self) -> None:
        frames = self.socket.recv_multipart()
        body_start = frames.index(b"") + 1 if b"" in frames[:-1] else 1
        ticket, body = frames[:body_start], frames[body_start:]
        try:
            if len(body) != 1:
                raise InputError("a request is one frame")
            request = decode_map(body[0])
            command = request.get("command")
            if type(command) is not str or command not in self._commands:
                raise InputError(f"command must be one of {', '.join(self._commands)}")
            if (keys := self._commands[command](ticket, request)) is not None:
                self._errands.answer(ticket, None, keys)
        except (InputError, ObservationError) as error:
            self._errands.answer(ticket, str(error))

    def status(self) -> dict[str, Any]:
        recorder = self._pulses.recorder
        return self._pulses.tally.status() | {
            "setup": self._engine.setup,
            "capture": recorder.status() if recorder else None,
        }

    def _reset(self, ticket: Ticket, request: dict[str, Any]) -> Answer:
        self._errands.reset()
        return {}

    def _trial(self, ticket: Ticket, request: dict[str, Any]) -> Answer:
        self._errands.begin_trial(integer("run", request.get("run"), -(2**63), PULSE_MASK))
        return {}

    def _waveform(self, ticket: Ticket, request: dict[str, Any]) -> Answer:
        config, samples, first = (
            self._engine.config,
            request.get("samples"),
            request.get("from_pulse"),
        )
        elements, length = config.matrix_shape
        if type(samples) is not bytes or len(samples) not in (8 * length, 8 * elements * length):
            raise InputError(f"samples must be a bin of {length} or {elements}×{length} complex64")
        rows = np.frombuffer(samples, "<c8").reshape(-1, length)
        parcel = Parcel("waveform", {"samples": rows[0] if len(rows) == 1 else rows})
        first = None if first is None else integer("from_pulse", first, 0, PULSE_MASK)
        self._errands.prepare(parcel, ticket, first)
        return None

    def _record(self, ticket: Ticket, request: dict[str, Any]) -> Answer:
        return {"name": self._errands.record(integer("pulses", request.get("pulses"), 1, 10**9))}

    def _stop_recording(self, ticket: Ticket, request: dict[str, Any]) -> Answer:
        if self._pulses.recorder:
            self._pulses.recorder.stop()
        return {}


def _describe(engine: Engine) -> dict[str, Any]:
    config = engine.config
    return {
        "version": version("notchcast"),
        "channels": config.band.channels,
        "elements": config.array.elements,
        "samples": config.waveform.samples,
        "bandwidth_hz": config.band.bandwidth_hz,
        "sample_rate_hz": config.band.sample_rate_hz,
        "center_hz": config.band.center_hz,
        "lead": config.prediction.lead,
        "conventions": transmit.describe(config),
        "topics": DECISION_TOPICS,
        "flags": FLAGS,
        "config": config.signal_path(),
    }
