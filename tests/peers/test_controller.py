import shutil
import subprocess

import msgpack
import pytest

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

    def run(endpoints, *options):
        addresses = [word for name, at in dict(endpoints).items() for word in (f"-{name[0]}", at)]
        command = [folder / "controller", *addresses, *map(str, options)]
        return subprocess.run(command, capture_output=True, text=True, timeout=60)

    return run


def counts(result):
    pairs = (each.split("=") for each in result.stdout.splitlines()[-1].split())
    return {name: int(count) for name, count in pairs}


def test_it_dodges_a_sweep_with_the_real_service(controller, service):
    result = counts(controller(service.config.sockets, "-n", 400, "-i", 8000))
    assert result["fresh"] > 300
    assert result["collisions"] < 60 + result["held"]  # reacting would collide on every pulse
    assert result["refused"] == 0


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


def test_it_says_when_no_service_answers(controller, ipc):
    endpoints = {name: ipc(name) for name in ("observations", "decisions", "control")}
    result = controller(endpoints, "-w", 100)
    assert result.returncode == 1
    assert "no service answers" in result.stderr
