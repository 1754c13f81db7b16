"""How well busy sub-channels are predicted."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.pages import main, table
from notchcast.config import Config
from notchcast.engine.occupancy import Predictor, new_predictor
from notchcast.engine.snapshot import split_records
from notchcast.jobs import prepare
from notchcast.recordings import Hints, open_recording
from notchcast.rig.scenarios import Episode, Scenario
from notchcast.rig.scoring import Score, score
from notchcast_kernels.arrays import F64, I8
from notchcast_kernels.occupancy import traffic
from notchcast_kernels.occupancy.experts import NAMES as EXPERTS

SIZES, SEEDS, PULSES = (5, 16, 64), (31001, 31002, 31003), 6000
Emitters = list[dict[str, Any]]


def emitter(kind: str, **settings: Any) -> dict[str, Any]:
    return {"kind": kind, **settings}


SWEEP = emitter("sweep")
TURNS = [SWEEP, emitter("hops", period=12), emitter("sweep", dwell=2), emitter("hops", period=18)]
PATTERNS = {
    "sweep": [SWEEP],
    "sawtooth, dwell 4, 2 wide": [emitter("sweep", shape="up", dwell=4, width=2)],
    "29 hops": [emitter("hops", period=29)],
    "499 hops": [emitter("hops", period=499)],
    "bursts, 11 in 83": [emitter("bursts", period=83, duration=11)],
    "sweep and 47 hops": [SWEEP, emitter("hops", period=47)],
    "131 and 311 hops": [emitter("hops", period=131), emitter("hops", period=311)],
    "bursts and 43 hops": [emitter("bursts", period=67, duration=20), emitter("hops", period=43)],
    "sweep, dwell 1.87": [emitter("sweep", dwell=1.87)],
    "41 hops, dwell √7": [emitter("hops", period=41, dwell=7**0.5)],
    "337 hops, dwell 1.43": [emitter("hops", period=337, dwell=1.43)],
    "new regime every 500": [emitter("regimes", emitters=TURNS)],
}
CONDITIONS = {
    "clean": ({}, 1),
    "2% flips": ({"p_flip": 0.02}, 1),
    "5% lost": ({"p_lost": 0.05}, 1),
    "lead 4": ({}, 4),
}
RANDOM = {
    "independent": [emitter("independent", p_busy=[0.6, 0.05, 0.25, 0.0, 0.4])],
    "short bursts": [emitter("markov", p_on=0.1, p_off=0.35)],
    "long bursts": [emitter("markov", p_on=0.004, p_off=0.015)],
    "hopper, 2 branches": [emitter("hopper")],
    "hopper, 5 branches, lingers": [emitter("hopper", branches=5, p_stay=0.3)],
    "29 hops and a hopper": [emitter("hops", period=29), emitter("hopper")],
}
RECORDINGS = [
    "insectt_periodic1.csv",
    "insectt_ble42.csv",
    "ath9k_rfelten_dump.csv",
    "rtl_power_fm_90sweeps.csv",
    "rtl_power_nonfinite.csv.gz",
]


def draw(emitters: Emitters, channels: int, seed: int, **faults: float) -> Episode:
    return Scenario.parse({"emitters": emitters, **faults}).draw(PULSES, channels, seed)


def build(channels: int, **prediction: Any) -> Predictor:
    return new_predictor(Config.parse({"band": {"channels": channels}, "prediction": prediction}))


def predict(
    sensed: I8, predictor: Predictor, lead: int = 1, meddle: Callable[[], None] | None = None
) -> F64:
    """Row n is the prediction for pulse n, or NaN. A row with nothing sensed is a lost pulse.

    After each pulse comes `meddle`, or else any search that is due, as in `InlineEngine`.
    """
    p_busy = np.full((len(sensed) + lead, sensed.shape[1]), np.nan)
    unknown, previous = np.full(sensed.shape[1], -1, np.int8), -1
    config = Config.parse({"band": {"channels": sensed.shape[1]}})
    for pulse in np.flatnonzero((sensed >= 0).any(axis=1)).tolist():
        predictor.observe_masks(pulse - previous, sensed[pulse], unknown)
        p_busy[pulse + lead], previous = predictor.p_busy, pulse
        predictor.learn()
        if meddle:
            meddle()
        elif predictor.timetables and (wanted := predictor.timetables.request()):
            predictor.timetables.install(prepare(config, wanted))
    return p_busy[: len(sensed)]


def judge(p_busy: F64, busy: np.ndarray, start: int = 0) -> Score:
    rows = start + np.flatnonzero(~np.isnan(p_busy[start:, 0]))
    return score(p_busy[rows], p_busy[rows] > 0.5, busy[rows])


def second_half(episode: Episode, lead: int = 1, model: str = "ensemble") -> Score:
    sensed = episode.sensed()
    sensed[episode.lost] = -1
    p_busy = predict(sensed, build(sensed.shape[1], lead=lead, model=model), lead)
    return judge(p_busy, episode.busy, PULSES // 2)


def lock_pulses(predictor: Predictor, sensed: I8) -> int:
    """The first pulse from which no prediction is wrong."""
    wrong = ((predict(sensed, predictor) > 0.5) != sensed).any(axis=1)
    return int(np.flatnonzero(wrong).max(initial=-1)) + 1


def worst(measure: Callable[..., float], style: str, *arguments: Any) -> str:
    """Over the seeds and the sizes."""
    return format(max(measure(*arguments, size, seed) for size in SIZES for seed in SEEDS), style)


def patterns() -> str:
    def wrong(emitters: Emitters, faults: dict, lead: int, channels: int, seed: int) -> float:
        return 100 * second_half(draw(emitters, channels, seed, **faults), lead).wrong

    def row(name: str, emitters: Emitters) -> Iterator[str]:
        yield name
        for faults, lead in CONDITIONS.values():
            yield worst(wrong, ".1f", emitters, faults, lead)
        for model in ("oselm", "article"):
            yield f"{100 * second_half(draw(emitters, 5, SEEDS[0]), model=model).wrong:.0f}"

    header = ["pattern", *CONDITIONS, "`oselm`", "`article`"]
    return table(header, ([*row(*p)] for p in PATTERNS.items()))


def lock() -> str:
    def from_cold(emitters: Emitters, channels: int, seed: int) -> int:
        return lock_pulses(build(channels), draw(emitters, channels, seed).sensed())

    def after_restart(emitters: Emitters, channels: int, seed: int) -> int:
        sensed, predictor = draw(emitters, channels, seed).sensed(), build(channels)
        predict(sensed[:3000], predictor)
        predictor.observe_masks(0, sensed[3456], np.full(channels, -1, np.int8))
        predictor.learn()
        return 1 + lock_pulses(predictor, sensed[3457:])

    names = ("sweep", "29 hops", "499 hops", "sweep and 47 hops", "131 and 311 hops")
    rows = ([n, *(worst(m, "d", PATTERNS[n]) for m in (from_cold, after_restart))] for n in names)
    return table(["pattern", "from cold", "after a restart"], rows)


def random() -> str:
    def ratio(emitters: Emitters, channels: int, seed: int) -> float:
        episode = draw(emitters, channels, seed)
        return second_half(episode).brier / judge(episode.p_busy, episode.busy, PULSES // 2).brier

    rows = ([name, worst(ratio, ".3f", emitters)] for name, emitters in RANDOM.items())
    return table(["emitter", "ratio"], rows)


def read(path: Path, channels: int | None = None) -> I8:
    with open_recording(path, Hints(channels=channels)) as recording:
        stretches = list(recording.stretches())
    pulses = np.concatenate([stretch.pulses for stretch in stretches])
    sensed = np.full((pulses[-1] - pulses[0] + 1, recording.channels), -1, np.int8)
    sensed[pulses - pulses[0]] = np.concatenate([stretch.busy for stretch in stretches])
    return sensed


def read_as_waterfall(path: Path) -> I8:
    """An InSecTT file with each frame as a pulse, and each slot as a sub-channel."""
    dbm = pd.read_csv(path, index_col=0).to_numpy()
    return np.where(np.isnan(dbm), -1, dbm > -90).astype(np.int8, order="C")  # rows for kernels


def baselines(sensed: I8) -> Iterator[F64]:
    """Persistence, the running mean and a chain for each sub-channel, from the past alone."""

    def rate(counted: np.ndarray) -> F64:
        busy = counted & (sensed == 1)
        return (busy.cumsum(axis=0) - busy + 0.5) / (counted.cumsum(axis=0) - counted + 1)

    known = sensed >= 0
    latest = pd.DataFrame(np.where(known, sensed, np.nan)).ffill().shift().fillna(0).to_numpy()
    yield latest
    yield rate(known)
    yield np.where(latest, rate(known & (latest == 1)), rate(known & (latest == 0)))


def against_baselines(sensed: I8, p_busy: F64) -> tuple[float, float]:
    """The Brier score, and the best baseline's on the same pulses."""
    best = min(judge(other + 0 * p_busy, sensed).brier for other in baselines(sensed))
    return judge(p_busy, sensed).brier, best


