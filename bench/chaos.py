"""The chaos analysis on series whose answer is known."""

import numpy as np

from bench.pages import DOCS, main, table
from notchcast.trajectory.chaos import analyse, report
from notchcast.trajectory.chaos.systems import SYSTEMS

SAMPLES = 4000
SEEDS = range(100, 120)  # the thresholds were chosen on other series
PICTURED = "Lorenz, dt 0.01"


def error_range(estimates, truth):
    errors = np.array(estimates) / truth - 1
    return f"{np.median(errors):+.1%} ({errors.min():+.1%} to {errors.max():+.1%})"


def systems():
    rows, others = [], []
    for name, system in SYSTEMS.items():
        runs = [analyse(system.draw(SAMPLES, seed)) for seed in SEEDS]
        called = [run.chaotic for run in runs]
        if name == PICTURED:
            report.plot(runs[0], "Lorenz x, dt 0.01").savefig(DOCS / "images/chaos.png", dpi=80)
        if truth := system.lyapunov:
            chosen = error_range([run.lyapunov for run in runs], truth)
            slope = np.median([run.divergence.exponent / run.stride for run in runs]) / truth - 1
            rows.append([name, f"{sum(called)}/{len(called)}", chosen, f"{slope:+.1%}"])
        else:
            others += called
    rows.append(["not chaotic", f"{sum(others)}/{len(others)}", "", ""])
    return table(["Series", "Called chaotic", "Error of `lyapunov`", "Small-data alone"], rows)


def laser(data):
    analysis = analyse(np.load(data / "santafe_laser.npy"))
    return f"It is {report.verdict(analysis)}, with exponent {analysis.lyapunov:.3f} a sample."


if __name__ == "__main__":
    main("chaos", systems, laser)
