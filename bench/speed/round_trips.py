"""Round trips over ZeroMQ, each beside a bare echo of the same bytes."""

import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from bench.pages import DOCS, table
from bench.wire import SIZES, TRAFFIC, Target, interleaved, with_shared_memory
from notchcast import Config
from notchcast.server.keys import make_keys
from notchcast.tools.latency import measure
from notchcast.tools.traffic import traffic

NUMPY = {
    "NumPy, blocking": ["plain_numpy", "blocking"],
    "NumPy, polling": ["plain_numpy"],
    "NumPy, polling, one tone": ["plain_numpy", "one-tone"],
}


def compare(tables, topics, rate_hz, pulses, peers=(), turn=500, **options):
    commands = {"notchcast": None, "echo": ["echo", *topics]} | dict(peers)
    with ExitStack() as stack:
        targets = {
            name: stack.enter_context(Target(tables, topics, peer, **options))
            for name, peer in commands.items()
        }
        return interleaved(targets, rate_hz, pulses, turn)


def cells(trips, name, *percentiles):
    """Each percentile in µs, with its ratio to the echo's."""
    own, echo = trips[name].percentiles_us(), trips["echo"].percentiles_us()
    ratio = "{:.0f}" if name == "echo" else "{:.0f} ({:.2f}×)"
    return [ratio.format(own[p], own[p] / echo[p]) for p in percentiles]


def round_trips():
    rows = []
    for size, topic, transport, rate_hz in [
        ("reference", "matrix", "ipc", 2000),
        ("reference", "matrix", "tcp", 2000),
        ("reference", "factors", "ipc", 2000),
        ("small", "matrix", "ipc", 2000),
        ("large", "factors", "ipc", 2000),
        ("large", "matrix", "ipc", 500),
    ]:
        peers = NUMPY if (size, topic) == ("reference", "matrix") else {}
        # The large size's masks hardly ever recur, so there are few designs to wait for.
        options = {"transport": transport, "settled": size != "large", **TRAFFIC[size]}
        trips = compare(SIZES[size], [topic], rate_hz, 3 * rate_hz, peers, **options)
        for name in trips:
            case = f"{size}, `{topic}`, {transport}" if name == "notchcast" else ""
            rows.append((case, name, *cells(trips, name, "p50", "p99")))
        if peers and transport == "ipc":
            plot(trips)
    return table(["Case", "Service", "p50, µs", "p99, µs"], rows)


def plot(trips):
    figure, axes = plt.subplots(figsize=(8, 3.6), layout="constrained")
    shares = 1 - np.geomspace(0.99, 1e-2, 200)
    for (name, measured), colour in zip(
        trips.items(), ["#007a5e", "0.4", "#8c2d04", "#d9531e", "#e9a384"], strict=True
    ):
        axes.plot(1 / (1 - shares), np.quantile(measured.times_us, shares), colour, label=name)
    axes.set(xscale="log", xlabel="Percentile", ylabel="Round trip, µs", ylim=(0, None))
    axes.set_title("1024 bins in, a 16 × 1024 matrix out, over ipc")
    axes.set_xticks([2, 4, 10, 20, 100], ["50", "75", "90", "95", "99"])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(DOCS / "images/latency.png", dpi=110)


def tail():
    trips = compare({}, ["matrix"], 2000, 100_000, turn=2000)
    percentiles = "p50", "p99", "p99.9", "max"
    rows = [(name, *cells(trips, name, *percentiles), trips[name].skipped) for name in trips]
    return table(["Service", *(f"{p}, µs" for p in percentiles), "Skipped"], rows)


def rates():
    trips = compare({"prediction": {"lead": 2}}, ["factors"], 5000, 100_000, turn=5000)
    late = (f"{trips[name].late_share(400):.3%}" for name in trips)
    rows = [("Late at 5 kHz with lead 2, `factors`", "{} (the echo: {})".format(*late))]
    for lead, rate_hz in (1, 10_000), (64, 10_000), (64, 15_000):
        with Target({"prediction": {"lead": lead}}, ["state", "factors"]) as target:
            held = target.drive(rate_hz, 30 * rate_hz)
        p50_us = held.percentiles_us()["p50"]
        figures = f"{held.skipped:,} of {30 * rate_hz:,} skipped; p50 {p50_us:.0f} µs"
        rows.append(
            (f"30 s at {rate_hz // 1000} kHz with lead {lead}, `state` + `factors`", figures)
        )
    return table(["Measure", "Result"], rows)


