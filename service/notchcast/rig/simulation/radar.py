"""The simulated controller: transmit, sense, send, and wait for the next decision."""

import secrets
from collections.abc import Container
from time import perf_counter_ns

import numpy as np

from notchcast.config import Config
from notchcast.errors import InputError
from notchcast.rig.scenarios import Episode
from notchcast.rig.signals import NOISE_POWER, Receiver
from notchcast.rig.simulation.choices import Fallback, choice_of
from notchcast.rig.simulation.matrix_scorer import MatrixScorer
from notchcast.tools.pacing import wait_until
from notchcast.tools.patience import WorkerWaiter
from notchcast_kernels.arrays import I64
from notchcast_protocol import NOT_SENSED, Client, Observation
from notchcast_protocol.decision import Decision

_PATIENCE_NS = 5_000_000_000


def _until(time_ns: I64, pulses: int) -> I64:
    """From each pulse to the one `pulses` later. Past the end, the last interval repeats."""
    beyond_ns = time_ns[-1] + (time_ns[-1] - time_ns[-2]) * np.arange(1, pulses + 1)
    return np.append(time_ns, beyond_ns)[pulses:] - time_ns


class Radar:
    def __init__(
        self,
        client: Client,
        config: Config,
        episode: Episode,
        receiver: Receiver,
        scorer: MatrixScorer,
        fallback: Fallback,
    ) -> None:
        self._config, self._fallback, lead = config, fallback, config.prediction.lead
        self._client, self._lead, self._episode = client, lead, episode
        self._receiver, self._scorer = receiver, scorer
        self._run = secrets.randbits(52)
        self._arrived: dict[int, Decision] = {}
        self.sent_ns = np.zeros(len(episode.busy), np.int64)
        self.round_trip_us = np.full(len(episode.busy), np.inf)  # inf without an answer
        self.allowed_us = _until(episode.time_ns, lead) / 1e3
        self.sensed = np.full(episode.busy.shape, NOT_SENSED, np.int8)  # as the service says

    def run(self, patient: bool, rests: Container[int]) -> None:
        """If `patient`, time stands still until each decision has come and each search has ended,
        and before each pulse of `rests` until the service's worker has finished.

        The schedule slips whenever the simulator itself falls behind, so that the service always
        gets its full `lead` intervals.
        """
        intervals_ns, due_ns = _until(self._episode.time_ns, 1).tolist(), 0
        worker = WorkerWaiter(self._client)
        for pulse, lost in enumerate(self._episode.lost):
            if patient and pulse in rests:
                worker.finish_jobs()
            observation = self._transmit_and_sense(pulse)
            wait_until(due_ns)
            self.sent_ns[pulse] = sent_ns = perf_counter_ns()
            due_ns = sent_ns + intervals_ns[pulse]
            if not lost:
                self._client.send(observation)
                last = pulse == len(self.sent_ns) - 1
                deadline_ns = sent_ns + _PATIENCE_NS if patient or last else due_ns
                self._collect(pulse, deadline_ns, patient)
                if patient:
                    worker.decided()

    def _transmit_and_sense(self, pulse: int) -> Observation:
        episode, scorer = self._episode, self._scorer
        decision = self._arrived.pop(pulse, None)
        scorer.add(pulse, self._fallback(pulse, decision.matrix if decision else None))
        decided = choice_of(self._config, episode, pulse + self._lead)
        return Observation(
            pulse,
            self._run,
            transmitted=episode.transmit(pulse, ~scorer.used[pulse]),
            spectrum=self._receiver.spectrum(episode.sensed(pulse)),
            noise_power=NOISE_POWER if episode.scenario.noise_known else None,
            **episode.bearings(pulse),
            center_hz=choice_of(self._config, episode, pulse).center_hz,
            next_center_hz=decided.center_hz,
            waveform=decided.waveform,
            **episode.times(pulse, self._lead),
        )

    def _collect(self, pulse: int, deadline_ns: int, patient: bool) -> None:
        """Take decisions until the one that answers `pulse`, or until the deadline."""
        while decision := self._client.next_decision((deadline_ns - perf_counter_ns()) / 1e9):
            observed = decision.observed_pulse
            self.round_trip_us[observed] = (perf_counter_ns() - self.sent_ns[observed]) / 1e3
            self.sensed[observed] = decision.busy
            if patient or self.round_trip_us[observed] <= self.allowed_us[observed]:
                self._arrived[observed + self._lead] = decision
            if observed == pulse:
                return
        if refusals := self._client.refusals():
            raise InputError(f"the service refused a pulse: {refusals[0]['detail']}")
        if not self._client.alive:
            raise InputError(f"the service stopped answering at pulse {pulse}")
