"""An analysis for people: a terminal table and a figure."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.console import Group
from rich.table import Table
from rich.text import Text

from notchcast.trajectory.chaos.analysis import Analysis, Evidence
from notchcast.trajectory.chaos.embedding import embed

FEW_PERIODS = 15


def verdict(analysis: Analysis) -> str:
    return "chaotic" if analysis.chaotic else "not shown to be chaotic"


def describe(analysis: Analysis, step: float | None, step_s: float | None) -> Group:
    summary = analysis.summary()
    cc, small_data = summary["cc"], summary["small_data"]
    step, unit = (step_s, "second") if step_s else (step, "time unit")
    per_time = f", {analysis.lyapunov / step:.4g} per {unit}" if step else ""
    facts = Table.grid(padding=(0, 2))
    for row in (
        ("samples", f"{analysis.series.size} analysed, 1 in {analysis.stride}"),
        ("embedding", f"delay {analysis.delay}, dimension {analysis.dimension}"),
        ("  C-C alone", "delay {delay}, window {window}, dimension {dimension}".format(**cc)),
        ("exponent", f"{analysis.lyapunov:.4g} per sample{per_time} ({analysis.method})"),
        ("  small-data", "{lyapunov:.4g}, on steps {window[0]}–{window[1]}".format(**small_data)),
        ("  tangent", f"{summary['tangent']['lyapunov']:.4g}"),
    ):
        facts.add_row(*row)

    evidence = Table("condition", "measure", "value", "needs", "met", box=None, pad_edge=False)
    for each in analysis.evidence:
        met = Text("yes", "green") if each.holds else Text("no", "red")
        evidence.add_row(each.claim, each.measure, f"{each.value:.2f}", _needs(each), met)

    lines = [Text(f"The series is {verdict(analysis)}.", "bold")]
    if not analysis.chaotic and analysis.divergence.rise > 0.3:
        lines.append(Text("Noise also parts neighbours, so the slope is no Lyapunov exponent."))
    if analysis.periods < FEW_PERIODS:
        lines.append(Text(f"With under {FEW_PERIODS} mean periods, the exponent is rough."))
    return Group(facts, "", evidence, "", *lines)


def _needs(evidence: Evidence) -> str:
    return f"≥ {evidence.low:g}" if evidence.high is None else f"≤ {evidence.high:g}"


def plot(analysis: Analysis, name: str) -> Figure:
    figure = Figure(figsize=(10, 7), layout="constrained")
    title = f"{name}: {verdict(analysis)}, λ = {analysis.lyapunov:.3g} per sample"
    figure.suptitle(f"{title} ({analysis.method})", parse_math=False)
    panels = (_attractor, _cc_curves, _divergence, _surrogates)
    for axes, draw in zip(figure.subplots(2, 2).flat, panels, strict=True):
        draw(axes, analysis)
    return figure


def _attractor(axes: Axes, analysis: Analysis) -> None:
    delay = analysis.embedding.delay
    now, before = embed(analysis.series, delay, 2).T
    axes.plot(before, now, "-" if delay > 3 else ".", linewidth=0.4, markersize=1.5)
    axes.set(title="Delay embedding", xlabel=f"x(n − {analysis.delay}) / σ", ylabel="x(n) / σ")


def _cc_curves(axes: Axes, analysis: Analysis) -> None:
    cc, stride = analysis.cc, analysis.stride
    delays = stride * np.arange(1, cc.mean.size + 1)
    for curve, label in ((cc.mean, "mean S"), (cc.spread, "ΔS"), (cc.combined, "S cor")):
        axes.plot(delays, curve, label=label, linewidth=1)
    axes.axvline(cc.delay * stride, color="k", linestyle="--", linewidth=1, label="delay")
    axes.axvline(cc.window * stride, color="k", linestyle=":", linewidth=1, label="window")
    axes.set(title="C-C method", xlabel="t (samples)")
    axes.legend(loc="upper right")


def _divergence(axes: Axes, analysis: Analysis) -> None:
    divergence, stride = analysis.divergence, analysis.stride
    first, last = divergence.window
    curve, fitted = divergence.curve[: 4 * last], np.arange(first, last + 1)
    line = curve[fitted].mean() + divergence.exponent * (fitted - fitted.mean())
    axes.plot(stride * np.arange(curve.size), curve)
    axes.plot(stride * fitted, line, label=f"slope {divergence.exponent / stride:.3g}")
    axes.axvspan(stride * first, stride * last, color="C1", alpha=0.12, linewidth=0)
    axes.set(title="Parting of neighbours", xlabel="samples later", ylabel="mean ln distance")
    axes.legend(loc="lower right")


def _surrogates(axes: Axes, analysis: Analysis) -> None:
    errors = analysis.predictability.surrogate_errors
    axes.bar(0, analysis.predictability.error, color="C1", label="the series")
    axes.bar(np.arange(errors.size) + 1, np.sort(errors), label="noise of the same spectrum")
    axes.set(title="Predictability", xticks=[], ylabel="prediction error / σ")
    axes.margins(y=0.25)
    axes.legend(loc="upper left")
