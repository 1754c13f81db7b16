"""One scenario three ways: no notch, a notch on what was last sensed, and the service's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from notchcast.config import Config
from notchcast.engine.transmit.transmitters import Transmitters
from notchcast.errors import InputError
from notchcast.rig.scenarios import Episode, Scenario
from notchcast.rig.signals import Receiver, draw_carriers
from notchcast.rig.simulation.choices import Choice, Fallback, choice_of
from notchcast.rig.simulation.matrix_scorer import MatrixScorer
from notchcast.rig.simulation.radar import Radar
from notchcast_kernels.arrays import C64, F64
from notchcast_kernels.transmit.beams import MAX_TRACKS
from notchcast_protocol import Client

POLICIES = {"no_notch": "No notch", "react": "Sense and react", "predict": "Predict"}

_LEARNING_PULSES = 100
_PERCENTILES = {"p50": 50, "p90": 90, "p99": 99, "max": 100}
_NO_TRACKS = np.zeros((0, 4))


@dataclass(frozen=True)
class Comparison:
    config: Config
    episode: Episode
    radar: Radar
    scorers: dict[str, MatrixScorer]  # by the keys of POLICIES
    rate_hz: float

    @property
    def scored(self) -> slice:
        return slice(min(_LEARNING_PULSES, len(self.episode.busy) // 2), None)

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
        raise InputError(f"the scenario needs a service whose config has {needed}")
    episode = scenario.draw(pulses, config.band.channels, seed, rate_hz, config.band)
    rng = np.random.default_rng(seed)
    carriers, transmitters = draw_carriers(scenario, rng), Transmitters(config).each
    clear = np.zeros(config.band.channels)
    unnotched = [each.decide(clear, _NO_TRACKS, None).matrix() for each in transmitters]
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
    with threadpool_limits(1):  # BLAS threads would spin on the service's core
        radar.run(patient)

    # The other two are made here, afterwards, by the same notching code from the same sensing.
    reaction, plain = Fallback(config, episode, unnotched), dict[Choice, C64]()
    for pulse in range(pulses):
        choice, matrix = choice_of(config, episode, pulse), None
        (transmitter := transmitters[choice.waveform]).tune(choice.center_hz)
        if choice not in plain:
            plain = {each: plain[each] for each in plain if each.center_hz == choice.center_hz}
            plain[choice] = transmitter.decide(clear, _NO_TRACKS, None).matrix()
        scorers["no_notch"].add(pulse, plain[choice])
        if (seen := pulse - lead) >= 0 and np.isfinite(radar.round_trip_us[seen]):
            busy = episode.tuning.carried(radar.sensed[seen] == 1, seen, pulse).astype(float)
            matrix = transmitter.decide(busy, _as_measured(episode, seen), None).matrix()
        scorers["react"].add(pulse, reaction(pulse, matrix))
    return Comparison(config, episode, radar, scorers, rate_hz)


def _as_measured(episode: Episode, pulse: int) -> F64:
    """A table of tracks that stay where they were seen. It is spared the false bearings."""
    sigmas_deg = np.array([path.noise_deg for path in episode.scenario.bearings])
    seen_deg, up_deg = episode.measured_deg[pulse], episode.measured_elevation_deg[pulse]
    rows = np.column_stack(np.broadcast_arrays(range(len(up_deg)), seen_deg, sigmas_deg, 1, up_deg))
    return rows[np.isfinite(seen_deg)][:MAX_TRACKS]
