"""What the improved genetic algorithm adds to gradient descent, and the published model's cost.

python bench/iga.py [--seeds 8] [TRACK ...]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from notchcast.trajectory.chaos import analyse
from notchcast.trajectory.chaos.systems import SYSTEMS
from notchcast.trajectory.files import read_track
from notchcast.trajectory.published import NetworkLearner, Scale, fit
from notchcast.trajectory.published.forecaster import cc_embedding, examples
from notchcast.trajectory.published.genetic import IMPROVED, PLAIN

SAMPLES = 4000
GA_PASSES = 40 * 101  # over the training data: one for each chromosome of each generation
STARTS = {
    "IGA": NetworkLearner(IMPROVED, goal=0),
    "plain GA": NetworkLearner(PLAIN, goal=0),
    "random": NetworkLearner(None, goal=0),
    "random, equal passes": NetworkLearner(None, goal=0, epochs=NetworkLearner.epochs + GA_PASSES),
}


def errors(series, embedding, learner, seed):
    """One-step RMSE: at the start and end of descent, and on the last quarter."""
    split = len(series) * 3 // 4
    z = Scale(series[:split].min(), series[:split].max()).normalise(series)
    vectors, targets = examples(z[:split], embedding)
    network = learner.start(vectors, targets, np.random.default_rng(seed))
    start, end = np.sqrt(2 * learner.train(network, vectors, targets)[[0, -1]] / len(targets))
    vectors, targets = examples(z[split - embedding.span :], embedding)
    return start, end, np.sqrt(np.mean((network(vectors) - targets) ** 2))


def cases(tracks):
    for name in "Hénon map", "Lorenz, dt 0.05", "Mackey–Glass, dt 2":
        series = SYSTEMS[name].draw(SAMPLES, 0)
        yield name, [(series, analyse(series[: SAMPLES * 3 // 4]).embedding)]
    for path in tracks:
        axes = read_track(path).position_m[:SAMPLES].T
        yield path.name, [(x, cc_embedding(x[: len(x) * 3 // 4])) for x in axes]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", type=Path, nargs="*")
    parser.add_argument("--seeds", type=int, default=8)
    options = parser.parse_args()

    print("RMSE from an IGA start over that from another: before descent / after it / held out\n")
    print("| series | " + " | ".join(list(STARTS)[1:]) + " |\n" + "|---" * len(STARTS) + "|")
    for name, axes in cases(options.tracks):
        iga, *others = (
            gmean([errors(*axis, learner, seed) for axis in axes for seed in range(options.seeds)])
            for learner in STARTS.values()
        )
        cells = (" / ".join(f"{ratio:.2f}" for ratio in iga / other) for other in others)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    series, start_s = SYSTEMS["Lorenz, dt 0.01"].draw(SAMPLES, 0), time.process_time()
    fit(series)
    print(f"\nC-C, IGA and descent, one axis of {SAMPLES}: {time.process_time() - start_s:.1f} s")


if __name__ == "__main__":
    main()
