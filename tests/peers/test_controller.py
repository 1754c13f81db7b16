import secrets
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack

import msgpack
import pytest

from notchcast import Config
from notchcast.tools.launch import Service, running_service

LEAD = 40  # 200 ms of slack, so that only the scripted decisions are missing
SIZES = {"channels": 4, "elements": 1, "samples": 8, "lead": LEAD}
SIZES |= {"bandwidth_hz": 1e6, "sample_rate_hz": 1_000_000}


def has_library(name):
    return subprocess.run(["pkg-config", "--exists", name]).returncode == 0


@pytest.fixture(scope="module")
def controller(deploy, tmp_path_factory):
    tools = all(map(shutil.which, ["cc", "make", "pkg-config"]))
    if not (tools and has_library("libzmq") and any(map(has_library, ["msgpack-c", "msgpack"]))):
        pytest.skip("the C controller needs cc, make, pkg-config, libzmq3-dev and libmsgpack-dev")
    folder = shutil.copytree(deploy / "controller", tmp_path_factory.mktemp("c") / "controller")
    subprocess.run(["make", "-B", "CFLAGS=-O2 -Wall -Wextra -Werror"], cwd=folder, check=True)

    def run(endpoints, *options, meanwhile=lambda process: None):
        addresses = [word for name, at in dict(endpoints).items() for word in (f"-{name[0]}", at)]
        command = [folder / "controller", *addresses, *map(str, options)]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as process:
            try:
                meanwhile(process)
                output = process.communicate(timeout=60)
            finally:
                process.kill()
        return subprocess.CompletedProcess(command, process.returncode, *output)

    return run


def counts(result):
    pairs = (each.split("=") for each in result.stdout.splitlines()[-1].split())
    return {name: int(count) for name, count in pairs}


@pytest.mark.parametrize("shared", [False, True], ids=["zeromq", "shared memory"])
def test_it_dodges_a_sweep_with_the_real_service(controller, service, shared):
    sockets = service.config.sockets
    result = counts(controller(sockets if shared else sockets.endpoints, "-n", 400, "-i", 8000))
    assert result["fresh"] > 300
    assert result["collisions"] < 60 + result["held"]  # reacting would collide on every pulse
    assert result["refused"] == 0


def test_it_says_when_another_controller_has_the_shared_memory(controller, service):
    with service.client(shared_memory=True):
        result = controller(service.config.sockets)
    assert result.returncode == 1
    assert "another controller has the shared memory" in result.stderr


def test_it_finds_the_shared_memory_again_after_the_service_is_killed(controller):
    config = Config.parse(
        {"prediction": {"lead": 16}, "sockets": {"shared_memory": f"test-{secrets.token_hex(6)}"}}
    )

    def wait_for_pulses(serving):
        with serving.client([]) as client:
            deadline_s = time.monotonic() + 30
            while client.command("status")["pulses"]["decided"] < 60:
                assert time.monotonic() < deadline_s
                time.sleep(0.05)

    def restart(process):
        wait_for_pulses(first)
        first.process.kill()
        first.stop()
        second = Service(first.config_file)
        try:
            wait_for_pulses(second)
            process.send_signal(signal.SIGINT)
        finally:
            second.stop()

    with running_service(config) as first:
        result = counts(controller(first.config.sockets, "-n", 10**6, meanwhile=restart))
    assert result["unsent"] > 0
    assert result["fresh"] > 40


def test_it_holds_a_late_decision_briefly_and_then_falls_silent(controller, scripted_service):
    def answer(observation):
        pulse = observation["pulse"] + LEAD
        header = {"v": 1, "run": observation["run"] + (pulse == 60), "pulse": pulse}
        header["valid"] = pulse != 65
        if pulse == 75:
            yield [b"matrix", b"\xc1", b"", b"more frames than there should be"]
        elif pulse not in (50, 51, 52, 53, 66):
            yield [b"matrix", msgpack.packb(header), bytes(8 if pulse == 70 else 64)]

    with scripted_service(SIZES, answer) as endpoints:
        result = controller(endpoints, "-n", 80, "-i", 5000, "-a", 2, "-v")
    expected = dict.fromkeys(range(LEAD), "silent") | dict.fromkeys(range(LEAD, 80), "fresh")
    expected |= dict.fromkeys([50, 51, 60, 75], "held")
    expected |= dict.fromkeys([52, 53, 65, 66, 70], "silent")
    assert result.stdout.splitlines()[:-1] == [f"{pulse} {did}" for pulse, did in expected.items()]


def test_only_the_same_waveform_stands_in_for_a_late_decision(controller, scripted_service):
    def answer(observation):
        pulse, index = observation["pulse"] + LEAD, observation["waveform"]
        header = {"v": 1, "run": observation["run"], "pulse": pulse, "valid": True}
        if pulse not in (50, 52, 55):
            samples = bytes(8 * [8, 20][index])
            yield [b"matrix", msgpack.packb(header | {"waveform_index": index}), samples]

    with scripted_service(SIZES | {"lengths": [8, 20]}, answer) as endpoints:
        result = controller(endpoints, "-n", 60, "-i", 5000, "-a", 2, "-v")
    expected = dict.fromkeys(range(LEAD, 60), "fresh") | {50: "held", 52: "silent", 55: "held"}
    assert result.stdout.splitlines()[LEAD:-1] == [f"{n} {did}" for n, did in expected.items()]


