"""Replaying a capture through a new engine, and checking each decision against the recorded one."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from notchcast.config import Config
from notchcast.engine.decision import Decision
from notchcast.engine.engine import Engine
from notchcast.engine.fingerprint import fingerprint
from notchcast.engine.parcel import Parcel
from notchcast.errors import InputError
from notchcast.store.capture import read_capture, stored_snapshot
from notchcast.store.export import open_export
from notchcast.store.migrations import FIRST_VERSIONS, VERSIONS, upgrade_parcel
from notchcast_protocol import ObservationError, decode_observation


class CaptureReplay:
    """Iterate for the decisions. The counts and the first difference are then filled in."""

    def __init__(self, path: Path) -> None:
        self._records = read_capture(path)
        if (start := next(self._records, None)) is None:
            raise InputError(f"{path} was cut off before its snapshot was complete")
        _, settings, samples, snapshot, *versions = start
        self._versions = versions[0] if versions else FIRST_VERSIONS
        self.migrated = self._versions != VERSIONS
        self.engine = _new_engine(settings, samples)
        self._restore(snapshot)
        self.observations = self.differences = 0
        self.first_difference: dict[str, Any] | None = None
        self.complete = False

    def __iter__(self) -> Iterator[Decision]:
        for kind, *content in self._records:
            if kind == "observation":
                if decision := self._observe(*content):
                    yield decision
            elif kind == "install":
                parcel = Parcel(*content[0])
                self.engine.install(upgrade_parcel(parcel, self._versions, self.engine.config))
            elif kind == "restore":
                self._restore(*content)
            self.complete = kind == "end"

    def _restore(self, stored: Any) -> None:
        self.engine.restore(stored_snapshot(stored, self._versions, self.engine.config))

    def _observe(self, frame: bytes, recorded: bytes | None) -> Decision | None:
        observation, decision = decode_observation(frame), None
        with suppress(ObservationError):  # the service refused it too, or that is a difference
            decision = self.engine.step(observation)
        replayed = msgpack.packb(fingerprint(decision)) if decision else None
        self.observations += 1
        if replayed != recorded:
            self.differences += 1
            if self.first_difference is None:
                self.first_difference = {"observed_pulse": observation.pulse}
                self.first_difference |= _first_unequal_key(recorded, replayed)
        return decision


def replay_capture(path: Path, export: Path | None, as_json: bool) -> int:
    """Print whether the decisions came out the same. Returns the command's exit code."""
    replay = CaptureReplay(path)
    with ExitStack() as stack:
        write = stack.enter_context(open_export(export, replay.engine.config)) if export else None
        for decision in replay:
            if write:
                write(decision)
    result = {
        "observations": replay.observations,
        "complete": replay.complete,
        "identical": not replay.differences,
        "differences": replay.differences,
        "first_difference": replay.first_difference,
    }
    print(json.dumps(result, indent=2) if as_json else _in_words(replay))
    return int(replay.differences > 0)


def _new_engine(settings: dict[str, Any], samples: Any) -> Engine:
    """The capture brings its own waveforms: the files that its config names are not read."""
    with tempfile.TemporaryDirectory() as folder:

        def saved(index: int, waveform: np.ndarray) -> Path:
            np.save(file := Path(folder, f"{index}.npy"), waveform)
            return file

        if settings["waveform"].get("files"):
            settings["waveform"]["files"] = [saved(*each) for each in enumerate(samples)]
        elif samples is not None:
            settings["waveform"]["file"] = saved(0, samples)
        return Engine(Config.parse(settings))


def _first_unequal_key(recorded: bytes | None, replayed: bytes | None) -> dict[str, Any]:
    then = msgpack.unpackb(recorded) if recorded else {}
    now = msgpack.unpackb(replayed) if replayed else {}
    key = next(key for key in then | now if repr(then.get(key)) != repr(now.get(key)))
    return {"key": key, "recorded": then.get(key), "replayed": now.get(key)}


def _in_words(replay: CaptureReplay) -> str:
    lines = [f"{replay.observations:,} observations replayed."]
    if not replay.complete:
        lines.append("The capture is cut off or damaged after them.")
    if replay.first_difference is None:
        lines.append("Every decision is identical, bit for bit.")
    else:
        first = "at pulse {observed_pulse}: {key!r} was {recorded!r}, and is now {replayed!r}."
        lines.append(
            f"{replay.differences:,} differ, first {first.format(**replay.first_difference)}"
        )
        if replay.migrated:
            lines.append("An earlier notchcast made this capture, and only it gives the same bits.")
    return "\n".join(lines)
