"""The control socket's commands. None takes a path, and none waits for the worker."""

import secrets
from collections.abc import Callable
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import msgpack
import numpy as np

from notchcast.engine import transmit
from notchcast.engine.engine import FLAGS, Engine
from notchcast.engine.parcel import Parcel
from notchcast.errors import InputError
from notchcast.server.sequencer import Sequencer
from notchcast_protocol import ObservationError
from notchcast_protocol.codec import decode_map
from notchcast_protocol.decision import DECISION_TOPICS
from notchcast_protocol.fields import integer
from notchcast_protocol.limits import ANY_64_BITS, PULSE_MASK, VERSION

Request = dict[str, Any]
Answer = Callable[..., None]  # takes what went wrong, or None and any keys of the answer

_DEFERRED = ("checkpoint", "waveform")  # answered once the worker has done them


class Control:
    def __init__(
        self, engine: Engine, sequencer: Sequencer, status: Callable[[], dict[str, Any]]
    ) -> None:
        self._config, self._sequencer = engine.config, sequencer
        description = _describe(engine)
        # Each returns the answer's keys, if it has any, unless it is `_DEFERRED`.
        self._commands: dict[str, Callable[[Request, Answer], Any]] = {
            "status": lambda *_: status(),
            "describe": lambda *_: description | {"setup": engine.setup},
            "reset": lambda *_: sequencer.reset(),
            "trial": self._trial,
            "checkpoint": lambda _, reply: sequencer.checkpoint(reply),
            "waveform": self._waveform,
            "record": self._record,
            "stop_recording": lambda *_: sequencer.stop_recording(),
        }

    def serve(self, frames: list[bytes], send: Callable[[bytes], object]) -> None:
        def reply(problem: str | None, keys: Any = None) -> None:
            outcome = {"ok": False, "error": problem} if problem else {"ok": True} | (keys or {})
            send(msgpack.packb({"v": VERSION} | outcome, unicode_errors="backslashreplace"))

        try:
            if len(frames) != 1:
                raise InputError("a request is one frame")
            request = decode_map(frames[0])
            command = request.get("command")
            if type(command) is not str or command not in self._commands:
                raise InputError(f"command must be one of {', '.join(self._commands)}")
            keys = self._commands[command](request, reply)
            if command not in _DEFERRED:
                reply(None, keys)
        except (InputError, ObservationError) as error:
            reply(str(error))
        except Exception as error:  # the radar needs its decisions more than it needs this command
            reply(f"the command failed unexpectedly: {error!r}")

    def _trial(self, request: Request, _: Answer) -> None:
        self._sequencer.begin_trial(integer("run", request.get("run"), *ANY_64_BITS))

    def _waveform(self, request: Request, reply: Answer) -> None:
        samples, first = request.get("samples"), request.get("from_pulse")
        shapes, index = self._config.matrix_shapes, request.get("index")
        index = 0 if index is None else integer("index", index, 0, len(shapes) - 1)
        elements, length = shapes[index]
        if type(samples) is not bytes or len(samples) not in (8 * length, 8 * elements * length):
            raise InputError(f"samples must be a bin of {length} or {elements}×{length} complex64")
        rows = np.frombuffer(samples, "<c8").reshape(-1, length)
        parcel = Parcel("waveform", {"samples": rows[0] if len(rows) == 1 else rows})
        first = None if first is None else integer("from_pulse", first, 0, PULSE_MASK)

        def answer(problem: str | None) -> None:
            reply(problem, {"setup": self._sequencer.setup(scheduled=first is not None)})

        self._sequencer.change_waveform(parcel.for_waveform(index), first, answer)

    def _record(self, request: Request, _: Answer) -> dict[str, str]:
        pulses = integer("pulses", request.get("pulses"), 1, 10**9)
        name = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}.capture"
        self._sequencer.record(name, pulses)
        return {"name": name}


def _describe(engine: Engine) -> dict[str, Any]:
    config = engine.config
    return {
        "version": version("notchcast"),
        "channels": config.band.channels,
        "elements": config.array.elements,
        "samples": config.waveform.samples,
        "lengths": [length for _, length in config.matrix_shapes],
        "bandwidth_hz": config.band.bandwidth_hz,
        "sample_rate_hz": config.band.sample_rate_hz,
        "center_hz": config.band.center_hz,
        "tuning_range_hz": config.band.carriers_hz,
        "range_start_hz": config.band.range_start_hz,
        "lead": config.prediction.lead,
        "conventions": transmit.describe(config),
        "topics": DECISION_TOPICS,
        "flags": FLAGS,
        "config": config.signal_path(),
    }
