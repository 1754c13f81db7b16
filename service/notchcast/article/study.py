"""All the experiments, run once, and their tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from notchcast.article import notching, prediction
from notchcast.article.forecasters import ARTICLE, DEFAULT, LSTM, MODELS, REACT
from notchcast.article.prediction import IN_ANGLE, IN_FREQUENCY, SCORED, Runs
from notchcast.rig.simulation.matrix_scorer import Figures
from notchcast_kernels.arrays import F64

NOTCHERS = (REACT, ARTICLE, DEFAULT)

# What the article prints, in the order of each table's columns. "" where it gives nothing.
_PUBLISHED_ONE_STEP = {
    ARTICLE: ("2", "0", "3", "0"),
    "GPR": ("", "some", "13", ""),
    LSTM: ("11", "some", "23", ""),
}
_PUBLISHED_COASTED = {
    ARTICLE: ("0.511", "0.2", "0.144", "0"),
    "GPR": ("0.511", "0.2", "0.244", "0"),
    LSTM: ("0.511", "0.2", "0.5", "0"),
}
_PUBLISHED_ANGLE = {ARTICLE: ("0.134", "41"), "GPR": ("3.87",), LSTM: ("16.8",)}
_PUBLISHED_UPDATE_S = {ARTICLE: ("0.0016", "0.0017"), "GPR": ("0.10", "0.95"), LSTM: ("3.8", "3.8")}
_PUBLISHED_NULL_DB = {REACT: ("-37.4",), ARTICLE: ("-152.9",)}
_PUBLISHED_SIR_DB = ("-19.4", "-20", "36.8", "")


class Study(NamedTuple):
    runs: dict[str, dict[str, Runs]]  # by model, then scenario
    nulls_deg: dict[str, F64]  # where each model puts the null, a seed each
    sweeps: dict[str, list[Figures]]  # by interferer and notch: unnotched, then NOTCHERS


def run_study(seeds: int, lstm_seeds: int, announce: Callable[[str], object]) -> Study:
    runs: dict[str, dict[str, Runs]] = {}
    with threadpool_limits(1):
        for model in MODELS:
            if count := lstm_seeds if model == LSTM else seeds:
                announce(model)
                runs[model] = {
                    s: prediction.run(model, s, count) for s in (*IN_FREQUENCY, *IN_ANGLE)
                }
        announce("Notches")
        nulls_deg = {
            model: np.array([notching.predicted_bearing_deg(model, seed) for seed in range(seeds)])
            for model in NOTCHERS
        }
        sweeps = {
            label: [notching.sweep_figures(model, notch, centred) for model in (None, *NOTCHERS)]
            for label, notch, centred in (
                ("One tone, the article's notch", "article", True),
                ("Eight tones, the article's notch", "article", False),
                ("Eight tones, notchcast's notch", "deep", False),
            )
        }
    return Study(runs, nulls_deg, sweeps)


def tables(study: Study) -> Iterator[str]:
    """In Markdown. Published figures are in brackets."""
    runs = study.runs.items()
    yield _table(
        f"One-step errors in the last {SCORED} pulses: per sub-channel / on any sub-channel",
        IN_FREQUENCY,
        {m: [_wrong(r[s].wrong[:, :SCORED], SCORED, 1) for s in IN_FREQUENCY] for m, r in runs},
        _PUBLISHED_ONE_STEP,
    )
    yield _table(
        "Share of coasted pulses that are wrong: per sub-channel / on any sub-channel",
        IN_FREQUENCY,
        {m: [_wrong(r[s].wrong[:, SCORED:], 1, 2) for s in IN_FREQUENCY] for m, r in runs},
        _PUBLISHED_COASTED,
    )
    yield _table(
        "Bearing error in degrees: the mean of a run, and the median over seeds",
        ("Coasted", "Steps within 0.01°", "One step", "Coasted, noisy", "One step, noisy"),
        {m: _angle(r["clean"].error_deg, r["noisy"].error_deg) for m, r in runs},
        _PUBLISHED_ANGLE,
    )
    yield _table(
        f"The article's null at the true bearing of {notching.TRUE_DEG}°, median over seeds",
        ("Depth, dB",),
        {m: [f"{np.median(_depths_db(nulls)):.1f}"] for m, nulls in study.nulls_deg.items()},
        _PUBLISHED_NULL_DB,
    )
    yield _table(
        "Matched filter on the sweep, dB: SIR of the median pulse / of all pulses, noise counted",
        ("No notch", *NOTCHERS),
        {
            label: [f"{f.sir_median_db:.1f} / {f.sinr_db:.1f}" for f in figures]
            for label, figures in study.sweeps.items()
        },
        dict.fromkeys(list(study.sweeps)[:2], _PUBLISHED_SIR_DB),
    )
    yield _table(
        "Seconds to take in a pulse and predict the next (published: in MATLAB)",
        ("Angle", "Frequency"),
        {m: [f"{r[s].update_s:.2g}" for s in ("clean", "markov")] for m, r in runs},
        _PUBLISHED_UPDATE_S,
    )


def _wrong(wrong: np.ndarray, scale: int, digits: int) -> str:
    return f"{scale * wrong.mean():.{digits}f} / {scale * wrong.any(axis=-1).mean():.{digits}f}"


def _angle(clean_deg: F64, noisy_deg: F64) -> list[str]:
    steps = np.median(np.cumprod(clean_deg[:, SCORED:] <= 0.01, axis=1).sum(axis=1))
    parts = (
        clean_deg[:, SCORED:],
        clean_deg[:, :SCORED],
        noisy_deg[:, SCORED:],
        noisy_deg[:, :SCORED],
    )
    first, *others = (f"{np.median(part.mean(axis=1)):.3g}" for part in parts)
    return [first, f"{steps:.0f}", *others]


def _depths_db(nulls_deg: F64) -> list[F64]:
    return [notching.beam_db(null_deg, np.array(notching.TRUE_DEG)) for null_deg in nulls_deg]


def _table(
    title: str,
    columns: Iterable[str],
    measured: dict[str, list[str]],
    published: Mapping[str, tuple[str, ...]],
) -> str:
    rows = [["", *columns]]
    for name, cells in measured.items():
        theirs = [*published.get(name, ()), *[""] * len(cells)]
        rows.append(
            [name, *(f"{a} [{b}]" if b else a for a, b in zip(cells, theirs, strict=False))]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = (" | ".join(map(str.ljust, row, widths)) for row in rows)
    return f"{title}\n\n" + "".join(f"| {line} |\n" for line in lines)
