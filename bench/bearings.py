"""Accuracy of the bearing tracker."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter, sawtooth
from scipy.stats import gmean

from bench.pages import main, table
from notchcast.config import Config
from notchcast.engine.bearings import Tracker
from notchcast.recordings import open_recording
from notchcast.rig.scenarios import Scenario
from notchcast.rig.scenarios.paths import Drift, OutAndBack, Pass, Ship, Weave, wrapped_deg
from notchcast_kernels.bearings import records
from notchcast_kernels.tracks import BEARING_DEG, SIGMA_DEG

PULSES, WARM_UP, COAST = 400, 100, 40
NOISES_DEG = (0.01, 0.1, 0.5)
DRAWS, SEED = 8, 2000  # the tracker's constants were chosen on lower seeds
LOG = "ble_aoa_inhand_a.csv"
USUAL = ("drift", "pass", "out and back", "weave", "wrap")
OTHERS = ("static", "accelerating", "scan", "two weaves", "smoothed noise")
FAMILIES = {
    "still": records.STILL,
    "steady": records.STEADY,
    "turning": records.TURNING,
    "roaming": records.ROAMING,
    "passing": records.PASSING,
    "weaving": records.WEAVING,
}


class Ablated(Tracker):
    """The default model with its learner silenced, or with a family of filters replaced."""

    def __init__(self, part: str) -> None:
        super().__init__(Config())
        self._part, models = part, self._state.models.view(float).reshape(-1, records.LANES).T
        models[models[:, 0] == FAMILIES.get(part)] = models[2 + 2 * (part == "still")]

    def advance(self, pulses: float = 1.0) -> None:
        if self._part == "OS-ELM":
            self._state.slots["learner_odds"] = 0.0
        super().advance(pulses)


def model(name: str) -> Callable[[], Tracker]:
    config = Config.parse({"bearings": {"model": name}})
    return lambda: Tracker(config)


@cache
def draw(kind: str, noise_deg: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Unwrapped true and measured bearings, with the path's own parameters drawn too."""
    random = np.random.default_rng([seed, round(noise_deg * 100), *kind.encode()])
    pulses = np.arange(PULSES + COAST)

    def between(low: float, high: float) -> float:
        return float(np.exp(random.uniform(np.log(low), np.log(high))))

    def weave() -> np.ndarray:
        path = Weave(
            rate_deg=between(1e-3, 0.05), amplitude_deg=between(1, 15), period=between(30, 250)
        )
        return path.true_deg(pulses.size)

    noise = random.normal(0, noise_deg, pulses.size)
    match kind:
        case "drift":
            true = Drift(rate_deg=between(0.005, 0.2)).true_deg(pulses.size)
        case "pass":
            true = Pass(closest_pulse=between(150, 350), rate_deg=between(0.1, 1.5)).true_deg(
                pulses.size
            )
        case "out and back":
            turn = {"turn_pulse": between(180, 280), "turn_pulses": between(1, 80)}
            true = OutAndBack(rate_deg=between(0.03, 0.3), **turn).true_deg(pulses.size)
        case "weave":
            true = weave()
        case "wrap":
            true = Drift(from_deg=150, rate_deg=between(0.2, 2)).true_deg(pulses.size)
        case "static":
            true = np.full(pulses.size, 25.0)
        case "accelerating":
            true = between(1e-5, 1e-3) * (pulses - between(50, 400)) ** 2
        case "scan":
            true = between(2, 15) * sawtooth(2 * np.pi * pulses / between(8, 50), 0.5)
        case "two weaves":
            true = weave() + between(1, 4) * np.sin(2 * np.pi * pulses / between(10, 40))
        case _:  # what a sensor with its own smoothing reports is all that there is to predict
            true, noise = lfilter([1], np.poly([1, between(0.3, 0.9)]), noise), 0 * noise
    true = np.unwrap(true, period=360)
    return true, true + noise


def ahead(true: np.ndarray) -> np.ndarray:
    return sliding_window_view(true[1:], COAST)[WARM_UP:PULSES]