def recordings(data: Path) -> str:
    rows, ratios = [], []
    for name in RECORDINGS:
        if name.startswith("insectt"):
            readings = [read(data / name), read_as_waterfall(data / name)]
        else:
            readings = [read(data / name, channels) for channels in SIZES if fits(name, channels)]
        for sensed in readings:
            brier, best = against_baselines(sensed, predict(sensed, build(sensed.shape[1])))
            if not best:  # nothing ever changes
                continue
            ratios.append(brier / best)
            figures = f"{brier:.5f}", f"{ratios[-1]:.3f}"
            rows.append([name, str(sensed.shape[1]), *figures])
    rows.append(["geometric mean", "", "", f"{np.exp(np.mean(np.log(ratios))):.3f}"])
    return table(["recording", "M", "ensemble", "÷ best baseline"], rows)


def fits(name: str, channels: int) -> bool:
    return channels <= 56 or not name.startswith("ath9k")  # it has 56 bins


def muting(predictor: Predictor, name: str) -> Callable[[], None]:
    """Takes an expert's weight away after each pulse."""
    arrays, heard = predictor.arrays, traffic.HEARD.split()[1:]

    def mute() -> None:
        if name == "cycles":  # other experts lean on the templates, so remove those themselves
            arrays["scene.cycles.periods"][:] = arrays["scene.cycles.steady_pulses"][:] = 0
        elif name in EXPERTS:
            gram, shares = arrays["near.gram"], arrays["near.shares"].view(float)
            gram[name] = arrays["near.weights"][name] = arrays["near.shares"][name] = 0
            for other in gram.dtype.names:
                gram[other][name] = 0
            shares /= shares.sum()
            if name in heard:  # or the network would pass its opinion on
                column = traffic.OPINIONS + heard.index(name)
                arrays["experts.traffic.network.weights"][column] = 0

    return mute


