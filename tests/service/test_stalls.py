"""Old news is never taken for new, and no decision is lost unseen."""

import signal
import subprocess
import sys
import time

import msgpack
import zmq

from notchcast import Observation
from notchcast_protocol import Client

PASSIVE = """
import sys, time
from notchcast_protocol import Client
client = Client(*sys.argv[1:], topics=["state"])
assert client.wait_ready(30)
print(flush=True)
while client.newest() is None:
    time.sleep(0.01)
print(flush=True)
input()
seen = set()
for _ in range(200):
    seen.add((client.alive, client.newest() is not None))
    time.sleep(0.001)
print(seen)
"""


def test_a_stopped_service_is_not_alive_and_its_decisions_are_not_new(bench):
    service = bench.start()
    driver, passive = bench.client(service), bench.client(service)
    bench.teach(driver, range(5))
    bench.eventually(passive.newest)
    time.sleep(0.3)  # heartbeats queue up unread
    service.process.send_signal(signal.SIGSTOP)
    try:
        time.sleep(1.2)
        assert passive.newest() is None
        assert not passive.alive
        assert not driver.wait_ready(0)
    finally:
        service.process.send_signal(signal.SIGCONT)
    assert driver.wait_ready(10.0)
    assert bench.eventually(passive.newest).pulse == 5


def test_a_stopped_client_wakes_to_nothing_that_looks_new(bench):
    service = bench.start()
    command = [sys.executable, "-c", PASSIVE, *service.config.sockets.endpoints.values()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    passive = bench.enter_context(subprocess.Popen(command, **pipes))
    bench.callback(passive.kill)
    passive.stdout.readline()
    bench.teach(bench.client(service), range(5))
    passive.stdout.readline()
    passive.send_signal(signal.SIGSTOP)
    time.sleep(0.3)  # heartbeats queue up in the kernel
    service.process.send_signal(signal.SIGSTOP)
    bench.callback(service.process.send_signal, signal.SIGCONT)
    time.sleep(1.2)
    passive.send_signal(signal.SIGCONT)
    assert passive.communicate("\n", 30)[0] == "{(False, False)}\n"


def test_a_client_whose_heartbeats_overflowed_still_finds_the_service_alive(bench, monkeypatch):
    monkeypatch.setattr(Client._connect, "__defaults__", (0, 2))
    client = bench.client(bench.start())
    time.sleep(1.5)
    assert client.alive


def test_a_prompt_reader_gets_every_decision_of_long_bursts(bench):
    service = bench.start(
        array={"elements": 64}, waveform={"samples": 4096}, prediction={"lead": 64}
    )
    client = bench.client(service, ["state", "factors"])
    for first in range(0, 640, 32):
        for pulse in range(first, first + 32):
            assert client.send(Observation(pulse, busy=bench.hop(pulse)))
        for pulse in range(first, first + 32):
            assert client.decision(pulse + 64, 10.0)
    assert client.command("status")["overflows"] == {}


def test_a_subscriber_that_misses_decisions_is_counted_and_the_others_miss_none(bench):
    service = bench.start()
    stalled = bench.socket(zmq.SUB, service.config.sockets.decisions, rcvhwm=1)
    for topic in "matrix", "welcome":
        stalled.subscribe(topic)
    stalled.recv_multipart()
    client = bench.client(service, ["matrix"])
    bench.teach(client, range(400))
    assert client.command("status")["overflows"] == {"matrix": 1}
    while stalled.poll(300):
        stalled.recv_multipart()
    bench.teach(client, [400])
    assert msgpack.unpackb(stalled.recv_multipart()[1])["pulse"] == 401
