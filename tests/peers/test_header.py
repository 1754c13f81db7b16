import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs Linux and cc")
def test_a_flood_from_c_tears_no_observation_and_no_held_matrix(deploy, service, tmp_path):
    source, program = Path(__file__).with_name("flood.c"), tmp_path / "flood"
    options = "-O2", "-Wall", "-Wextra", "-Werror", "-pthread", f"-I{deploy / 'controller'}"
    subprocess.run(["cc", *options, source, "-o", program], check=True)
    with service.client([]) as client:
        before = client.command("status")
        output = subprocess.check_output(
            [program, service.config.sockets.shared_memory], timeout=60
        )
        after = client.command("status")
    sent, _, read = map(int, output.split())
    assert read > 0
    assert after["refused"] == before["refused"]
    assert after["pulses"]["stale"] == before["pulses"]["stale"]
    assert after["observed_pulse"] >= sent - 513  # all but what was still queued
