"""The chaos analysis on series whose answer is known.

python bench/chaos.py [--data FOLDER] [--samples 4000] [--seeds 20] [--plot docs/images/chaos.png]
"""

import argparse
import timeit
from pathlib import Path

import numpy as np

from notchcast.trajectory.chaos import analyse, cc_method, report, small_data_exponent
from notchcast.trajectory.chaos.systems import SYSTEMS

FIRST_SEED = 100  # the thresholds were chosen on other series


def error_range(estimates, truth):
    errors = np.array(estimates) / truth - 1
    return f"{np.median(errors):+.1%} ({errors.min():+.1%} to {errors.max():+.1%})"


def accuracy(samples, seeds):
    print("| series | called chaotic | true λ | error of `lyapunov` | of small-data alone |")
    print("|---|---|---|---|---|")
    for name, system in SYSTEMS.items():
        runs = [analyse(system.draw(samples, FIRST_SEED + seed)) for seed in range(seeds)]
        cells = ["", "", ""]
        if truth := system.lyapunov:
            chosen = [run.lyapunov for run in runs]
            slopes = [run.divergence.exponent / run.stride for run in runs]
            cells = [f"{truth:.3g}", error_range(chosen, truth), error_range(slopes, truth)]
        called = sum(run.chaotic for run in runs)
        print(f"| {name} | {called} of {seeds} | {' | '.join(cells)} |", flush=True)


def speed(series):
    embedding = analyse(series).embedding
    for label, work in {
        "C-C and small-data": lambda: (cc_method(series), small_data_exponent(series, embedding)),
        "the whole analysis": lambda: analyse(series),
    }.items():
        print(f"{label}, {series.size} samples: {min(timeit.repeat(work, number=1)):.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with santafe_laser.npy")
    parser.add_argument("--samples", type=int, default=4000)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--plot", type=Path, help="where to draw the Lorenz example")
    options = parser.parse_args()

    accuracy(options.samples, options.seeds)
    print()
    if options.data:
        laser = analyse(np.load(options.data / "santafe_laser.npy"))
        print(f"Santa Fe laser: {report.verdict(laser)}, λ = {laser.lyapunov:.3f} per sample")
    lorenz = SYSTEMS["Lorenz, dt 0.01"].draw(options.samples, FIRST_SEED)
    speed(lorenz)
    if options.plot:
        report.plot(analyse(lorenz), "Lorenz x, dt 0.01").savefig(options.plot, dpi=80)


if __name__ == "__main__":
    main()
