"""Plays a recording to the engine or to a running service, and scores what comes back."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from notchcast.config import Config
from notchcast.engine.engine import Engine
from notchcast.errors import InputError
from notchcast.inline import InlineEngine, do_slow_work
from notchcast.recordings import Hints, Recording, open_recording
from notchcast.recordings.busy import RULES
from notchcast.rig.replay.bearings import BearingScores
from notchcast.rig.replay.outcomes import Decide, Pairing, forecast
from notchcast.rig.replay.paced import PacedService
from notchcast.rig.replay.spectrum import SpectrumScores
from notchcast.tools.launch import connect, sole_controller
from notchcast_protocol import Observation

_SAMPLES_PER_CHANNEL = 16  # enough for a deep notch
_NOT_FRESH = (
    "No verdict: the service had learned from earlier pulses, and may remember this recording. "
    "Restart it, or replay without --service."
)


class Job(NamedTuple):
    path: Path | None
    bearing_log: Path | None = None
    hints: Hints = Hints()
    into_service: bool = False
    rate_hz: float | None = None  # into a service; by default near the recording's own
    send_spectra: bool = False


class Replay(NamedTuple):
    summary: dict[str, Any]  # every figure, in plain types
    spectrum: SpectrumScores | None  # what the pictures need
    bearings: BearingScores | None


def replay(
    job: Job, config: Config, on_progress: Callable[[float], object] = lambda share: None
) -> Replay:
    unused = set() if job.send_spectra else config.sensing.model_fields_set - RULES
    with (_into_service if job.into_service else _in_process)(job, config) as started:
        recording, config, decide = started
        lead, cost = config.prediction.lead, config.notch.collision_cost
        spectrum = SpectrumScores(config) if recording.channels else None
        bearings = BearingScores() if recording.has_bearings else None
        pairing = Pairing(lead)
        on_progress(0.0)
        for stretch in map(pairing.bridge_gaps, recording.stretches()):
            made = forecast(stretch, decide, lead, job.send_spectra, recording.has_bearings)
            outcomes = pairing.pair(stretch, made)
            if spectrum:
                spectrum.add(outcomes)
            if bearings:
                bearings.add(outcomes)
            on_progress(recording.progress)
    last_deg = made.doa_deg[-1]
    summary: dict[str, Any] = {
        "recording": recording.describe(),
        "lead": lead,
        "collision_cost": cost,
        "detector": "service" if job.send_spectra else "recording",
        "spectrum": spectrum.summary() if spectrum else None,
        "bearings": bearings.summary() if bearings else None,
        "next": {
            "pulse": int(made.pulses[-1]),
            "p_busy": made.p_busy[-1].tolist(),
            "doa_deg": last_deg[~np.isnan(last_deg)].tolist(),
        },
        "service": decide.summary() if isinstance(decide, PacedService) else None,
    }
    if unused and spectrum:
        summary["recording"]["notes"].append(
            f"Only --send-spectra uses the radar's own sensing.{', sensing.'.join(sorted(unused))}."
        )
    if summary["service"] and not summary["service"]["was_fresh"]:
        for scores in filter(None, (summary["spectrum"], summary["bearings"])):
            scores.update(prediction_helps=None, verdict=_NOT_FRESH)
    return Replay(summary, spectrum, bearings)


def warm_start(engine: Engine, path: Path) -> int:
    """Let `engine` learn from a recording, cut into its own sub-channels. Returns the pulses.

    Its noise floor is not taught: a recording's is in other units than the radar's.
    """
    pulses, config = 0, engine.config
    with open_recording(path, Hints(config.band.channels), sensing=config.sensing) as recording:
        for observation in recording.observations(config.prediction.lead):
            engine.step(observation)
            do_slow_work(engine)
            pulses += 1
    return pulses


Started = Iterator[tuple[Recording, Config, Decide]]


@contextmanager
def _in_process(job: Job, config: Config) -> Started:
    hints = job.hints
    if "channels" in config.band.model_fields_set:
        hints = replace(hints, channels=hints.channels or config.band.channels)
    with open_recording(job.path, hints, job.bearing_log, config.sensing) as recording:
        sections = {"band", "array", "notch", "sensing", "prediction", "bearings"}
        table = config.model_dump(include=sections)
        channels = recording.channels or config.band.channels
        table["band"] |= {"channels": channels, "tuning_range_hz": None}  # it never retunes
        # Which sub-channels are notched does not depend on the waveform, so any that fits will do.
        least = _SAMPLES_PER_CHANNEL * channels
        least *= math.ceil(config.band.sample_rate_hz / config.band.bandwidth_hz)
        table["waveform"] = {"samples": max(1024, least), "redesign": False}
        engine = InlineEngine(Config.parse(table))

        def decide(observation: Observation) -> tuple[Any, np.ndarray]:
            decision = engine.step(observation)
            assert decision is not None  # the pulses ascend
            return decision, decision.notched

        yield recording, engine.config, decide


@contextmanager
def _into_service(job: Job, config: Config) -> Started:
    with connect(config) as client, sole_controller(client):
        config = Config.parse(client.command("describe")["config"])
        channels = config.band.channels
        if job.hints.channels not in (None, channels):
            raise InputError(f"the service has {channels} sub-channels; leave out --channels")
        hints = replace(job.hints, channels=channels)
        with open_recording(job.path, hints, job.bearing_log, config.sensing) as recording:
            paced = PacedService(client, config, job.rate_hz, recording.interval_s)
            yield recording, config, paced
