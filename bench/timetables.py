"""How well emitters that keep their own clock are predicted from uneven pulses."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.pages import main, table
from notchcast import Config, Engine, InlineEngine
from notchcast.rig.scenarios import Episode, Scenario
from notchcast.rig.scenarios.schedule import SCHEDULES
from notchcast_kernels.arrays import F64

CHANNELS, SEED, SETTLING_PULSES = 16, 52001, 5000
CONFIG = Config.parse(
    {"waveform": {"redesign": False}}
)  # designs take long, and change no prediction
NOTCH_ABOVE = 1 / (1 + CONFIG.notch.collision_cost)
CONDITIONS = (2000, "jitter", 0), (2000, "dwells", 0.02), (10_000, "stagger", 0.02)
# Each with its period in seconds.
REPEATING: dict[str, tuple[float, dict[str, Any]]] = {
    "TDD": (0.005, {"kind": "tdd"}),
    "beacon": (0.1024, {"kind": "wifi_beacon"}),
    "BLE 1": (0.2775, {"kind": "ble"}),
    "TSCH": (1.12, {"kind": "tsch"}),
    "GSM": (0.107, {"kind": "gsm"}),
    "79 hops": (0.05, {"kind": "hop_list", "hops": 79, "dwell_s": 0.000625}),
    "drone": (1.92, {"kind": "drone_link"}),
    "FMCW": (0.0123, {"kind": "fmcw"}),
    "FMCW of 91 µs": (91e-6, {"kind": "fmcw", "sweep_s": 91e-6}),
    "rotating radar": (4.8, {"kind": "rotating_radar"}),
    "80 ms in 12 s": (12, {"kind": "wifi_beacon", "interval_s": 12, "packet_s": 0.08}),
}
PAIRS = ("GSM", "79 hops"), ("BLE 1", "beacon"), ("TDD", "TSCH"), ("FMCW", "drone")
UNLEARNABLE = {
    "TDD, 40% of slots used": {"kind": "tdd", "traffic": 0.4},
    "beacon, up to 6 ms late": {"kind": "wifi_beacon", "delay_s": 0.006},
    "BLE 2": {"kind": "ble", "algorithm": 2},
    "GSM, pseudo-random": {"kind": "gsm", "sequence": 17},
    "random hops": {"kind": "hop_list", "dwell_s": 0.000625},
}


def draw(emitters: list[dict], pulses: int, rate_hz: int, schedule: str, p_flip: float) -> Episode:
    drifting = [e | {"drift_ppm": ppm} for e, ppm in zip(emitters, (50, -50), strict=False)]
    scenario = Scenario.parse({"emitters": drifting, "p_flip": p_flip})
    scenario = scenario.model_copy(update={"schedule": SCHEDULES[schedule]})
    return scenario.draw(pulses, CHANNELS, SEED + rate_hz + len(schedule), rate_hz)


def predict(engine: Engine, episode: Episode) -> F64:
    p_busy = np.zeros(episode.busy.shape)
    for pulse in range(len(p_busy) - 1):
        p_busy[pulse + 1] = engine.step(
            episode.observation(pulse, **episode.times(pulse, 1))
        ).p_busy
    return p_busy


def missed_and_wasted(names: tuple[str, ...], rate_hz: int, schedule: str, p_flip: float) -> str:
    period = max(REPEATING[name][0] for name in names) * rate_hz
    start = int(max(SETTLING_PULSES, 4 * period))
    pulses = start + int(max(SETTLING_PULSES, period))
    episode = draw([REPEATING[name][1] for name in names], pulses, rate_hz, schedule, p_flip)
    notched, busy = (
        predict(InlineEngine(CONFIG), episode)[start:] > NOTCH_ABOVE,
        episode.busy[start:],
    )
    missed, wasted = (
        100 * cells.sum() / busy.sum() for cells in (busy & ~notched, notched & ~busy)
    )
    return f"{missed:.1f} / {wasted:.1f}"


def protocols() -> str:
    header = [
        f"{hz // 1000} kHz {name}{', flips' if flips else ''}" for hz, name, flips in CONDITIONS
    ]
    rows = (
        [" and ".join(names), *(missed_and_wasted(names, *each) for each in CONDITIONS)]
        for names in (*zip(REPEATING), *PAIRS)
    )
    return table(["emitters", *header], rows)


def unlearnable() -> str:
    def row(name: str, emitter: dict) -> Iterator[str]:
        episode = draw([emitter], 4 * SETTLING_PULSES, 2000, "jitter", 0)
        busy = episode.busy[SETTLING_PULSES:]
        plain, searched = (
            predict(e, episode)[SETTLING_PULSES:] for e in (Engine(CONFIG), InlineEngine(CONFIG))
        )
        yield name
        yield f"{np.mean((searched - busy) ** 2) / np.mean((plain - busy) ** 2):.3f}"
        yield f"{np.sum((searched > 0.9) & ~busy)} of {np.sum(searched > 0.9)}"

    header = [
        "emitter",
        "Brier score ÷ that without the search",
        "idle, of cells with `p_busy` > 0.9",
    ]
    return table(header, ([*row(*each)] for each in UNLEARNABLE.items()))


if __name__ == "__main__":
    main("timetables", protocols, unlearnable)
