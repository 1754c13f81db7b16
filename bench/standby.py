"""What a controller has to transmit while the service is stopped. Takes under a minute."""

import secrets
import signal
from collections import Counter
from time import perf_counter_ns

import numpy as np

from bench.pages import main, table
from notchcast import Config, Observation
from notchcast.tools.launch import running_service
from notchcast.tools.pacing import wait_until

INTERVAL_NS = 4_000_000
LEARNING, PULSES, EVERY, STALL = 600, 1600, 200, 20
CHANNELS = Config().band.channels
HOPS = np.random.default_rng(23).integers(CHANNELS, size=23)


def busy(pulse):
    return np.arange(CHANNELS) == HOPS[pulse % len(HOPS)]


def is_right(decision, pulse):
    if decision is None or not decision.valid or (decision.notched != busy(pulse)).any():
        return False
    power = np.abs(np.fft.fftshift(np.fft.fft(decision.matrix[0]))) ** 2
    return power.reshape(CHANNELS, -1)[busy(pulse)].max() < 1e-4 * power.mean()


def fly(service, client, standby_pulses):
    """With nothing at the deadline, the controller repeats its last matrix."""
    client.command("reset")
    counts, last, due_ns = Counter(), None, perf_counter_ns()
    for pulse in range(LEARNING + PULSES):
        if pulse >= LEARNING and pulse % EVERY in (0, STALL):
            service.process.send_signal(signal.SIGCONT if pulse % EVERY else signal.SIGSTOP)
        client.send(Observation(pulse, busy=busy(pulse), standby_pulses=standby_pulses))
        due_ns = max(due_ns, perf_counter_ns()) + INTERVAL_NS
        decision = client.decision(pulse + 1, (due_ns - perf_counter_ns()) / 1e9)
        last = decision or last
        if pulse >= LEARNING:
            counts[decision and ("standby" if "standby" in decision.flags else "fresh")] += 1
            counts["wrong"] += not is_right(last, pulse + 1)
        wait_until(due_ns)
    return [f"{counts[kind] / PULSES:.1%}" for kind in ("fresh", "standby")] + [counts["wrong"]]


def stalls():
    rows, sockets = [], {"shared_memory": f"bench-{secrets.token_hex(4)}"}
    with running_service(Config.parse({"sockets": sockets})) as service:
        for name, standby_pulses in ("ZeroMQ", 0), ("ZeroMQ", 32), ("Shared memory", 32):
            with service.client(shared_memory=name != "ZeroMQ") as client:
                try:
                    rows.append([name, standby_pulses, *fly(service, client, standby_pulses)])
                finally:
                    service.process.send_signal(signal.SIGCONT)
    wrong = f"No right matrix, of {PULSES}"
    return table(["Transport", "`standby_pulses`", "Fresh", "Standby", wrong], rows)


if __name__ == "__main__":
    main("standby", stalls)
