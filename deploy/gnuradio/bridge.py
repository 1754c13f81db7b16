"""Joins GNU Radio's ZeroMQ stream blocks to a running notchcast service. See docs/peers.md.

Each vector from the flowgraph is one pulse's spectrum. For each, the flowgraph gets one pulse back:
N complex vectors of Q, one sample for every element. A pulse without a valid decision is zeros.
"""

import argparse
import secrets
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import zmq
from scipy.signal.windows import blackmanharris

from notchcast import Config
from notchcast.errors import InputError
from notchcast.tools.launch import connect
from notchcast_protocol import Client, Observation, ObservationError, ServiceError
from notchcast_protocol.limits import MAX_STANDBY_PULSES

ITEM_TYPES = {"power": np.dtype("<f4"), "db": np.dtype("<f4"), "iq": np.dtype("<c8")}
SOCKET_TYPES = {"pub": (zmq.SUB, zmq.XPUB), "push": (zmq.PULL, zmq.PUSH)}
QUEUE_MESSAGES = 256


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--config", type=Path, help="the service's TOML file")
    add("--spectra", default="tcp://127.0.0.1:5560", help="where the flowgraph's sink binds")
    add("--samples", default="tcp://127.0.0.1:5561", help="where its source connects")
    add("--sockets", choices=SOCKET_TYPES, default="pub", help="PUB and SUB, or PUSH and PULL")
    add("--key", default="", help="the filter key of the PUB and SUB blocks")
    add("--bins", type=int, default=1024, help="the sink's vector length")
    add("--format", choices=ITEM_TYPES, default="power", help="what the sink's vectors hold")
    add("--deadline-ms", type=float, default=20.0, help="the longest wait for a decision")
    add("--standby-pulses", type=int, default=16, help="decided ahead, in case of a stall")
    options = parser.parse_args()
    if not 0 <= options.standby_pulses <= MAX_STANDBY_PULSES:
        parser.error(f"--standby-pulses is from 0 to {MAX_STANDBY_PULSES}")
    if options.bins < 1:
        parser.error("--bins must be at least 1")
    if options.key and options.sockets == "push":
        parser.error("PUSH and PULL blocks have no key")
    return options


def to_spectra(payload: bytes, bins: int, form: str) -> np.ndarray:
    """A message's vectors as rows of linear power, ascending over the band."""
    item = ITEM_TYPES[form]
    if len(payload) % (bins * item.itemsize):
        raise InputError(
            f"a message of {len(payload)} bytes is not whole vectors of {bins} {item.name}; "
            "match --bins and --format to the sink, and turn off its Pass Tags"
        )
    vectors = np.frombuffer(payload, item).reshape(-1, bins)
    if form == "iq":
        return np.abs(np.fft.fftshift(np.fft.fft(vectors * blackmanharris(bins)), axes=1)) ** 2
    return 10 ** (vectors / 10) if form == "db" else vectors


def incoming(socket: zmq.Socket, options: argparse.Namespace) -> Iterator[np.ndarray]:
    while True:
        *key, payload = socket.recv_multipart()
        if not options.key or key == [options.key.encode()]:  # a subscription is only a prefix
            yield from to_spectra(payload, options.bins, options.format)


def relay(client: Client, options: argparse.Namespace, counts: Counter[str]) -> None:
    layout = client.command("describe")
    silence = np.zeros((layout["elements"], layout["samples"]), "<c8")
    key = [options.key.encode()] if options.key else []
    context = zmq.Context.instance()
    source, sink = (context.socket(kind) for kind in SOCKET_TYPES[options.sockets])
    source.hwm = sink.hwm = QUEUE_MESSAGES
    source.linger = sink.linger = 0
    if options.sockets == "pub":
        source.subscribe(options.key)
    source.connect(options.spectra)
    sink.bind(options.samples)

    def transmit(matrix: np.ndarray) -> None:
        sink.send_multipart([*key, matrix.T.tobytes()])

    print("ready; waiting for the flowgraph", file=sys.stderr, flush=True)
    if options.sockets == "pub":
        sink.recv()  # its subscription: whatever is sent earlier is lost
    for _ in range(layout["lead"]):  # so that pulse n out lines up with vector n in
        transmit(silence)
    run = secrets.randbits(52)
    for pulse, spectrum in enumerate(incoming(source, options)):
        client.send(
            Observation(pulse, run, spectrum=spectrum, standby_pulses=options.standby_pulses)
        )
        decision = client.decision(pulse + layout["lead"], options.deadline_ms / 1000)
        for refusal in client.refusals():
            if refusal["run"] == run:  # the topic also has other controllers' refusals
                raise InputError("the service refused vector {pulse}: {detail}".format(**refusal))
        usable = decision and decision.valid and decision.matrix.shape == silence.shape
        if usable:
            counts["standby" if "standby" in decision.flags else "decided"] += 1
        else:
            counts["invalid" if decision else "late"] += 1
        transmit(decision.matrix if usable else silence)


def main() -> None:
    options = parse_options()
    counts = Counter(decided=0, late=0, invalid=0, standby=0)
    try:
        config = Config.load(options.config) if options.config else Config()
        with connect(config, topics=["matrix"]) as client, suppress(KeyboardInterrupt):
            relay(client, options, counts)
    except (InputError, ObservationError, ServiceError, OSError, zmq.ZMQError) as error:
        sys.exit(f"bridge: {error}")
    print(*(f"{name}={count}" for name, count in counts.items()))


if __name__ == "__main__":
    main()