def features():
    with tempfile.TemporaryDirectory() as folder:
        cases = fixed_features(Path(folder)) | moving_features()
        rows = [(name, *through_the_client(**case)) for name, case in cases.items()]
    headings = "ipc, p50, µs", "p99, µs", "Shared memory, p50, µs", "p99, µs"
    return table(["Change", *headings], rows)


def fixed_features(folder):
    mimo, (_, key_file) = folder / "mimo.npy", make_keys(folder, "service")
    np.save(mimo, np.exp(2j * np.pi * np.random.default_rng(0).random((16, 1024))))
    wide = {"band": {"channels": 256}, "waveform": {"samples": 4096}}
    return {
        "The reference size": {},
        "`state` as well": {"topics": ["state", "matrix"]},
        "`int16` instead": {"topics": ["int16"]},
        "Lead 64": {"tables": {"prediction": {"lead": 64}}},
        "`state` as well, with a horizon of 8": {"topics": ["state", "matrix"], "horizon": 8},
        "Eight tracks": {"emitters": 8},
        "10,240 bins": {"bins": 10_240},
        "10,240 samples": {"tables": {"waveform": {"samples": 10_240}}},
        "M = 256, with 4096 samples and bins": {"tables": wide, "bins": 4096},
        "MIMO": {"tables": {"waveform": {"file": mimo}}},
        "Constant modulus": {"tables": {"waveform": {"constant_modulus": True}}},
        "Two positions": {"positions_m": [[3e3, 9e3, 1e3], [-6e3, 8e3, 1e3]]},
        "Three more subscribers over ipc": {"listeners": 3},
        "CURVE": {"tables": {"security": {"key_file": key_file}}},
    }


def moving_features():
    """Each at a usual size, and at about ten times that."""
    cases = {}
    for count in 4, 40:
        cases[f"Timestamps, with {count} pulse times"] = {"each": partial(jittered_times, count)}
    for count in 4, 40:
        cases[f"{count} standby pulses"] = {"standby_pulses": count}
    for bands in 2, 20:
        cases[f"A carrier that hops over {bands} bands"] = hopping_carrier(bands)
    for count in 2, 16:
        cases[f"A bank of {count} waveforms"] = {
            "tables": {"waveform": {"lengths": [1024 + 8 * each for each in range(count)]}},
            "each": lambda pulse, count=count: {"waveform": pulse % count},
        }
    for side in 4, 13:
        cases[f"A plane of {side} × {side}, `factors`"] = {
            "tables": {"array": {"rows": side, "columns": side}},
            "topics": ["factors"],
            "doa_elevation_deg": [12.0, -7.0],
        }
    return cases


def jittered_times(count, pulse):
    times_ns = [
        2_000_000 * each + each * 7919 % 200_000 for each in range(pulse, pulse + count + 1)
    ]
    return {"time_ns": times_ns[0], "pulse_times_ns": times_ns[1:]}


def hopping_carrier(bands):
    band = Config().band
    carriers_hz = (band.center_hz + band.bandwidth_hz * np.arange(bands)).tolist()
    return {
        "tables": {"band": {"tuning_range_hz": [carriers_hz[0], carriers_hz[-1]]}},
        "each": lambda pulse: {
            "center_hz": carriers_hz[7 * pulse % bands],
            "next_center_hz": carriers_hz[7 * (pulse + 1) % bands],
        },
    }


def through_the_client(
    tables=None, topics=("matrix",), listeners=0, emitters=2, bins=1024, each=None, **extra
):
    figures = []
    with Target((tables or {}) | with_shared_memory(), [], settled=False) as target:
        for _ in range(listeners):
            target.start_listener(topics)
        made = traffic(target.config.band.channels, bins, emitters, seed=1)
        fields = [keys | extra | (each(n) if each else {}) for n, keys in enumerate(made)]
        for shared in False, True:
            with target.service.client(topics, shared_memory=shared) as client:
                trips = measure(client, fields, 500, 2.0).percentiles_us()
            figures += f"{trips['p50']:.0f}", f"{trips['p99']:.0f}"
    return figures
