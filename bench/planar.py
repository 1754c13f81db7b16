"""Planar arrays: nulls toward moving emitters, and the time that they take."""

from time import perf_counter_ns

import numpy as np

from bench.pages import main, table
from notchcast import Config, Engine, Observation
from notchcast.engine.geometry import directions, element_positions, phasors
from notchcast.engine.topics import messages
from notchcast.rig.scenarios import Scenario
from notchcast.rig.scenarios.paths import Drift
from notchcast.tools.traffic import traffic
from notchcast_protocol import decode_observation, encode_observation

TRIANGULAR = [[0.58 * (c + r % 2 / 2), 0.58 * 0.866 * r] for r in range(12) for c in range(12)]
ARRAYS = {
    "8 × 8": {"rows": 8, "columns": 8},
    "16 × 16": {"rows": 16, "columns": 16},
    "Triangular": {"positions_wavelengths": TRIANGULAR},
}
SEEDS, PULSES, SETTLING = range(401, 406), 300, 20
TIMED_PULSES, TURN_PULSES = 2000, 100


def sky(emitters: int, seed: int, fastest_deg: float = 0.05) -> Scenario:
    rng = np.random.default_rng(seed)
    off, way = np.radians(rng.uniform([25, 0], [65, 360], (emitters, 2)).T)
    bearings = np.degrees(np.arctan2(np.sin(off) * np.cos(way), np.cos(off)))
    elevations = np.degrees(np.arcsin(np.sin(off) * np.sin(way)))
    rates = rng.uniform(-fastest_deg, fastest_deg, (2, emitters))
    return Scenario(
        bearings=[
            Drift(
                from_deg=bearing, elevation_deg=up, rate_deg=rate, climb_deg=climb, noise_deg=0.05
            )
            for bearing, up, rate, climb in zip(bearings, elevations, *rates, strict=True)
        ]
    )


def follow(engine: Engine, emitters: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pulse: the depth toward each emitter, the weights' look loss, and any narrowing."""
    array, band, rows = engine.config.array, engine.config.band, []
    episode, positions = sky(emitters, seed).draw(PULSES + 1, 1, seed), element_positions(array)
    edges = 1 + np.array([-0.5, 0.5]) * band.bandwidth_hz / band.center_hz
    engine.reset()
    for pulse in range(PULSES):
        decision = engine.step(Observation(pulse, **episode.bearings(pulse)))
        true = directions(array, episode.true_deg[pulse + 1], episode.true_elevation_deg[pulse + 1])
        leaks = np.abs(phasors(positions, np.multiply.outer(edges, true)) @ decision.weights)
        depths_db = 20 * np.log10(abs(decision.weights.sum()) / leaks.max(axis=0))
        loss_db = -20 * np.log10(abs(decision.weights.mean()))
        rows.append((depths_db, loss_db, "null_narrowed" in decision.flags))
    return tuple(map(np.array, zip(*rows[SETTLING:], strict=True)))


def nulls() -> str:
    rows = []
    for name, array in ARRAYS.items():
        engine = Engine(Config.parse({"array": array}))
        for emitters in 4, 8:
            runs = [follow(engine, emitters, seed) for seed in SEEDS]
            depths_db, losses_db, narrowed = map(np.concatenate, zip(*runs, strict=True))
            cells = (
                f"{np.mean(depths_db >= 60):.2%}",
                f"{np.median(depths_db):.0f}, {depths_db.min():.0f}",
                f"{narrowed.mean():.1%}",
                f"{losses_db.mean():.2f}, {losses_db.max():.2f}",
            )
            rows.append([name, emitters, *cells])
    headings = ["Array", "Emitters", "60 dB or deeper", "Depth: median, least, dB"]
    return table([*headings, "Pulses with a null narrowed", "Look loss: mean, most, dB"], rows)


def speed() -> str:
    sensed, plane = traffic(16, pulses=TIMED_PULSES), {"array": ARRAYS["16 × 16"]}
    episode = sky(4, SEEDS[0], fastest_deg=0.01).draw(TIMED_PULSES, 1)
    raised = [keys | episode.bearings(pulse) for pulse, keys in enumerate(sensed)]
    scanned = [keys | {"look_deg": pulse % 5} for pulse, keys in enumerate(raised)]
    rigs = {"Reference": ({}, sensed), "Plane": (plane, raised)}
    rigs["Plane, a new look direction on every pulse"] = plane, scanned
    engines = {name: Engine(Config.parse(config)) for name, (config, _) in rigs.items()}
    times_ns = {name: [] for name in rigs}
    for first in range(0, TIMED_PULSES, TURN_PULSES):
        for name, engine in engines.items():
            for pulse in range(first, first + TURN_PULSES):
                frame = encode_observation(Observation(pulse, **rigs[name][1][pulse]))
                start = perf_counter_ns()
                messages(engine.decide(decode_observation(frame)), ("factors",), None)
                decided = perf_counter_ns()
                engine.learn()
                times_ns[name].append((decided - start, perf_counter_ns() - decided))
    figures = {
        name: np.percentile(times[TURN_PULSES:], [50, 99], axis=0).T / 1e3
        for name, times in times_ns.items()
    }
    usual = figures["Reference"][0, 0]
    rows = [
        [name, *(f"{median:.1f}, {tail:.0f}" for median, tail in us), f"{us[0, 0] / usual:.1f}"]
        for name, us in figures.items()
    ]
    return table(["", "Deciding: p50, p99, µs", "Afterwards", "Deciding, over the reference"], rows)


if __name__ == "__main__":
    main("planar", nulls, speed)