def ablation(data: Path) -> str:
    """The chain is the default of the blend, and the reactive jammer has tests of its own."""
    cases = {name: draw(e, 16, SEEDS[0]).sensed() for name, e in (PATTERNS | RANDOM).items()}
    cases["new regime every 500, M = 64"] = draw(
        PATTERNS["new regime every 500"], 64, SEEDS[0]
    ).sensed()
    cases["periodic1 as slots"] = read(data / RECORDINGS[0])
    cases["periodic1 as a waterfall"] = read_as_waterfall(data / RECORDINGS[0])
    cases["ble42 as slots"] = read(data / RECORDINGS[1])
    cases["ath9k"] = read(data / RECORDINGS[2])
    cases["the FM band, M = 64"] = read(data / RECORDINGS[3], 64)

    def briers(muted: str) -> F64:
        predictors = [build(sensed.shape[1]) for sensed in cases.values()]
        runs = zip(cases.values(), predictors, strict=True)
        return np.array([judge(predict(x, p, 1, muting(p, muted)), x).brier for x, p in runs])

    def row(name: str) -> list[str]:
        ratios = briers(name) / whole
        return [name, f"{ratios.max():.2f}", list(cases)[ratios.argmax()]]

    whole = briers("nobody")
    header = ["without", "worst ratio", "on"]
    return table(header, map(row, EXPERTS[1:-1]))


def endurance() -> str:
    def run(channels: int, state: int) -> tuple[int, int, int]:
        predictor, sweep = build(channels), draw([SWEEP], channels, SEEDS[0]).sensed()
        for _ in range(100):
            predict(np.full((100_000, channels), state, np.int8), predictor)
        floats = [a for a in split_records(predictor.arrays).values() if a.dtype.kind == "f"]
        infinite = sum((~np.isfinite(array)).sum() for array in floats)
        denormal = sum(((a != 0) & (np.abs(a) < np.finfo(a.dtype).tiny)).sum() for a in floats)
        return infinite, denormal, lock_pulses(predictor, sweep)

    rows = (
        [name, *np.max([run(channels, state) for channels in SIZES], axis=0)]
        for state, name in enumerate(("silence", "barrage"))
    )
    return table(["after 10⁷ pulses of", "not finite", "denormal", "to lock on a sweep"], rows)


if __name__ == "__main__":
    main("occupancy", patterns, lock, random, recordings, ablation, endurance)
