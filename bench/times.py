"""Uneven pulses: how well bearings and positions are predicted, and what is claimed by chance."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy.signal import sawtooth
from scipy.stats import gmean

from bench.pages import main, table
from notchcast import Config, Engine
from notchcast.inline import InlineEngine
from notchcast.rig.scenarios import SCHEDULES, find_scenario
from notchcast_kernels.arrays import F64, I64
from notchcast_protocol import Observation

RATE_HZ, PULSES, WARM_UP, SEEDS = 2000, 600, 150, range(5000, 5004)
NOISE_DEG, NOISE_M = 0.05, 0.5
UNLEARNABLE = "tdd-traffic", "wifi-delayed", "ble-2", "gsm-random", "random-hops"
CHANCE_PULSES, CLAIMS = 20_000, (0, 0.1, 0.5, 0.9, 1)
# Of time in even intervals, and a speed near 1.
PATHS: dict[str, Callable[[F64, float], F64]] = {
    "drift": lambda t, speed: -30 + 0.08 * speed * t,
    "pass": lambda t, speed: np.degrees(np.arctan(0.006 * speed * (t - 400))),
    "weave": lambda t, speed: 20 + 8 * np.sin(2 * np.pi * speed * t / 150),
    "scan": lambda t, speed: 20 + 6 * sawtooth(2 * np.pi * speed * t / 40, 0.5),
}


def circling_m(t: F64, speed: float) -> F64:
    turned = 0.01 * speed * t
    return np.column_stack((400 * np.cos(turned), 1000 + 400 * np.sin(turned), 100 + 0 * t))


def predicted_deg(time_ns: I64, key: str, reports: F64, lead: int, timed: bool) -> F64:
    engine = Engine(Config.parse({"prediction": {"lead": lead}}))
    predicted = np.full(PULSES, np.nan)
    for pulse in range(PULSES):
        times = {"time_ns": int(time_ns[pulse]), "pulse_times_ns": time_ns[[pulse + lead]]}
        seen = Observation(pulse, **{key: reports[[pulse]]}, **(times if timed else {}))
        predicted[pulse] = np.append(engine.step(seen).doa_deg, np.nan)[0]
    return predicted


def error_deg(path: str, schedule: str, lead: int, timed: bool, seed: int) -> float:
    rng = np.random.default_rng(seed)
    time_ns, speed = (
        SCHEDULES[schedule].times_ns(PULSES + lead, RATE_HZ, rng),
        rng.uniform(0.7, 1.4),
    )
    t = time_ns * RATE_HZ / 1e9
    if path in PATHS:
        true_deg = PATHS[path](t, speed)
        key, reports = "doa_deg", rng.normal(true_deg, NOISE_DEG)
    else:
        true_m = circling_m(t, speed)
        true_deg = np.degrees(np.arcsin(true_m[:, 0] / np.linalg.norm(true_m, axis=1)))
        key, reports = "positions_m", rng.normal(true_m, NOISE_M)
    errors = predicted_deg(time_ns, key, reports, lead, timed) - true_deg[lead:]
    return float(np.sqrt(np.mean(errors[WARM_UP:] ** 2)))


def motion() -> str:
    def cell(path: str, schedule: str, lead: int) -> str:
        return " / ".join(
            f"{1e3 * gmean([error_deg(path, schedule, lead, timed, seed) for seed in SEEDS]):.0f}"
            for timed in (True, False)
        )

    return table(
        ["RMS error in millidegrees, with times / without", *SCHEDULES],
        (
            [f"{path}, lead {lead}", *(cell(path, schedule, lead) for schedule in SCHEDULES)]
            for path in (*PATHS, "positions in a circle")
            for lead in (1, 4)
        ),
    )


def chance() -> str:
    """What is said of emitters that cannot be learned, beside what then happens."""

    def row(name: str) -> list[str]:
        episode = find_scenario(name, "jitter").draw(CHANCE_PULSES + 1, 16, SEEDS[0], RATE_HZ)
        engine = InlineEngine(Config.parse({"band": {"channels": 16}}))
        seen = (episode.observation(n, **episode.times(n, 1)) for n in range(CHANCE_PULSES))
        p_busy = np.array([engine.step(each).p_busy for each in seen])[CHANCE_PULSES // 2 :]
        busy, bins = episode.busy[-len(p_busy) :], np.digitize(p_busy, CLAIMS[1:-1])
        claims = (bins == each for each in range(len(CLAIMS) - 1))
        return [
            f"`{name}`",
            *(
                f"{p_busy[cells].mean():.3f} / {busy[cells].mean():.3f} ({cells.sum()})"
                if cells.any()
                else "never"
                for cells in claims
            ),
        ]

    ranges = (f"{low}–{high}" for low, high in pairwise(CLAIMS))
    return table(["Mean `p_busy` / share busy (cells)", *ranges], map(row, UNLEARNABLE))


if __name__ == "__main__":
    main("times", motion, chance)
