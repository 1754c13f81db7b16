"""The example radar, served: a plane, a carrier that moves and a bank, all at once."""

import tomllib
from pathlib import Path

import numpy as np

from notchcast import Observation
from notchcast.rig.capture_replay import CaptureReplay

EXAMPLE = Path(__file__).parents[2] / "deploy/configs/surveillance.toml"
CENTER_HZ, PROTECTED_HZ, EMITTER_DEG = 9.4e9, (9.372e9, 9.378e9), (-35, 25)


def field(decision, bearing_deg, elevation_deg):
    (z, x), (around, up) = np.divmod(np.arange(96), 12), np.radians([bearing_deg, elevation_deg])
    paths = (x * np.cos(up) * np.sin(around) + z * np.sin(up)) / 2
    return np.exp(-2j * np.pi * paths * decision.center_hz / CENTER_HZ) @ decision.weights


def test_its_claims_hold_and_its_capture_replays(bench):
    tables = tomllib.loads(EXAMPLE.read_text()) | {"storage": {"capture_folder": "captures"}}
    client = bench.client(bench.start(**tables), ("state", "factors"))
    described = client.command("describe")
    assert described["lengths"] == [256, 1024, 4096]
    assert described["tuning_range_hz"] == [9.325e9, 9.475e9]
    assert described["conventions"]["positions_wavelengths"][13] == [0.5, 0.5]
    assert described["conventions"]["field"].endswith("* center_hz / 9400000000)")
    rng, times_ns = np.random.default_rng(0), 40_000 * np.resize([25, 30, 27, 31], 101).cumsum()
    carriers_hz = rng.uniform(9.36e9, 9.4e9, 11).repeat(10)
    for pulse in range(100):
        if pulse == 33:  # within a hold
            name = client.command("record", pulses=1000)["name"]
        hz = carriers_hz[pulse] + np.linspace(-20e6, 20e6, 512)
        seen = Observation(
            pulse,
            spectrum=rng.exponential(1 + 1e3 * (np.abs(hz - 9.39e9) < 2e6)),
            center_hz=carriers_hz[pulse],
            next_center_hz=carriers_hz[pulse + 1],
            waveform=pulse % 3,
            time_ns=int(times_ns[pulse]),
            pulse_times_ns=[int(times_ns[pulse + 1])],
            doa_deg=rng.normal(EMITTER_DEG[:1], 0.05),
            doa_elevation_deg=rng.normal(EMITTER_DEG[1:], 0.05),
            look_deg=pulse % 4,
            standby_pulses=2,
            hold_pulses=10 * (pulse % 30 == 29),
        )
        assert client.send(seen)
        decision = client.decision(pulse + 1, 10.0)
        assert decision.valid and len(decision.waveform) == described["lengths"][pulse % 3]
        power = np.abs(np.fft.fft(decision.waveform, 8 * len(decision.waveform))) ** 2
        hz = decision.center_hz + np.fft.fftfreq(len(power), 1 / 50e6)
        protected = (hz >= PROTECTED_HZ[0]) & (hz <= PROTECTED_HZ[1])
        assert power[protected].max(initial=0) < 1e-6 * power.mean()
        assert pulse < 10 or abs(field(decision, *EMITTER_DEG)) < 1e-3 * abs(field(decision, 1, 0))
    client.command("stop_recording")
    bench.eventually(lambda: client.command("status")["capture"]["finished"])
    replay = CaptureReplay(bench.folder / "captures" / name)
    assert (len(list(replay)), replay.differences) == (67, 0)
