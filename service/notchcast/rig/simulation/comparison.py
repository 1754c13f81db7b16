"""One scenario three ways: no notch, a notch on what was last sensed, and the service's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import tomli_w
from threadpoolctl import threadpool_limits

from notchcast.config import Config
from notchcast.engine.transmit import prepare
from notchcast.engine.transmit.transmitters import Transmitters
from notchcast.errors import InputError
from notchcast.rig.scenarios import Episode, Scenario
from notchcast.rig.signals import Receiver, draw_carriers
from notchcast.rig.simulation.choices import Choice, Fallback, choice_of
from notchcast.rig.simulation.interval import Interval, Sighting
from notchcast.rig.simulation.matrix_scorer import INTERVAL_PULSES, MatrixScorer
from notchcast.rig.simulation.radar import Radar
from notchcast_kernels.arrays import C64, F64
from notchcast_kernels.transmit.beams import MAX_TRACKS
from notchcast_protocol import Client

POLICIES = {"no_notch": "No notch", "react": "Sense and react", "predict": "Predict"}
# "excise" sends what "no_notch" does. It and those that notch cut the interference out on receive.
RADARS = {"no_notch": POLICIES["no_notch"], "excise": "Excise on receive"} | POLICIES

_LEARNING_PULSES = 100
_PERCENTILES = {"p50": 50, "p90": 90, "p99": 99, "max": 100}
_NO_TRACKS = np.zeros((0, 4))


@dataclass(frozen=True)
class Comparison:
    config: Config
    episode: Episode
    radar: Radar
    scorers: dict[str, MatrixScorer]  # by the keys of POLICIES
    sightings: dict[str, Sighting]  # by the keys of RADARS, if the scenario has targets
    rate_hz: float

    @property
    def scored(self) -> slice:
        return slice(_learning(len(self.episode.busy)), None)

    def summary(self) -> dict[str, Any]:
        """In plain types."""
        pulses, sent_ns = len(self.episode.busy), self.radar.sent_ns
        times_us = self.radar.round_trip_us[~self.episode.lost]
        answered_us = times_us[np.isfinite(times_us)]
        deadline_us = self.config.prediction.lead * 1e6 / self.rate_hz
        return {
            "pulses": pulses,
            "learning_pulses": self.scored.start,
            "rate_hz": self.rate_hz,
            "achieved_rate_hz": float((pulses - 1) * 1e9 / (sent_ns[-1] - sent_ns[0])),
            "deadline_us": deadline_us,
            "lost": int(self.episode.lost.sum()),
            "late": int(np.sum(times_us > self.radar.allowed_us[~self.episode.lost])),
            "round_trip_us": {
                name: float(np.percentile(answered_us, percent)) if answered_us.size else None
                for name, percent in _PERCENTILES.items()
            },
            **{
                name: scorer.figures(self.scored)._asdict() for name, scorer in self.scorers.items()
            },
            "targets": len(self.episode.scenario.targets),
            "detection": {name: each.figures() for name, each in self.sightings.items()},
        }


def compare(
    client: Client,
    scenario: Scenario,
    pulses: int,
    *,
    rate_hz: float,
    seed: int = 0,
    patient: bool = False,
) -> Comparison:
    """Drive the service of `client`, which must have the topics `state` and `matrix`."""
    config = Config.parse(client.command("describe")["config"])
    if needed := scenario.settings_for(config):
        lines = tomli_w.dumps(needed).rstrip()
        raise InputError(f"for this scenario, start the service with a config that has:\n{lines}")
    episode = scenario.draw(pulses, config.band.channels, seed, rate_hz, config.band)
    rng = np.random.default_rng(seed)
    carriers, bank = draw_carriers(scenario, rng), Transmitters(config)
    clear = np.zeros(config.band.channels)
    unnotched = [each.decide(clear, _NO_TRACKS, None).matrix() for each in bank.each]
    if not all(matrix.any() for matrix in unnotched):
        raise InputError("the protected bands and sectors leave no pulse to simulate")
    scorers = {
        name: MatrixScorer(config, episode, carriers, unnotched, np.random.default_rng(seed + 1))
        for name in POLICIES
    }
    receiver, lead = Receiver(scenario, carriers, config.band, rng), config.prediction.lead
    radar = Radar(
        client, config, episode, receiver, scorers["predict"], Fallback(config, episode, unnotched)
    )
    rests = {_learning(pulses), pulses - INTERVAL_PULSES - lead}  # at which designs catch up
    with threadpool_limits(1):  # BLAS threads would spin on the service's core
        radar.run(patient, rests)

    # The other two are made here, afterwards, with the service's own sensing and transmitter.
    reaction, plain = Fallback(config, episode, unnotched), dict[Choice, C64]()
    for pulse in range(pulses):
        while pulse in rests and (wanted := bank.request()):
            bank.install(prepare(config, wanted))
        choice, matrix = choice_of(config, episode, pulse), None
        (transmitter := bank.each[choice.waveform]).tune(choice.center_hz)
        if choice not in plain:
            plain = {each: plain[each] for each in plain if each.center_hz == choice.center_hz}
            plain[choice] = transmitter.decide(clear, _NO_TRACKS, None).matrix()
        scorers["no_notch"].add(pulse, plain[choice])
        if (seen := pulse - lead) >= 0 and np.isfinite(radar.round_trip_us[seen]):
            busy = episode.tuning.carried(radar.sensed[seen] == 1, seen, pulse).astype(float)
            matrix = transmitter.decide(busy, _as_measured(episode, seen), None).matrix()
        scorers["react"].add(pulse, reaction(pulse, matrix))
    sightings = _receive(Interval(config, episode, rng), radar, scorers) if scenario.targets else {}
    return Comparison(config, episode, radar, scorers, sightings, rate_hz)


def _learning(pulses: int) -> int:
    return min(_LEARNING_PULSES, pulses // 2)


def _receive(
    interval: Interval, radar: Radar, scorers: dict[str, MatrixScorer]
) -> dict[str, Sighting]:
    plain, *notched = (np.array(scorer.interval) for scorer in scorers.values())
    with threadpool_limits(1):
        excised = [interval.excised(sent, radar.sensed[-len(sent) :]) for sent in (plain, *notched)]
        return dict(zip(RADARS, [interval.unexcised(plain), *excised], strict=True))


def _as_measured(episode: Episode, pulse: int) -> F64:
    """A table of tracks that stay where they were seen. It is spared the false bearings."""
    sigmas_deg = np.array([path.noise_deg for path in episode.scenario.bearings])
    seen_deg, up_deg = episode.measured_deg[pulse], episode.measured_elevation_deg[pulse]
    rows = np.column_stack(np.broadcast_arrays(range(len(up_deg)), seen_deg, sigmas_deg, 1, up_deg))
    return rows[np.isfinite(seen_deg)][:MAX_TRACKS]