def test_a_standby_decision_serves_only_its_own_waveform_and_setup(controller, scripted_service):
    def answer(observation):
        def message(pulse, **keys):
            header = {"v": 1, "run": observation["run"], "pulse": pulse, "valid": True}
            header |= {"waveform_index": pulse % 2, "setup": "old"} | keys
            return [b"matrix", msgpack.packb(header), bytes(64)]

        pulse, made_for = observation["pulse"] + LEAD, [None, 0, None, None]
        if pulse not in (50, 51, 57, 58):
            yield message(pulse, setup="old" if pulse < 55 else "new")
        if pulse == 45:
            assert observation["standby_pulses"] == 32
            yield from (message(each, made_for=made_for) for each in (49, 50, 55, 57))
            yield message(51, made_for=made_for, waveform_index=0)
            yield message(58, made_for=made_for, setup="new")

    with scripted_service(SIZES | {"lengths": [8, 8]}, answer) as endpoints:
        result = controller(endpoints, "-n", 60, "-i", 5000, "-a", 0, "-v")
    expected = dict.fromkeys(range(LEAD, 60), "fresh")
    expected |= {50: "standby", 51: "silent", 57: "silent", 58: "standby"}
    assert result.stdout.splitlines()[LEAD:-1] == [f"{n} {did}" for n, did in expected.items()]


@pytest.mark.parametrize("replaced", [False, True])
def test_standby_decisions_outlive_their_service_but_not_the_start_of_another(
    controller, scripted_service, replaced
):
    def answer(observation):
        header = {"v": 1, "run": observation["run"], "pulse": 199, "valid": True, "made_for": []}
        yield [b"matrix", msgpack.packb(header), bytes(64)]
        observed.append(observation["pulse"])

    def restart(process):
        while len(observed) < 10 and process.poll() is None:
            time.sleep(0.005)
        services.close()
        time.sleep(0.2)
        if replaced:
            services.enter_context(scripted_service(SIZES, lambda _: ()))

    observed = []
    with ExitStack() as services:
        endpoints = services.enter_context(scripted_service(SIZES, answer))
        result = controller(endpoints, "-n", 200, "-i", 8000, meanwhile=restart)
    assert counts(result)["standby"] == (not replaced)


def test_standby_decisions_carry_it_through_a_stall_of_the_service(controller, service):
    def stall(process):
        with service.client(["state"]) as watcher:
            while process.poll() is None and getattr(watcher.next_decision(1), "pulse", 0) < 300:
                pass
        service.process.send_signal(signal.SIGSTOP)
        time.sleep(20 * 0.008)
        service.process.send_signal(signal.SIGCONT)

    options = "-n", 380, "-i", 8000, "-b", 64, "-v"
    result = controller(service.config.sockets.endpoints, *options, meanwhile=stall)
    did = [line.split()[1] for line in result.stdout.splitlines()[300:-1]]
    assert did.count("standby") >= 14
    assert "held" not in did
    assert did.count("silent") <= counts(result)["unsent"]  # only for a stall of its own


def test_after_a_stall_it_transmits_nothing_decided_before_it(controller, scripted_service):
    observed = []

    def answer(observation):
        observed.append(observation["pulse"])
        header = {"v": 1, "run": observation["run"], "pulse": observed[-1] + LEAD, "valid": True}
        yield [b"matrix", msgpack.packb(header), bytes(64)]

    def stall(process):
        while len(observed) < LEAD + 10 and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(signal.SIGSTOP)
        time.sleep(1.0)
        stalled_at.append(observed[-1])
        process.send_signal(signal.SIGCONT)

    stalled_at = []
    with scripted_service(SIZES, answer) as endpoints:
        result = controller(endpoints, "-n", 200, "-i", 5000, "-v", meanwhile=stall)
    did = [line.split()[1] for line in result.stdout.splitlines()[:-1]]
    assert "fresh" in did[: stalled_at[0]]
    assert set(did[stalled_at[0] + 3 :][:LEAD]) == {"silent"}


@pytest.mark.parametrize("interval_us", [5000, 0])
def test_it_sends_the_times_of_its_schedule(controller, scripted_service, interval_us):
    seen = []
    with scripted_service(SIZES, lambda observation: seen.append(observation) or ()) as endpoints:
        controller(endpoints, "-n", 60 if interval_us else 20_000, "-i", interval_us)
    assert seen
    if not interval_us:  # times that repeat would be ignored
        assert not any("time_ns" in each for each in seen)
        return
    assert len({each["time_ns"] - 5_000_000 * each["pulse"] for each in seen}) == 1
    assert all(each["pulse_times_ns"] == [each["time_ns"] + LEAD * 5_000_000] for each in seen)


def test_it_says_when_no_service_answers(controller, ipc):
    endpoints = {name: ipc(name) for name in ("observations", "decisions", "control")}
    result = controller(endpoints, "-w", 100)
    assert result.returncode == 1
    assert "no service answers" in result.stderr