def rms_errors(errors: np.ndarray) -> np.ndarray:
    """Of (..., origins, steps): at one step, and over all coasted steps."""
    return np.sqrt([np.mean(errors[..., 0] ** 2, -1), np.mean(errors**2, (-2, -1))])


@cache
def tuned_kalman(kind: str, noise_deg: float, seed: int) -> np.ndarray:
    """The least errors of 122 filters, chosen in hindsight for this run and for each figure."""
    true, measured = draw(kind, noise_deg, seed)
    agility, steps, best = np.logspace(-12, 3, 61)[:, None, None], np.arange(1, COAST + 1), []
    for move, wander in (
        ([[1, 1], [0, 1]], [[1 / 3, 1 / 2], [1 / 2, 1]]),
        (
            [[1, 1, 0.5], [0, 1, 1], [0, 0, 1]],
            [[1 / 20, 1 / 8, 1 / 6], [1 / 8, 1 / 3, 1 / 2], [1 / 6, 1 / 2, 1]],
        ),
    ):
        move, size, states = np.array(move), len(move), []
        x, p = measured[0] * np.eye(size)[:1], 1e6 * np.eye(size) + 0 * agility
        for bearing in measured[:PULSES]:
            gain = p[:, :, 0] / (p[:, :1, 0] + 1)
            x, p = x + gain * (bearing - x[:, :1]), p - gain[:, :, None] * p[:, :1]
            states.append(x)
            x, p = x @ move.T, move @ p @ move.T + agility * wander
        paths = np.stack(states[WARM_UP:], 1) @ np.array([steps**0, steps, steps**2 / 2])[:size]
        best.append(rms_errors(paths - ahead(true)).min(1))
    return np.min(best, 0)


def against_kalman(new: Callable[[], Tracker], kind: str) -> np.ndarray:
    """A row a run: both ratios of error, then the shares within two sigma at 1 and 40 steps."""
    rows = []
    for run in ((kind, noise, SEED + n) for noise in NOISES_DEG for n in range(DRAWS)):
        (true, measured), tracker, forecasts = draw(*run), new(), []
        for pulse, bearing in enumerate(wrapped_deg(measured[:PULSES, None])):
            tracks = tracker.track(1, bearing, None, None)
            if pulse >= WARM_UP:
                forecasts.append(tracker.tables(COAST)[:, nearest(tracks, bearing)])
            tracker.advance()
        bearings, sigmas = np.moveaxis(forecasts, 2, 0)[[BEARING_DEG, SIGMA_DEG]]
        errors = wrapped_deg(bearings - ahead(true))
        covered = np.mean(np.abs(errors) < 2 * sigmas, 0)[[0, -1]]
        rows.append([*rms_errors(errors) / tuned_kalman(*run), *covered])
    return np.array(rows)


def nearest(tracks: np.ndarray, bearing_deg: np.ndarray) -> int:
    return int(np.abs(wrapped_deg(tracks[:, BEARING_DEG] - bearing_deg)).argmin())


def ratios(runs: np.ndarray) -> str:
    return "{:.2f} / {:.2f}".format(*gmean(runs[:, :2]))


def paths() -> str:
    runs = {kind: against_kalman(model("ensemble"), kind) for kind in USUAL + OTHERS}
    runs["the first five"] = np.concatenate([runs[kind] for kind in USUAL])
    return table(
        ["Path", "Error ÷ Kalman, 1 step / 40 steps", "Worst run", "Within 2σ at step 1 / 40"],
        (
            [
                kind,
                ratios(rows),
                f"{rows[:, :2].max():.1f}",
                "{:.0%} / {:.0%}".format(*rows[:, 2:].mean(0)),
            ]
            for kind, rows in runs.items()
        ),
    )


def ablation(data: Path) -> str:
    models = {"ensemble": model("ensemble")}
    models |= {f"without {p}": lambda p=p: Ablated(p) for p in ("OS-ELM", *FAMILIES)}
    models |= {name: model(name) for name in ("oselm", "article", "react")}
    groups = (USUAL, *((kind,) for kind in OTHERS))
    return table(
        ["Model", "the first five", *OTHERS, "recording"],
        (
            [name]
            + [f"{gmean([against_kalman(new, k)[:, 0] for k in g], None):.2f}" for g in groups]
            + [against_persistence(new, data / LOG, False)[1]]
            for name, new in models.items()
        ),
    )


def ship() -> str:
    def worst_deg(interval_s: float, seen: int) -> str:
        true, tracker = Ship(interval_s=interval_s).true_deg(seen + 90), Tracker(Config())
        predicted = []
        for pulse in range(seen + 89):
            bearing = true[pulse : pulse + 1] if pulse < seen else None
            predicted.append(tracker.track(1, bearing, None, None)[0, 1])
            tracker.advance()
        return f"{np.abs(wrapped_deg(predicted[seen - 1 :] - true[seen:])).max():.0e}°"

    return table(
        ["Worst of 90 coasted steps", "after 10 bearings", "after 30", "after 90"],
        (
            [f"{s} s apart", *(worst_deg(s, seen) for seen in (10, 30, 90))]
            for s in (0.05, 0.1, 0.2)
        ),
    )


def crowds() -> str:
    def follow(false_bearings: float) -> list[str]:
        paths = [
            Drift(
                from_deg=20 * n - 70, rate_deg=(-1) ** n * (0.1 + n / 50), noise_deg=0.2, p_miss=0.1
            )
            for n in range(6)
        ]
        errors, extra, swaps = [], [], 0
        for n in range(DRAWS):
            episode = Scenario(bearings=paths, false_bearings=false_bearings).draw(601, 1, SEED + n)
            tracker, ids = Tracker(Config()), []
            for pulse in range(600):
                tracks = tracker.track(1, episode.doa_deg(pulse), None, None)
                tracker.advance()
                if pulse >= 20:
                    rows = tracks[[nearest(tracks, true) for true in episode.true_deg[pulse + 1]]]
                    errors.append(wrapped_deg(rows[:, 1] - episode.true_deg[pulse + 1]))
                    extra.append(max(len(tracks) - len(paths), 0))
                    ids.append(rows[:, 0])
            swaps += np.count_nonzero(ids[0] != ids[-1])
        rms = np.sqrt(np.mean(np.square(errors)))
        return [f"{rms:.3f}°", f"{np.mean(extra):.3f}", f"{swaps} of {DRAWS * len(paths)}"]

    return table(
        ["False bearings a pulse", "RMS error", "False tracks a pulse", "Ids changed by the end"],
        ([rate, *follow(rate)] for rate in (0, 0.1, 0.5, 2)),
    )


def against_persistence(new: Callable[[], Tracker], log: Path, with_sigma: bool) -> list[str]:
    """Ratios of one-step error: mean absolute, RMS, and RMS after the first 20 bearings."""
    with open_recording(None, bearing_log=log) as opened:
        seen = [o for o in opened.observations() if o.doa_deg is not None and len(o.doa_deg)]
    bearings = np.array([observation.doa_deg[0] for observation in seen])
    elapsed = np.diff([observation.pulse for observation in seen], prepend=seen[0].pulse)
    tracker, predicted = new(), []
    for gap, last, observation in zip(elapsed.tolist(), bearings, seen, strict=True):
        sigma = observation.doa_sigma_deg if with_sigma else None
        tracks = tracker.track(gap, observation.doa_deg, sigma, None)
        predicted.append(tracks[nearest(tracks, last), 1] if len(tracks) else last)
        tracker.advance()
    own, held = (np.abs(wrapped_deg(p[:-1] - bearings[1:])) for p in (predicted, bearings))
    norm = np.linalg.norm
    shares = own.sum() / held.sum(), norm(own) / norm(held), norm(own[20:]) / norm(held[20:])
    return [f"{share:.2f}" for share in shares]


def recording(data: Path) -> str:
    return table(
        ["Error ÷ persistence", "Mean absolute", "RMS", "RMS after the first 20"],
        (
            [label, *against_persistence(model("ensemble"), data / LOG, with_sigma)]
            for label, with_sigma in (("bearings alone", False), ("with the log's sigmas", True))
        ),
    )


if __name__ == "__main__":
    main("bearings", paths, ship, crowds, recording, ablation)
